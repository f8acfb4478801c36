"""How a result differs from what it is shown beside, in words."""

from collections.abc import Iterator

from gresbench.analysis.rates import ARITHMETIC
from gresbench.analysis.wording import framework_title
from gresbench.core.plurals import counted
from gresbench.machine.published import (
    BEST_SHAPE,
    FIXED_SHAPE,
    FLOOR,
    LINK,
    MATMUL,
    Published,
    letters,
)
from gresbench.normal import matching
from gresbench.normal.matching import Result

_BOOST = 1.1
_VARIANTS = {MATMUL: "matrix shape", LINK: "number of GPUs in the node"}


def from_peak(result: Result, peak: float) -> Iterator[str]:
    work, share = result.rate.work, result.rate.value / peak
    if share <= 1:
        return
    if work == ARITHMETIC:
        yield "over the peak, so the libraries may do fewer operations than are counted"
    elif work != MATMUL:
        yield "over the peak, so data may have come from a cache, or the peak is another card's"
    elif share > _BOOST:
        yield "far over the peak, so the peak may be for another precision or another card"
    else:
        yield "just over the peak is no fault, since a card can run above its rated clock"


def from_published(result: Result, row: Published) -> Iterator[str]:
    rate, unknown = result.rate, []
    if row.kind == FLOOR:
        yield "a floor is a pass mark, set below a normal result"
    if (peak := matching.peak(result)) and row.comparable_value > _BOOST * peak:
        yield "the figure there is far over the peak, so it may count sparsity or more devices"
    yield from (how for work, how in rate.akin.items() if letters(work) == letters(row.work))
    if result.card.rating and row.gpu != result.card.name:
        unknown.append("card's memory")
    if rate.devices != row.devices:
        yield f"{rate.devices} device{'s at once' * (rate.devices > 1)} here, {row.devices} there"
    if rate.nodes != row.nodes:
        yield f"{counted(rate.nodes, 'node')} here, {row.nodes} there"
    elif rate.nodes > 1:
        yield "the networks may differ"
    for name, phrase, here, there in (
        ("software", "{}", _software(result), framework_title(row.framework or "")),
        ("batch", "batch {}", rate.batch_size, row.batch_size),
        ("data", "{} data", rate.data, row.data),
        ("size", "{}", _size(rate.size_bytes), _size(row.size_bytes)),
        (_VARIANTS.get(rate.work, "sequence lengths"), "{}", rate.variant, row.variant),
    ):
        if not matching.may_be_equal(here, there):
            yield f"{phrase.format(here)} here, {there} there"
        elif here and not there:
            unknown.append(name)
        elif there and not here:
            yield f"{phrase.format(there)} there"
    if (rate.variant, row.variant) == (FIXED_SHAPE, BEST_SHAPE):
        yield "a long burn of one shape is usually slower"
    if rate.size_bytes and row.size_bytes and rate.size_bytes <= row.size_bytes / 2:
        yield "smaller sizes get less bandwidth, so a healthy node may be under 100%"
    if unknown:
        yield f"not known there: {', '.join(unknown)}"


def _software(result: Result) -> str:
    first = result.summary.first
    return first.tool if first.imported else framework_title(first.case.framework)


def _size(size: int | None) -> str | None:
    if size is None:
        return None
    power = min((size.bit_length() - 1) // 10, 3)
    return f"{size / 1024**power:.4g} {('B', 'KiB', 'MiB', 'GiB')[power]}"
