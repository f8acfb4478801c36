"""Ratios between targets, and between cases of one target that differ in one setting.

Every ratio is of two summaries alone, so adding a third target never changes it.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from gresbench.analysis import stats
from gresbench.analysis.stats import Estimate
from gresbench.analysis.summary import Summary
from gresbench.core.case import SYNTHETIC
from gresbench.core.metric import THROUGHPUT
from gresbench.results.pooling import groups

WIDER = {
    "fp8": ("bf16", "fp16", "tf32", "fp32"),
    "fp16": ("tf32", "fp32"),
    "bf16": ("tf32", "fp32"),
    "tf32": ("fp32",),
}


@dataclass(frozen=True)
class Ratio:
    summary: Summary
    reference: Summary
    estimate: Estimate

    @classmethod
    def of(cls, summary: Summary, reference: Summary, metric: str = THROUGHPUT) -> "Ratio":
        return cls(
            summary, reference, stats.ratio(summary.sample(metric), reference.sample(metric))
        )

    @property
    def fewest_jobs(self) -> int:
        return min(len(self.summary.jobs), len(self.reference.jobs))


@dataclass(frozen=True)
class Overall:
    """One target over the reference, in one suite and framework."""

    ratios: list[Ratio]  # one for each workload that both measured

    @property
    def geometric_mean(self) -> float:
        return self.estimate.value

    @property
    def estimate(self) -> Estimate:
        """Workloads share jobs and nodes, so their errors are taken to add, and never to cancel.

        There is no interval unless every workload has one.
        """
        values, lows, highs = zip(*(ratio.estimate for ratio in self.ratios), strict=True)
        return Estimate(*map(stats.geometric_mean, (values, lows, highs)))


def reference_among(summaries: Iterable[Summary], reference: str | None) -> Summary | None:
    """If the reference was measured in two environments, the one with more jobs stands for it."""
    candidates = (summary for summary in summaries if summary.target == reference)
    return max(candidates, key=lambda summary: len(summary.jobs), default=None)


def with_references(
    summaries: Sequence[Summary], reference: str | None
) -> list[tuple[Summary, Summary | None]]:
    """Each with the reference's summary of the same case, data and method, if there is one."""
    pairs: list[tuple[Summary, Summary | None]] = []
    for alike in groups(summaries, lambda summary: (summary.case.id, summary.work)):
        base = reference_among(alike, reference)
        pairs += [(summary, base) for summary in alike]
    return pairs


def overall(ratios: Iterable[Ratio]) -> Iterator[Overall]:
    """A workload counts once, at the fewest devices that both the target and the reference have."""
    usable = (r for r in ratios if not (r.summary.case.is_ceiling or r.summary.case.largest_batch))
    for field in _by_suite_and_framework(usable):
        for of_target in groups(_by_the_latest_method(field), lambda ratio: ratio.summary.target):
            parts = [of_target]
            if len({id(ratio.reference) for ratio in of_target}) < len(of_target):
                # It ran a case in two environments, so it has no one figure for that case.
                parts = groups(of_target, lambda ratio: ratio.summary.setting.environment_id)
            for part in parts:
                workloads = groups(part, lambda r: (r.summary.case.series, r.summary.work))
                yield Overall([min(w, key=lambda r: r.summary.case.devices) for w in workloads])


def _by_the_latest_method(ratios: list[Ratio]) -> list[Ratio]:
    """Means rank targets against each other, so they must all be by one method."""
    latest = max(ratio.summary.first.method or 0 for ratio in ratios)
    return [ratio for ratio in ratios if ratio.summary.first.method in (latest, None)]


def _by_suite_and_framework(ratios: Iterable[Ratio]) -> Iterator[list[Ratio]]:
    """A log that names no framework stands apart only in a suite that has several."""
    for suite in groups(ratios, lambda ratio: ratio.summary.case.suite):
        if len({ratio.summary.first.framework for ratio in suite} - {None}) > 1:
            yield from groups(suite, lambda ratio: ratio.summary.first.framework)
        else:
            yield suite


def precision_gains(summaries: Sequence[Summary]) -> Iterator[Ratio]:
    """Each precision over the first of its `WIDER` ones that was measured."""
    for twins in groups(summaries, lambda s: (s.setting, s.case.varied(precision="").id)):
        by_precision = {summary.case.precision: summary for summary in twins}
        for precision, summary in by_precision.items():
            if wider := next((p for p in WIDER.get(precision, ()) if p in by_precision), None):
                yield Ratio.of(summary, by_precision[wider])


def real_over_synthetic(summaries: Sequence[Summary], suites: Collection[str]) -> Iterator[Ratio]:
    """`suites` are those that read their input as they train."""
    streaming = (s for s in summaries if s.case.suite in suites and not s.case.is_ceiling)
    for twins in groups(
        streaming, lambda s: (s.target, s.setting.environment_id, s.case.varied(data="").id)
    ):
        if synthetic := next((s for s in twins if s.first.data_kind == SYNTHETIC), None):
            real = (s for s in twins if s.first.data_kind in ("real", "generated"))
            yield from (Ratio.of(summary, synthetic) for summary in real)
