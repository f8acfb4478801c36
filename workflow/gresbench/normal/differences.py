"""How a result differs from what it is shown beside, in words."""

from collections.abc import Iterator

from gresbench.analysis.wording import framework_title
from gresbench.machine.published import BEST_SHAPE, FIXED_SHAPE, FLOOR, Published, letters
from gresbench.normal.matching import Result

_BOOST = 1.1


def from_peak(share: float) -> str | None:
    if share > _BOOST:
        return "far over the peak, so the rating may be for other arithmetic, or another card"
    return (
        "just over the peak is no fault, as clocks rise above the rated one" if share > 1 else None
    )


def from_published(result: Result, row: Published) -> Iterator[str]:
    rate, unknown = result.rate, []
    is_smaller = rate.size_bytes and row.size_bytes and rate.size_bytes <= row.size_bytes / 2
    if row.kind == FLOOR:
        yield "a floor is a pass mark" + ", so expect more than 100%" * (not is_smaller)
    yield from (how for work, how in rate.akin.items() if letters(work) == letters(row.work))
    if result.card.rating and row.gpu != result.card.name:
        unknown.append("card's memory")
    if rate.devices != row.devices:
        yield f"{rate.devices} device{'s at once' * (rate.devices > 1)} here, {row.devices} there"
    if rate.nodes != row.nodes:
        yield f"{rate.nodes} node{'s' * (rate.nodes > 1)} here, {row.nodes} there"
    elif rate.nodes > 1:
        yield "the networks may differ"
    for name, phrase, here, there in (
        ("software", "{}", _software(result), framework_title(row.framework or "")),
        ("batch", "batch {}", rate.batch_size, row.batch_size),
        ("data", "{} data", rate.data, row.data),
        ("size", "{}", _size(rate.size_bytes), _size(row.size_bytes)),
        ("shape or lengths", "{}", rate.variant, row.variant),
    ):
        if here and there and letters(str(here)) != letters(str(there)):
            yield f"{phrase.format(here)} here, {there} there"
        elif here and not there:
            unknown.append(name)
        elif there and not here:
            yield f"{phrase.format(there)} there"
    if (rate.variant, row.variant) == (FIXED_SHAPE, BEST_SHAPE):
        yield "the best shape of a search is faster than a fixed one"
    if is_smaller:
        yield "smaller messages get less bandwidth, so a sound node may be under 100%"
    if unknown:
        yield f"not known there: {', '.join(unknown)}"


def _software(result: Result) -> str | None:
    first = result.summary.first
    if first.imported:
        return framework_title(first.framework or "") if first.tool == "table" else first.tool
    return framework_title(first.case.framework)


def _size(size: int | None) -> str | None:
    if size is None:
        return None
    power = min((size.bit_length() - 1) // 10, 3)
    return f"{size / 1024**power:.4g} {('B', 'KiB', 'MiB', 'GiB')[power]}"
