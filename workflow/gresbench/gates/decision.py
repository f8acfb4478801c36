"""What every gate gives, for its text, its exit code and its files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from gresbench.core.errors import DamagedFile

Outcome = Literal["pass", "fail", "undecided", "skipped"]


@dataclass(frozen=True)
class Check:
    """One thing that was judged: a test case in JUnit, and a set of series in Prometheus."""

    target: str
    outcome: Outcome  # skipped if it does not bear on the gate's verdict
    message: str
    # What else tells it apart, such as case, host and device. No two checks have the same.
    labels: Mapping[str, str]
    # By the end of their Prometheus names, such as ratio.
    figures: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Decision:
    verdict: str  # by the records that are sound
    lines: list[str]
    summary: str  # follows the verdict in the last line
    details: dict[str, Any]  # for the JSON
    damaged: Sequence[DamagedFile]
    checks: Sequence[Check] = ()
    measured: datetime | None = None  # when the newest measurement began
