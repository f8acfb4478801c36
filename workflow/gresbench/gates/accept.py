"""`gresbench accept`: is any node or GPU slow, or short of its contract?"""

from collections import defaultdict
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from gresbench.analysis import acceptance
from gresbench.analysis.acceptance import Standing, Unit, unit_of
from gresbench.analysis.faults import Fault, name_wrong_results
from gresbench.config import contract as contracts
from gresbench.core.errors import InputError
from gresbench.gates import (
    accept_checks,
    accept_notes,
    accept_text,
    drain,
    evidence,
    requirements,
    runs,
    units,
)
from gresbench.gates.accept_findings import Acceptance
from gresbench.gates.decision import Decision
from gresbench.gates.requirement_findings import Finding, Outcome
from gresbench.gates.runs import ok
from gresbench.results.measurement import Measurement
from gresbench.results.pooling import grouped
from gresbench.suites import reporting
from gresbench.suites.naming import readable_names


def judge(
    run: Path,
    *,
    baseline: Path | None,
    margin: float | None,
    require: Path | None = None,
    is_public: bool = False,
) -> Acceptance:
    """`is_public` says that the run's hosts are pseudonyms, which SLURM would not know."""
    contract = contracts.read(require) if require else None
    old, new = runs.read_both(baseline, run) if baseline else (None, runs.read(run))
    before, now, margin = old.measurements if old else [], new.measurements, margin or new.margin
    damaged = (old.damaged if old else []) + new.damaged
    rated = reporting.with_peers(now)
    among_peers = _among_peers(rated, margin)
    by_suite = _judged_by_their_suite(now, margin)
    with runs.naming(damaged):
        to_baseline = _against_baseline(units.for_baseline(now), before, margin) if old else {}
        outcomes = requirements.hold(contract, now) if contract else []
    known, by_unit = units.Known(now + before), grouped(now, unit_of)
    faults = reporting.faults(now, margin)
    faults_of = grouped((f for f in faults if not f.is_of_a_path), lambda f: (f.target, *f.hosts))
    for (target, host), of_node in faults_of.items():
        for device in (None, *(fault.device for fault in of_node)):
            by_unit.setdefault(Unit(target, host, device), [])
    in_pairs = {(m.target, m.case.name) for m in now if m.on_pair}  # their paths blame no node
    by_node: dict[tuple[str, str], list[Finding]] = defaultdict(list)
    for finding in (finding for outcome in outcomes for finding in outcome.findings):
        for host in finding.hosts:
            if len(finding.hosts) == 1 or (finding.target, finding.case) not in in_pairs:
                by_node[finding.target, host].append(finding)
            by_unit.setdefault(Unit(finding.target, host, finding.device), [])
    lacks = units.with_fewer_gpus(now) if contract else {}  # otherwise it is only a note
    by_unit = {node: [] for node in (*lacks, *by_suite)} | by_unit
    names = readable_names(now)
    lost_pairs = [m for m in now if m.on_pair and not (m.ok or m.has_wrong_results)]
    in_order = sorted(by_unit, key=lambda u: (u.target, u.host, u.device is not None, u.device))
    verdicts = [
        units.judged(
            u,
            by_unit[u],
            among_peers.get(u),
            to_baseline.get(u),
            known,
            names,
            by_node[u[:2]],
            lacks.get(u),
            faults_of.get(u[:2], ()),
            is_judged_by_suite=u in by_suite,
            lost_pairs=lost_pairs,
        )
        for u in in_order
        if u.host
    ]
    # A node that is known only from its groups has no measurement of its own to tell by.
    in_logs = {(m.target, host) for m in now if m.imported for host in m.hosts}
    verdicts = [
        v if by_unit[v.unit] else replace(v, imported=v.unit[:2] in in_logs) for v in verdicts
    ]
    verdicts = [_with_its_gpu(verdict, now) for verdict in verdicts]
    unplaced = known.gaps(measurement for measurement in now if not unit_of(measurement).host)
    return Acceptance(
        folder=run,
        run=new,
        baseline=baseline,
        margin=margin,
        contract=contract,
        outcomes=outcomes,
        verdicts=verdicts,
        paths=[fault for fault in faults if fault.is_of_a_path],
        gaps=[gap for gap in unplaced if not _is_explained(gap, faults)],
        lost=sum(not gap.ok for gap in known.gaps(now)),
        notes=[
            *runs.on_methods(before, now),
            *accept_notes.notes(now, before, verdicts, outcomes),
            *runs.caveats(now),
        ],
        drain=[] if is_public else drain.commands(new.name, verdicts, now),
        damaged=damaged,
    )


