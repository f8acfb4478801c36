"""The section "What to buy". purchase.js draws it again for the reader's own prices and shares."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass

from gresbench.analysis import stats
from gresbench.analysis.purchase.ranking import Ranking, Standing, rank
from gresbench.analysis.purchase.terms import Purchase
from gresbench.analysis.stats import Estimate
from gresbench.analysis.wording import counted, three_figures, times
from gresbench.report import purchase_answer
from gresbench.views.grid import Entry, Grid, Heading, Line
from gresbench.views.tables import Tables

_STEPS = 400  # of the table of t, which the script interpolates


@dataclass(frozen=True)
class Section:
    given: Purchase
    sentences: list[str]
    grid: Grid
    data: str  # for the script


def section(tables: Tables) -> Section | None:
    if not (purchase := tables.offers):
        return None
    ranking = rank(purchase)
    sentences = purchase_answer.sentences(purchase, ranking)
    return Section(purchase, sentences, _grid(purchase, ranking), _data(purchase))


def grids(tables: Tables) -> list[Grid]:
    return [_grid(tables.offers, rank(tables.offers))] if tables.offers else []


def _data(purchase: Purchase) -> str:
    terms = asdict(purchase.terms)
    del terms["file"], terms["mix"]
    # At 1/freedom from 0 to 1, where t changes smoothly.
    quantiles = [stats.t_quantile(_STEPS / step if step else 1e9) for step in range(_STEPS + 1)]
    content = {
        "terms": terms,
        "parts": list(map(asdict, purchase.parts)),
        "power": {target: power.watts for target, power in purchase.power.items()},
        "reference": purchase.reference,
        "quantiles": [round(quantile, 6) for quantile in quantiles],
    }
    return json.dumps(content, separators=(",", ":"))


def _grid(purchase: Purchase, ranking: Ranking) -> Grid:
    titles = ["Work for money", "Speed of a node", "Cost of a node", "Would win below"]
    headings = [Heading("Offer"), *(Heading(t, is_number=True) for t in [*titles, "Budget buys"])]
    lines = [
        Line(_entries(standing, purchase, ranking.reference), target=standing.offer.target)
        for standing in (*ranking.ranked, *ranking.unranked)
    ]
    return Grid(headings, lines, "What to buy")


def _entries(standing: Standing, purchase: Purchase, reference: str | None) -> list[Entry]:
    def money(amount: float) -> str:
        return purchase_answer.money(max(amount, 0), purchase.terms)

    offer, price, energy = standing.offer, standing.break_even, standing.energy_cost
    name = Entry(offer.target, counted(offer.devices, "device"), target=offer.target)
    if not (standing.value and standing.speed and standing.cost):
        lost = standing.cannot_run
        share = purchase_answer.share_in_words(sum(share for share, _ in lost or standing.gaps))
        words = ("0", "cannot run") if lost else ("not measured", "lacks")
        return [name, Entry(words[0], f"{words[1]} {share}", kind="lost"), *[Entry()] * 4]
    value = _with_interval(standing.value, times)
    work = f"as fast as {three_figures(standing.total_work or 0)} of {reference}"
    bought = Entry(counted(standing.nodes or 0, "node"), work if standing.nodes else "")
    break_even = _with_interval(price, money) if price and price.value > 0 else Entry("never")
    return [
        name,
        Entry(value.text, "the reference") if offer.target == reference else value,
        Entry(times(standing.speed)),
        Entry(money(standing.cost), f"{money(energy)} is energy" if energy else ""),
        break_even if price else Entry(),
        bought if standing.nodes is not None else Entry(),
    ]


def _with_interval(estimate: Estimate, form: Callable[[float], str]) -> Entry:
    has_one = estimate.low <= estimate.high
    return Entry(
        form(estimate.value), f"{form(estimate.low)} to {form(estimate.high)}" if has_one else ""
    )
