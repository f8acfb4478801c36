"""Pairs each result with its card's peak, and with the published results for like work."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from gresbench.analysis.rates import ARITHMETIC, MEMORY_READS, Rate
from gresbench.analysis.summary import Summary
from gresbench.core.smoke import is_smoke_test
from gresbench.machine.published import COLLECTIVES, MATMUL, MEMORY, Published, letters
from gresbench.normal import cards
from gresbench.normal.cards import Card
from gresbench.results.pooling import grouped
from gresbench.suites.reporting import sections_of

# Smaller arrays measure a cache, or the delay of a link. A collective needs more to fill NVLink.
_LARGE_BYTES, _LARGE_COLLECTIVE_BYTES = 2**28, 2**30


@dataclass(frozen=True)
class Result:
    summary: Summary
    card: Card
    rate: Rate


Match = tuple[Result, Published]


def results(summaries: Iterable[Summary]) -> Iterator[Result]:
    for summary in summaries:
        if any(is_smoke_test(repeat.preset, repeat.device_kind) for repeat in summary.repeats):
            continue
        found = list(map(cards.of, summary.repeats))
        if (card := found[0]) and all(found):
            for rate in sections_of(summary.case.suite).rates(summary):
                yield Result(summary, card, rate)


def peak(result: Result) -> float | None:
    rating, rate = result.card.rating, result.rate
    if rating and rate.work in (MATMUL, ARITHMETIC):
        return rating.tflops.get(rate.precision or "")
    if rating and rate.work in (MEMORY, MEMORY_READS) and _is_large(rate.size_bytes, rate.work):
        return rating.memory_gb_per_s
    return None


def matches(found: Sequence[Result], rows: Sequence[Published]) -> list[Match]:
    """Keeps only a source's nearest device count and batch, and only a test's nearest size."""
    rows_of = {
        name: [row for row in rows if alike[0].card.is_that_of(row)]
        for name, alike in grouped(found, lambda result: result.card.driver_name).items()
    }
    every = [
        (result, row)
        for result in found
        for row in rows_of[result.card.driver_name]
        if _is_alike(result.rate, row)
    ]
    for distance in (_devices_apart, _batches_apart):
        every = _nearest(every, _of_one_source, distance)
    return _nearest(every, _but_for_size, _sizes_apart)


def _is_large(size: int | None, work: str) -> bool:
    least = _LARGE_COLLECTIVE_BYTES if work in COLLECTIVES else _LARGE_BYTES
    return size is None or size >= least


def _is_alike(rate: Rate, row: Published) -> bool:
    sizes = (rate.size_bytes, row.size_bytes)
    return (
        (rate.unit, rate.precision) == (row.unit, row.precision)
        and letters(row.work) in map(letters, (rate.work, *rate.akin))
        and (sizes[0] == sizes[1] or all(_is_large(size, rate.work) for size in sizes))
        # Bus bandwidth depends on which links are crossed.
        and (rate.is_per_device or (rate.devices, rate.nodes) == (row.devices, row.nodes))
        and (rate.work == MATMUL or may_be_equal(rate.variant, row.variant))
        # A small batch leaves most of a GPU idle, so the rate follows the batch.
        and (not rate.work.endswith(" inference") or may_be_equal(rate.batch_size, row.batch_size))
    )


def may_be_equal(here: str | int | None, there: str | int | None) -> bool:
    return not (here and there) or letters(str(here)) == letters(str(there))


def _nearest(
    every: list[Match], key: Callable[[Match], Hashable], distance: Callable[[Match], float]
) -> list[Match]:
    least = {name: min(map(distance, alike)) for name, alike in grouped(every, key).items()}
    return [match for match in every if distance(match) == least[key(match)]]


def _of_one_source(match: Match) -> Hashable:
    result, row = match
    return result.summary, result.rate, row.source, row.kind, row.work, row.framework, row.data


def _devices_apart(match: Match) -> float:
    return abs(math.log(match[0].rate.devices / match[1].devices))


def _batches_apart(match: Match) -> float:
    here, there = match[0].rate.batch_size, match[1].batch_size
    return abs(math.log(here / there)) if here and there else math.inf


def _but_for_size(match: Match) -> Hashable:
    result, row = match
    sizeless = replace(result.rate, value=0, size_bytes=None)
    return result.summary.setting, result.summary.case.without("size").id, sizeless, row


def _sizes_apart(match: Match) -> float:
    """If the source gives no size, the largest is the nearest."""
    here, there = match[0].rate.size_bytes, match[1].size_bytes
    return abs(math.log(here / (there or 2**60))) if here else 0
