"""`gresbench compare`: did a change make anything slower?"""

from collections import Counter
from dataclasses import asdict, replace
from pathlib import Path

from gresbench.analysis.faults import Fault, name_wrong_results
from gresbench.core.errors import InputError, suggestion
from gresbench.gates import cases, changes, compare_text, faults, runs
from gresbench.gates.cases import Verdict
from gresbench.gates.decision import Check, Decision, Outcome
from gresbench.gates.output import section
from gresbench.results.measurement import Measurement
from gresbench.results.pooling import grouped
from gresbench.suites.naming import readable_names
from gresbench.views.labels import frameworks_of

_OUTCOMES: dict[str, Outcome] = {
    "pass": "pass",
    "regression": "fail",
    "undecided": "undecided",
    "not_compared": "skipped",
}


def decide(baseline: Path, run: Path, *, renames: list[str], margin: float | None) -> Decision:
    old, new = runs.read_both(baseline, run)
    margin = margin or new.margin
    damaged, after = old.damaged + new.damaged, new.measurements
    with runs.naming(damaged):
        names = _renames(renames, _targets(old.measurements), _targets(after))
        before = [replace(m, target=names.get(m.target, m.target)) for m in old.measurements]
        _require_a_match(before, after, baseline, run)
    verdicts = cases.judged(before, after, margin)
    changed, unknown = changes.between(before, after)
    found = list(faults.since(before, after, margin))
    checks = [*_checks(verdicts), *(fault.check for fault in found)]
    outcomes = {check.outcome for check in checks}
    outcome = next((each for each in ("fail", "undecided") if each in outcomes), "pass")
    notes = [
        *runs.on_methods(before, after),
        *compare_text.notes(verdicts),
        *runs.caveats(before + after),
    ]
    bearing = [each.fault for each in found if each.outcome != "skipped"]
    told = _not_told_by_faults(verdicts, bearing, after)
    case_names = readable_names(before + after)
    next_step = f"look for the cause {'under Changed, and ' * bool(changed)}in the logs of {run}."
    lines = [
        *compare_text.on_changes(changed, unknown, case_names),
        *section("Notes", notes),
        *compare_text.on_cases(told, case_names, next_step),
        *section("Faults in the new run", list(faults.lines(found))),
    ]
    summary = compare_text.summary(told, bearing, margin)
    details = {
        "baseline": str(baseline),
        "run": str(run),
        "margin": margin,
        "repeats_needed": max(verdict.repeats_needed or 0 for verdict in verdicts) or None,
        "cases": list(map(asdict, verdicts)),
        "faults": [fault.described for fault in found],
        "changes": list(map(asdict, changed)),
        "unknown": list(map(asdict, unknown)),
        "notes": notes,
    }
    measured = runs.newest_time(after)
    return Decision(outcome, lines, summary, details, damaged, checks, measured)


def _not_told_by_faults(
    verdicts: list[Verdict], found: list[Fault], after: list[Measurement]
) -> list[Verdict]:
    """A case's wrong values are said once: as a fault, if one names them all."""
    wrong = grouped((m for m in after if m.has_wrong_results), runs.target_and_case)
    named = {key for key in wrong if all(name_wrong_results(found, m) for m in wrong[key])}
    return [verdict for verdict in verdicts if (verdict.target, verdict.case_id) not in named]


def _checks(verdicts: list[Verdict]) -> list[Check]:
    lines_of = Counter((verdict.target, verdict.case_id) for verdict in verdicts)
    return [_check(v, is_one_of_several=lines_of[v.target, v.case_id] > 1) for v in verdicts]


def _check(verdict: Verdict, *, is_one_of_several: bool) -> Check:
    old, new = verdict.baseline, verdict.run
    labels = {"case": verdict.case, "metric": verdict.metric, "unit": verdict.metric_unit}
    if is_one_of_several and old and new:
        labels["environment"] = f"{old.environment_id} -> {new.environment_id}"
    figures = {
        "value": new.value if new else None,
        "baseline_value": old.value if old else None,
        "ratio": verdict.ratio,
        "ratio_low": verdict.low,
        "ratio_high": verdict.high,
    }
    known = {name: value for name, value in figures.items() if value is not None}
    said = compare_text.finding(verdict)
    return Check(verdict.target, _OUTCOMES[verdict.verdict], said, labels, known)


def _targets(measurements: list[Measurement]) -> list[str]:
    return list(dict.fromkeys(measurement.target for measurement in measurements))


def _renames(renames: list[str], old: list[str], new: list[str]) -> dict[str, str]:
    names: dict[str, str] = {}
    for text in renames:
        was, _, now = text.partition("=")
        if not was or not now or was in names:
            raise InputError(f"--map {text}: write OLD=NEW, once for each target of the baseline")
        for name, known, side in ((was, old, "baseline"), (now, new, "new run")):
            if name not in known:
                hint = suggestion(name, known)
                raise InputError(f"--map {text}: the {side} has no target '{name}'; {hint}")
        names[was] = now
    for name, count in Counter(names.get(target, target) for target in old).items():
        if count > 1:
            raise InputError(
                f"--map: {count} targets of the baseline would be '{name}'; "
                "give each a name of its own"
            )
    return names


def _require_a_match(
    before: list[Measurement], after: list[Measurement], baseline: Path, run: Path
) -> None:
    old, new = (set(map(runs.target_and_case, side)) for side in (runs.ok(before), after))
    if old & new:
        return
    fix = f"repeat its cases with `gresbench init DIR --from {baseline}`"
    if not old:
        fix = "name a baseline that has an ok measurement"
    elif {case for _, case in old} & {case for _, case in new}:
        was, now = (", ".join(_targets(side)) for side in (before, after))
        fix = f"pair their targets ({was} against {now}) with --map OLD=NEW"
    elif all(used := [set(frameworks_of(side)) for side in (before, after)]):
        fix += "" if used[0] & used[1] else ". A case is compared only within its framework"
    raise InputError(f"{run} has no case that {baseline} measured on the same target; {fix}")
