"""Which offer is best, if any. report/page/purchase_choice.js says the same after an edit."""

import math
from collections.abc import Iterator

from gresbench.analysis.purchase import doubts
from gresbench.analysis.purchase.ranking import Ranking, Standing
from gresbench.analysis.purchase.terms import Purchase
from gresbench.analysis.stats import Estimate
from gresbench.analysis.wording import listed, times
from gresbench.core.plurals import counted


def sentences(purchase: Purchase, ranking: Ranking) -> Iterator[str]:
    if not ranking.ranked:
        yield "No offer has a figure for all of the work, so none can be ranked."
        return
    first = ranking.ranked[0]
    name = first.offer.target
    too_dear = f" The budget buys no node of {name}." * (first.nodes == 0)
    if len(ranking.ranked) > 1:
        healthy = doubts.without_slow_nodes(purchase)
        yield (_uneven(purchase, ranking) or _verdict(purchase, ranking, healthy)) + too_dear
        if healthy:
            yield _without(purchase.slow_nodes, healthy, ranking)
    elif not ranking.unranked:
        yield f"{name} is the only offer, so there is no ranking.{too_dear}"
    elif all(standing.cannot_run for standing in ranking.unranked):
        yield f"Only {name} can run all of the work.{too_dear}"
    else:
        yield f"Only {name} has a figure for all of the work, so there is no ranking.{too_dear}"


def basis(purchase: Purchase, has_energy: bool) -> str:
    years = purchase.terms.years
    return (
        f"with energy for {years:g} year{'s' * (years != 1)}"
        if has_energy
        else "energy not counted"
    )


def _uneven(purchase: Purchase, ranking: Ranking) -> str | None:
    first = ranking.ranked[0].offer
    if rival := doubts.ahead_at_one_size(ranking):
        other = rival.offer.target
        return (
            f"{first.target} and {other} cannot be ranked until {first.target} is measured on "
            f"{counted(first.devices, 'device')}: {first.target} leads only when extrapolated, "
            f"and {other} leads at a size that both ran."
        )
    if rival := doubts.ahead_with_like_power(purchase, ranking):
        other = rival.offer.target
        how = "if only the GPUs' power counts for all" if purchase.gpu_power else "without energy"
        return (
            f"{first.target} and {other} cannot be ranked until every offer has watts: "
            f"{first.target} leads with whole nodes' power set against GPUs' alone, "
            f"and {other} leads {how}."
        )
    return None


def _lead(rival: Standing) -> Estimate:
    behind = rival.against_first
    assert behind
    return Estimate(1 / behind.value, 1 / behind.high, 1 / behind.low)


def _not_beaten(ranking: Ranking) -> list[Standing]:
    """Those whose interval against the first includes 1, and those that have none."""
    return [rival for rival in ranking.ranked[1:] if not _lead(rival).low > 1 + 1e-9]


def _figure(rival: Standing) -> str:
    lead = _lead(rival)
    said = f"{times(lead.value)} the work for money of {rival.offer.target}"
    if math.isnan(lead.low):
        return said
    return f"{said} (95% interval {times(lead.low)} to {times(lead.high)})"


def _alike(ranking: Ranking) -> str:
    close = (rival for rival in _not_beaten(ranking) if not math.isnan(_lead(rival).low))
    return listed([standing.offer.target for standing in (ranking.ranked[0], *close)])


def _verdict(purchase: Purchase, ranking: Ranking, healthy: Ranking | None) -> str:
    first, second, *_ = ranking.ranked
    name, close = first.offer.target, _not_beaten(ranking)
    rival = close[0] if close else second
    energy = basis(purchase, first.energy_cost is not None)
    figure = f"{_figure(rival)}, {energy}"
    blame = ""
    if healthy and (
        len(healthy.ranked) < len(ranking.ranked)
        or healthy.ranked[0].offer != first.offer
        or (close and not _not_beaten(healthy))
    ):
        blame = f"That includes slow hardware: {purchase.slow_nodes}."
    if math.isnan(_lead(rival).low):
        advice = blame or "Fewer than 3 repeats give no interval, so run more before you buy."
        if times(_lead(rival).value) == times(1):
            return f"{name} and {rival.offer.target} are level, {energy}. {advice}"
        return f"{name} is ahead, with {figure}. {advice}"
    if close:
        advice = blame or "Run more repeats, or choose on other grounds."
        return f"{_alike(ranking)} cannot be told apart: {name} gives {figure}. {advice}"
    if blame:
        return f"{name} is ahead, with {figure}. {blame}"
    if any(not standing.cannot_run for standing in ranking.unranked):
        return f"Of the offers that were measured, {name} is best: it gives {figure}."
    return f"{'Best buy: ' * (first.nodes != 0)}{name} gives {figure}."


def _without(nodes: str, healthy: Ranking, ranking: Ranking) -> str:
    if len(healthy.ranked) < len(ranking.ranked):
        return f"Without {nodes}, some work has no figure. Measure it on another node."
    name, close = healthy.ranked[0].offer.target, _not_beaten(healthy)
    if not close:
        return f"Without {nodes}, {name} is best, at {_figure(healthy.ranked[1])}."
    if math.isnan(_lead(close[0]).low):
        return f"Without {nodes}, {name} gives {_figure(close[0])}, with no interval."
    return f"Without {nodes}, {_alike(healthy)} cannot be told apart."
