"""Finds the steps and drifts in one series, by forward selection and generalised least squares."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

_LENGTHS = (1, 2, 3, 4, 6, 9, 13, 20, 30, 45)  # in runs, of drifts and dips that have ended
_MOST_TERMS = 12
_CANCELLED = 3  # standard errors, within which one shape only takes over from another
# Taken from a shape's squared z score, so that the simplest shape wins a near tie.
_DRIFT_COST, _ENDED_COST = 0.5, 5.0


class Shape(NamedTuple):
    """It is 0 before `start`, and 1 from `end` on, until it is 0 again at `undone`."""

    start: int
    end: int  # the same as `start` in a step
    undone: int | None = None


class Fit(NamedTuple):
    shapes: list[Shape]
    sizes: np.ndarray
    design: np.ndarray  # points by shapes, and then a column for the level
    covariance: np.ndarray  # of `sizes`, whose last is the level

    @property
    def curve(self) -> np.ndarray:
        return np.asarray(self.design @ self.sizes)

    def error(self, one: int, other: int) -> float:
        """The standard error of the difference between two points of the curve."""
        contrast = self.design[one] - self.design[other]
        return float(np.sqrt(max(contrast @ self.covariance @ contrast, 0)))

    def moves(self) -> Iterator[tuple[int, int, float, float]]:
        """The start, end, size and standard error of each step and drift, in order of time."""
        parts: dict[tuple[int, int], np.ndarray] = defaultdict(lambda: np.zeros(len(self.sizes)))
        for at, (start, end, undone) in enumerate(self.shapes):
            parts[start, end][at] += 1
            if undone:
                parts[undone, undone][at] -= 1
        for span, signs in sorted(parts.items()):
            size, error = float(signs @ self.sizes), float(np.sqrt(signs @ self.covariance @ signs))
            if abs(size) > _CANCELLED * error:
                yield *span, size, error


@cache
def _candidates(count: int) -> tuple[list[Shape], np.ndarray, np.ndarray]:
    """The shapes, their values at each point, and their costs."""
    last, costs = count - 1, {}
    for start in range(1, count):
        costs[Shape(start, start)] = 0.0
        costs.setdefault(Shape(start, last), _DRIFT_COST)
        for length in _LENGTHS:
            if start + length < last:
                costs[Shape(start, start + length)] = _ENDED_COST
            if start + length <= last:
                costs[Shape(start, start, start + length)] = _ENDED_COST
    at = np.arange(count)
    columns = [
        np.clip((at - start + 1) / (end - start + 1), 0, 1) * (at < (undone or count))
        for start, end, undone in costs
    ]
    return list(costs), np.array(columns).T, np.array(list(costs.values()))


def may_have_changed(values: np.ndarray, weights: np.ndarray, critical: float) -> np.ndarray:
    """For many series at once, as columns, whose errors are independent. A gap has no weight."""
    _, shapes, _ = _candidates(len(values))
    total = np.maximum(weights.sum(0), 1e-12)
    deviations = weights * (values - (weights * values).sum(0) / total)
    spreads = shapes.T**2 @ weights - (shapes.T @ weights) ** 2 / total
    return np.asarray(((shapes.T @ deviations) ** 2 > critical**2 * (spreads + 1e-6)).any(0))


def fit(values: np.ndarray, covariance: np.ndarray, critical: float) -> Fit:
    """Each shape that it keeps has a z score above `critical`, given the others."""
    shapes, columns, costs = _candidates(len(values))
    whiten = np.linalg.inv(np.linalg.cholesky(covariance))
    white, level, target = whiten @ columns, whiten.sum(1), whiten @ values

    def best(beside: list[int]) -> list[int]:
        basis = level[:, None] / np.linalg.norm(level)
        if beside:
            basis = np.linalg.qr(np.column_stack([white[:, beside], level]))[0]
        rest = white - basis @ (basis.T @ white)
        gains = (target @ rest) ** 2 / ((rest**2).sum(0) + 1e-6)
        found = int(np.argmax(np.where(gains > critical**2, gains - costs, -np.inf)))
        return [found] if gains[found] > critical**2 else []

    chosen: list[int] = []
    for _ in range(_MOST_TERMS):
        if not (more := best(chosen)):
            break
        chosen += more
        # An early choice is a compromise between several changes, so each is made again.
        for _ in range(2 * len(chosen) if len(chosen) > 1 else 0):
            chosen = chosen[1:] + best(chosen[1:])
    design = np.column_stack([columns[:, chosen], np.ones(len(values))])
    used = whiten @ design
    errors = np.linalg.inv(used.T @ used)
    return Fit([shapes[at] for at in chosen], errors @ used.T @ target, design, errors)
