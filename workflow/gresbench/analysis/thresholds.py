"""Does a node's figure meet an absolute limit? Only noise from repeat to repeat is in doubt."""

import math
import statistics
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from scipy.special import fdtrc, stdtr, stdtrit

from gresbench.analysis.stats import FEWEST_FOR_AN_INTERVAL

RISK = 0.05
ASSUMED_NOISE = 0.1
MOST_REPEATS = 100
_FEWEST_FREEDOM = FEWEST_FOR_AN_INTERVAL - 1
_ERRATIC_RISK = 0.01
_MAD_TO_SD, _OUTLIER_SPREADS, _OUTLIER_GAP = 1.4826, 4.5, 0.05
_ROUNDING = 1e-9
_POWER = 0.84  # in standard errors: the repeats asked for decide 8 times in 10

Source = Literal["repeats", "peers", "assumed", "none"]


class Readings(NamedTuple):
    """One metric of one case on one node, GPU or group of nodes."""

    node: Hashable  # its GPUs share their jobs, and so some of their noise
    value: float
    repeats: Sequence[float]


class _Noise(NamedTuple):
    deviation: float
    freedom: float
    source: Source
    nodes: int = 1  # that would each add to `freedom` in a further repeat


@dataclass(frozen=True)
class Trial:
    """Readings against a limit."""

    value: float
    low: float  # one-sided 95% bounds
    high: float
    repeats: int
    clearance: float  # on the scale of the noise, and below 0 on the wrong side of the limit
    noise: _Noise

    @property
    def chance(self) -> float:
        """Of a figure this bad or worse, if the true one were just at the limit."""
        if self.noise.source == "none":
            return float(self.clearance >= 0)
        if self.noise.deviation < _ROUNDING:
            return float(self.clearance > -_ROUNDING)
        errors = self.clearance * math.sqrt(self.repeats) / self.noise.deviation
        return float(stdtr(self.noise.freedom, errors))


def trials(peers: Sequence[Readings], limit: float, *, at_least: bool) -> list[Trial]:
    """`peers` did the same work on the same kind of device, so they are about equally noisy."""
    sign = 1 if at_least else -1
    if limit == 0:  # as for a count of errors: one is one too many, and no mean excuses it
        worst = [(min if at_least else max)(peer.repeats) for peer in peers]
        return [
            Trial(value, value, value, len(peer.repeats), sign * value, _Noise(0, 1, "none"))
            for peer, value in zip(peers, worst, strict=True)
        ]
    in_logs = limit > 0 and all(min(peer.repeats) > 0 for peer in peers)
    if in_logs:
        scaled = [Readings(p.node, math.log(p.value), [*map(math.log, p.repeats)]) for p in peers]
    else:
        scaled = [Readings(p.node, *_over(p, abs(limit))) for p in peers]
    line, found = math.log(limit) if in_logs else math.copysign(1, limit), []
    for peer, level, noise in zip(peers, scaled, _noises(scaled), strict=True):
        count = len(peer.repeats)
        reach = float(stdtrit(noise.freedom, 1 - RISK)) * noise.deviation / math.sqrt(count)
        if in_logs:
            low, high = peer.value * math.exp(-reach), peer.value * math.exp(reach)
        else:
            low, high = peer.value - reach * abs(limit), peer.value + reach * abs(limit)
        found.append(Trial(peer.value, low, high, count, sign * (level.value - line), noise))
    return found


def _over(readings: Readings, scale: float) -> tuple[float, list[float]]:
    return readings.value / scale, [value / scale for value in readings.repeats]


