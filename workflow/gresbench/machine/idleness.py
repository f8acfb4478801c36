"""Whether a GPU worked while a program ran, by its readings. Pure arithmetic."""

import math
from collections.abc import Sequence
from itertools import pairwise

from gresbench.machine.samples import LAG_SECONDS, Sample

# Readings can miss a few milliseconds of work, which may be all that a short program does.
_SHORTEST_SECONDS = 1.0
_SHORTEST_SECONDS_IF_OPENED = 10.0
_OPENED_BYTES = 32 * 2**20  # less than any CUDA context takes
_LONGEST_GAP_SECONDS = 2 * LAG_SECONDS
# Opening a GPU shows as a moment's work. Beside a peer that computes, that is no use of it.
_OPENING_SECONDS, _COMPUTING_SECONDS = 0.1, 10.0


def have_worked(gpus: Sequence[Sequence[Sample]], start: float, end: float) -> list[bool | None]:
    """For each GPU of a node. None if that cannot be told.

    The readings run from before the program's `start` to LAG_SECONDS after its `end`.
    """
    busy = [_busy_seconds(readings, start) for readings in gpus]
    least = _OPENING_SECONDS if max(busy, default=0) >= _COMPUTING_SECONDS else 0
    return [
        True if seconds > least else False if _would_show_work(readings, start, end) else None
        for readings, seconds in zip(gpus, busy, strict=True)
    ]


def _busy_seconds(readings: Sequence[Sample], start: float) -> float:
    """Without the end of earlier work, which readings show for LAG_SECONDS more."""
    earlier = [reading.utilisation for reading in readings if reading.time <= start]
    since = start if earlier and earlier[-1] == 0 else start + LAG_SECONDS
    return sum(
        after.utilisation * (after.time - before.time)
        for before, after in pairwise(readings)
        if after.time > since and after.utilisation > 0
    )


def _would_show_work(readings: Sequence[Sample], start: float, end: float) -> bool:
    if len(readings) < 2 or any(math.isnan(reading.utilisation) for reading in readings):
        return False
    gaps = [after.time - before.time for before, after in pairwise(readings)]
    if max(gaps) > _LONGEST_GAP_SECONDS or sum(gaps) < end - start + LAG_SECONDS:
        return False
    least = readings[0].memory_bytes + _OPENED_BYTES
    may_be_opened = any(
        reading.memory_bytes > least or (reading.time > start and reading.utilisation > 0)
        for reading in readings
    )
    return end - start >= (_SHORTEST_SECONDS_IF_OPENED if may_be_opened else _SHORTEST_SECONDS)
