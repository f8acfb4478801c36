"""Is a target, a case or a place now below its earlier level, and since when?

All figures are logarithms of speeds, so a fall is negative.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import ndtri

from gresbench.analysis import changepoints
from gresbench.analysis.history import History, Series

Verdict = Literal["pass", "undecided", "fail"]
WORST_FIRST: tuple[Verdict, ...] = ("fail", "undecided", "pass")
FEWEST_RUNS = 3
REMEMBERED = 4  # runs without a case or a node, after which it counts as retired
_RISK = 0.01  # of a false finding, for each of the four kinds of subject
_DOUBT_RISK = 0.03  # the same, of doubting a last run that is beyond the margin by chance
_CLEAR_RISK = 0.3  # the same, of failing one of many that all fell by just the margin
_BOUND = 1.645  # standard errors; one-sided, at 95%
_HELD = 3  # runs for which a higher level must hold, to be the one that later runs are held to


class Subject(NamedTuple):
    """None stands for all."""

    case: int | None = None
    place: int | None = None

    def wider(self) -> set["Subject"]:
        return {Subject(), Subject(self.case), Subject(None, self.place)} - {self}


class Critical(NamedTuple):
    """The z scores that one of many subjects must reach."""

    change: float  # for a step or a drift
    doubt: float  # for its last run alone to keep it from passing
    clear: float  # beyond the margin, to fail though it shares a fall that passes


@dataclass(frozen=True)
class Standing:
    """Where a subject is now, against its earlier level."""

    verdict: Verdict
    change: float
    error: float
    last_run: int
    # unconfirmed: beyond the margin, but within the noise. noisy: the margin is within the noise.
    doubt: Literal["unconfirmed", "noisy"] | None = None


@dataclass(frozen=True)
class Event:
    subject: Subject
    before: int  # the last run at the old level
    start: int
    end: int  # the first run at the new level; `start`, in a step
    size: float
    error: float
    recovered: int | None  # the run in which a fall was made good
    verdict: Verdict = "pass"


@dataclass(frozen=True)
class Trends:
    standings: dict[Subject, Standing]
    events: list[Event]  # each at the widest subject that shares it
    series: dict[Subject, Series]  # of the target and its cases
    left_out: int = 0  # cases and places that changed by themselves, and are in no wider series

    @property
    def verdict(self) -> Verdict:
        return worst([standing.verdict for standing in self.standings.values()])


def worst(verdicts: list[Verdict]) -> Verdict:
    return min(verdicts, key=WORST_FIRST.index, default="pass")


def of(history: History, margin: float) -> Trends:
    """A few cases or places that changed by themselves would blur what happened to the others.
    So once they are found, the others are judged again without them."""
    subjects = {subject: (series, critical) for subject, series, critical in _subjects(history)}
    found = _trends(history, subjects, margin)
    moved = {event.subject for event in found.events}
    _, case_count, place_count = history.cells.shape
    cases = [case for case, place in moved if case is not None and place is None]
    places = [place for case, place in moved if case is None and place is not None]
    cases, places = (
        cases * (2 * len(cases) <= case_count),
        places * (2 * len(places) <= place_count),
    )
    if not (cases or places):
        return found
    again = {Subject(): history.without(cases, places).target()}
    if places:
        rest = history.without([], places)
        again |= {Subject(case): rest.case(case) for case in range(case_count)}
    if cases and place_count > 1:
        again |= dict(_of_places(history.without(cases, [])))
    for subject, (series, critical) in subjects.items():
        runs = again.get(subject, series).runs
        if len(runs) > 1 and (runs[-1] == series.runs[-1] or subject.case is None):
            subjects[subject] = again.get(subject, series), critical
    return replace(_trends(history, subjects, margin), left_out=len(cases) + len(places))


def _trends(
    history: History, subjects: dict[Subject, tuple[Series, Critical]], margin: float
) -> Trends:
    limit, last = math.log1p(-margin), len(history.cells) - 1
    standings, events, all_series, floors = {}, [], {}, {}
    lately: dict[Subject, float] = {}
    for subject, (series, critical) in subjects.items():
        if subject.place is None:
            all_series[subject] = series
        if len(series.runs) < 2:
            continue
        fit = changepoints.fit(series.values, series.covariance, critical.change)
        lately[subject] = _lately(fit)
        standing, found = _judged(subject, series, fit, limit)
        if last - standing.last_run >= REMEMBERED:
            standing = replace(standing, verdict="pass")
        elif standing.last_run < last and standing.verdict == "fail":  # it may have been repaired
            standing = replace(standing, verdict="undecided")
        if standing.verdict == "pass" and standing.last_run == last:
            shared = min([0, *(lately.get(each, 0) for each in _wider(history, subject))])
            standing = _with_any_doubt(standing, series, fit, limit, subject, shared, critical)
        floors[subject] = _floor(subject, standing, limit, critical)
        standings[subject] = standing
        for event in found:
            counts = event.size < 0 and event.recovered is None and not standing.doubt
            events.append(replace(event, verdict=standing.verdict) if counts else event)
    return _attributed(history, Trends(standings, events, all_series), floors)


def _wider(history: History, subject: Subject) -> set[Subject]:
    """An only case stands for the whole target."""
    has_one_case = history.cells.shape[1] == 1 and subject.place is not None
    return {Subject(0)} if has_one_case else subject.wider()


def _subjects(history: History) -> Iterator[tuple[Subject, Series, Critical]]:
    """The widest first. A case in one place is among them only if it may have changed."""
    runs, cases, places = history.cells.shape

    def critical(count: int) -> Critical:
        risks = _RISK / (4 * runs), _DOUBT_RISK, _CLEAR_RISK
        return Critical(*(float(-ndtri(risk / count)) for risk in risks))

    if cases > 1:
        yield Subject(), history.target(), critical(1)
    for case in range(cases):
        yield Subject(case), history.case(case), critical(cases)
    if places == 1 or runs == 1:
        return
    for subject, series in _of_places(history):
        yield subject, series, critical(places)
    strictest = critical(int(history.jobs.any(0).sum()))
    for case in range(cases if cases > 1 else 0):
        values, weights = history.cells[:, case], history.cell_weights(case)
        changed = changepoints.may_have_changed(values, weights, strictest.change)
        for place in np.flatnonzero(changed | _ends_low(values, weights, strictest.doubt)):
            yield Subject(case, int(place)), _series(values[:, place], weights[:, place]), strictest


def _ends_low(values: np.ndarray, weights: np.ndarray, critical: float) -> np.ndarray:
    """Whether each column's last run is far below its earlier mean. A gap has no weight."""
    earlier, last = weights[:-1].sum(0), weights[-1]
    mean = (weights * values)[:-1].sum(0) / np.maximum(earlier, 1e-12)
    precision = earlier * last / np.maximum(earlier + last, 1e-12)
    return np.asarray((values[-1] - mean) * np.sqrt(precision) < -critical)


