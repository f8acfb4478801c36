"""Puts what `trend` found into sentences: one for each cause, with its figure and the next step."""

import math
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median_low

from gresbench.analysis.stats import geometric_mean
from gresbench.analysis.trends import Event, Subject
from gresbench.analysis.wording import three_figures
from gresbench.core.plurals import counted
from gresbench.gates import faults, trend_changes
from gresbench.gates.decision import Outcome
from gresbench.gates.phrases import first_few
from gresbench.gates.timeline import DatedRun
from gresbench.gates.trend_changes import NodeChange
from gresbench.gates.trend_gaps import Gap
from gresbench.gates.trend_series import TargetTrends, place_name, place_of
from gresbench.results.pooling import grouped, groups
from gresbench.slurm import hostlist

_NAMES_SHOWN, _CHANGES_SHOWN = 4, 6


@dataclass(frozen=True)
class Finding:
    """An entry of `findings` in trend.json, which docs/trend.md explains."""

    target: str
    kind: str  # fall, gain, recovered, unconfirmed, noisy, fault or gap
    verdict: Outcome
    message: str
    subjects: list[dict[str, str]]
    advice: str = ""
    shape: str | None = None  # step or drift
    ratio: float | None = None  # of speeds, in the subject that moved most
    began: str | None = None
    began_on: str | None = None
    changes: list[NodeChange] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)  # of the last run, that explain a fall

    @property
    def lines(self) -> list[str]:
        said = [change.described for change in self.changes]
        when = "meanwhile" if self.shape == "drift" else "then"
        more = [f"Changed {when}: {each}" for each in said[:_CHANGES_SHOWN]]
        if len(said) > _CHANGES_SHOWN:
            more.append(f"The JSON has {counted(len(said) - _CHANGES_SHOWN, 'more change')}.")
        if self.shape and not said:
            more.append(f"Nothing that the runs recorded changed {when}.")
        causes = (f"Fault: {each}" for each in self.faults)
        return [self.message, *(f"  {line}" for line in (*causes, *more, self.advice) if line)]


def signed(change: float) -> str:
    return f"{math.expm1(change):+.1%}"


def _size(change: float) -> str:
    return f"{abs(math.expm1(change)):.1%}"


def _some(names: Sequence[str]) -> str:
    return first_few(names, _NAMES_SHOWN, "; " if any(", " in name for name in names) else ", ")


