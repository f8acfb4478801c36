"""`gresbench compare`: did a change make anything slower?"""

from collections import Counter
from dataclasses import asdict, replace
from pathlib import Path

from gresbench.analysis.regression import ASSUMED_NODE_SPREAD, FEWEST_REPEATS
from gresbench.analysis.wording import framework_title, three_figures
from gresbench.core.errors import InputError, suggestion
from gresbench.core.metric import THROUGHPUT
from gresbench.gates import cases, changes, faults, runs
from gresbench.gates.cases import Verdict
from gresbench.gates.changes import Change
from gresbench.gates.decision import Check, Decision, Outcome
from gresbench.gates.output import section
from gresbench.results.measurement import Measurement
from gresbench.results.pooling import grouped
from gresbench.views.faults import tally
from gresbench.views.labels import frameworks_of, readable_names

_PASSES_SHOWN = 12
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
    counts = Counter(verdict.verdict for verdict in verdicts)
    found = list(faults.since(before, after, margin))
    checks = [*_checks(verdicts), *(fault.check for fault in found)]
    outcomes = {check.outcome for check in checks}
    outcome = next((each for each in ("fail", "undecided") if each in outcomes), "pass")
    notes = [*runs.on_methods(before, after), *_notes(verdicts), *runs.caveats(before + after)]
    lines = [
        *_lines(verdicts, changed, unknown, readable_names(before + after)),
        *section("Faults in the new run", [line for fault in found for line in fault.lines]),
        *section("Notes", notes),
    ]
    summary = (
        f"at a margin of {100 * margin:g}%: {counts['regression']} regressed, "
        f"{counts['undecided']} undecided, {counts['pass']} passed."
    )
    if bearing := [each.fault for each in found if each.outcome != "skipped"]:
        summary += f" The new run has {tally(bearing)}."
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
    return Check(verdict.target, _OUTCOMES[verdict.verdict], _finding(verdict), labels, known)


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


def _notes(verdicts: list[Verdict]) -> list[str]:
    counts = Counter((v.target, _basis(v)) for v in verdicts if v.ratio is not None)
    return [
        f"{target}, {count} of the cases: {basis}." for (target, basis), count in counts.items()
    ]


def _basis(verdict: Verdict) -> str:
    assert verdict.baseline and verdict.run
    old, new = verdict.baseline.hosts, verdict.run.hosts
    if verdict.paired_by:
        only = f", so they describe the node {new[0]} only" if len(new) == 1 else ""
        return f"paired by {verdict.paired_by.replace('gpu', 'GPU')}{only}"
    if not old or not new:
        return "hosts are unknown, so a difference between nodes may pass for a change"
    if min(len(old), len(new)) < FEWEST_REPEATS:
        return f"not paired; nodes are assumed to differ by at least {ASSUMED_NODE_SPREAD:.0%}"
    return "not paired; the bounds allow for differences between nodes"


def _finding(verdict: Verdict) -> str:
    old, new, parts = verdict.baseline, verdict.run, []
    figures = " -> ".join(three_figures(side.value) for side in (old, new) if side)
    if old and new:
        name = "" if verdict.metric == THROUGHPUT else f"{verdict.metric} "
        parts.append(f"{name}{figures} {verdict.metric_unit}")
    if verdict.ratio and verdict.ratio_of and verdict.low and verdict.high:
        change, low, high = (f"{r - 1:+.1%}" for r in (verdict.ratio, verdict.low, verdict.high))
        # Pairing leaves out the places that only the baseline met.
        if (paired := " -> ".join(map(three_figures, verdict.ratio_of))) != figures:
            parts.append(
                f"{paired} on the same {'GPUs' if verdict.paired_by == 'gpu' else 'nodes'}"
            )
        parts.append(f"{change} ({low} to {high})")
    if verdict.reason:
        parts.append(verdict.reason)
    if verdict.repeats_needed:
        parts.append(f"needs about {verdict.repeats_needed} repeats in each run")
    return "; ".join(parts)


def _case(verdict: Verdict, case_name: str, *, is_one_of_several: bool) -> str:
    old, new = verdict.baseline, verdict.run
    mark = " [imported]" if verdict.imported else ""
    if is_one_of_several and old and new:
        mark += f" [environment {old.environment_id} -> {new.environment_id}]"
    return f"{case_name} on {verdict.target}{mark}: {_finding(verdict)}"


def _place(change: Change) -> str:
    return change.target + (f", {framework_title(change.framework)}" if change.framework else "")


def _change(change: Change) -> str:
    return f"{_place(change)}: {changes.described(change)}"


def _lines(
    verdicts: list[Verdict], changed: list[Change], unknown: list[Change], names: dict[str, str]
) -> list[str]:
    worst_first = sorted(
        verdicts, key=lambda v: v.ratio ** (1 if v.better == "higher" else -1) if v.ratio else 0
    )
    lines_of = Counter((verdict.target, verdict.case_id) for verdict in verdicts)
    passed, failed, undecided, others = (
        [
            _case(v, names[v.case], is_one_of_several=lines_of[v.target, v.case_id] > 1)
            for v in worst_first
            if v.verdict == wanted
        ]
        for wanted in ("pass", "regression", "undecided", "not_compared")
    )
    hidden = len(passed) - _PASSES_SHOWN
    unrecorded = [
        f"{place}: {', '.join(change.what for change in of_place)}"
        for place, of_place in grouped(unknown, _place).items()
    ]
    return [
        *section(
            "Changed", list(map(_change, changed)) or ["nothing among what both runs recorded"]
        ),
        *section("Not recorded in full, so it may have changed", unrecorded),
        *section("Passed", passed[:_PASSES_SHOWN] + [f"and {hidden} more"] * (hidden > 0)),
        *section("Not compared", others),
        *section("Undecided", undecided),
        *section("Regressions", failed),
    ]