def _of_places(history: History) -> Iterator[tuple[Subject, Series]]:
    for place, weights in enumerate(history.place_weights().T):
        yield Subject(None, place), _series(history.places[:, place], weights)


def _series(values: np.ndarray, weights: np.ndarray) -> Series:
    runs = np.flatnonzero(weights)
    return Series(runs, values[runs], np.diag(1 / weights[runs]))


def _judged(
    subject: Subject, series: Series, fit: changepoints.Fit, limit: float
) -> tuple[Standing, list[Event]]:
    runs, curve = series.runs.tolist(), fit.curve
    if not fit.shapes:
        return Standing("pass", 0, 0, runs[-1]), []
    held = [0, *(at for at in range(len(runs) - _HELD + 1) if _is_held(curve, at))]
    best = max(held, key=lambda at: curve[at])
    change, error = float(curve[-1] - curve[best]), fit.error(-1, best)
    verdict: Verdict = "pass"
    if change < limit:
        verdict = "fail" if change + error < limit else "undecided"

    events, recoveries = [], set()
    for start, end, size, spread in fit.moves():
        earlier = curve[max((at for at in held if at < start), key=lambda at: curve[at])]
        near = min(2 * spread, abs(size) / 2)
        back = None
        if size < 0:
            level = min(curve[start - 1], earlier) - near
            if curve[end:].min() >= level and verdict == "pass":  # the end of a brief high
                continue
            later = range(end + 1, len(runs)) if curve[end] < level else ()
            back = next((at for at in later if curve[at] >= level), None)
            recoveries.add(back)
        elif (
            curve[-1] < curve[start - 1] + near and curve[end : end + _HELD].min() < earlier + near
        ):
            continue  # a brief high
        elif recoveries & set(range(start, end + 1)) and curve[end] < earlier + near:
            continue
        recovered = None if back is None else runs[back]
        events.append(
            Event(subject, runs[start - 1], runs[start], runs[end], size, spread, recovered)
        )
    if verdict != "pass" and not any(e.size < 0 and e.recovered is None for e in events):
        # No one fall lasted, but together the changes led down.
        events.append(Event(subject, runs[best], runs[best + 1], runs[-1], change, error, None))
    return Standing(verdict, change, error, runs[-1]), events