@dataclass(frozen=True)
class Wording:
    found: TargetTrends
    timeline: Sequence[DatedRun]
    case_names: Mapping[str, str]
    margin: float

    def findings(self) -> Iterator[Finding]:
        def cause(event: Event) -> tuple[object, ...]:
            level = event.subject.case is None, event.subject.place is None
            when = event.start if event.start == event.end else None, event.recovered
            state = self._is_current(event.subject), self._is_doubted(event.subject)
            return level, event.size > 0, event.verdict, state, when

        for alike in grouped(self.found.trends.events, cause).values():
            for events in _overlapping(alike):
                yield self._of_events(sorted(events, key=lambda event: -abs(event.size)))
        yield from self._doubts()

    def name(self, subjects: Sequence[Subject]) -> str:
        found, by_case = self.found, groups(subjects, lambda subject: subject.case)
        if len({frozenset(s.place for s in alike) for alike in by_case}) > 1:
            return _some(list(map(self.name, by_case)))  # or each case would seem to be everywhere
        cases = [found.cases[s.case].case.name for s in subjects if s.case is not None]
        places = [found.places[s.place] for s in subjects if s.place is not None]
        named = [self.case_names[case] for case in dict.fromkeys(cases)]
        nodes = {hosts[0] for hosts, device in places if len(hosts) == 1 and device is None}
        others = [place_name(p) for p in places if len(p[0]) != 1 or p[1] is not None]
        where = _some([*([hostlist.compress(nodes)] if nodes else []), *dict.fromkeys(others)])
        if not named:
            return where or f"all {len(found.cases)} cases together"
        return _some(named) + (f" on {where}" if where else "")

    def _is_current(self, subject: Subject) -> bool:
        return self.found.trends.standings[subject].last_run == len(self.timeline) - 1

    def _is_doubted(self, subject: Subject) -> bool:
        return bool(self.found.trends.standings[subject].doubt)

    def _of_events(self, events: list[Event]) -> Finding:
        """The event that moved most comes first."""
        event, subjects = events[0], list(dict.fromkeys(each.subject for each in events))
        start, before = (
            median_low([getattr(e, key) for e in events]) for key in ("start", "before")
        )
        end = max(each.end for each in events)
        began, is_step = self.timeline[start], event.start == event.end
        size = _size(event.size)
        if _size(events[-1].size) != size:
            size = f"{_size(events[-1].size)} to {size}"
        text = f"{size} {'faster' if event.size > 0 else 'slower'}"
        if is_step:
            text += f", in a step at {began.label}"
        else:
            pace = _size(event.size / (event.end - event.before))
            text += f", in a drift of {pace} a run from about {began.label}"
            text += f" to {self.timeline[end].label}" if end < len(self.timeline) - 1 else ""
        text += self._figures(event) if len(subjects) == 1 else ""
        if event.size > 0:
            kind, state, advice = "gain", "", ""
        elif event.recovered is not None:
            kind, state, advice = (
                "recovered",
                f" Back by {self.timeline[event.recovered].label}.",
                "",
            )
        else:
            kind, (state, advice) = "fall", self._state(event, before, end)
        is_retired = (
            kind == "fall" and event.verdict == "pass" and not self._is_current(event.subject)
        )
        return Finding(
            self.found.target,
            kind,
            "skipped" if is_retired else event.verdict,
            f"{self.found.target}, {self.name(subjects)}: {text}.{state}",
            list(map(self.found.labels, subjects)),
            advice,
            shape="step" if is_step else "drift",
            ratio=math.exp(event.size),
            began=began.name,
            began_on=began.date,
            changes=self._changes(subjects, before, end),
        )

    def _figures(self, event: Event) -> str:
        """The measured figures, where they are of one case in one place."""
        sides = [self.found.measurements(at, [event.subject]) for at in (event.before, event.end)]
        if len({m.case.id for side in sides for m in side}) > 1:
            return self._worst_case(event)
        if set(map(place_of, sides[0])) != set(map(place_of, sides[1])):
            return ""
        was, now = (
            three_figures(geometric_mean([m.headline.value for m in side])) for side in sides
        )
        return f" (measured: {was} -> {now} {sides[0][0].headline.unit})"

    def _worst_case(self, event: Event) -> str:
        """Where a shared fall hit one case much harder than the rest."""
        worst = min(
            (
                (standing.change, subject.case)
                for subject, standing in self.found.trends.standings.items()
                if subject.case is not None and subject.place == event.subject.place
            ),
            default=None,
        )
        overall = self.found.trends.standings[event.subject].change
        if event.verdict == "pass" or not worst or worst[0] > 1.5 * overall:
            return ""
        return f"; worst now is {self.name([Subject(worst[1])])}, at {signed(worst[0])}"

    def _state(self, event: Event, before: int, end: int) -> tuple[str, str]:
        standing = self.found.trends.standings[event.subject]
        margin, last = f"the margin of {100 * self.margin:g}%", self.timeline[-1]
        now = f"{signed(standing.change)} (standard error {standing.error:.1%})"
        if not self._is_current(event.subject):
            then = self.timeline[standing.last_run].label
            return f" It stood at {now} when last measured, in {then}.", "Measure it again."
        if self._is_doubted(event.subject):  # which has a finding of its own
            return "", ""
        state = f" Now at {now} against its earlier level"
        if event.verdict == "pass":
            return f"{state}, within {margin}.", "Look for the cause before it grows."
        if event.verdict == "undecided":
            return f"{state}, too near {margin} to decide.", "Measure one more run."
        old = self.timeline[before].folder
        look = f"`gresbench compare {shlex.join([str(old), str(last.folder)])}`"
        if event.subject.place is not None:
            look = f"`gresbench accept {shlex.join([str(last.folder), '--baseline', str(old)])}`"
        accept = f"To accept the new level, give only the runs from {self.timeline[end].name} on."
        return f"{state}, beyond {margin}.", f"Look closer with {look}. {accept}"

    def _changes(self, subjects: Sequence[Subject], before: int, end: int) -> list[NodeChange]:
        by_run = [self.found.measurements(run, subjects) for run in range(len(self.timeline))]
        return trend_changes.between(by_run, before, end)

    def _doubts(self) -> Iterator[Finding]:
        standings, target = self.found.trends.standings, self.found.target
        named_already = {e.subject for e in self.found.trends.events if e.verdict != "pass"}
        doubted = sorted(
            (s for s in standings if standings[s].doubt and not s.wider() & named_already),
            key=lambda s: standings[s].change,
        )
        for doubt, subjects in grouped(doubted, lambda s: standings[s].doubt).items():
            named = [Subject()] if Subject() in subjects else subjects
            named = [s for s in named if (s.place is None) == (named[0].place is None)]
            worst, last = standings[named[0]], self.timeline[-1].label
            text = f"{signed(worst.change)} in {last}{' at worst' if len(named) > 1 else ''}"
            error = f"(standard error {worst.error:.1%})"
            if doubt == "noisy":
                text += f", but too noisy {error} to show a fall of {100 * self.margin:g}%"
                advice = "Raise `repeats`, or measure the same nodes each time with `each_node`."
            else:
                text += f", which is beyond the margin but may be noise {error}"
                advice = "Measure one more run."
            message = f"{target}, {self.name(named)}: {text}."
            labels = list(map(self.found.labels, subjects))
            ratio = math.exp(worst.change)
            yield Finding(target, str(doubt), "undecided", message, labels, advice, ratio=ratio)