def _among_peers(measurements: list[Measurement], margin: float) -> dict[Unit, Standing]:
    return acceptance.standings(acceptance.against_peers(acceptance.table_of(measurements), margin))


def _judged_by_their_suite(now: list[Measurement], margin: float) -> set[Unit]:
    """Those that ran only what a suite compares itself, beside enough others to compare with."""
    rated = reporting.with_peers(now)
    found = set(_among_peers(now, margin)) if len(rated) < len(now) else set()
    for target, pairs in grouped((m for m in ok(now) if m.on_pair), lambda m: m.target).items():
        nodes = {Unit(target, host, None) for pair in pairs for host in pair.hosts}
        if len(nodes) >= acceptance.FEWEST_UNITS:
            found |= nodes - set(map(unit_of, now))
    return found - set(map(unit_of, ok(rated)))


def _is_explained(gap: Measurement, faults: list[Fault]) -> bool:
    if gap.has_wrong_results:
        return name_wrong_results(faults, gap)
    return gap.status not in runs.UNFINISHED and any(
        fault.verdict == "failed" and fault.shows_in(gap) for fault in faults
    )


def _with_its_gpu(unit: units.Verdict, now: list[Measurement]) -> units.Verdict:
    if unit.device is None or not unit.faults:
        return unit
    shown = (m for m in now if any(fault.shows_in(m) for fault in unit.faults))
    shared = max((m.shared_node for m in shown if m.shared_node is not None), default=None)
    return replace(unit, gpus=evidence.of_faults(unit.faults, now) or unit.gpus, shared_node=shared)


def decision(found: Acceptance) -> Decision:
    contract = found.contract
    details = {
        "run": str(found.folder),
        "baseline": found.baseline and str(found.baseline),
        "margin": found.margin,
        "units": list(map(asdict, found.verdicts)),
        "paths": list(map(asdict, found.paths)),
        "unplaced": [
            {"target": target, "case": case, "status": status, "count": count}
            for (target, case, status), count in found.unplaced.items()
        ],
        "notes": found.notes,
        "contract": contract and {"file": str(contract.file), "sha256": contract.sha256},
        "requirements": list(map(_described, found.outcomes)),
        "groups": list(map(asdict, found.of_groups)),
        "repeats_needed": found.repeats_needed,
        "drain": found.drain,
    }
    lines, summary = accept_text.lines(found), accept_text.summary(found)
    checks = list(accept_checks.checks(found))
    measured = runs.newest_time(found.run.measurements)
    return Decision(found.verdict, lines, summary, details, found.damaged, checks, measured)


def _described(outcome: Outcome) -> dict[str, Any]:
    return asdict(outcome.requirement) | {
        "unit": outcome.metrics[0].unit if outcome.metrics else None,
        "verdict": outcome.verdict,
        "cases": outcome.cases,
        "problems": outcome.problems,
    }


def _against_baseline(
    now: list[Measurement], before: list[Measurement], margin: float
) -> dict[Unit, Standing]:
    new, old = map(acceptance.table_of, (now, runs.not_in(before, now)))
    found = acceptance.standings(acceptance.against_baseline(new, old, margin))
    if not found and any(unit_of(measurement).host for measurement in ok(now)):
        if changed := runs.changed_methods(before, now):
            raise InputError(
                f"--baseline: the method of measuring changed ({'; '.join(changed)}), and it has "
                "no case left to judge by; measure both runs with one gresbench, or leave it out"
            )
        raise InputError(
            f"--baseline: it needs {acceptance.FEWEST_BASELINE_JOBS} jobs of a case that this run "
            "has too, with the same method, device model and data, and it has none; name another "
            "run, or leave it out"
        )
    return found
