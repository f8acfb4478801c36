"""Findings about nodes and GPUs. A slow one takes in the other findings that it explains."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from gresbench.analysis import acceptance
from gresbench.analysis.acceptance import Standing, Unit
from gresbench.analysis.faults import FAULT, POSSIBLE_FAULT, Fault, explain_speed
from gresbench.analysis.finding import Finding
from gresbench.analysis.slow_units import SlowUnits, ran_on
from gresbench.analysis.wording import listed, percent
from gresbench.core.plurals import counted
from gresbench.results.measurement import TOOL, Measurement
from gresbench.results.pooling import grouped, groups

_FAULTS = ("thermal", "hw_")  # throttle reasons that a healthy card under load does not give
_CAPPED_NODES_NAMED = 4
_SYMPTOMS = {
    "input_bound": "slow input",
    "poor_scaling": "poor scaling",
    "no_precision_gain": "no gain from mixed precision",
    "drift": "drift",
    "never_steady": "unsteady steps",
    "noisy": "noisy repeats",
}


def slow_standings(measurements: Sequence[Measurement], margin: float) -> dict[Unit, Standing]:
    """The slowest first."""
    units = acceptance.standings(
        acceptance.against_peers(acceptance.table_of(measurements), margin)
    )
    in_order = sorted(units.items(), key=lambda pair: -pair[1].shortfall)
    return {unit: standing for unit, standing in in_order if standing.verdict == "slow"}


def faulty_or_slow(
    slow: Mapping[Unit, Standing], faults: Mapping[Fault, str], node_tests: Sequence[Measurement]
) -> list[Finding]:
    """A slow unit has no finding of its own if a fault is the cause."""
    of_faults = {fault: _of_fault(fault, place, node_tests) for fault, place in faults.items()}
    others = []
    for unit, standing in slow.items():
        causes = (
            fault
            for fault in faults
            if (fault.target, fault.hosts) == (unit.target, (unit.host,))
            and unit.device in (None, fault.device)
            and explain_speed([fault], standing.worst_case, "slow")
        )
        if cause := next(causes, None):
            blamed = (*of_faults[cause].slow_units, unit)
            of_faults[cause] = replace(of_faults[cause], slow_units=blamed)
        else:
            others.append(_of_slow_unit(unit, standing))
    return [*of_faults.values(), *others]


def _of_fault(fault: Fault, place: str, node_tests: Sequence[Measurement]) -> Finding:
    suite = next((m.case.suite for m in node_tests if m.case.name in fault.cases), None)
    place = place.replace("between", "Between", 1) if fault.is_of_a_path else place
    return Finding(
        FAULT if fault.is_certain else POSSIBLE_FAULT,
        f"{place}: {fault.sentence}",
        fault.remedy,
        fault.target,
        TOOL,
        suite=suite,
        hosts=" ".join(fault.hosts),
    )


def _of_slow_unit(unit: Unit, standing: Standing) -> Finding:
    name = ("" if unit.device is None else f"Device {unit.device} of ") + unit.host
    worst, peers = percent(standing.worst_shortfall), counted(standing.peers, "peer")
    if standing.cases == 1:
        sentence = f"{name} is {worst} slower than its {peers}."
    else:
        overall = (
            f"{abs(standing.shortfall):.0%} {'slower' if standing.shortfall >= 0 else 'faster'}"
        )
        sentence = (
            f"{name} is {overall} than its {peers} over {standing.cases:,} cases, "
            f"and {worst} slower in the worst."
        )
    return Finding(
        "slow_node",
        sentence,
        "Run `gresbench accept` for its power limit, clocks and PCIe link.",
        unit.target,
        case=standing.worst_case,
        hosts=unit.host,
        slow_units=(unit,),
    )


def with_symptoms(
    finding: Finding, explained: Sequence[Finding], measurements: Sequence[Measurement]
) -> Finding:
    own = [each for each in explained if set(each.due_to) & set(finding.slow_units)]
    hit = [
        m
        for m in measurements
        if m.throttle_reasons and any(_throttled_on(m, unit) for unit in finding.slow_units)
    ]
    if not (own or hit):
        return finding
    sentence = finding.sentence
    if hit:
        sentence += f" Its GPUs were held back by {', '.join(_reasons(hit))}."
    if own:
        by_kind = grouped(own, lambda each: _SYMPTOMS[each.kind])
        symptoms = [f"{words} in {counted(len(each), 'case')}" for words, each in by_kind.items()]
        sentence += f" It also explains {listed(symptoms)}."
    cases = dict.fromkeys(filter(None, (each.case for each in (finding, *own))))
    return replace(
        finding, sentence=sentence, cases=" ".join(cases) or None, explains=len(own) + bool(hit)
    )


def _throttled_on(measurement: Measurement, unit: Unit) -> bool:
    """Only if no other node or GPU can be the one that was held back."""
    is_alone = measurement.case.nodes == 1 and unit.device in (None, measurement.on_device)
    return is_alone and ran_on(measurement, unit)


def _reasons(measurements: Sequence[Measurement]) -> tuple[str, ...]:
    return tuple(sorted({reason for m in measurements for reason in m.throttle_reasons or ()}))


def throttling(measurements: Sequence[Measurement], slow: SlowUnits) -> Iterator[Finding]:
    """One finding for the nodes that give the same reasons. A slow unit's are in its own."""
    reasons_on = {
        unit: set(_reasons([m for m in measurements if _throttled_on(m, unit)]))
        for unit in slow.shortfalls
    }

    def is_explained(m: Measurement) -> bool:
        known = {reason for unit in slow.under([m]) for reason in reasons_on[unit]}
        return bool(m.throttle_reasons) and known.issuperset(m.throttle_reasons or ())

    on_hosts = groups(
        (m for m in measurements if not is_explained(m)), lambda m: (m.target, m.host_list)
    )
    by_cause = grouped(on_hosts, lambda each: (each[0].target, each[0].tool, _reasons(each)))
    for (target, tool, reasons), places in by_cause.items():
        if not reasons:
            continue
        every = [m for place in places for m in place]
        hosts = sorted({host for m in every for host in (m.host_list or "").split(",") if host})
        is_fault = any(sign in reason for sign in _FAULTS for reason in reasons)
        is_named = hosts and (is_fault or len(hosts) <= _CAPPED_NODES_NAMED)
        where = listed(hosts) if is_named else counted(len(hosts), "node") if hosts else target
        yield Finding(
            "throttling",
            f"GPUs of {where} were held back by {', '.join(reasons)} in "
            f"{sum(bool(m.throttle_reasons) for m in every)} of "
            f"{counted(len(every), 'measurement')}.",
            "Check the node's cooling and power; gpus.csv has each card's temperature."
            if is_fault
            else "A power cap is usual under full load. Compare the limits in gpus.csv.",
            target,
            tool,
            hosts=" ".join(hosts) or None,
        )