def _is_held(curve: np.ndarray, at: int) -> bool:
    return bool(curve[at + 1 : at + _HELD].min() >= curve[at] - 1e-12)


def _lately(fit: changepoints.Fit) -> float:
    """The fitted level now, against its mean in the earlier runs."""
    return float(fit.curve[-1] - fit.curve[:-1].mean()) if fit.shapes else 0


def _with_any_doubt(
    standing: Standing,
    series: Series,
    fit: changepoints.Fit,
    limit: float,
    subject: Subject,
    shared: float,
    critical: Critical,
) -> Standing:
    """No finding is no pass, if the last run is far down or the noise could hide that.

    `shared` is the most that a wider subject lost lately.
    """
    count = len(series.runs)
    if any(shape.start == count - 1 or shape.undone == count - 1 for shape in fit.shapes):
        return standing
    design = np.column_stack([np.arange(count) == count - 1, fit.design])
    weighted = np.linalg.solve(series.covariance, design)
    covariance = np.linalg.inv(design.T @ weighted + 1e-6 * np.eye(design.shape[1]))
    last = covariance[0] @ weighted.T @ (series.values - series.values[0])
    change, error = standing.change + float(last), math.sqrt(covariance[0, 0])
    if fit.shapes:
        # Of many that share a fall to near the margin, noise alone takes some beyond it.
        is_suspect = _lately(fit) < 2 * shared or last < max(limit, -critical.doubt * error)
    else:
        is_suspect = None in subject or last - shared < -critical.doubt * error
    if change < limit and is_suspect:
        return Standing("undecided", change, error, standing.last_run, "unconfirmed")
    if _BOUND * error > -limit and subject.place is None:
        return Standing("undecided", change, error, standing.last_run, "noisy")
    return standing if fit.shapes else replace(standing, change=change, error=error)


def _floor(subject: Subject, standing: Standing, limit: float, critical: Critical) -> Verdict:
    """The mildest verdict that it can have, whatever wider fall it shares."""
    excess = limit - standing.change
    if excess > max(critical.clear, _BOUND) * standing.error:
        return standing.verdict
    is_likely = excess > _BOUND * standing.error and None in subject
    return "undecided" if is_likely and standing.verdict != "pass" else "pass"


