"""What a contract's requirement found, for one subject and for the run."""

from dataclasses import dataclass

from gresbench.config.contract import Requirement
from gresbench.core.metric import Metric

WORST_FINDING_FIRST = ("fail", "unmeasured", "undecided", "pass")


@dataclass(frozen=True)
class Finding:
    """One requirement on one subject in one case. docs/accepting.md explains the fields."""

    requirement: int
    bound: str
    limit: float
    target: str
    hosts: tuple[str, ...]
    device: int | None
    case: str | None  # None if its target has no case that matches
    verdict: str  # one of WORST_FINDING_FIRST
    reason: str
    metric: str | None = None
    unit: str | None = None
    value: float | None = None
    low: float | None = None
    high: float | None = None
    repeats: int = 0
    noise_from: str | None = None
    repeats_needed: int | None = None


@dataclass(frozen=True)
class Outcome:
    """One requirement over the whole run."""

    requirement: Requirement
    cases: list[str]
    metrics: list[Metric]  # one of each name; they have the same unit
    problems: list[str]  # why it could not be tested, somewhere
    findings: list[Finding]

    @property
    def verdict(self) -> str:
        found = {finding.verdict for finding in self.findings}
        if self.problems or not found:
            found.add("unmeasured")
        return min(found, key=WORST_FINDING_FIRST.index)

    @property
    def wanted(self) -> str:
        """Such as "throughput at least 2,500 images/s"."""
        names = " or ".join(metric.name for metric in self.metrics) or self.requirement.metric
        unit = self.metrics[0].unit if self.metrics else ""
        return f"{names or 'the headline'} {_demand(self.requirement)} {unit}".strip()


def _demand(requirement: Requirement) -> str:
    return f"{requirement.bound.replace('_', ' ')} {requirement.limit:,.12g}"


def figure(value: float, limit: float) -> str:
    """With four digits, or as many more as show on which side of the limit it is."""
    for digits in range(max(4, len(f"{abs(value):.0f}")), 13):
        rounded = float(f"{value:.{digits}g}")
        if (rounded > limit, rounded < limit) == (value > limit, value < limit):
            break
    return f"{rounded:,.12g}"
