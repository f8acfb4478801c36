"""For each workload: the fastest, cheapest and most frugal target, and how many devices pay."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from gresbench.analysis.comparison import Ratio
from gresbench.analysis.scaling import WORTHWHILE_EFFICIENCY, Curve
from gresbench.analysis.summary import Summary
from gresbench.results.pooling import groups


@dataclass(frozen=True)
class Advice:
    """On one target for one workload. A title, such as cheapest, needs two targets with figures."""

    summary: Summary
    lead: Ratio | None  # over the runner-up, if this target is the fastest
    cheapest: bool
    least_energy: bool
    most_devices: int | None  # the last count before efficiency first falls short
    most_devices_measured: int | None


def advise(
    summaries: Sequence[Summary], curves: Sequence[Curve], margin: float
) -> Iterator[Advice]:
    """Fastest first, at the device count that most targets measured.

    A target without that count follows at its nearest one. It cannot be called the fastest, but
    cost and energy are for each sample, so it competes in those.
    """
    curve_of = {(c[0].summary.setting, c[0].summary.case.series): c for c in curves}
    workloads = (summary for summary in summaries if not summary.case.is_ceiling)
    for workload in groups(workloads, lambda summary: (summary.case.series, summary.work)):
        ranked, others = _at_the_usual_size(workload)
        field = ranked + others
        cheapest = [
            summary
            for alike in groups(field, lambda s: s.first.cost_unit)  # sites' units do not convert
            for summary in _lowest(alike, lambda s: s.cost_per_million, margin)
        ]
        frugal = _lowest(field, lambda summary: summary.figure("joules_per_sample"), margin)
        for summary in field:
            leads = summary is ranked[0] and _has_rivals(ranked)
            lead = Ratio.of(summary, ranked[1]) if leads else None
            most = _most_devices(curve_of.get((summary.setting, summary.case.series)))
            yield Advice(summary, lead, summary in cheapest, summary in frugal, *most)


def _has_rivals(summaries: Iterable[Summary]) -> bool:
    """One target in two environments is still one target."""
    return len({summary.target for summary in summaries}) > 1


def _at_the_usual_size(workload: list[Summary]) -> tuple[list[Summary], list[Summary]]:
    """One summary for each target: those at the usual size, fastest first; and the others."""

    def size(summary: Summary) -> tuple[int, int]:
        return summary.case.devices, summary.case.nodes

    counts = Counter(map(size, workload))
    usual = min(counts, key=lambda candidate: (-counts[candidate], candidate))
    nearest = [
        min(place, key=lambda s: (size(s) != usual, abs(s.case.devices - usual[0]), size(s)))
        for place in groups(workload, lambda summary: summary.setting)
    ]
    nearest.sort(key=lambda summary: -summary.throughput.value)
    return [s for s in nearest if size(s) == usual], [s for s in nearest if size(s) != usual]


def _lowest(
    field: list[Summary], amount: Callable[[Summary], float | None], margin: float
) -> list[Summary]:
    """All that are within the margin of the lowest share the title."""
    known = {summary: value for summary in field if (value := amount(summary)) is not None}
    if not _has_rivals(known):
        return []
    return [s for s, value in known.items() if value <= min(known.values()) * (1 + margin)]


def _most_devices(curve: Curve | None) -> tuple[int | None, int | None]:
    if curve is None or curve[0].summary.case.scaling == "independent":
        return None, None
    good = itertools.takewhile(lambda point: point.efficiency.value >= WORTHWHILE_EFFICIENCY, curve)
    return max(point.summary.case.devices for point in good), curve[-1].summary.case.devices
