"""`gresbench accept`: is any node or GPU slow, or short of its contract?"""

from collections import defaultdict
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from gresbench.analysis import acceptance
from gresbench.analysis.acceptance import Standing, Unit, unit_of
from gresbench.config import contract as contracts
from gresbench.core.errors import InputError
from gresbench.gates import (
    accept_checks,
    accept_notes,
    accept_text,
    drain,
    requirements,
    runs,
    units,
)
from gresbench.gates.accept_findings import Acceptance
from gresbench.gates.decision import Decision
from gresbench.gates.requirements import Finding, Outcome
from gresbench.gates.runs import ok
from gresbench.results.measurement import Measurement
from gresbench.results.pooling import grouped
from gresbench.views.labels import readable_names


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
    among_peers = acceptance.standings(acceptance.against_peers(acceptance.table_of(now), margin))
    with runs.naming(damaged):
        to_baseline = _against_baseline(now, before, margin) if old else {}
        outcomes = requirements.hold(contract, now) if contract else []
    known, by_unit = units.Known(now + before), grouped(now, unit_of)
    by_node: dict[tuple[str, str], list[Finding]] = defaultdict(list)
    for finding in (finding for outcome in outcomes for finding in outcome.findings):
        for host in finding.hosts:
            by_node[finding.target, host].append(finding)
            by_unit.setdefault(Unit(finding.target, host, finding.device), [])
    lacks = units.with_fewer_gpus(now) if contract else {}  # otherwise it is only a note
    by_unit = {node: [] for node in lacks} | by_unit
    names = readable_names(now)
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
        )
        for u in in_order
        if u.host
    ]
    # A node that is known only from its groups has no measurement of its own to tell by.
    in_logs = {(m.target, host) for m in now if m.imported for host in m.hosts}
    verdicts = [
        v if by_unit[v.unit] else replace(v, imported=v.unit[:2] in in_logs) for v in verdicts
    ]
    return Acceptance(
        folder=run,
        run=new,
        baseline=baseline,
        margin=margin,
        contract=contract,
        outcomes=outcomes,
        verdicts=verdicts,
        gaps=known.gaps(measurement for measurement in now if not unit_of(measurement).host),
        notes=[
            *runs.on_methods(before, now),
            *accept_notes.notes(now, before, verdicts, outcomes),
            *runs.caveats(now),
        ],
        drain=[] if is_public else drain.commands(new.name, verdicts, by_unit),
        damaged=damaged,
    )


def decision(found: Acceptance) -> Decision:
    contract = found.contract
    details = {
        "run": str(found.folder),
        "baseline": found.baseline and str(found.baseline),
        "margin": found.margin,
        "units": list(map(asdict, found.verdicts)),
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
            f"--baseline: it has no case of this run in {acceptance.FEWEST_BASELINE_JOBS} jobs of "
            "its own, by the same method, on the same device model and data; name another run, or "
            "leave it out"
        )
    return found
