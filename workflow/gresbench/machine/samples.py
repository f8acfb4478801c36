"""What a GPU's readings say about the timed windows. Pure arithmetic."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

# NVML's utilisation and power are means over as much as the second before the reading.
LAG_SECONDS = 1.0
# The energy counter moves about ten times a second, which blurs each edge by as much.
MIN_SECONDS = 2.0
MIN_SAMPLES = 3
# The share of a reading's time that must be timed time, for the reading to describe it.
MIN_PURITY = 0.9

_IDLE, _SW_THERMAL = 0x1, 0x20
_REASONS = {
    0x2: "applications_clocks_setting",
    0x4: "sw_power_cap",
    0x8: "hw_slowdown",
    0x10: "sync_boost",
    _SW_THERMAL: "sw_thermal_slowdown",
    0x40: "hw_thermal_slowdown",
    0x80: "hw_power_brake_slowdown",
    0x100: "display_clock_setting",
    0x200: "board_limit",
    0x400: "reliability",
}


class Sample(NamedTuple):
    """One reading of one GPU. NaN stands for what it did not offer, so that rows pack."""

    time: float
    joules: float = math.nan
    watts: float = math.nan
    utilisation: float = math.nan
    memory_bytes: float = math.nan
    sm_clock_mhz: float = math.nan
    memory_clock_mhz: float = math.nan
    temperature_c: float = math.nan
    reasons: float = math.nan
    pcie_generation: float = math.nan
    pcie_width: float = math.nan


def unpack(packed: Sequence[float]) -> list[Sample]:
    width = len(Sample._fields)
    return [Sample(*packed[at : at + width]) for at in range(0, len(packed), width)]


class Timed:
    """The union of the windows."""

    def __init__(self, windows: Sequence[tuple[float, float]]) -> None:
        self.starts: list[float] = []
        self.ends: list[float] = []
        for start, end in sorted((a, b) for a, b in windows if -math.inf < a < b < math.inf):
            if self.ends and start <= self.ends[-1]:
                self.ends[-1] = max(self.ends[-1], end)
            else:
                self.starts.append(start)
                self.ends.append(end)
        lengths = (end - start for start, end in zip(self.starts, self.ends, strict=True))
        self._before = list(accumulate(lengths, initial=0.0))
        self.seconds = self._before[-1]

    def __contains__(self, time: float) -> bool:
        begun = bisect_right(self.starts, time)
        return begun > 0 and time <= self.ends[begun - 1]

    def between(self, start: float, end: float) -> float:
        return self._until(end) - self._until(start)

    def _until(self, time: float) -> float:
        begun = bisect_right(self.starts, time)
        return self._before[begun] - max(0.0, self.ends[begun - 1] - time) if begun else 0.0


def summarise(samples: Sequence[Sample], timed: Timed) -> dict[str, Any]:
    inside = [(b, b.time - a.time) for a, b in pairwise(samples) if b.time in timed]
    count = len(inside)
    if count < MIN_SAMPLES or not _spans(samples, timed):
        samples, inside = [], []

    def offered(field: str) -> list[tuple[float, float]]:
        pairs = [(getattr(sample, field), seconds) for sample, seconds in inside]
        known = [pair for pair in pairs if not math.isnan(pair[0])]
        return known if 2 * len(known) >= len(pairs) else []

    def whole(field: str) -> list[int]:
        return [int(value) for value, _ in offered(field)]

    watts = _counted_watts(samples, timed) or _lagging_mean(samples, timed, "watts") or None
    is_hot = [bool(mask & _SW_THERMAL) for mask in whole("reasons")]
    return {
        "samples": count,
        "utilisation": _lagging_mean(samples, timed, "utilisation"),
        "peak_memory_bytes": max(whole("memory_bytes"), default=None),
        "sm_clock_mhz": _mean(offered("sm_clock_mhz")),
        "min_sm_clock_mhz": min(whole("sm_clock_mhz"), default=None),
        "memory_clock_mhz": _mean(offered("memory_clock_mhz")),
        "max_temperature_c": max(whole("temperature_c"), default=None),
        "mean_power_watts": watts,
        "energy_joules": watts and watts * timed.seconds,
        "throttle_reasons": _reason_names(set(whole("reasons"))),
        "sw_thermal_share": sum(is_hot) / len(is_hot) if is_hot else None,
        # An idle link drops to a lower generation, so the highest is the one under load.
        "pcie_generation": max(whole("pcie_generation"), default=None),
        "pcie_width": max(whole("pcie_width"), default=None),
    }


def _spans(samples: Sequence[Sample], timed: Timed) -> bool:
    return (
        bool(samples) and samples[0].time <= timed.starts[0] <= timed.ends[-1] <= samples[-1].time
    )


def _mean(weighted: Sequence[tuple[float, float]]) -> float | None:
    total = math.fsum(weight for _, weight in weighted)
    if total <= 0:
        return None
    # Rounded, or the mean of a constant may exceed it.
    return round(math.fsum(value * weight for value, weight in weighted) / total, 9)


def _counted_watts(samples: Sequence[Sample], timed: Timed) -> float | None:
    """From the energy counter, taken to rise evenly between two readings."""
    readings = [sample for sample in samples if not math.isnan(sample.joules)]
    if timed.seconds < MIN_SECONDS or not _spans(readings, timed):
        return None
    joules = pure_seconds = 0.0
    for before, after in pairwise(readings):
        if (seconds := timed.between(before.time, after.time)) > 0:
            if after.joules < before.joules:  # the counter was reset
                return None
            share = seconds / (after.time - before.time)
            joules += share * (after.joules - before.joules)
            pure_seconds += share * seconds
    return joules / timed.seconds if pure_seconds >= MIN_PURITY * timed.seconds else None


def _lagging_mean(samples: Sequence[Sample], timed: Timed, field: str) -> float | None:
    """The mean of the readings that look back on timed time, if they stand for enough of it."""
    weighted = [
        (getattr(after, field), timed.between(max(before.time, since), after.time))
        for before, after in pairwise(samples)
        if timed.between(since := after.time - LAG_SECONDS, after.time) >= MIN_PURITY * LAG_SECONDS
        and not math.isnan(getattr(after, field))
    ]
    enough = timed.seconds >= MIN_SECONDS and 2 * sum(s for _, s in weighted) >= timed.seconds
    return _mean(weighted) if enough else None


def _reason_names(masks: set[int]) -> list[str] | None:
    if not masks:
        return None
    bits = {1 << at for mask in masks for at in range(mask.bit_length()) if mask >> at & 1}
    return sorted(_REASONS.get(bit, hex(bit)) for bit in bits - {_IDLE})
