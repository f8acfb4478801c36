"""Chooses the case that stands for an offer's node on a workload, or says why none does."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from gresbench.analysis import stats
from gresbench.analysis.purchase.terms import Gap, NodeRate, Offer
from gresbench.analysis.summary import Summary
from gresbench.analysis.wording import status_in_words
from gresbench.core.case import Case
from gresbench.core.plurals import counted
from gresbench.core.record import TOO_LARGE
from gresbench.results.measurement import Measurement

CANNOT_RUN = ("oom", "unsupported", TOO_LARGE)


@dataclass(frozen=True)
class Evidence:
    """All that the offers and the reference have of one workload, at any size."""

    measurements: Sequence[Measurement]
    summaries: Sequence[Summary]

    @property
    def series(self) -> str:
        return self.measurements[0].case.series

    @property
    def targets(self) -> set[str]:
        return {measurement.target for measurement in self.measurements}


def choose(evidence: Evidence, offers: Sequence[Offer]) -> dict[str, Summary | Gap]:
    alike = comparable(evidence, offers)
    return {
        offer.target: _of_offer(
            offer,
            [m for m in evidence.measurements if m.target == offer.target],
            [summary for summary in alike if summary.target == offer.target],
        )
        for offer in offers
    }


def comparable(evidence: Evidence, offers: Sequence[Offer]) -> list[Summary]:
    """Only figures of one set of data, one method and one unit: those that most offers have."""
    voters = {offer.target for offer in offers if offer.price}  # not the reference alone
    kinds = dict.fromkeys(map(_target_and_kind, evidence.summaries))
    counts = Counter(kind for target, kind in kinds if target in voters)
    usual = max(counts, key=lambda kind: (counts[kind], kind[1] or 0), default=None)
    return [summary for summary in evidence.summaries if _target_and_kind(summary)[1] == usual]


def _target_and_kind(summary: Summary) -> tuple[str, tuple[str | None, int | None, str]]:
    return summary.target, (*summary.work, summary.case.unit)


def _of_offer(
    offer: Offer, measurements: Sequence[Measurement], summaries: Sequence[Summary]
) -> Summary | Gap:
    """The nearest size that was planned decides, so failing at it never brings a better figure."""
    if not measurements:
        return Gap(False, "was not in the run")
    sized = [m for m in measurements if m.case.devices]
    if not sized:
        return Gap(False, "does not state its number of devices")
    nearest = min((m.case for m in sized), key=lambda case: _distance(case, offer))
    if found := [summary for summary in summaries if summary.case.id == nearest.id]:
        return max(found, key=lambda summary: len(summary.jobs))  # of its environments
    statuses = [m.status for m in sized if m.case.id == nearest.id]
    if "ok" in statuses:
        return Gap(False, "was measured on other data, by another method or in another unit")
    size = f" on {counted(nearest.devices, 'device')}"
    if not (final := [status for status in statuses if status in CANNOT_RUN]):
        return Gap(False, status_in_words(statuses[0]) + size)
    # What is too large for fewer devices may fit a whole node, or several of them.
    larger = [
        summary
        for summary in summaries
        if summary.case.devices > nearest.devices and summary.case.devices_per_node <= offer.devices
    ]
    if larger:
        return min(larger, key=lambda summary: (summary.case.devices, -len(summary.jobs)))
    failed_on = max(m.case.devices for m in sized if m.status in CANNOT_RUN)
    if failed_on < offer.devices and "unsupported" not in final:
        return Gap(False, status_in_words(final[0]) + size, measure_on=offer.devices)
    return Gap(True, status_in_words(final[0]) + size)


def _distance(case: Case, offer: Offer) -> tuple[bool, bool, int]:
    return case.nodes > 1, case.devices > offer.devices, abs(case.devices - offer.devices)


def is_extrapolated(summary: Summary, offer: Offer) -> bool:
    return summary.case.devices_per_node != offer.devices


def node_rate(summary: Summary, offer: Offer, alike: Iterable[Summary]) -> NodeRate:
    """`alike` are the workload's comparable figures, at any size."""

    def rate(of: Summary) -> float:
        return of.throughput.value * offer.devices / of.case.devices

    joules, units = summary.figure("joules_per_sample"), summary.interval_units
    own = (s for s in alike if s.target == offer.target and s.case.nodes == 1)
    return NodeRate(
        rate(summary),
        stats.standard_error(summary.sample().units) if units else None,
        units,
        joules * rate(summary) if joules else None,
        stretch=offer.devices / summary.case.devices_per_node,
        by_size={
            s.case.devices: rate(s)
            for s in sorted(own, key=lambda s: len(s.jobs))
            if 0 < s.case.devices <= offer.devices
        },
    )