def _attributed(history: History, found: Trends, floors: dict[Subject, Verdict]) -> Trends:
    """One cause moves many subjects. It belongs to the widest that moved as a whole."""
    shared = [event for event in found.events if _is_shared(history, event)]
    kept: dict[Subject, list[Event]] = {}
    verdicts: dict[Subject, Verdict] = {}
    for subject, events in groupby(found.events, lambda event: event.subject):
        wider = [other for each in _wider(history, subject) for other in kept.get(each, ())]
        own, explained, given = [], [], []
        for event in events:
            if event not in shared and _is_due_to_a_part(event, shared):
                continue
            causes = [other for other in wider if _explains(other, event)]
            if not causes:
                own.append(event)
            if event.verdict != "pass":
                given += [cause.verdict for cause in causes or [event]]
                explained += [event] if causes else []
        verdict, floor = worst(given), floors[subject]
        if explained and worst([verdict, floor]) != verdict:
            verdict = floor
            own.append(replace(min(explained, key=lambda event: event.size), verdict=floor))
        kept[subject], verdicts[subject] = own, verdict
    standings = {
        subject: standing
        if standing.doubt or subject not in verdicts
        else replace(standing, verdict=verdicts[subject])
        for subject, standing in found.standings.items()
    }
    return Trends(standings, [event for each in kept.values() for event in each], found.series)


def _is_shared(history: History, event: Event) -> bool:
    """Whether most of the subject's cases, and most of its places, moved too."""
    case, place = event.subject
    if case is not None and place is not None:
        return True
    part = (
        slice(None) if case is None else slice(case, case + 1),
        slice(None) if place is None else slice(place, place + 1),
    )
    sides = (
        slice(max(event.before + 1 - _HELD, 0), event.before + 1),
        slice(event.end, min(event.end + _HELD, event.recovered or len(history.cells))),
    )
    old, new = (history.jobs[side, *part].sum(0) for side in sides)
    is_known = (old > 0) & (new > 0)
    if not is_known.any():
        return True
    was, now = ((history.cells[side, *part] * history.jobs[side, *part]).sum(0) for side in sides)
    old, new = np.maximum(old, 1), np.maximum(new, 1)
    shares = is_known * (now / new - was / old) / event.size
    variances = is_known * history.case_noise[part[0], None] * (1 / old + 1 / new) / event.size**2
    for axis in (0, 1):
        counts = is_known.sum(axis)
        has = counts > 0
        share = shares.sum(axis)[has] / counts[has]
        error = np.sqrt(variances.sum(axis)[has]) / counts[has]
        unmoved = (share < 0.25) & (1 - share > 2 * error)
        if np.median(share) < 0.5 or unmoved.mean() >= 0.25:
            return False
    return True


def _coincide(one: Event, other: Event) -> bool:
    slack = int(one.start < one.end or other.start < other.end)  # a drift's ends are not sharp
    overlap = max(one.before, other.before) < min(one.end, other.end) + slack
    return overlap and one.size * other.size > 0


def _is_due_to_a_part(event: Event, shared: list[Event]) -> bool:
    """A failure is given up only to a part that fails in its place."""
    return event.verdict == "pass" or any(
        other.subject != event.subject
        and (event.subject in other.subject.wider() or None in other.subject)
        and _coincide(event, other)
        and worst([event.verdict, other.verdict]) == other.verdict
        for other in shared
    )


def _explains(wide: Event, narrow: Event) -> bool:
    if narrow.size > 0 and wide.recovered and narrow.before < wide.recovered <= narrow.end:
        return True  # it was first measured during that fall
    if not _coincide(wide, narrow):
        return False
    is_same_step = wide.start == wide.end and narrow.before < wide.start <= narrow.end
    # One cause, such as a power limit, slows some cases more than others.
    is_its_case = narrow.subject.case is not None and wide.subject.case is None
    if is_same_step and is_its_case and worst([wide.verdict, narrow.verdict]) == wide.verdict:
        return True
    if narrow.verdict != "pass" and wide.recovered is not None:
        return False
    # The largest of many noisy falls is always well beyond their mean.
    return abs(narrow.size) - abs(wide.size) < (3.3 if None in narrow.subject else 4) * narrow.error
