"""Numbers and names as they stand in a sentence."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from gresbench.core.case import NO_FRAMEWORK
from gresbench.core.plurals import counted

if TYPE_CHECKING:  # it loads SciPy, which `gresbench status` would wait for
    from gresbench.analysis.stats import Estimate

_FRAMEWORK_TITLES = {"tensorflow": "TensorFlow", "pytorch": "PyTorch", "mxnet": "MXNet"}
_STATUSES = {  # each can follow "it" or "3 measurements"
    "ok": "finished",
    "oom": "ran out of memory",
    "too_large": "would not fit in memory",
    "diverged": "diverged (loss not finite)",
    "unsupported": "cannot run there",
    "wrong_device": "did not get the right devices",
    "timeout": "ran out of time",
    "failed": "failed",
    "incomplete": "stopped early",
    "missing": "left no record",
}


def status_in_words(status: str) -> str:
    return _STATUSES.get(status, status.replace("_", " "))


def framework_title(name: str) -> str:
    return "" if name == NO_FRAMEWORK else _FRAMEWORK_TITLES.get(name, name)


def three_figures(value: float) -> str:
    """A number as a reader wants it: 0.612, 27.4, 1,840."""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def times(ratio: float) -> str:
    return f"{ratio:.2f}x" if 0.1 <= ratio < 10 else f"{three_figures(ratio)}x"


def percent(fraction: float) -> str:
    return f"{fraction:.0%}" if fraction >= 0.1 else f"{fraction:.1%}"


def listed(words: Sequence[str]) -> str:
    """Such as "burn, links and storage"."""
    return " and ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))


def evidence(estimate: "Estimate", repeats: int, *, as_percent: bool = False) -> str:
    """How far a figure can be trusted, for brackets after it."""
    if math.isnan(estimate.low):
        return f"from {counted(repeats, 'repeat')}, so with no interval"
    form = percent if as_percent else times
    return f"95% interval {form(estimate.low)} to {form(estimate.high)}"
