"""Three repeats say little about a case's noise, so cases borrow from each other (Smyth 2004)."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import digamma, fdtrc, polygamma

_FEWEST_CASES = 5
_MOST_BORROWED = 50  # degrees of freedom; workloads are never all equally noisy
_OUTLIER_RISK = 0.02


class Noise(NamedTuple):
    variance: float
    freedom: float
    residuals: dict[Hashable, float]  # by node or job, under keys that cases share


def moderated(noises: Sequence[Noise]) -> list[Noise]:
    if len(noises) < _FEWEST_CASES:
        return list(noises)
    variances = np.array([noise.variance for noise in noises])
    freedoms = np.array([noise.freedom for noise in noises], float)
    prior, borrowed = _prior(variances, freedoms)
    shrunk = (borrowed * prior + freedoms * variances) / (borrowed + freedoms)
    # Cases that met the same nodes repeat one another's evidence.
    independent = freedoms.sum() / (1 + (len(noises) - 1) * _correlation(noises))
    total = np.clip(independent, freedoms, freedoms + borrowed)
    # A case that is far noisier than the rest must not look as quiet as they are.
    apart = fdtrc(freedoms, borrowed, variances / prior) < _OUTLIER_RISK / len(noises)
    return [
        noise if apart[at] else Noise(float(shrunk[at]), float(total[at]), noise.residuals)
        for at, noise in enumerate(noises)
    ]


def _prior(variances: np.ndarray, freedoms: np.ndarray) -> tuple[float, float]:
    """The typical variance and its degrees of freedom, from the moments of the logarithms."""
    logs = np.log(variances) - digamma(freedoms / 2) + np.log(freedoms / 2)
    excess = logs.var(ddof=1) - polygamma(1, freedoms / 2).mean()
    half = _MOST_BORROWED / 2
    if excess > polygamma(1, half):
        half = brentq(lambda x: polygamma(1, x) - excess, 1e-3, half, rtol=1e-3)
    return float(np.exp(logs.mean() + digamma(half) - np.log(half))), 2 * half


def _correlation(noises: Sequence[Noise]) -> float:
    """Of the residuals of two cases, on average."""
    sums: dict[Hashable, float] = defaultdict(float)
    squares = 0.0
    for noise in noises:
        for key, residual in noise.residuals.items():
            sums[key] += residual
            squares += residual**2
    products = sum(total**2 for total in sums.values()) - squares
    return max(0, products / squares / (len(noises) - 1)) if squares else 0
