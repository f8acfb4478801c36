"""`gresbench compare`: did a change make anything slower?"""

from collections import Counter
from pathlib import Path

from gresbench.analysis.regression import ASSUMED_NODE_SPREAD, FEWEST_REPEATS
from gresbench.core.errors import InputError, suggestion
from gresbench.gates import cases, changes, output, runs
from gresbench.gates.output import section
from gresbench.gates.runs import Row
from gresbench.report.tables import three_figures

_PASSES_SHOWN, _VALUES_SHOWN = 12, 4


def main(
    baseline: Path, run: Path, *, renames: list[str], margin: float | None, json_file: Path | None
) -> int:
    old, new = runs.read_both(baseline, run)
    margin = margin or new.margin
    names = _renames(renames, _targets(old.rows), _targets(new.rows))
    before = [row | {"target": names.get(row["target"], row["target"])} for row in old.rows]
    _require_a_match(before, new.rows, baseline, run)
    entries = cases.judged(before, new.rows, margin)
    changed, unknown = changes.between(before, new.rows)
    counts = Counter(entry["verdict"] for entry in entries)
    result = {
        "verdict": "fail"
        if counts["regression"]
        else "undecided"
        if counts["undecided"]
        else "pass",
        "baseline": str(baseline),
        "run": str(run),
        "margin": margin,
        "repeats_needed": max(entry["repeats_needed"] or 0 for entry in entries) or None,
        "cases": entries,
        "changes": changed,
        "unknown": unknown,
        "notes": [*_notes(entries), *runs.caveats(before + new.rows)],
    }
    return output.finish(result, _lines(result), json_file or run / "compare.json")


def _targets(rows: list[Row]) -> list[str]:
    return list(dict.fromkeys(row["target"] for row in rows))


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
    for name, count in Counter(names.get(own, own) for own in old).items():
        if count > 1:
            raise InputError(
                f"--map: {count} targets of the baseline would be '{name}'; "
                "give each a name of its own"
            )
    return names


def _require_a_match(before: list[Row], after: list[Row], baseline: Path, run: Path) -> None:
    old, new = (runs.grouped(rows, "target", "case_id") for rows in (runs.ok(before), after))
    if old.keys() & new.keys():
        return
    mend = f"repeat its cases with `gresbench init DIR --from {baseline}`"
    if not old:
        mend = "name a baseline that has an ok measurement"
    elif {case for _, case in old} & {case for _, case in new}:
        was, now = (", ".join(_targets(rows)) for rows in (before, after))
        mend = f"pair their targets ({was} against {now}) with --map OLD=NEW"
    raise InputError(f"{run} has no case that {baseline} measured on the same target; {mend}")


def _notes(entries: list[Row]) -> list[str]:
    tested = (entry for entry in entries if entry["ratio"] is not None)
    counts = Counter((entry["target"], _basis(entry)) for entry in tested)
    return [
        f"{target}, {count} of the cases: {basis}." for (target, basis), count in counts.items()
    ]


def _basis(entry: Row) -> str:
    old, new = entry["baseline"]["hosts"], entry["run"]["hosts"]
    if entry["paired_by"]:
        only = f", so they describe the node {new[0]} only" if len(new) == 1 else ""
        return f"paired by {entry['paired_by'].replace('gpu', 'GPU')}{only}"
    if not old or not new:
        return "hosts are unknown, so a difference between nodes may pass for a change"
    if min(len(old), len(new)) < FEWEST_REPEATS:
        return f"not paired; nodes are assumed to differ by at least {ASSUMED_NODE_SPREAD:.0%}"
    return "not paired; the bounds allow for differences between nodes"


def _case(entry: Row) -> str:
    old, new, parts = entry["baseline"], entry["run"], []
    if old and new:
        rates = " -> ".join(three_figures(side["throughput"]) for side in (old, new))
        parts.append(f"{rates} {entry['unit'] or ''}".strip())
    if entry["ratio"] is not None:
        change, low, high = (f"{entry[key] - 1:+.1%}" for key in ("ratio", "low", "high"))
        parts.append(f"{change} ({low} to {high})")
    if entry["reason"]:
        parts.append(entry["reason"])
    if entry["repeats_needed"]:
        parts.append(f"needs about {entry['repeats_needed']} repeats in each run")
    mark = " [imported]" if entry["imported"] else ""
    return f"{entry['case']} on {entry['target']}{mark}: {'; '.join(parts)}"


def _change(change: Row) -> str:
    def some(side: str, other: str) -> str:
        values = sorted(change[side], key=lambda value: value in change[other])
        hidden = len(values) - _VALUES_SHOWN
        return ", ".join(values[:_VALUES_SHOWN]) + (f" and {hidden} more" if hidden > 0 else "")

    was, now = some("before", "after"), some("after", "before")
    return f"{change['target']}: {change['what']}: {was} -> {now}"


def _lines(result: Row) -> list[str]:
    worst_first = sorted(result["cases"], key=lambda entry: entry["ratio"] or 0)
    passed, failed, undecided, others = (
        [_case(entry) for entry in worst_first if entry["verdict"] == verdict]
        for verdict in ("pass", "regression", "undecided", "not_compared")
    )
    hidden = len(passed) - _PASSES_SHOWN
    unknown = [
        f"{target}: {', '.join(entry['what'] for entry in own)}"
        for (target,), own in runs.grouped(result["unknown"], "target").items()
    ]
    changed = list(map(_change, result["changes"]))
    return [
        *section("Changed", changed or ["nothing among what both runs recorded"]),
        *section("Not recorded in full, so it may have changed", unknown),
        *section("Passed", passed[:_PASSES_SHOWN] + [f"and {hidden} more"] * (hidden > 0)),
        *section("Not compared", others),
        *section("Undecided", undecided),
        *section("Regressions", failed),
        *section("Notes", result["notes"]),
        f"{result['verdict'].upper()} at a margin of {100 * result['margin']:g}%: "
        f"{len(failed)} regressed, {len(undecided)} undecided, {len(passed)} passed.",
    ]
