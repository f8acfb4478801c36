"""How a gate ended, as its files for other tools tell it."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from gresbench.core.errors import DamagedFile
from gresbench.gates.decision import Check

# Control characters but tab and newline, bytes that were not UTF-8, and what else XML forbids.
_NOT_TEXT = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Conclusion:
    gate: str
    run: str
    exit_code: int
    summary: str  # the gate's last line, or why it could not run
    checks: Sequence[Check] = ()
    damaged: Sequence[DamagedFile] = ()
    measured: datetime | None = None
    time: datetime = field(default_factory=lambda: datetime.now(UTC))


def as_text(name: str) -> str:
    """With what XML or UTF-8 cannot hold spelled out, as in `\\x1b`."""
    return _NOT_TEXT.sub(lambda found: found[0].encode("unicode_escape").decode(), name)


def distinct(checks: Sequence[Check]) -> Iterator[Check]:
    """With their names as text, and numbered if they then look alike.

    Readers take a repeated name for the same check, and may keep only the one that passed.
    """
    seen: Counter[tuple[str, frozenset[tuple[str, str]]]] = Counter()
    for check in checks:
        target, labels = as_text(check.target), _given(check.labels)
        seen[key := (target, frozenset(labels.items()))] += 1
        if seen[key] > 1:
            labels["duplicate"] = str(seen[key])
        yield replace(check, target=target, labels=labels)


def _given(labels: Mapping[str, str]) -> dict[str, str]:
    """To Prometheus, an empty label is no label."""
    return {name: as_text(value) for name, value in labels.items() if value}