def _overlapping(events: list[Event]) -> list[list[Event]]:
    groups: list[list[Event]] = []
    for event in sorted(events, key=lambda event: event.start):
        if groups and event.start <= groups[-1][0].end:
            groups[-1].append(event)
        else:
            groups.append([event])
    return groups


def of_faults(found: list[faults.Judged], last: DatedRun) -> Iterator[Finding]:
    for judged, alike in faults.as_one(found):
        fault = judged.fault
        message = f"{fault.target}, in {last.label}, {judged.message}"
        subjects = [faults.labels(each.fault) | each.gpu for each in alike]
        yield Finding(fault.target, "fault", judged.outcome, message, subjects, fault.remedy)


def of_gaps(target: str, gaps: list[Gap], case_names: Mapping[str, str]) -> Iterator[Finding]:
    said = (gap for gap in gaps if gap.outcome != "pass")
    for (outcome, problem, advice), alike in grouped(
        said, lambda g: (g.outcome, g.problem, g.advice)
    ).items():
        cases = list(dict.fromkeys(case_names[gap.case] for gap in alike if gap.case))
        hosts = hostlist.compress(gap.host for gap in alike if gap.host)
        what = _some(cases) if len(cases) <= _NAMES_SHOWN else counted(len(cases), "case")
        detail = next((f" ({gap.detail})" for gap in alike if gap.detail), "")
        message = f"{target}, {what}{f' on {hosts}' if hosts else ''}: {problem}{detail}."
        subjects = [
            {key: value for key, value in (("case", case), ("host", host)) if value}
            for case, host in dict.fromkeys((gap.case, gap.host) for gap in alike)
        ]
        yield Finding(target, "gap", outcome, message, subjects, advice)
