"""What each watched GPU did in a span of time, with its power readings apart from its counter."""

import math
from dataclasses import dataclass

from gresbench.machine import samples
from gresbench.machine.monitor import Monitor


@dataclass(frozen=True)
class Activity:
    """None stands for what the GPU did not offer."""

    uuid: str | None
    utilisation: float | None
    sampled_watts: float | None  # the mean of its power readings
    counts_energy: bool  # whether it has an energy counter, which records prefer to the readings


def during(monitor: Monitor, start: float, end: float) -> list[Activity]:
    """Call it after the monitor's block. The times are those of `time.perf_counter`."""
    timed, found = samples.Timed([(start, end)]), []
    for facts, readings in zip(monitor.gpus(), monitor.readings(), strict=True):
        summary = samples.summarise([each._replace(joules=math.nan) for each in readings], timed)
        counts_energy = any(not math.isnan(each.joules) for each in readings)
        found.append(
            Activity(
                facts["uuid"], summary["utilisation"], summary["mean_power_watts"], counts_energy
            )
        )
    return found
