"""What `report --public` may show of a suite, as `VOCABULARY` in its folder's public.py.

Whatever is not listed is withheld. List only closed sets: never a path, a command or a pattern.
"""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

Allows = Callable[[Any], bool]  # whether a value may be published


def matching(pattern: str) -> Allows:
    """As a value is printed, since an import stores the number 2 as "2"."""
    compiled = re.compile(pattern, re.ASCII)
    return lambda value: bool(compiled.fullmatch(str(value)))


def one_of(*words: str) -> Allows:
    return lambda value: value in words


FLAG = matching(r"(?i)true|false")
_SHORT_NUMBER = matching(r"\d{1,6}(\.\d{1,8})?(e-\d\d?)?")  # too short for a serial number


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) or _SHORT_NUMBER(value)


# Of `StepOptions`.
STEP_OPTIONS: Mapping[str, Allows] = {
    "variable_update": one_of("replicated", "parameter_server", "independent"),
    "all_reduce": one_of("nccl", "copy"),
    "local_parameter_device": one_of("gpu", "cpu"),
    "optimizer": one_of("sgd", "momentum", "rmsprop", "adam"),
    **dict.fromkeys(("xla", "compile", "accuracy"), FLAG),
    **dict.fromkeys(("gradient_repacking", "learning_rate"), is_number),
    **dict.fromkeys(("weight_decay", "loss_scale"), is_number),
}


@dataclass(frozen=True)
class Vocabulary:
    """Beside what all suites share, which report/public/ lists."""

    models: Collection[str] = ()
    # Of a case, and as keys of the suite's entries in `benchmarks`.
    options: Mapping[str, Allows] = field(default_factory=dict)
    metrics: Collection[str] = ()
    # Keys of a record's `observed` and `result`, and columns of an imported row, that hold numbers.
    numbers: Collection[str] = ()
    # Those that hold text. In either kind, a value may be a list, or a mapping with listed keys.
    texts: Mapping[str, Allows] = field(default_factory=dict)
    kernels: Allows = lambda _name: False  # the values of `kernel` in `observed`
    # What the gates look for in an error message. The copy has the phrase in place of a message
    # that the pattern finds, so the pattern must find its own phrase too.
    causes: Mapping[str, re.Pattern[str]] = field(default_factory=dict)
