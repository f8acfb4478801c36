"""Means and 95% intervals of rates. What is replicated is the job or the node, never the step."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from scipy.special import stdtrit

FEWEST_FOR_AN_INTERVAL = 3  # jobs
DEFAULT_MARGIN = 0.05


class Estimate(NamedTuple):
    value: float
    low: float = math.nan
    high: float = math.nan


@dataclass(frozen=True)
class Sample:
    """One case's independent observations on one target."""

    jobs: Sequence[float]
    by_node: dict[Hashable, float]  # empty unless the jobs ran on several known nodes

    @classmethod
    def of(cls, jobs: Sequence[float], nodes: Iterable[Hashable] = ()) -> "Sample":
        own = defaultdict(list)
        for node, rate in zip(nodes, jobs, strict=False):
            own[node].append(rate)
        is_spread = len(own) > 1 and None not in own
        return cls(jobs, {node: harmonic_mean(own[node]) for node in own} if is_spread else {})

    @property
    def units(self) -> Sequence[float]:
        """Jobs on one node share its speed, so among several nodes they count once."""
        return list(self.by_node.values()) or self.jobs


def harmonic_mean(rates: Sequence[float]) -> float:
    """The rate at which equal amounts of work were all done."""
    return len(rates) / sum(1 / rate for rate in rates)


def geometric_mean(ratios: Sequence[float]) -> float:
    return math.exp(sum(map(math.log, ratios)) / len(ratios))


def spread(rates: Sequence[float]) -> float:
    """The standard deviation of the logarithms: near enough, the coefficient of variation."""
    logs = list(map(math.log, rates))
    mean = sum(logs) / len(logs)
    return math.sqrt(sum((own - mean) ** 2 for own in logs) / (len(logs) - 1))


def _around(value: float, *samples: Sequence[float]) -> Estimate:
    """A t interval on logarithms; for two samples, Welch's. It cannot reach below zero."""
    variances = [spread(rates) ** 2 / len(rates) for rates in samples]
    if (total := sum(variances)) < 1e-30:
        return Estimate(value, value, value)
    freedom = total**2 / sum(v**2 / (len(s) - 1) for v, s in zip(variances, samples, strict=True))
    factor = math.exp(stdtrit(freedom, 0.975) * math.sqrt(total))
    return Estimate(value, value / factor, value * factor)


def _as_sample(rates: Sample | Sequence[float]) -> Sample:
    return rates if isinstance(rates, Sample) else Sample.of(rates)


def rate(rates: Sample | Sequence[float]) -> Estimate:
    sample = _as_sample(rates)
    value = harmonic_mean(sample.units)
    has_enough = len(sample.jobs) >= FEWEST_FOR_AN_INTERVAL
    return _around(value, sample.units) if has_enough else Estimate(value)


def ratio(rates: Sample | Sequence[float], baseline: Sample | Sequence[float]) -> Estimate:
    """On the same nodes it is taken node by node, which cancels their differences."""
    top, bottom = _as_sample(rates), _as_sample(baseline)
    value = harmonic_mean(top.units) / harmonic_mean(bottom.units)
    if min(len(top.jobs), len(bottom.jobs)) < FEWEST_FOR_AN_INTERVAL:
        return Estimate(value)
    if top.by_node and top.by_node.keys() == bottom.by_node.keys():
        return _around(value, [own / bottom.by_node[node] for node, own in top.by_node.items()])
    return _around(value, top.units, bottom.units)


def verdict(estimate: Estimate, margin: float) -> str | None:
    """Of a ratio. The margin is as wide both ways, so swapping the two mirrors the verdict."""
    if math.isnan(estimate.low):
        return None
    lower, upper = 1 / (1 + margin), 1 + margin
    if estimate.low > upper:
        return "faster"
    if estimate.high < lower:
        return "slower"
    return "equivalent" if lower <= estimate.low and estimate.high <= upper else "inconclusive"
