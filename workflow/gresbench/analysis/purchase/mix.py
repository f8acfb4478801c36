"""Matches the mix with a run's cases, and gathers all that the ranking needs."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from gresbench.analysis import slow_units
from gresbench.analysis.acceptance import Unit
from gresbench.analysis.purchase import caveats, node_rates
from gresbench.analysis.purchase.node_rates import Evidence
from gresbench.analysis.purchase.terms import Gap, Offer, Part, Power, Purchase, Terms, Workload
from gresbench.analysis.summary import Summary
from gresbench.core.errors import InputError
from gresbench.machine import rated_peaks
from gresbench.results.measurement import Measurement
from gresbench.results.pooling import grouped

Chosen = Mapping[str, Summary | Gap]  # by target


def gather(
    terms: Terms,
    measurements: Sequence[Measurement],
    summaries: Sequence[Summary],
    matches: Mapping[str, set[str]],
    reference: str | None,
    names: Mapping[str, str],
    slow: Collection[Unit],
) -> Purchase:
    """`matches` has the ids of each pattern's cases, and `names` each series in words."""
    offered = {offer.target for offer in terms.offers}
    nodes = [*terms.offers, *_unoffered(reference, offered, measurements)]
    parts, healthy_parts, choices = [], [], []
    without_figure: dict[str, str] = {}
    of_one_offer: dict[str, str] = {}
    every = {m.case.id for m in measurements}
    for pattern, share in (terms.mix or {"": 1.0}).items():
        evidence = _evidence(matches.get(pattern, every), measurements, summaries)
        found = [(e, node_rates.choose(e, nodes)) for e in evidence if e.targets & offered]
        rated = [(e, c) for e, c in found if any(isinstance(c[t], Summary) for t in offered)]
        needed = min(max((len(e.targets & offered) for e, _ in rated), default=0), 2)
        kept = [(e, chosen) for e, chosen in rated if len(e.targets & offered) >= needed]
        if not kept and share:
            what = f"'{pattern}' of the mix" if pattern else "any workload"
            raise InputError(
                f"{terms.file}: no offer has a figure for {what} that can stand for its node; "
                "`gresbench report` without --purchase shows what failed"
            )
        if not kept:
            continue
        workloads = [_workload(names[e.series], e, chosen, nodes) for e, chosen in kept]
        healthy = [_workload(names[e.series], e, _without(c, slow), nodes) for e, c in kept]
        parts += _parts(pattern, share, workloads)
        healthy_parts += _parts(pattern, share, healthy)
        choices += [chosen for _, chosen in kept]
        has_figure, counted = ({e.series for e, _ in each} for each in (rated, kept))
        without_figure |= {
            e.series: names[e.series] for e, _ in found if e.series not in has_figure
        }
        of_one_offer |= {e.series: names[e.series] for e, _ in rated if e.series not in counted}
    used = {
        offer.target: list(
            dict.fromkeys(s for c in choices if isinstance(s := c[offer.target], Summary))
        )
        for offer in terms.offers
    }
    extrapolated = {
        offer.target: sorted(counts)
        for offer in terms.offers
        if (counts := _other_sizes(offer, used[offer.target]))
    }
    with_rates = [offer for offer in terms.offers if used[offer.target]]
    power = {o.target: _power(o, used[o.target]) for o in with_rates}
    gpu_power = {o.target: _power(replace(o, watts=None), used[o.target]) for o in with_rates}
    repeats = [m for of_target in used.values() for s in of_target for m in s.repeats]
    slow = [unit for unit in slow if any(slow_units.ran_on(m, unit) for m in repeats)]
    return Purchase(
        terms,
        parts,
        _all_or_none(power),
        reference,
        cases={target: [s.case.name for s in of_target] for target, of_target in used.items()},
        extrapolated=extrapolated,
        caveats=[
            *caveats.on_figures(used, summaries),
            *caveats.on_failures(used, measurements),
            *caveats.on_sizes(terms, extrapolated),
            *caveats.on_left_out(list(without_figure.values()), "for which no offer has a figure"),
            *caveats.on_left_out(list(of_one_offer.values()), "that only one offer was given"),
        ],
        on_power=caveats.on_power(power),
        gpu_power=_all_or_none(gpu_power),
        slow_nodes=slow_units.names(slow),
        healthy_parts=healthy_parts if slow else (),
    )


def _unoffered(
    reference: str | None, offered: set[str], measurements: Sequence[Measurement]
) -> list[Offer]:
    """The reference's largest measured node, with no price. It says what the shares mean."""
    sizes = [m.case.devices_per_node for m in measurements if m.target == reference]
    if reference is None or reference in offered or not any(sizes):
        return []
    return [Offer(reference, 0, max(sizes))]


def _evidence(
    case_ids: set[str], measurements: Sequence[Measurement], summaries: Sequence[Summary]
) -> Iterator[Evidence]:
    pooled = grouped((s for s in summaries if s.case.id in case_ids), lambda s: s.case.series)
    matched = (m for m in measurements if m.case.id in case_ids)
    for series, of_series in grouped(matched, lambda m: m.case.series).items():
        yield Evidence(of_series, pooled.get(series, []))


def _parts(pattern: str, share: float, workloads: Sequence[Workload]) -> list[Part]:
    if pattern:
        return [Part(pattern, share, workloads)]
    return [Part(workload.name, share, [workload]) for workload in workloads]


def _without(chosen: Chosen, slow: Collection[Unit]) -> Chosen:
    gap = Gap(False, "ran only on a slow node")
    return {
        target: each if isinstance(each, Gap) else next(iter(slow_units.without([each], slow)), gap)
        for target, each in chosen.items()
    }


def _workload(name: str, evidence: Evidence, chosen: Chosen, offers: Sequence[Offer]) -> Workload:
    alike = node_rates.comparable(evidence, offers)
    rates = {
        offer.target: node_rates.node_rate(summary, offer, alike)
        for offer in offers
        if isinstance(summary := chosen[offer.target], Summary)
    }
    gaps = {target: gap for target, gap in chosen.items() if isinstance(gap, Gap)}
    return Workload(name, rates, gaps)


def _all_or_none(power: Mapping[str, Power | None]) -> dict[str, Power]:
    known = {target: each for target, each in power.items() if each}
    return known if len(known) == len(power) else {}


def _other_sizes(offer: Offer, used: Sequence[Summary]) -> set[int]:
    return {s.case.devices_per_node for s in used if node_rates.is_extrapolated(s, offer)}


def _power(offer: Offer, used: Sequence[Summary]) -> Power | None:
    if offer.watts:
        return Power("given", offer.watts)
    if all(summary.figure("joules_per_sample") for summary in used):
        return Power("measured", None)
    name, *others = {summary.first.device_name or "" for summary in used}
    rating = None if others or rated_peaks.is_slice(name) else rated_peaks.find(name)
    return Power("rated", rating.tdp_watts * offer.devices) if rating and rating.tdp_watts else None
