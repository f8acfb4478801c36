"""What `compare` prints."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from gresbench.analysis.faults import Fault
from gresbench.analysis.regression import ASSUMED_NODE_SPREAD, FEWEST_REPEATS
from gresbench.analysis.wording import framework_title, three_figures
from gresbench.core.metric import THROUGHPUT
from gresbench.core.plurals import counted
from gresbench.gates import changes
from gresbench.gates.cases import Verdict
from gresbench.gates.changes import Change
from gresbench.gates.output import section
from gresbench.gates.phrases import first_few
from gresbench.results.pooling import grouped, groups
from gresbench.views.faults import tally

_PASSES_SHOWN, _UNKNOWNS_SHOWN = 12, 5
_OUTCOMES = {  # for one case, and for several
    "regression": ("regressed", "regressed"),
    "undecided": ("is undecided", "are undecided"),
    "pass": ("passed", "passed"),
    "not_compared": ("was not compared", "were not compared"),
}


def summary(verdicts: Sequence[Verdict], faults: Sequence[Fault], margin: float) -> str:
    counts = Counter(verdict.verdict for verdict in verdicts)
    said = [f"the new run has {tally(faults)}"] if faults else []
    said += [
        f"{counted(counts[name], 'case')} {verbs[counts[name] > 1]}"
        for name, verbs in _OUTCOMES.items()
        if counts[name]
    ]
    return f"at a margin of {100 * margin:g}%: {'; '.join(said)}."


def on_changes(changed: list[Change], unknown: list[Change], names: Mapping[str, str]) -> list[str]:
    def place(change: Change) -> str:
        framework = f", {framework_title(change.framework)}" if change.framework else ""
        return change.target + framework

    said = [f"{place(change)}: {changes.described(change, names)}" for change in changed]
    unrecorded = [
        f"{where}: {first_few([change.what for change in alike], _UNKNOWNS_SHOWN)}"
        for where, alike in grouped(unknown, place).items()
    ]
    return [
        *section("Changed", said or ["Nothing that both runs recorded."]),
        *section("Not recorded in full, so it may have changed (the JSON has all)", unrecorded),
    ]


def on_cases(verdicts: Sequence[Verdict], names: Mapping[str, str], next_step: str) -> list[str]:
    """`next_step` is for regressions."""
    lines_of = Counter((verdict.target, verdict.case_id) for verdict in verdicts)

    def title(verdict: Verdict, place: str = "") -> str:
        old, new = verdict.baseline, verdict.run
        mark = " [imported]" if verdict.imported else ""
        if lines_of[verdict.target, verdict.case_id] > 1 and old and new:
            mark += f" [environment {old.environment_id} -> {new.environment_id}]"
        return names[verdict.case] + place + mark

    def alone(verdict: Verdict) -> str:
        return f"{title(verdict, f' on {verdict.target}')}: {finding(verdict)}"

    def by_cause(wanted: str) -> Iterator[str]:
        for alike in groups(by_verdict.get(wanted, ()), lambda v: (v.target, v.reason)):
            if len(alike) == 1:
                yield alone(alike[0])
                continue
            yield f"{counted(len(alike), 'case')} on {alike[0].target}: {_cause(alike)}"
            yield from ("  " + ": ".join(filter(None, (title(v), _figures(v)))) for v in alike)

    by_verdict = grouped(sorted(verdicts, key=_speed), lambda verdict: verdict.verdict)
    passed, failed = list(map(alone, by_verdict.get("pass", ()))), list(by_cause("regression"))
    if (hidden := len(passed) - _PASSES_SHOWN) > 0:
        passed[_PASSES_SHOWN:] = [f"and {hidden:,} more, which did no worse; the JSON has all"]
    return [
        *section("Passed", passed),
        *section("Not compared", list(by_cause("not_compared"))),
        *section("Undecided", list(by_cause("undecided"))),
        *section("Regressions", failed and [*failed, f"Next: {next_step}"]),
    ]


def finding(verdict: Verdict) -> str:
    return "; ".join(filter(None, (_figures(verdict), _cause([verdict]))))


def _speed(verdict: Verdict) -> float:
    return verdict.ratio ** (1 if verdict.better == "higher" else -1) if verdict.ratio else 0


def _cause(alike: Sequence[Verdict]) -> str:
    said = [f"{alike[0].reason.removesuffix('.')}."] if alike[0].reason else []
    if needed := max(verdict.repeats_needed or 0 for verdict in alike):
        said.append(_more_repeats(alike, needed))
    return " ".join(said)


def _more_repeats(alike: Sequence[Verdict], needed: int) -> str:
    """Repeats that are added to a baseline after the change would measure the change too."""
    if all(verdict.run and verdict.run.repeats >= needed for verdict in alike):
        return (
            f"The baseline needs `repeats: {needed}`. "
            "Add to it only on the system as it was before the change."
        )
    return (
        f"Set `repeats: {needed}` in the new run, and start it again. "
        "Do the same in the baseline only if nothing has changed since."
    )


def _figures(verdict: Verdict) -> str:
    old, new, parts = verdict.baseline, verdict.run, []
    figures = " -> ".join(three_figures(side.value) for side in (old, new) if side)
    if old and new:
        name = "" if verdict.metric == THROUGHPUT else f"{verdict.metric} "
        parts.append(f"{name}{figures} {verdict.metric_unit}")
    if verdict.ratio and verdict.ratio_of and verdict.low and verdict.high:
        change, low, high = (f"{r - 1:+z.1%}" for r in (verdict.ratio, verdict.low, verdict.high))
        # Pairing leaves out the places that only the baseline met.
        if (paired := " -> ".join(map(three_figures, verdict.ratio_of))) != figures:
            places = "GPUs" if verdict.paired_by == "gpu" else "nodes"
            parts.append(f"{paired} on the same {places}")
        parts.append(f"{change} ({low} to {high})")
    return "; ".join(parts)


def notes(verdicts: Sequence[Verdict]) -> list[str]:
    counts = Counter((v.target, _basis(v)) for v in verdicts if v.ratio is not None)
    return [f"{target}, {counted(n, 'case')}: {basis}." for (target, basis), n in counts.items()]


def _basis(verdict: Verdict) -> str:
    assert verdict.baseline and verdict.run
    old, new = verdict.baseline.hosts, verdict.run.hosts
    if verdict.paired_by:
        only = f", so the verdict holds only for {new[0]}" if len(new) == 1 else ""
        return f"compared on the same {'GPUs' if verdict.paired_by == 'gpu' else 'nodes'}{only}"
    if not old or not new:
        return "the hosts are unknown, so a difference between nodes may look like a change"
    if min(len(old), len(new)) < FEWEST_REPEATS:
        spread = f"which are assumed to differ by at least {ASSUMED_NODE_SPREAD:.0%}"
        return f"not compared on the same nodes, {spread}"
    return "not compared on the same nodes, so the bounds allow for differences between nodes"
