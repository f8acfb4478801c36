"""Matches the mix with a run's cases, and gathers all that the ranking needs."""

from collections.abc import Iterator, Mapping, Sequence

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
) -> Purchase:
    """`matches` has the ids of each pattern's cases, and `names` each series in words."""
    parts, choices = [], []
    left_out: dict[str, str] = {}
    every = {m.case.id for m in measurements}
    for pattern, share in (terms.mix or {"": 1.0}).items():
        found = list(_evidence(matches.get(pattern, every), measurements, summaries))
        kept = _comparable([(each, node_rates.choose(each, terms.offers)) for each in found])
        if not kept:
            what = f"'{pattern}' of the mix" if pattern else "any workload"
            raise InputError(
                f"{terms.file}: no offer has a figure for {what} that can stand for its node; "
                "`gresbench report` without --purchase shows what failed"
            )
        workloads = [_workload(names[e.series], chosen, terms.offers) for e, chosen in kept]
        if pattern:
            parts.append(Part(pattern, share, workloads))
        else:
            parts += [Part(workload.name, share, [workload]) for workload in workloads]
        choices += [chosen for _, chosen in kept]
        counted = {each.series for each, _ in kept}
        left_out |= {e.series: names[e.series] for e in found if e.series not in counted}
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
    known = {o.target: _power(o, used[o.target]) for o in terms.offers if used[o.target]}
    power = {target: each for target, each in known.items() if each}
    return Purchase(
        terms,
        parts,
        power if len(power) == len(known) else {},
        reference,
        cases={target: [s.case.name for s in of_target] for target, of_target in used.items()},
        extrapolated=extrapolated,
        caveats=[
            *caveats.on_figures(used, summaries),
            *caveats.on_sizes(terms, extrapolated),
            *caveats.on_left_out(list(left_out.values())),
        ],
        on_power=caveats.on_power(known),
    )


def _evidence(
    case_ids: set[str], measurements: Sequence[Measurement], summaries: Sequence[Summary]
) -> Iterator[Evidence]:
    pooled = grouped((s for s in summaries if s.case.id in case_ids), lambda s: s.case.series)
    matched = (m for m in measurements if m.case.id in case_ids)
    for series, of_series in grouped(matched, lambda m: m.case.series).items():
        yield Evidence(of_series, pooled.get(series, []))


def _comparable(found: list[tuple[Evidence, Chosen]]) -> list[tuple[Evidence, Chosen]]:
    """Those that were planned for the most offers, and any that one runs and another cannot."""
    rated = [pair for pair in found if any(isinstance(s, Summary) for s in pair[1].values())]
    most = max((len(evidence.targets) for evidence, _ in rated), default=0)
    return [
        (evidence, chosen)
        for evidence, chosen in rated
        if len(evidence.targets) == most
        or any(isinstance(gap, Gap) and gap.cannot_run for gap in chosen.values())
    ]


def _workload(name: str, chosen: Chosen, offers: Sequence[Offer]) -> Workload:
    rates = {
        offer.target: node_rates.node_rate(summary, offer)
        for offer in offers
        if isinstance(summary := chosen[offer.target], Summary)
    }
    gaps = {target: gap for target, gap in chosen.items() if isinstance(gap, Gap)}
    return Workload(name, rates, gaps)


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