def _noises(peers: Sequence[Readings]) -> list[_Noise]:
    """From the repeats of all the peers, but none is taken for steadier than its own show."""
    own = [_own(peer) for peer in peers]
    squares = sum(noise.freedom * noise.deviation**2 for noise in own)
    freedom = sum(noise.freedom for noise in own)
    erratic = [_is_erratic(noise, squares, freedom) for noise in own]
    steady = [peer for peer, is_erratic in zip(peers, erratic, strict=True) if not is_erratic]
    shared = _within(steady) or _between(steady) or _Noise(ASSUMED_NOISE, math.inf, "assumed")
    noises = []
    for noise, is_erratic in zip(own, erratic, strict=True):
        is_larger = noise.deviation > shared.deviation
        if is_erratic and (is_larger or noise.freedom >= _FEWEST_FREEDOM):
            noises.append(noise)
        elif is_larger:
            is_measured = shared.source == "repeats"
            noises.append(shared._replace(deviation=noise.deviation) if is_measured else noise)
        else:
            noises.append(shared)
    return noises


def _own(peer: Readings) -> _Noise:
    mean, freedom = statistics.fmean(peer.repeats), len(peer.repeats) - 1
    squares = sum((value - mean) ** 2 for value in peer.repeats)
    return _Noise(math.sqrt(squares / max(freedom, 1)), freedom, "repeats")


def _is_erratic(noise: _Noise, all_squares: float, all_freedom: float) -> bool:
    """Whether it is far noisier than the rest, by an F test."""
    freedom = all_freedom - noise.freedom
    if noise.deviation < _ROUNDING or not freedom:
        return False
    rest = max((all_squares - noise.freedom * noise.deviation**2) / freedom, _ROUNDING**2)
    return bool(fdtrc(noise.freedom, freedom, noise.deviation**2 / rest) < _ERRATIC_RISK)


def _within(peers: Sequence[Readings]) -> _Noise | None:
    own = [_own(peer) for peer in peers]
    by_node: dict[Hashable, float] = {}
    for peer, noise in zip(peers, own, strict=True):
        by_node[peer.node] = max(by_node.get(peer.node, 0), noise.freedom)
    if (freedom := sum(by_node.values())) < _FEWEST_FREEDOM:
        return None
    variance = sum(n.freedom * n.deviation**2 for n in own) / sum(n.freedom for n in own)
    return _Noise(math.sqrt(variance), freedom, "repeats", len(by_node))


def _between(peers: Sequence[Readings]) -> _Noise | None:
    """The spread of single repeats holds their noise, and the nodes' differences on top."""
    if not peers:
        return None
    middle = statistics.median(peer.value for peer in peers)
    spread = _MAD_TO_SD * statistics.median(abs(peer.value - middle) for peer in peers)
    reach = max(_OUTLIER_SPREADS * spread, _OUTLIER_GAP)
    usual = [peer for peer in peers if abs(peer.value - middle) <= reach]
    if (nodes := len({peer.node for peer in usual})) < FEWEST_FOR_AN_INTERVAL:
        return None
    return _Noise(statistics.stdev(peer.value for peer in usual), nodes - 1, "peers", nodes)


def verdicts(every: Sequence[Trial]) -> list[Literal["pass", "fail", "undecided"]]:
    """A delivery passes only if all do, so passing needs no correction for their number.

    Failing does. It shares one risk among them all, as Benjamini and Hochberg (1995) do.
    """
    chances = [trial.chance for trial in every]
    in_doubt = sorted(c for c, t in zip(chances, every, strict=True) if t.noise.source != "none")
    ranked = enumerate(in_doubt, 1)
    cut = max(
        (chance for rank, chance in ranked if chance <= RISK * rank / len(in_doubt)), default=0
    )
    return ["fail" if c <= cut else "pass" if c >= 1 - RISK else "undecided" for c in chances]


def repeats_needed(trial: Trial, among: int) -> int | None:
    """For one of `among` trials that is undecided. None if MOST_REPEATS would not do."""
    if trial.noise.source != "repeats":
        return FEWEST_FOR_AN_INTERVAL
    risk = RISK if trial.clearance > 0 else RISK / among
    for count in range(max(trial.repeats + 1, FEWEST_FOR_AN_INTERVAL), MOST_REPEATS + 1):
        errors = stdtrit(trial.noise.nodes * (count - 1), 1 - risk) + _POWER
        if errors * trial.noise.deviation / math.sqrt(count) <= abs(trial.clearance):
            return count
    return None
