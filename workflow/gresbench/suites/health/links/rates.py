"""Each link's and each pair's figures, over the repeats of one case on one target."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import median
from typing import Any, cast

from gresbench.analysis.acceptance import unit_of
from gresbench.analysis.pairs import Pair
from gresbench.results.measurement import Measurement
from gresbench.results.pooling import grouped


def by_host(measurements: Iterable[Measurement]) -> dict[str, list[Measurement]]:
    measured = (m for m in measurements if m.ok and m.record)
    return grouped(measured, lambda m: unit_of(m).host)


def by_link(repeats: Sequence[Measurement], key: str) -> list[tuple[float, ...]]:
    """For each link, what every repeat's result has under this key."""
    results = (cast(Mapping[str, Any], m.record.result) for m in repeats if m.record)
    return list(zip(*(result[key] for result in results), strict=True))


def of_links(repeats: Sequence[Measurement]) -> list[float]:
    return list(map(median, by_link(repeats, "link_bandwidth")))


def by_pair(measurements: Iterable[Measurement]) -> dict[Pair, list[Measurement]]:
    return grouped((m for m in measurements if len(m.hosts) == 2), lambda m: m.hosts)


def of_pairs(measurements: Iterable[Measurement]) -> dict[Pair, float]:
    measured = by_pair(m for m in measurements if m.ok)
    return {pair: median(m.headline.value for m in own) for pair, own in measured.items()}
