"""What to buy, in sentences. report/page/purchase_answer.js says the same after an edit."""

import math
from collections.abc import Iterator, Sequence

from gresbench.analysis.purchase.ranking import Ranking, Standing
from gresbench.analysis.purchase.terms import Purchase, Terms
from gresbench.analysis.wording import three_figures
from gresbench.core.plurals import counted
from gresbench.report import purchase_choice

_GAPS_NAMED = 3
_SHARES = "A workload's share is its part of the running time on"


def sentences(purchase: Purchase, ranking: Ranking) -> list[str]:
    """Those that change with prices and shares."""
    terms = purchase.terms
    return [
        *purchase_choice.sentences(purchase, ranking),
        *_break_even(terms, ranking.ranked),
        *_budget(terms, ranking),
        *_gaps(ranking.unranked),
        *_shares(purchase, ranking),
        *_reference(purchase, ranking),
    ]


def money(amount: float, terms: Terms) -> str:
    return f"{three_figures(amount)} {terms.currency}".rstrip()


def _break_even(terms: Terms, ranked: Sequence[Standing]) -> Iterator[str]:
    if len(ranked) < 2 or not (price := ranked[1].break_even):
        return
    offer = ranked[1].offer
    if price.value <= 0:
        yield f"{offer.target} would not win even if it were free, because of its energy."
    else:
        low, high = (three_figures(max(end, 0)) for end in (price.low, price.high))
        ends = "" if math.isnan(price.low) else f" ({low} to {high})"
        yield (
            f"{offer.target} would win below {money(price.value, terms)} a node{ends}. "
            f"It costs {money(offer.price, terms)}."
        )


def _budget(terms: Terms, ranking: Ranking) -> Iterator[str]:
    if not (terms.budget and ranking.ranked):
        return
    first, budget = ranking.ranked[0], money(terms.budget, terms)
    most = max(ranking.ranked, key=lambda standing: standing.total_work or 0)
    if not most.nodes:
        cost = min(standing.cost or 0 for standing in ranking.ranked)
        yield f"{budget} buys no node. The cheapest needs {money(cost, terms)}."
        return
    said = f"{budget} buys {counted(most.nodes, 'node')} of {most.offer.target}"
    if most.offer.target != ranking.reference:
        said += f", as fast as {three_figures(most.total_work or 0)} nodes of {ranking.reference}"
    yield f"{said}."
    if most is not first and first.nodes:
        nodes = counted(first.nodes, "node")
        yield f"That is more work than the {nodes} of {first.offer.target} that it buys."


def _gaps(unranked: Sequence[Standing]) -> Iterator[str]:
    for standing in unranked[:_GAPS_NAMED]:
        name, gaps = standing.offer.target, standing.cannot_run or standing.gaps
        share, workload = share_in_words(sum(share for share, _ in gaps)), gaps[0][1]
        example = f"{workload.name}: {workload.gaps[name].cause}"
        example += f"; and {len(gaps) - 1} more" * (len(gaps) > 1)
        if standing.cannot_run:
            yield f"{name} scores 0, since it cannot run {share} of the work ({example})."
        else:
            size = workload.gaps[name].measure_on
            advice = f"Measure it on {size}." if size else "Measure that."
            yield f"{name} has no figure for {share} of the work ({example}). {advice}"
    if more := len(unranked[_GAPS_NAMED:]):
        yield f"The table has {counted(more, 'more offer')} without a figure for all of the work."


def share_in_words(share: float) -> str:
    return "under 1%" if share < 0.01 else f"{math.floor(100 * share + 0.5 + 1e-9)}%"


def _shares(purchase: Purchase, ranking: Ranking) -> Iterator[str]:
    if len(ranking.ranked) < 2 or len(ranking.work) < 2:
        return
    if len(ranking.base) == 1:
        yield f"{_SHARES} a node of {ranking.base[0]}."
    else:
        why = f"{purchase.reference} lacks some of the work"
        yield f"{_SHARES} an average node of the ranked offers, since {why}."


def _reference(purchase: Purchase, ranking: Ranking) -> Iterator[str]:
    if len(ranking.ranked) > 1 and ranking.reference != purchase.reference:
        is_offered = any(offer.target == purchase.reference for offer in purchase.terms.offers)
        why = "lacks some of the work" if is_offered else "is not an offer"
        yield f"Work for money is against {ranking.reference}, since {purchase.reference} {why}."
