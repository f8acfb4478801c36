"""The timer agrees with a synchronised wall clock, and twice the work takes twice the time."""

import math
import statistics

from gresbench.core.record import Record
from gresbench.selftest.evidence import Evidence, Failed, device_of, result_of
from gresbench.suites.selftest.catalog import LOAD

_CLOCK_TOLERANCE = 0.03
_DOUBLING_TOLERANCE = {"gpu": 0.1, "cpu": 0.2}  # a CPU is shared with the rest of the machine


def check(evidence: Evidence) -> str:
    loads = evidence.measured(LOAD)
    gap = max(map(_gap_to_the_wall_clock, loads))
    ratio = max(map(_doubling, loads), key=lambda each: abs(each - 2))
    return f"within {gap:.2%} of the wall clock; twice the work took {ratio:.2f} times as long"


def _gap_to_the_wall_clock(load: Record) -> float:
    result = result_of(load)
    wall = result["wall_seconds"]
    timed = {"the window": result["elapsed_seconds"], "its steps": sum(result["step_seconds"])}
    for what, seconds in timed.items():
        if abs(seconds / wall - 1) > _CLOCK_TOLERANCE:
            raise Failed(
                f"on {device_of(load)} the timer gave {seconds:.3f} s for {what}, "
                f"but a synchronised wall clock gave {wall:.3f} s"
            )
    return float(max(abs(seconds / wall - 1) for seconds in timed.values()))


def _doubling(load: Record) -> float:
    """The median over pairs of adjacent steps, of which the second did twice the work."""
    seconds = result_of(load)["step_seconds"]
    pairs = zip(seconds[::2], seconds[1::2], strict=False)
    ratio: float = statistics.median(long / short if short else math.inf for short, long in pairs)
    if abs(ratio / 2 - 1) > _DOUBLING_TOLERANCE[load.target.device_kind]:
        raise Failed(
            f"on {device_of(load)} twice the work took {ratio:.2f} times as long; "
            "the timer is wrong, or other work shares the device"
        )
    return ratio
