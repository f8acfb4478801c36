"""Whether the first offer stays first on even terms. page/purchase_doubts.js is the same."""

from dataclasses import replace

from gresbench.analysis.purchase.ranking import Ranking, Standing, amounts, rank
from gresbench.analysis.purchase.terms import NodeRate, Purchase


def ahead_at_one_size(ranking: Ranking) -> Standing | None:
    """A rival that is behind only because the first was extrapolated further."""
    first, *rivals = ranking.ranked
    work = list(zip(amounts(ranking.work, ranking.base), ranking.work, strict=True))
    for rival in rivals:
        own = other = 0.0
        for amount, (_, w) in work:
            rates = _at_one_size(w.rates[first.offer.target], w.rates[rival.offer.target])
            own, other = own + amount / rates[0], other + amount / rates[1]
        if other * (rival.cost or 0) < own * (first.cost or 0) * (1 - 1e-9):
            return rival
    return None


def _at_one_size(first: NodeRate, rival: NodeRate) -> tuple[float, float]:
    shared = first.by_size.keys() & rival.by_size.keys()
    if shared and first.stretch > max(rival.stretch, 1):
        return first.by_size[max(shared)], rival.by_size[max(shared)]
    return first.rate, rival.rate


def ahead_with_like_power(purchase: Purchase, ranking: Ranking) -> Standing | None:
    """Another first, if only GPUs' power counts or, where that is unknown, no energy."""
    first = ranking.ranked[0]
    if not first.energy_cost or len({bool(each.offer.watts) for each in ranking.ranked}) == 1:
        return None
    other = rank(replace(purchase, power=purchase.gpu_power)).ranked[0]
    return None if other.offer == first.offer else other


def without_slow_nodes(purchase: Purchase) -> Ranking | None:
    return rank(replace(purchase, parts=purchase.healthy_parts)) if purchase.slow_nodes else None
