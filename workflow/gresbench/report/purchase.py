"""`report --purchase`: adds the offers' ranking to a report's tables."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

from gresbench.analysis.acceptance import Unit
from gresbench.analysis.purchase import mix
from gresbench.analysis.purchase.ranking import Standing, rank
from gresbench.analysis.purchase.terms import Gap, Purchase, Terms
from gresbench.analysis.stats import Estimate
from gresbench.analysis.summary import Summary
from gresbench.analysis.wording import framework_title
from gresbench.core.case import NO_FRAMEWORK, Case
from gresbench.core.errors import InputError, suggestion
from gresbench.keys.limits import shortened
from gresbench.planning import only
from gresbench.report import purchase_answer
from gresbench.results.measurement import Measurement
from gresbench.suites.naming import case_in_words
from gresbench.suites.reporting import sections_of
from gresbench.views.rows import Row, with_interval
from gresbench.views.tables import Tables

_UNKNOWN = Estimate(math.nan)


def gather(
    terms: Terms,
    measurements: Sequence[Measurement],
    summaries: Sequence[Summary],
    reference: str | None,
    slow: Sequence[Unit],
) -> Purchase:
    targets = dict.fromkeys(measurement.target for measurement in measurements)
    offered = [offer.target for offer in terms.offers]
    for name in offered:
        if name not in targets:
            hint = suggestion(name, targets)
            raise InputError(f"{terms.file}: offers: no target '{shortened(name)}'; {hint}")
    scores = {summary.case.series for summary in summaries if not summary.is_per_second}

    def is_work(case: Case) -> bool:
        return not (case.is_ceiling or sections_of(case.suite).tests_nodes or case.series in scores)

    cases = list({m.case.id: m.case for m in measurements if m.target in offered}.values())
    needed = {*offered, reference}
    work = [m for m in measurements if m.target in needed and is_work(m.case)]
    of_work = list({m.case.id: m.case for m in work}.values())
    matches = {}
    for pattern, share in terms.mix.items():
        matched = only.matching(pattern, cases, f"{terms.file}: mix")
        matches[pattern] = {c.id for c in only.matching(pattern, of_work, f"{terms.file}: mix")}
        if share and not any(map(is_work, matched)):
            why = "only ceilings, health tests or scores, which are not work"
            if not matched:
                example = next(filter(is_work, cases), cases[0]).name
                why = f"no case of the offers; their names look like {example}"
            raise InputError(f"{terms.file}: mix: '{shortened(pattern)}' matches {why}")
    rates = [s for s in summaries if s.target in needed and s.throughput.value > 0]
    return mix.gather(terms, work, rates, matches, reference, _names(cases), slow)


def _names(cases: Sequence[Case]) -> dict[str, str]:
    """Each workload in words of its own, by series."""
    has_several = len({case.framework for case in cases} - {NO_FRAMEWORK}) > 1
    names = {}
    for case in cases:
        framework = framework_title(case.framework) * (has_several and "tool" not in case.options)
        words = (case_in_words(case, with_size=False), framework)
        names[case.series] = ", ".join(filter(None, words))
    uses = Counter(names.values())
    return {series: name if uses[name] == 1 else series for series, name in names.items()}


def rows(purchase: Purchase | None) -> Iterator[Row]:
    if purchase is None:
        return
    ranking = rank(purchase)
    shared = {"reference": ranking.reference, "currency": purchase.terms.currency}
    for place, standing in enumerate(ranking.ranked, start=1):
        yield _row(standing, purchase) | shared | {"rank": place, "status": "ok"}
    for standing in ranking.unranked:
        lost = {"value": 0.0, "status": "cannot_run"}
        yield _row(standing, purchase) | shared | (lost if standing.cannot_run else {})


def _row(standing: Standing, purchase: Purchase) -> Row:
    target, lost = standing.offer.target, standing.cannot_run
    gaps = (f"{workload.name}: {_cause(workload.gaps[target])}" for _, workload in standing.gaps)
    cannot_run = sum(share for share, _ in lost)
    power = purchase.power.get(target) if standing.watts else None
    return {
        **vars(standing.offer),
        **with_interval("value", standing.value or _UNKNOWN, prefix=""),
        **with_interval("against_first", standing.against_first or _UNKNOWN),
        **with_interval("break_even_price", standing.break_even or _UNKNOWN, "break_even_"),
        "status": "not_measured",
        "speed": standing.speed,
        "watts": standing.watts,
        "watts_source": power and power.source,
        "energy_cost": standing.energy_cost,
        "cost": standing.cost,
        "budget_nodes": standing.nodes,
        "budget_work": standing.total_work,
        "cannot_run_share": cannot_run,
        "not_measured_share": sum(share for share, _ in standing.gaps) - cannot_run,
        "gaps": "; ".join(dict.fromkeys(gaps)),
        "extrapolated_from": " ".join(map(str, purchase.extrapolated.get(target, ()))),
        "cases": " ".join(purchase.cases[target]),
    }


def _cause(gap: Gap) -> str:
    return f"{gap.cause}, so measure it on {gap.measure_on}" if gap.measure_on else gap.cause


def sentences(tables: Tables) -> list[str]:
    """The answer, and then its caveats. There are none without --purchase."""
    if not (purchase := tables.offers):
        return []
    on_power = [] if purchase.terms.energy_price is None else [purchase.on_power]
    return [*purchase_answer.sentences(purchase, rank(purchase)), *purchase.caveats, *on_power]
