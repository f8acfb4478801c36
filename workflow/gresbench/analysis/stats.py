"""Means and 95% intervals of rates. The unit of replication is the job, never the step."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

FEWEST_FOR_AN_INTERVAL = 3


class Estimate(NamedTuple):
    value: float
    low: float = math.nan
    high: float = math.nan


def _harmonic_mean(rates: Sequence[float]) -> float:
    return len(rates) / sum(1 / rate for rate in rates)


def _around(value: float, *samples: Sequence[float]) -> Estimate:
    """A t interval on logarithms; for two samples, Welch's. It cannot reach below zero."""
    if min(map(len, samples)) < FEWEST_FOR_AN_INTERVAL:
        return Estimate(value)
    variances = [float(np.var(np.log(rates), ddof=1)) / len(rates) for rates in samples]
    total = sum(variances)
    if total == 0:
        return Estimate(value, value, value)
    freedom = total**2 / sum(v**2 / (len(s) - 1) for v, s in zip(variances, samples, strict=True))
    factor = math.exp(stdtrit(freedom, 0.975) * math.sqrt(total))
    return Estimate(value, value / factor, value * factor)


def rate(rates: Sequence[float]) -> Estimate:
    """The harmonic mean: the rate at which all the jobs' equal work was done."""
    return _around(_harmonic_mean(rates), rates)


def ratio(rates: Sequence[float], baseline: Sequence[float]) -> Estimate:
    return _around(_harmonic_mean(rates) / _harmonic_mean(baseline), rates, baseline)
