"""Turns one target's runs into series that node changes and gaps do not move, with their noise.

All figures are logarithms of speeds. A place is a node, a GPU, or the nodes of one job.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gresbench.analysis.regression import ASSUMED_NODE_SPREAD

_ASSUMED_NOISE = 0.01  # until the history shows its own
_LEAST_NOISE, _LEAST_SHARED_NOISE = 0.001, 0.004
_FEWEST_CASES = 5  # to tell a case's own noise from that which all share
_FEWEST_RUNS_FOR_DRIFT = 5  # in fewer, one step looks the same
_OUTLIER = 3.5  # standard deviations; a larger jump is a change, and no part of the noise


class Series(NamedTuple):
    runs: np.ndarray  # those that measured it
    values: np.ndarray
    covariance: np.ndarray


@dataclass(frozen=True)
class History:
    """Its arrays are by run, case and place, or by those of the three that they have."""

    cells: np.ndarray  # 0 where `jobs` is 0
    jobs: np.ndarray
    places: np.ndarray  # all of a place's cases together
    case_noise: np.ndarray  # the variance of one job, apart from what all cases share
    shared_noise: float  # the variance that the cases of a run share
    node_spread: float  # the variance between places

    @classmethod
    def of(cls, cells: np.ndarray, jobs: np.ndarray) -> "History":
        places, cases = _places(cells, jobs), cells.shape[1]
        own = cells
        if cases >= _FEWEST_CASES:
            own = (cells - places[:, None]) * np.sqrt(cases / (cases - 1))
        jumps = _jumps(own, jobs)
        usual = _variance(jumps.reshape(len(jumps), 1, -1), _ASSUMED_NOISE**2, 2)[0]
        noise = np.maximum(_variance(jumps, usual, 6), max(usual, _LEAST_NOISE**2))
        counts = jobs.sum(1)
        level = _without_drift(places, counts > 0)
        total = _variance(_jumps(level, counts > 0)[:, None], _ASSUMED_NOISE**2, 1)[0]
        shared = total - usual * (1 / counts[counts > 0]).mean()
        levels = _mean(level, counts > 0, 0)[counts.any(0)]
        spread = ASSUMED_NODE_SPREAD**2 / len(levels) + levels.var()
        return cls(cells, jobs, places, noise, max(shared, _LEAST_SHARED_NOISE**2), spread)

    @property
    def met(self) -> np.ndarray:
        """Whether each run measured each place."""
        return np.asarray(self.jobs.any(1))

    def without(self, cases: Sequence[int], places: Sequence[int]) -> "History":
        jobs = self.jobs.copy()
        jobs[:, list(cases)] = jobs[:, :, list(places)] = 0
        return replace(self, jobs=jobs, places=_places(self.cells, jobs))

    def cell_weights(self, case: int) -> np.ndarray:
        """The inverse variances of a case's figures, by run and place."""
        jobs = self.jobs[:, case]
        return np.asarray(jobs / (self.case_noise[case] + jobs * self.shared_noise))

    def place_weights(self) -> np.ndarray:
        precision = self._precision()
        return np.asarray(precision / (1 + precision * self.shared_noise))

    def case(self, case: int) -> Series:
        return self._over_places(self.cells[:, case], self.jobs[:, case] / self.case_noise[case])

    def target(self) -> Series:
        return self._over_places(self.places, self._precision())

    def _precision(self) -> np.ndarray:
        """Of `places`, in which each case counts once."""
        is_measured = self.jobs > 0
        total = (is_measured * self.case_noise[:, None] / np.maximum(self.jobs, 1)).sum(1)
        return np.asarray(is_measured.sum(1) ** 2 / np.maximum(total, 1e-30))

    def _over_places(self, values: np.ndarray, weights: np.ndarray) -> Series:
        """A level for each run, and a random effect for each place. So a node that earlier runs
        met is held against itself, and a new one is allowed the spread between nodes."""
        runs = np.flatnonzero(weights.any(1))
        values, weights = values[runs], weights[runs]
        shares = weights / (weights.sum(0) + 1 / self.node_spread)
        covariance = np.linalg.inv(np.diag(weights.sum(1)) - shares @ weights.T)
        totals = weights * values
        levels = covariance @ (totals.sum(1) - shares @ totals.sum(0))
        covariance += self.shared_noise * np.eye(len(runs))
        # Many nodes do not average away what varies from run to run, such as a file server's load.
        own = covariance.diagonal()
        errors = np.sqrt(own[1:] + own[:-1] - 2 * covariance.diagonal(1))
        jumps = np.diff(levels) / errors
        if jumps @ jumps > len(jumps):
            covariance *= max(_variance(jumps[:, None, None], 1, 6)[0], 1)
        return Series(runs, levels, covariance)


def _mean(values: np.ndarray, counts: np.ndarray, axis: int | tuple[int, ...]) -> np.ndarray:
    return np.asarray((values * counts).sum(axis) / np.maximum(counts.sum(axis), 1))


def _places(cells: np.ndarray, jobs: np.ndarray) -> np.ndarray:
    """Alternating means, so that a missing case does not move the mean of the others."""
    is_measured = jobs > 0
    places = np.zeros((len(cells), cells.shape[2]))
    has_gaps = (is_measured.any(1) != is_measured.all(1)).any()
    for axes in ((0, 2), (0,)):  # a level for each case, and then for each case at each place
        for _ in range(15 if has_gaps else 1):
            levels = np.expand_dims(_mean(cells - places[:, None], is_measured, axes), axes)
            places = _mean(cells - levels, is_measured, 1)
    return places


def _without_drift(places: np.ndarray, is_measured: np.ndarray) -> np.ndarray:
    """Or a drift would pass for noise where a node is met only now and then."""
    place, run = np.nonzero(is_measured.T)
    is_pair = np.diff(place) == 0
    if len(places) < _FEWEST_RUNS_FOR_DRIFT or is_pair.sum() < 3:
        return places
    slope = np.median(np.diff(places[run, place])[is_pair] / np.diff(run)[is_pair])
    return np.asarray(places - slope * np.arange(len(places))[:, None])


def _jumps(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """From each figure to the next of its series, scaled to the noise of one job. Else NaN."""
    jumps = np.full(values.shape, np.nan)
    previous, share = np.full(values.shape[1:], np.nan), np.ones(values.shape[1:])
    for run, (value, count) in enumerate(zip(values, counts, strict=True)):
        now = 1 / np.maximum(count, 1)
        jumps[run] = np.where(count > 0, (value - previous) / np.sqrt(share + now), np.nan)
        previous, share = np.where(count > 0, value, previous), np.where(count > 0, now, share)
    return jumps


def _variance(jumps: np.ndarray, assumed: float, freedom: float) -> np.ndarray:
    """Of each group, from jumps by run, group and series. Steps and steady drift add nothing."""
    is_known = ~np.isnan(jumps)
    jumps, known = np.where(is_known, jumps, 0), is_known.sum()
    variance, drift = np.full(jumps.shape[1], float(assumed)), np.zeros(jumps.shape[1:])
    for _ in range(4):
        kept = is_known & ((jumps - drift) ** 2 < _OUTLIER**2 * variance[:, None])
        drift = _mean(jumps, kept, 0) * (kept.sum(0) >= 3)
        squares = (kept * (jumps - drift) ** 2).sum((0, 2))
        variance = (freedom * assumed + squares) / (freedom + kept.sum((0, 2)))
        if kept.sum() == known:
            break
    return variance
