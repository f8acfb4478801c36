"""`gresbench trend`: has anything become slower over these runs, and since when?"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from gresbench.analysis.faults import Fault
from gresbench.analysis.trends import FEWEST_RUNS, Subject
from gresbench.analysis.wording import listed
from gresbench.core.plurals import counted
from gresbench.gates import crowding, faults, runs, timeline, trend_gaps, trend_plot, trend_series
from gresbench.gates.decision import Check, Decision, Outcome
from gresbench.gates.output import section
from gresbench.gates.timeline import DatedRun, Timeline
from gresbench.gates.trend_findings import Finding, Wording, of_faults, of_gaps, signed
from gresbench.gates.trend_series import TargetTrends
from gresbench.results.pooling import grouped
from gresbench.suites.naming import readable_names

_WORST_FIRST = ("fail", "undecided", "pass", "skipped")
_TITLES = {
    "skipped": "Not judged",
    "recovered": "Fell and recovered",
    "gain": "Gains",
    "fall": "Slower, within the margin",
    "undecided": "Undecided",
    "fail": "Failures",
}


def decide(folders: Sequence[Path], *, margin: float | None, plot: Path | None) -> Decision:
    given = timeline.read(folders)
    dated, margin = given.runs, margin or given.runs[-1].margin
    measurements = [m for run in dated for m in run.measurements]
    names = readable_names(measurements)
    by_target = [grouped(run.measurements, lambda m: m.target) for run in dated]
    findings, targets, checks = [], [], []
    for target in dict.fromkeys(name for each in reversed(by_target) for name in each):
        by_run = [each.get(target, []) for each in by_target]
        earliest = next((each for each in by_run[:-1] if runs.ok(each)), [])
        judged = list(faults.since(earliest, by_run[-1], margin))
        gaps = trend_gaps.of_target(by_run, dated, [each.fault for each in judged])
        gaps += crowding.gaps(target, dated[-1])
        rated = crowding.without_crowded(target, dated)
        own = list(of_gaps(target, gaps, names))
        sound = [
            Check(target, "pass", g.problem, {"case": g.case or ""})
            for g in gaps
            if g.outcome == "pass"
        ]
        # A target that the last run did not measure has no present level to judge.
        if runs.ok(rated[-1]) and (found := trend_series.of_target(target, rated, margin)):
            targets.append(found)
            own += Wording(found, dated, names, margin).findings()
            own += _on_new_places(found, dated[-1].label)
            sound += _levels(found)
        own = _with_faults(own, judged, dated[-1])
        findings += own
        checks += _checks(sound, own)
    is_explained = not targets and any(f.verdict in ("fail", "undecided") for f in findings)
    if not is_explained and (lack := _lack(given, targets)):
        findings.append(Finding("", "gap", "undecided", lack, [{}]))
        checks.append(Check("all targets", "undecided", lack, {}))

    counts = Counter(finding.verdict for finding in findings)
    verdict = "fail" if counts["fail"] else "undecided" if counts["undecided"] else "pass"
    notes = [*given.notes, *runs.caveats(measurements)]
    is_drawn = bool(plot and targets and trend_plot.write(plot, targets, dated, margin))
    lines = [
        *section("Now, against the earlier level", list(filter(None, map(_overview, targets)))),
        *section("Notes", notes),
        *_sections(findings),
        *([f"Plot: {plot}", ""] if is_drawn else []),
    ]
    nouns: dict[Outcome, str] = {"fail": "failure", "undecided": "undecided finding"}
    tally = [counted(counts[name], noun) for name, noun in nouns.items() if counts[name]]
    summary = (
        f"at a margin of {100 * margin:g}%, over {counted(len(dated), 'run')} up to "
        f"{dated[-1].label}: {listed(tally) or 'nothing is slower by more than that'}."
    )
    if not runs.ok(dated[-1].measurements):
        summary += " The last run measured nothing."
    details = {
        "run": str(dated[-1].folder),
        "runs": [{"run": run.name, "folder": str(run.folder), "date": run.date} for run in dated],
        "margin": margin,
        "findings": list(map(asdict, findings)),
        "levels": [
            {"target": check.target, **check.labels, "verdict": check.outcome, **check.figures}
            for check in checks
            if check.figures
        ],
        "plot": str(plot) if is_drawn else None,
        "notes": notes,
    }
    measured = runs.newest_time(measurements)
    return Decision(verdict, lines, summary, details, given.damaged, checks, measured)


def _with_faults(
    findings: list[Finding], found: list[faults.Judged], last: DatedRun
) -> list[Finding]:
    """What is slow beside its peers goes under the fall that it explains, if that fails."""
    findings, apart = list(findings), []
    for judged in found:
        at = next((at for at, each in enumerate(findings) if _explains(judged.fault, each)), None)
        if at is None:
            apart.append(judged)
        else:
            said = f"{judged.place}: {judged.fault.sentence}"
            findings[at] = replace(findings[at], faults=[*findings[at].faults, said])
    return [*of_faults(apart, last), *findings]


def _explains(fault: Fault, finding: Finding) -> bool:
    host = faults.labels(fault)["host"]
    return (fault.verdict, finding.kind, finding.verdict) == ("slow", "fall", "fail") and any(
        subject.get("host") == host and subject.get("case") in (None, *fault.cases)
        for subject in finding.subjects
    )


def _lack(given: Timeline, targets: list[TargetTrends]) -> str | None:
    """Why these runs cannot pass, whatever their figures."""
    last = given.runs[-1]
    if given.copy_at_end:
        return f"{given.copy_at_end} holds only copies of other runs. Measure under a new `name`."
    if not runs.ok(last.measurements):
        return f"{last.label} measured nothing. Read its logs, and run it again."
    longest = (each.runs_with(case) for each in targets for case in range(len(each.cases)))
    if (most := max(longest, default=0)) < FEWEST_RUNS:
        return (
            f"A trend needs {FEWEST_RUNS} runs of the same case, and these have {most}. "
            f"Measure {counted(FEWEST_RUNS - most, 'more run')}, or use `gresbench compare`."
        )
    return None


def _on_new_places(found: TargetTrends, last: str) -> Iterator[Finding]:
    met = found.history.met
    new = [Subject(None, int(at)) for at in (met[-1] & ~met[:-1].any(0)).nonzero()[0]]
    if new and met[:-1].any():
        name = Wording(found, [], {}, 0).name(new)
        message = f"{found.target}, {name}: first met in {last}, so there is no history yet."
        advice = "To compare it with its peers, run `gresbench accept`."
        yield Finding(found.target, "gap", "skipped", message, list(map(found.labels, new)), advice)


def _levels(found: TargetTrends) -> Iterator[Check]:
    last = len(found.used) - 1
    for subject, standing in found.trends.standings.items():
        if standing.last_run == last and (None in subject or standing.verdict != "pass"):
            message = f"{signed(standing.change)} against its earlier level"
            figures = {"ratio": math.exp(standing.change)}
            yield Check(found.target, standing.verdict, message, found.labels(subject), figures)


def _checks(levels: list[Check], findings: list[Finding]) -> list[Check]:
    """One for each subject, with the words of its worst finding."""
    checks = {tuple(check.labels.items()): check for check in levels}
    for finding in sorted(findings, key=lambda f: -_WORST_FIRST.index(f.verdict)):
        message = " ".join(line.strip() for line in finding.lines)
        for labels in finding.subjects:
            new = Check(finding.target, finding.verdict, message, labels)
            old = checks.get(key := tuple(labels.items()), new)
            if _WORST_FIRST.index(new.outcome) <= _WORST_FIRST.index(old.outcome):
                checks[key] = replace(new, figures=old.figures)
    return list(checks.values())


def _overview(found: TargetTrends) -> str | None:
    standings = found.trends.standings
    if not (whole := standings.get(Subject() if len(found.cases) > 1 else Subject(0))):
        return None
    nodes = {host for hosts, _ in found.places for host in hosts}
    where = f" on {counted(len(nodes), 'node')}" if nodes else ""
    if any(None not in event.subject for event in found.trends.events):
        where += ", including what changed in only one case on one node"
    elif found.trends.left_out:
        where += ", apart from those that changed by themselves"
    return f"{found.target}: {signed(whole.change)} over {counted(len(found.cases), 'case')}{where}"


def _sections(findings: list[Finding]) -> Iterator[str]:
    def heading(finding: Finding) -> str:
        return finding.kind if finding.verdict == "pass" else finding.verdict

    by_heading = grouped(findings, heading)
    for key, title in _TITLES.items():
        yield from section(title, [line for each in by_heading.get(key, ()) for line in each.lines])
