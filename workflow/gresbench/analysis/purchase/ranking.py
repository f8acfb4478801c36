"""Each offer's work for money. docs/purchase.md gives these formulas in words."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from gresbench.analysis import stats
from gresbench.analysis.purchase.terms import Offer, Purchase, Workload
from gresbench.analysis.stats import Estimate

HOURS_IN_A_YEAR = 8760
_ROUNDING = 1e-9  # so that a budget of exactly three nodes buys three
Work = Sequence[tuple[float, Workload]]  # with shares that add up to 1


@dataclass(frozen=True)
class Standing:
    """An offer that lacks a rate for some of the work has only its `gaps`."""

    offer: Offer
    gaps: Work = ()
    speed: float | None = None  # of a node, over the reference's
    watts: float | None = None
    energy_cost: float | None = None
    cost: float | None = None  # of a node, with its energy
    value: Estimate | None = None  # work for money, over the reference's
    nodes: int | None = None  # that the budget buys
    against_first: Estimate | None = None
    break_even: Estimate | None = None  # the price at which it equals the first

    @property
    def cannot_run(self) -> Work:
        return [(share, w) for share, w in self.gaps if w.gaps[self.offer.target].cannot_run]

    @property
    def total_work(self) -> float | None:
        """Of the nodes that the budget buys, in nodes of the reference."""
        return None if self.nodes is None or self.speed is None else self.nodes * self.speed


@dataclass(frozen=True)
class Ranking:
    reference: str | None  # the offer whose speed and value are 1
    ranked: Sequence[Standing]  # the best first
    unranked: Sequence[Standing]
    work: Work = ()
    base: Sequence[str] = ()  # shares are hours on a node with the geometric mean of their rates


def rank(purchase: Purchase) -> Ranking:
    total = sum(part.share for part in purchase.parts)
    work = [
        (part.share / total / len(part.workloads), workload)
        for part in purchase.parts
        if part.share > 0
        for workload in part.workloads
    ]
    every = [
        Standing(offer, [(share, w) for share, w in work if offer.target in w.gaps])
        for offer in purchase.terms.offers
    ]
    unranked = [standing for standing in every if standing.gaps]
    offers = {standing.offer.target: standing.offer for standing in every if not standing.gaps}
    if not offers:
        return Ranking(None, [], unranked)
    wanted = purchase.reference or ""
    base = [wanted] if all(wanted in w.rates for _, w in work) else sorted(offers)
    reference = wanted if wanted in offers else min(offers)
    costed = {
        name: _costed(offers[name], purchase, work, base, reference) for name in sorted(offers)
    }
    order = sorted(costed.values(), key=lambda standing: -_work_for_money(standing))
    ranked: list[Standing] = []
    for standing in order:
        standing = replace(standing, value=_ratio(standing, costed[reference], work, base))
        if ranked:
            behind = _ratio(standing, order[0], work, base)
            cost, energy = standing.cost or 0, standing.energy_cost or 0
            prices = Estimate(*(cost * ratio - energy for ratio in behind))
            standing = replace(standing, against_first=behind, break_even=prices)
        ranked.append(standing)
    return Ranking(reference, ranked, unranked, work, base)


def amounts(work: Work, base: Sequence[str]) -> list[float]:
    """Of each workload, in its own unit: what the base does in its share of the time."""
    return [share * stats.geometric_mean([w.rates[t].rate for t in base]) for share, w in work]


def _times(target: str, work: Work, base: Sequence[str]) -> list[float]:
    """What a node needs for each workload, where the base needs 1 for them all."""
    pairs = zip(amounts(work, base), work, strict=True)
    return [amount / w.rates[target].rate for amount, (_, w) in pairs]


def _weights(target: str, work: Work, base: Sequence[str]) -> list[float]:
    times = _times(target, work, base)
    total = sum(times)
    return [time / total for time in times]


def _costed(
    offer: Offer, purchase: Purchase, work: Work, base: Sequence[str], reference: str
) -> Standing:
    terms, watts, energy = purchase.terms, None, None
    if power := purchase.power.get(offer.target):
        weighted = zip(_weights(offer.target, work, base), work, strict=True)
        measured = (weight * (w.rates[offer.target].watts or 0) for weight, (_, w) in weighted)
        watts = power.watts or sum(measured)
    if watts and terms.years and terms.energy_price is not None:
        energy = watts / 1000 * HOURS_IN_A_YEAR * terms.years * terms.energy_price
    cost = offer.price + (energy or 0)
    return Standing(
        offer,
        speed=sum(_times(reference, work, base)) / sum(_times(offer.target, work, base)),
        watts=watts,
        energy_cost=energy,
        cost=cost,
        nodes=math.floor(terms.budget / cost + _ROUNDING) if terms.budget else None,
    )


def _work_for_money(standing: Standing) -> float:
    assert standing.speed and standing.cost
    return standing.speed / standing.cost


def _ratio(top: Standing, bottom: Standing, work: Work, base: Sequence[str]) -> Estimate:
    """Within a target errors add, since its cases share jobs and nodes. Targets are independent."""
    value = _work_for_money(top) / _work_for_money(bottom)
    if top.offer is bottom.offer:
        return Estimate(value)
    # How far the ratio's logarithm moves with that of each rate. The base's set the weights.
    slopes: dict[str, list[float]] = defaultdict(lambda: [0.0] * len(work))
    for sign, target in ((1, top.offer.target), (-1, bottom.offer.target)):
        for place, weight in enumerate(_weights(target, work, base)):
            slopes[target][place] += sign * weight
            for each in base:
                slopes[each][place] -= sign * weight / len(base)
    errors = []
    for target, of_target in slopes.items():
        pairs = zip(of_target, work, strict=True)
        terms = [(abs(slope), w.rates[target]) for slope, (_, w) in pairs if abs(slope) > 1e-12]
        if any(rate.units is None for _, rate in terms):
            return Estimate(value)
        if terms:
            error = sum(slope * (rate.error or 0) for slope, rate in terms)
            errors.append((error, min(rate.units or 0 for _, rate in terms)))
    return stats.around(value, errors)
