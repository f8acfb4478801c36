"""Is a case slower than it was, by more than the margin? The test is on logarithms."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from statistics import fmean, variance
from typing import NamedTuple

from scipy.special import stdtrit

from gresbench.analysis.moderation import Noise, moderated
from gresbench.analysis.stats import Mean, Sample, harmonic_mean

FEWEST_REPEATS, MOST_REPEATS = 3, 100
ASSUMED_NODE_SPREAD = 0.03  # where a run met too few nodes to show their spread
_RISK = 0.05
_POWER = 0.84  # standard errors to spare, so that the repeats asked for decide 4 times in 5
_LEAST_VARIANCE = 0.001**2  # rounded figures can agree exactly


class Job(NamedTuple):
    value: float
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
    before: float  # the two figures whose ratio `value` is the logarithm of
    after: float


class Outcome(NamedTuple):
    verdict: str  # pass, regression or undecided
    low: float  # each bound is one-sided at 95%
    high: float
    jobs_needed: int | None  # in each run; None if it is decided, or if no number would do


def difference(
    before: Sequence[Job], after: Sequence[Job], mean: Mean = harmonic_mean
) -> Difference:
    """The ratio of the two runs' figures, and its noise. Each side needs FEWEST_REPEATS jobs."""

    def figure(jobs: Sequence[Job]) -> float:
        return Sample.of([job.value for job in jobs], [job.host for job in jobs], mean).value

    for name, place in (("gpu", "gpus"), ("host", "host")):
        twins = _twins(before, after, place)
        if len(twins) >= FEWEST_REPEATS:
            was, now = figure(twins), figure(after)
            noise, shift = _fit(_by(place, twins), _by(place, after))
            scale = _squared_shares(twins, was, mean) + _squared_shares(after, now, mean)
            value, jobs = math.log(now / was), min(len(twins), len(after))
            # If places changed unevenly, the answer depends on how they are weighed.
            return Difference(value, noise, scale, (value - shift) ** 2, name, jobs, was, now)
    was, now, jobs = figure(before), figure(after), min(len(before), len(after))
    return Difference(math.log(now / was), *_unpaired(before, after), None, jobs, was, now)


def _twins(before: Sequence[Job], after: Sequence[Job], place: str) -> list[Job]:
    """The old jobs in the places of the new ones, or none if the two cannot be paired so."""
    new = _by(place, after)
    twins = [job for job in before if getattr(job, place) in new]
    old = _by(place, twins)
    if None in new or old.keys() != new.keys():  # a new job that is left out could be the slow one
        return []
    # Figures weigh nodes equally, but not GPUs. A fast GPU that one run met more often would count.
    is_even = all(len(old[key]) * len(after) == len(new[key]) * len(twins) for key in new)
    return twins if is_even or place == "host" else []


def _squared_shares(jobs: Sequence[Job], figure: float, mean: Mean) -> float:
    """The figure's variance over one job's. A node's only job, or a slow one, has a large share."""
    on_host, power = Counter(job.host for job in jobs), -1 if mean is harmonic_mean else 1
    return sum(
        ((job.value / figure) ** power / (len(on_host) * on_host[job.host])) ** 2 for job in jobs
    )


def _by(field: str, jobs: Sequence[Job]) -> dict[Hashable, list[float]]:
    places = defaultdict(list)
    for job in jobs:
        places[getattr(job, field)].append(math.log(job.value))
    return places


def _fit(old: dict[Hashable, list[float]], new: dict[Hashable, list[float]]) -> tuple[Noise, float]:
    """Least squares, with a level for each place and one shift. Gives the noise and the shift."""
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
    return Noise(spread, freedom, residuals), shift


def _replicates(jobs: Sequence[Job]) -> tuple[dict[Hashable, float], float]:
    """A run's independent values, and the variance between nodes that they cannot show."""
    nodes = _by("host", jobs)
    each: dict[Hashable, float] = {at: math.log(job.value) for at, job in enumerate(jobs)}
    if None in nodes:
        return each, 0
    means = {host: fmean(values) for host, values in nodes.items()}
    if len(nodes) >= FEWEST_REPEATS:
        return means, 0
    spread = max(ASSUMED_NODE_SPREAD**2, variance(means.values()) if len(means) > 1 else 0)
    return each, spread / len(nodes)


def _unpaired(before: Sequence[Job], after: Sequence[Job]) -> tuple[Noise, float, float]:
    residuals: dict[Hashable, float] = {}
    sizes, squared_error, assumed = [], 0.0, 0.0
    for side, (values, unseen) in enumerate(map(_replicates, (before, after))):
        mean, size = fmean(values.values()), len(values)
        deviations = {(side, key): value - mean for key, value in values.items()}
        residuals |= deviations.items()
        squared_error += sum(r * r for r in deviations.values()) / (size - 1) / size
        assumed += unseen
        sizes.append(size)
    scale = sum(1 / size for size in sizes)
    freedom = scale**2 / sum(1 / (size**2 * (size - 1)) for size in sizes)
    noise = Noise(max(squared_error / scale, _LEAST_VARIANCE), freedom, residuals)
    return noise, scale, assumed


def judge(
    differences: Sequence[Difference], targets: Sequence[str], margin: float
) -> list[Outcome]:
    """All the cases of one comparison. Those of a target share what they know of its noise."""
    pools = defaultdict(list)
    for at, (change, target) in enumerate(zip(differences, targets, strict=True)):
        pools[target, change.paired_by].append(at)
    noises: dict[int, Noise] = {}
    for members in pools.values():
        noises |= zip(members, moderated([differences[at].noise for at in members]), strict=True)
    return [
        _outcome(change._replace(noise=noises[at]), math.log1p(-margin), _RISK / len(differences))
        for at, change in enumerate(differences)
    ]


def _reach(change: Difference, risk: float, growth: float = 1, spare: float = 0) -> float:
    error = math.sqrt(change.noise.variance * change.scale / growth + change.assumed)
    return (float(stdtrit(change.noise.freedom * growth, 1 - risk)) + spare) * error


def _outcome(change: Difference, limit: float, alarm_risk: float) -> Outcome:
    """Any one case can fail the gate, so they share that risk. A pass needs all, and need not."""
    reach, gap = _reach(change, _RISK), abs(change.value - limit)
    risk, verdict = (_RISK, "pass") if change.value > limit else (alarm_risk, "regression")
    needed = None
    if _reach(change, risk) >= gap:
        verdict = "undecided"
        more = range(change.jobs + 1, change.jobs * MOST_REPEATS // FEWEST_REPEATS + 1)
        needed = next(
            (n for n in more if _reach(change, risk, n / change.jobs, _POWER) < gap), None
        )
    low, high = (math.exp(change.value + side * reach) for side in (-1, 1))
    return Outcome(verdict, low, high, needed)
