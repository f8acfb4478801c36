"""Is a case slower than it was, by more than the margin? All figures are logarithms of rates."""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from statistics import fmean, variance
from typing import NamedTuple

from scipy.special import stdtrit

from gresbench.analysis.moderation import Noise, moderated

FEWEST_REPEATS, MOST_REPEATS = 3, 100
ASSUMED_NODE_SPREAD = 0.03  # where a run met too few nodes to show their spread
_RISK = 0.05
_POWER = 0.84  # standard errors to spare, so that the repeats asked for decide 4 times in 5
_LEAST_VARIANCE = 0.001**2  # rounded figures can agree exactly


class Job(NamedTuple):
    rate: float
    host: str | None = None
    gpus: str | None = None


class Difference(NamedTuple):
    """Its variance is `noise.variance * scale + assumed`."""

    value: float
    noise: Noise
    scale: float
    assumed: float
    paired_by: str | None
    jobs: int  # on the side with fewer


class Outcome(NamedTuple):
    verdict: str  # pass, regression or undecided
    ratio: float
    low: float  # each bound is one-sided at 95%
    high: float
    jobs_needed: int | None  # in each run; None if it is decided, or if no number would do


def difference(before: Sequence[Job], after: Sequence[Job]) -> Difference:
    """Each side needs FEWEST_REPEATS jobs."""
    for name, field in (("gpu", "gpus"), ("host", "host")):
        old, new = _by(field, before), _by(field, after)
        # Pairing must not leave out a new job, which could be the slow one.
        twins = sum(len(old[place]) for place in new) if new.keys() <= old.keys() else 0
        if None not in new and twins >= FEWEST_REPEATS:
            return _paired(old, new, name, min(twins, len(after)))
    return _unpaired(before, after)


def _by(field: str, jobs: Sequence[Job]) -> dict[Hashable, list[float]]:
    places = defaultdict(list)
    for job in jobs:
        places[getattr(job, field)].append(math.log(job.rate))
    return places


def _paired(
    old: dict[Hashable, list[float]], new: dict[Hashable, list[float]], name: str, jobs: int
) -> Difference:
    """Least squares, with a level for each place and one shift between the runs."""
    weights = {place: 1 / (1 / len(old[place]) + 1 / len(new[place])) for place in new}
    total = sum(weights.values())
    shift = sum(w * (fmean(new[p]) - fmean(old[p])) for p, w in weights.items()) / total
    residuals: dict[Hashable, float] = {}
    for place in new:
        values = [*old[place], *(value - shift for value in new[place])]
        level = fmean(values)
        residuals |= {(place, at): value - level for at, value in enumerate(values)}
    freedom = len(residuals) - len(new) - 1
    spread = max(sum(r * r for r in residuals.values()) / freedom, _LEAST_VARIANCE)
    return Difference(shift, Noise(spread, freedom, residuals), 1 / total, 0, name, jobs)


def _replicates(jobs: Sequence[Job]) -> tuple[dict[Hashable, float], float]:
    """A run's independent values, and the variance between nodes that they cannot show."""
    nodes = _by("host", jobs)
    each: dict[Hashable, float] = {at: math.log(job.rate) for at, job in enumerate(jobs)}
    if None in nodes:
        return each, 0
    means = {host: fmean(values) for host, values in nodes.items()}
    if len(nodes) >= FEWEST_REPEATS:
        return means, 0
    spread = max(ASSUMED_NODE_SPREAD**2, variance(means.values()) if len(means) > 1 else 0)
    return each, spread * sum((len(own) / len(jobs)) ** 2 for own in nodes.values())


def _unpaired(before: Sequence[Job], after: Sequence[Job]) -> Difference:
    residuals: dict[Hashable, float] = {}
    means, sizes, squared_error, assumed = [], [], 0.0, 0.0
    for side, (values, unseen) in enumerate(map(_replicates, (before, after))):
        mean, size = fmean(values.values()), len(values)
        own = {(side, key): value - mean for key, value in values.items()}
        residuals |= own.items()
        squared_error += sum(r * r for r in own.values()) / (size - 1) / size
        assumed += unseen
        means.append(mean)
        sizes.append(size)
    scale = sum(1 / size for size in sizes)
    freedom = scale**2 / sum(1 / (size**2 * (size - 1)) for size in sizes)
    noise = Noise(max(squared_error / scale, _LEAST_VARIANCE), freedom, residuals)
    jobs = min(len(before), len(after))
    return Difference(means[1] - means[0], noise, scale, assumed, None, jobs)


def judge(
    differences: Sequence[Difference], targets: Sequence[str], margin: float
) -> list[Outcome]:
    """All the cases of one comparison. Those of a target share what they know of its noise."""
    pools = defaultdict(list)
    for at, (own, target) in enumerate(zip(differences, targets, strict=True)):
        pools[target, own.paired_by].append(at)
    noises: dict[int, Noise] = {}
    for members in pools.values():
        noises |= zip(members, moderated([differences[at].noise for at in members]), strict=True)
    return [
        _outcome(own._replace(noise=noises[at]), math.log1p(-margin), _RISK / len(differences))
        for at, own in enumerate(differences)
    ]


def _reach(own: Difference, risk: float, growth: float = 1, spare: float = 0) -> float:
    error = math.sqrt(own.noise.variance * own.scale / growth + own.assumed)
    return (float(stdtrit(own.noise.freedom * growth, 1 - risk)) + spare) * error


def _outcome(own: Difference, limit: float, alarm_risk: float) -> Outcome:
    """Any one case can fail the gate, so they share that risk. A pass needs all, and need not."""
    reach, gap = _reach(own, _RISK), abs(own.value - limit)
    risk, verdict = (_RISK, "pass") if own.value > limit else (alarm_risk, "regression")
    needed = None
    if _reach(own, risk) >= gap:
        verdict = "undecided"
        more = range(own.jobs + 1, own.jobs * MOST_REPEATS // FEWEST_REPEATS + 1)
        needed = next((n for n in more if _reach(own, risk, n / own.jobs, _POWER) < gap), None)
    ratio, low, high = (math.exp(own.value + side * reach) for side in (0, -1, 1))
    return Outcome(verdict, ratio, low, high, needed)
