"""For workloads with `batch_size: max`: targets at a common batch, and each at its best."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gresbench.analysis.comparison import reference_among
from gresbench.analysis.summary import Summary
from gresbench.results.pooling import groups

Pair = tuple[Summary, Summary | None]  # a target's summary, and the reference's to hold it against


@dataclass(frozen=True)
class Batches:
    """One workload on one target."""

    largest: Summary
    best: Pair  # the largest batch is not always the fastest
    common: Pair | None  # at the largest fixed batch that it and the reference both measured


def compare(summaries: Sequence[Summary], reference: str | None) -> Iterator[Batches]:
    weak = (s for s in summaries if s.case.scaling != "strong" and not s.case.is_ceiling)
    for workload in groups(
        weak, lambda s: (s.case.varied(batch_size=1, largest_batch=False).id, s.work)
    ):
        places = groups(workload, lambda summary: summary.setting)
        # A target whose search failed has no best.
        searched = [place for place in places if any(s.case.largest_batch for s in place)]
        best = [max(place, key=lambda summary: summary.throughput.value) for place in searched]
        for place, fastest in zip(searched, best, strict=True):
            largest = next(summary for summary in place if summary.case.largest_batch)
            pair = fastest, reference_among(best, reference)
            yield Batches(largest, pair, _common(place, places, reference))


def _common(
    place: list[Summary], places: list[list[Summary]], reference: str | None
) -> Pair | None:
    """The reference itself has no ratio, so it is shown at the batch that all targets share."""
    of_reference = [other for other in places if other[0].target == reference]
    others = places if place[0].target == reference or not of_reference else of_reference
    fixed = [
        {s.case.batch_size: s for s in summaries if not s.case.largest_batch}
        for summaries in (place, *others)
    ]
    if not (shared := set.intersection(*map(set, fixed))):
        return None
    ours, *theirs = (by_batch[max(shared)] for by_batch in fixed)
    return ours, reference_among(theirs, reference)
