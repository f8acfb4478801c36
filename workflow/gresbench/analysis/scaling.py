"""Speedup and efficiency over device counts."""

from collections.abc import Iterable
from dataclasses import dataclass

from gresbench.analysis import stats
from gresbench.analysis.stats import Estimate
from gresbench.analysis.summary import Summary
from gresbench.core.case import PROGRAM
from gresbench.results.pooling import groups

WORTHWHILE_EFFICIENCY = 0.8


@dataclass(frozen=True)
class Point:
    summary: Summary
    baseline: Summary  # the same series on its fewest devices
    speedup: Estimate

    @property
    def efficiency(self) -> Estimate:
        ideal = self.summary.case.devices / self.baseline.case.devices
        return Estimate(*(value / ideal for value in self.speedup))


Curve = list[Point]  # by growing device count


def _can_scale(summary: Summary) -> bool:
    """A program's time with a batch for each device may be of fixed work, or of growing work."""
    case = summary.case
    if case.mode == PROGRAM and case.scaling == "weak":
        return summary.first.headline.better == "higher"
    return not case.is_ceiling


def curves(summaries: Iterable[Summary]) -> list[Curve]:
    """A lone device count makes no curve, and a ceiling is no workload to scale."""
    workloads = (s for s in summaries if s.case.devices and _can_scale(s))
    found = []
    for series in groups(workloads, lambda summary: (summary.setting, summary.case.series)):
        base, *larger = sorted(series, key=lambda s: (s.case.devices, s.case.nodes))
        if larger:
            points = (Point(s, base, stats.ratio(s.sample(), base.sample())) for s in larger)
            found.append([Point(base, base, Estimate(1.0)), *points])
    return found
