"""What `accept` found, as the checks that JUnit and Prometheus list."""

from collections.abc import Iterator

from gresbench.gates import faults, runs
from gresbench.gates.accept_findings import Acceptance
from gresbench.gates.decision import Check, Outcome
from gresbench.gates.requirement_findings import Finding
from gresbench.gates.units import FAILING, Verdict
from gresbench.results.pooling import grouped
from gresbench.slurm import hostlist
from gresbench.views.faults import identity, place_of, spelled

_OUTCOMES: dict[str, Outcome] = {"pass": "pass", "fail": "fail", "failed": "fail", "slow": "fail"}


def checks(found: Acceptance) -> Iterator[Check]:
    yield from map(_of_unit, found.verdicts)
    for path in found.paths:
        said = f"{place_of(path, ())}: {path.sentence}"
        yield Check(
            path.target, _OUTCOMES.get(path.verdict, "undecided"), said, faults.labels(path)
        )
    yield from map(_of_finding, found.findings)
    for outcome in found.outcomes:
        if not outcome.findings:
            rule = outcome.requirement
            labels = {"requirement": str(rule.number), "bound": rule.bound}
            yield Check(rule.target or "", "undecided", "; ".join(outcome.problems), labels)
    for (target, case), gaps in grouped(
        found.gaps, lambda gap: (gap.target, gap.case.name)
    ).items():
        is_wrong = any(gap.has_wrong_results for gap in gaps)
        said = "; ".join(dict.fromkeys(map(runs.cause, gaps)))
        yield Check(target, "fail" if is_wrong else "undecided", said, {"case": case})


def _place(host: str, device: int | None) -> dict[str, str]:
    return ({"host": host} if host else {}) | ({} if device is None else {"device": str(device)})


def _of_unit(unit: Verdict) -> Check:
    standings = {"ratio_to_peers": unit.peers, "ratio_to_baseline": unit.baseline}
    labels, said = _place(unit.host, unit.device), unit.said
    if unit.faults:
        labels["fault"] = ",".join(dict.fromkeys(fault.kind for fault in unit.faults))
    is_named = unit.device is not None and (unit.faults or unit.verdict in FAILING)
    if gpu := identity(unit.gpus) if is_named else {}:
        said = f"{spelled(gpu)}: {said}"
    return Check(
        unit.target,
        "skipped" if unit.follows_devices else _OUTCOMES.get(unit.verdict, "undecided"),
        said,
        labels | gpu,
        {name: 1 - standing.shortfall for name, standing in standings.items() if standing},
    )


def _of_finding(finding: Finding) -> Check:
    labels = _place(hostlist.compress(finding.hosts), finding.device)
    labels |= {"requirement": str(finding.requirement), "bound": finding.bound}
    named = {"case": finding.case, "metric": finding.metric, "unit": finding.unit}
    figures = {"value": finding.value, "limit": finding.limit}
    return Check(
        finding.target,
        _OUTCOMES.get(finding.verdict, "undecided"),
        finding.reason,
        labels | {name: text for name, text in named.items() if text},
        {name: value for name, value in figures.items() if value is not None},
    )
