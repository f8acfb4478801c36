"""Means and 95% intervals. What is replicated is the job or the node, never the step."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from scipy.special import stdtrit

FEWEST_FOR_AN_INTERVAL = 3  # jobs
Mean = Callable[[Sequence[float]], float]


class Estimate(NamedTuple):
    value: float
    low: float = math.nan
    high: float = math.nan


def harmonic_mean(rates: Sequence[float]) -> float:
    """The rate at which equal amounts of work were all done."""
    return len(rates) / sum(1 / rate for rate in rates) if min(rates) > 0 else 0.0


@dataclass(frozen=True)
class Sample:
    """One metric of one case on one target: a value for each job."""

    jobs: Sequence[float]
    by_node: dict[Hashable, float]  # empty unless the jobs ran on several known nodes
    mean: Mean = harmonic_mean

    @classmethod
    def of(
        cls, jobs: Sequence[float], nodes: Iterable[Hashable] = (), mean: Mean = harmonic_mean
    ) -> "Sample":
        by_node = defaultdict(list)
        for node, value in zip(nodes, jobs, strict=False):
            by_node[node].append(value)
        if len(by_node) < 2 or None in by_node:
            return cls(jobs, {}, mean)
        return cls(jobs, {node: mean(values) for node, values in by_node.items()}, mean)

    @property
    def units(self) -> Sequence[float]:
        """Jobs on one node share its speed, so among several nodes they count once."""
        return list(self.by_node.values()) or self.jobs

    @property
    def value(self) -> float:
        """The case's figure. Every table and both gates take it from here."""
        return self.mean(self.units)

    @property
    def allows_an_interval(self) -> bool:
        return len(self.jobs) >= FEWEST_FOR_AN_INTERVAL and min(self.jobs) > 0


def geometric_mean(ratios: Sequence[float]) -> float:
    return math.exp(sum(map(math.log, ratios)) / len(ratios))


def spread(rates: Sequence[float]) -> float:
    """The standard deviation of the logarithms: near enough, the coefficient of variation."""
    logs = list(map(math.log, rates))
    mean = sum(logs) / len(logs)
    return math.sqrt(sum((log - mean) ** 2 for log in logs) / (len(logs) - 1))


def standard_error(rates: Sequence[float]) -> float:
    """Of the mean of the logarithms."""
    return spread(rates) / math.sqrt(len(rates))


def t_quantile(freedom: float) -> float:
    return float(stdtrit(freedom, 0.975))


def around(value: float, errors: Sequence[tuple[float, int]]) -> Estimate:
    """A t interval on logarithms, so it cannot reach below zero.

    `errors` has a standard error and a count for each independent sample. For several, it is
    Welch's interval.
    """
    if (total := sum(error**2 for error, _ in errors)) < 1e-30:
        return Estimate(value, value, value)
    freedom = total**2 / sum(error**4 / (count - 1) for error, count in errors)
    factor = math.exp(t_quantile(freedom) * math.sqrt(total))
    return Estimate(value, value / factor, value * factor)


def _around(value: float, *samples: Sequence[float]) -> Estimate:
    return around(value, [(standard_error(rates), len(rates)) for rates in samples])


def estimate(sample: Sample) -> Estimate:
    if not sample.allows_an_interval:
        return Estimate(sample.value)
    return _around(sample.value, sample.units)


def ratio(top: Sample, bottom: Sample) -> Estimate:
    """On the same nodes its interval is taken node by node, which cancels their differences."""
    value = top.value / bottom.value if bottom.value > 0 else math.nan
    if not (top.allows_an_interval and bottom.allows_an_interval):
        return Estimate(value)
    if top.by_node and top.by_node.keys() == bottom.by_node.keys():
        return _around(value, [top.by_node[node] / bottom.by_node[node] for node in top.by_node])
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
