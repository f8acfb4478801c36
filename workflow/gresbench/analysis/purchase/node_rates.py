"""Chooses the case that stands for an offer's node on a workload, or says why none does."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from gresbench.analysis import stats
from gresbench.analysis.purchase.terms import Gap, NodeRate, Offer
from gresbench.analysis.summary import Summary
from gresbench.analysis.wording import counted, status_in_words
from gresbench.core.case import Case
from gresbench.core.record import TOO_LARGE
from gresbench.results.measurement import Measurement

CANNOT_RUN = ("oom", "unsupported", TOO_LARGE)


@dataclass(frozen=True)
class Evidence:
    """All that the offers' targets have of one workload, at any size."""

    measurements: Sequence[Measurement]
    summaries: Sequence[Summary]

    @property
    def series(self) -> str:
        return self.measurements[0].case.series

    @property
    def targets(self) -> set[str]:
        return {measurement.target for measurement in self.measurements}


def choose(evidence: Evidence, offers: Sequence[Offer]) -> dict[str, Summary | Gap]:
    """Only figures of one set of data, one method and one unit: those that most offers have."""
    counts = Counter(kind for _, kind in dict.fromkeys(map(_target_and_kind, evidence.summaries)))
    usual = max(counts, key=lambda kind: (counts[kind], kind[1] or 0), default=None)
    alike = [summary for summary in evidence.summaries if _target_and_kind(summary)[1] == usual]
    return {
        offer.target: _of_offer(
            offer,
            [m for m in evidence.measurements if m.target == offer.target],
            [summary for summary in alike if summary.target == offer.target],
        )
        for offer in offers
    }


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
    size = f" on {counted(nearest.devices, 'device')}" * (nearest.devices > 1)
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
    return Gap(True, status_in_words(final[0]) + size)


def _distance(case: Case, offer: Offer) -> tuple[bool, bool, int]:
    return case.nodes > 1, case.devices > offer.devices, abs(case.devices - offer.devices)


def is_extrapolated(summary: Summary, offer: Offer) -> bool:
    return summary.case.devices_per_node != offer.devices


def node_rate(summary: Summary, offer: Offer) -> NodeRate:
    rate = summary.throughput.value * offer.devices / summary.case.devices
    joules, units = summary.figure("joules_per_sample"), summary.interval_units
    error = stats.standard_error(summary.sample().units) if units else None
    return NodeRate(rate, error, units, joules * rate if joules else None)
