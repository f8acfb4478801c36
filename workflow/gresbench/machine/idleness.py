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


def has_worked(readings: Sequence[Sample], seconds: float) -> bool | None:
    """None if that cannot be told.

    The readings run from before the program, which took `seconds`, to LAG_SECONDS after it.
    """
    if any(reading.utilisation > 0 for reading in readings):
        return True
    if len(readings) < 2 or any(math.isnan(reading.utilisation) for reading in readings):
        return None
    gaps = [after.time - before.time for before, after in pairwise(readings)]
    if max(gaps) > _LONGEST_GAP_SECONDS or sum(gaps) < seconds + LAG_SECONDS:
        return None
    least = readings[0].memory_bytes + _OPENED_BYTES
    was_opened = any(reading.memory_bytes > least for reading in readings)
    shortest = _SHORTEST_SECONDS_IF_OPENED if was_opened else _SHORTEST_SECONDS
    return False if seconds >= shortest else None
