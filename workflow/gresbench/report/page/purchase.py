"""The section "What to buy". Its scripts draw it again for the reader's own prices and shares."""

from collections.abc import Callable
from dataclasses import asdict
from importlib import resources

import jinja2
from markupsafe import Markup

from gresbench.analysis import stats
from gresbench.analysis.purchase.ranking import Ranking, Standing, rank
from gresbench.analysis.purchase.terms import Purchase
from gresbench.analysis.stats import Estimate
from gresbench.analysis.wording import three_figures, times
from gresbench.core.plurals import counted
from gresbench.report import purchase_answer
from gresbench.views.grid import Entry, Grid, Heading, Line
from gresbench.views.tables import Tables

_STEPS = 400  # of the table of t, which the script interpolates
_SCRIPTS = ("ranking", "doubts", "choice", "answer", "form")


def html(tables: Tables) -> Markup:
    if not (purchase := tables.offers):
        return Markup()
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    section = environment.from_string(_asset("purchase.html")).render(
        purchase=purchase,
        sentences=purchase_answer.sentences(purchase, rank(purchase)),
        grid=grid(tables),
        data=_data(purchase),
        style=_asset("purchase.css"),
    )
    return Markup(section)


def script(tables: Tables) -> str:
    parts = [_asset(f"purchase_{name}.js") for name in _SCRIPTS]
    return "\n".join(["", "{", *parts, "}"]) if tables.offers else ""


def grid(tables: Tables) -> Grid:
    return _grid(tables.offers, rank(tables.offers)) if tables.offers else Grid([])


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text("utf-8")


def _data(purchase: Purchase) -> dict[str, object]:
    terms = asdict(purchase.terms)
    del terms["file"], terms["mix"]
    # At 1/freedom from 0 to 1, where t changes smoothly.
    quantiles = [stats.t_quantile(_STEPS / step if step else 1e9) for step in range(_STEPS + 1)]
    return {
        "terms": terms,
        "parts": list(map(asdict, purchase.parts)),
        "power": {target: power.watts for target, power in purchase.power.items()},
        "gpuPower": {target: power.watts for target, power in purchase.gpu_power.items()},
        "slowNodes": purchase.slow_nodes,
        "healthyParts": list(map(asdict, purchase.healthy_parts)),
        "reference": purchase.reference,
        "quantiles": [round(quantile, 6) for quantile in quantiles],
    }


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
