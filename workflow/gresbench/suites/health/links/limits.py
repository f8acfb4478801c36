"""When a link counts as slow."""

import math
from collections.abc import Sequence
from statistics import median, stdev
from typing import Literal

# A PCIe link that has lost half its lanes, or a generation, gives half its rate.
SHARE_OF_ITS_NEIGHBOURS = 0.6
FEWEST_NODES = 3  # for a comparison among them
_DEVIATIONS = 4
FEW = 5  # values
# With one value to compare with, only a rate below that share of it is surely slow.
UNKNOWN_NOISE = -math.log(SHARE_OF_ITS_NEIGHBOURS) / _DEVIATIONS
_MAD_TO_DEVIATION = 1.4826


def floor(reference: float, margin: float) -> float:
    """Twice the margin below it, since one link is picked from many."""
    return reference * (1 - margin) ** 2


def noise_of(ratios: Sequence[float]) -> float:
    """The standard deviation of their logarithms, without the outliers."""
    logs = [math.log(ratio) for ratio in ratios]
    middle = median(logs)
    if len(logs) <= FEW:  # their median deviation is often far too low by chance
        near = [log for log in logs if log > middle + math.log(SHARE_OF_ITS_NEIGHBOURS)]
        return stdev(near) if len(near) > 1 else UNKNOWN_NOISE
    return _MAD_TO_DEVIATION * median(abs(log - middle) for log in logs)


def verdict(ratio: float, noise: float) -> Literal["slow", "undecided"]:
    """Of a rate that is below the floor, and is this share of its reference."""
    return "slow" if -math.log(ratio) > _DEVIATIONS * noise else "undecided"
