"""Matches the cases of two runs, and gives each its verdict on its headline metric."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import NamedTuple

from gresbench.analysis import regression
from gresbench.analysis.regression import FEWEST_REPEATS, MOST_REPEATS, Difference, Job, Outcome
from gresbench.analysis.stats import harmonic_mean
from gresbench.analysis.summary import Summary, summarise
from gresbench.core.metric import THROUGHPUT
from gresbench.core.plurals import counted
from gresbench.core.record import FINAL, TOO_LARGE
from gresbench.gates import runs
from gresbench.gates.phrases import first_few
from gresbench.gates.runs import CANNOT_RUN, UNFINISHED, ok
from gresbench.results.endings import MAKE_ROOM
from gresbench.results.measurement import Measurement
from gresbench.results.pooling import grouped, same_environment
from gresbench.slurm import hostlist
from gresbench.suites import reporting

_PLACES_SHOWN = 8
_NEAR_THE_MARGIN = "too near the margin to decide; if this change is acceptable, raise --margin"
_COPIED = "both runs hold the same measurements; measure again under a new `name`"


@dataclass(frozen=True)
class Side:
    """A case in one of the runs. Its figures are those of that run's summary.csv."""

    throughput: float
    value: float  # of the headline metric
    repeats: int
    hosts: list[str]
    environment_id: str | None
    data_fingerprint: str | None
    device_name: str | None
    method: int | None

    @classmethod
    def of(cls, summary: Summary) -> "Side":
        first = summary.first
        return cls(
            throughput=summary.throughput.value,
            value=summary.sample(first.headline.name).value,
            repeats=len({repeat.repeat for repeat in summary.repeats}),
            hosts=sorted({host for repeat in summary.repeats for host in repeat.hosts}),
            environment_id=first.environment_id,
            data_fingerprint=first.data_fingerprint,
            device_name=first.device_name,
            method=first.method,
        )


@dataclass(frozen=True)
class Verdict:
    """An entry of `cases` in compare.json, which docs/gates.md explains."""

    target: str
    case: str
    case_id: str
    unit: str
    metric: str
    metric_unit: str
    better: str
    imported: bool
    baseline: Side | None
    run: Side | None
    verdict: str = "undecided"
    reason: str | None = None
    ratio: float | None = None
    ratio_of: tuple[float, float] | None = None  # the old and the new figure
    low: float | None = None
    high: float | None = None
    paired_by: str | None = None
    repeats_needed: int | None = None


class _Match(NamedTuple):
    """Two summaries of a case, and all of that case's measurements in each run."""

    old: Summary
    new: Summary
    was: list[Measurement]
    now: list[Measurement]


def judged(
    before: Sequence[Measurement], after: Sequence[Measurement], margin: float
) -> list[Verdict]:
    """One for each case, and more where its environments are kept apart."""
    old, new = (grouped(measurements, runs.target_and_case) for measurements in (before, after))
    verdicts: list[Verdict] = []
    testable: dict[int, _Match] = {}  # by its place in `verdicts`
    crowded = reporting.crowded_cases(before) | reporting.crowded_cases(after)
    for key in dict.fromkeys([*old, *new]):
        was, now = old.get(key, []), new.get(key, [])
        fresh = runs.not_in(now, was)
        if not ok(was) and (wrong := _wrong_values(fresh)):
            verdicts.append(replace(_undecided(was, now), verdict="regression", reason=wrong))
        elif not was and (crashed := [m for m in now if m.imported and m.status not in FINAL]):
            # A log that stops early may not say enough to be matched with its case.
            reason = f"it {runs.statuses(now)} ({crashed[0].message or crashed[0].imported_from})"
            verdicts.append(replace(_undecided(was, now), reason=reason))
        elif not ok(was):
            state = f", and now it {runs.statuses(now)}" if len(ok(now)) < len(now) else ""
            reason = f"the baseline did not measure it{state}"
            verdicts.append(replace(_undecided(was, now), verdict="not_compared", reason=reason))
        elif not ok(fresh):
            reason = _COPIED if now else "absent from the new run; add it there, and run again"
            verdicts.append(_unless_lost(replace(_undecided(was, fresh), reason=reason), was, now))
        elif key in crowded:
            left_out = replace(
                _undecided(was, now), verdict="not_compared", reason=reporting.CROWDED
            )
            verdicts.append(_unless_lost(left_out, was, now))
            continue
        for one, other in _pairs(summarise(was), summarise(fresh)):
            verdict = _with_any_obstacle(_undecided(one.repeats, other.repeats), one, other)
            if verdict.reason is None:
                testable[len(verdicts)] = _Match(one, other, was, now)
            verdicts.append(verdict if verdict.reason is None else _unless_lost(verdict, was, now))

    differences = [_difference(match) for match in testable.values()]
    outcomes = regression.judge(differences, [verdicts[at].target for at in testable], margin)
    for at, difference, outcome in zip(testable, differences, outcomes, strict=True):
        match, verdict = testable[at], _tested(verdicts[at], difference, outcome)
        if verdict.verdict == "pass" and (doubt := _hidden_by_the_mean(match, margin)):
            verdict = replace(verdict, verdict="undecided", reason=doubt)
        verdicts[at] = _unless_lost(verdict, match.was, match.now)
    if all(verdict.verdict == "not_compared" for verdict in verdicts):  # which shows no pass
        return [
            replace(v, verdict="undecided") if v.reason == reporting.CROWDED else v
            for v in verdicts
        ]
    return verdicts


def _undecided(was: Sequence[Measurement], now: Sequence[Measurement]) -> Verdict:
    first = (ok(now) or ok(was) or now or was)[0]
    headline = first.headline if first.ok else None
    baseline, run = (Side.of(s[0]) if len(s) == 1 else None for s in map(summarise, (was, now)))
    return Verdict(
        target=first.target,
        case=first.case.name,
        case_id=first.case.id,
        unit=first.case.unit,
        metric=headline.name if headline else THROUGHPUT,
        metric_unit=headline.unit if headline else first.case.unit,
        better=headline.better if headline else "higher",
        imported=any(measurement.imported for measurement in (*was, *now)),
        baseline=baseline,
        run=run,
    )


def _pairs(old: list[Summary], new: list[Summary]) -> Iterator[tuple[Summary, Summary]]:
    """Each new environment with the nearest old ones.

    An earlier one that the new run no longer has counts too. If the baseline was added to after an
    upgrade, only that one shows how things were before.
    """
    for summary in new:
        alike = [one for one in old if not _unlike(one, summary)]
        nearest = [one for one in alike if one.first.device_name == summary.first.device_name]
        if same := [one for one in alike if same_environment(one.first, summary.first)]:
            since = min(m.started or "" for one in same for m in one.repeats)
            gone = (o for o in nearest if not any(same_environment(o.first, s.first) for s in new))
            nearest = same + [o for o in gone if all((m.started or "") < since for m in o.repeats)]
        yield from ((one, summary) for one in nearest or alike or old[:1])


def _unlike(old: Summary, new: Summary) -> str | None:
    """Why the two did not measure the same thing. What either does not know may be the same."""
    was, now = old.first, new.first
    if len({was.data_fingerprint, now.data_fingerprint} - {None}) > 1:
        return "the data differs; measure both runs on the same data"
    if was.method != now.method or replace(was.headline, value=0) != replace(now.headline, value=0):
        return _method_changed(was.method or 0, now.method or 0)
    return None


def _method_changed(was: int, now: int) -> str:
    numbers = f" from {was} to {now}" if was != now else ""
    fix = "measure the new run again" if now < was else "measure a new baseline"
    return f"the method of measuring changed{numbers}; {fix} with this gresbench"


def _with_any_obstacle(verdict: Verdict, old: Summary, new: Summary) -> Verdict:
    assert verdict.baseline and verdict.run
    if reason := _unlike(old, new) or runs.unstated(new.case):
        return replace(verdict, reason=reason)
    if min(verdict.baseline.repeats, verdict.run.repeats) < FEWEST_REPEATS:
        reason = f"a run has fewer than {FEWEST_REPEATS} repeats with the same devices and software"
        return replace(verdict, reason=reason, repeats_needed=FEWEST_REPEATS)
    if not all(repeat.speed for repeat in (*old.repeats, *new.repeats)):
        return replace(
            verdict,
            reason=f"{verdict.metric} is not always above 0, so it has no ratio; read metrics.csv",
        )
    return verdict


def _wrong_values(measurements: Sequence[Measurement]) -> str | None:
    if not (wrong := [m for m in measurements if m.has_wrong_results]):
        return None
    hosts = hostlist.compress({host for m in wrong for host in m.hosts})
    return f"it {runs.wrong_values(wrong[0])}" + (
        f"; test {hosts} before further use" * bool(hosts)
    )


def _unless_lost(verdict: Verdict, was: list[Measurement], now: list[Measurement]) -> Verdict:
    """A case that was ok and no longer is, in some repeats or in all, never passes."""
    if wrong := _wrong_values(runs.not_in(now, was)):  # even if the baseline had some too
        return replace(verdict, verdict="regression", reason=wrong, repeats_needed=None)
    bad = [measurement for measurement in now if not measurement.ok]
    if not bad or verdict.verdict == "regression":
        return verdict
    # A fault that the baseline also had at times is not shown to be new.
    # A case that was too large to be queued was not shown to be lost either.
    excused = UNFINISHED | {TOO_LARGE} | {measurement.status for measurement in was}
    # Nor is it a loss if another method needs more memory, or refuses what it once mislabelled.
    methods = {measurement.method for measurement in ok(was)}
    refused = [m for m in bad if m.status in CANNOT_RUN and m.method not in methods]
    broken = [m for m in bad if m.status not in excused and m not in refused]
    blameless = reporting.blameless([*was, *now])
    broken = [m for m in broken if id(m) not in blameless]
    message = runs.detail(broken or bad)
    reason = f"it worked before, but now {runs.statuses(now)}{message}"
    if all(m.status == "missing" and (m.on_node or m.on_pair) for m in bad):
        nodes = hostlist.compress({m.on_node for m in bad if m.on_node})
        pairs = f"{counted(len({m.on_pair for m in bad}), 'pair')} of nodes"
        reason = f"not measured on {nodes or pairs}{message}"
    if all(m.status in UNFINISHED for m in bad):
        reason += "; start the run again to measure the rest"
    if any(m.found_disk_full for m in bad) and not broken:
        reason += f". {MAKE_ROOM.removesuffix('.')}"
    if refused and not broken:
        reason += f"; {_method_changed(ok(was)[-1].method or 0, refused[0].method or 0)}"
    return replace(verdict, verdict="regression" if broken else "undecided", reason=reason)


def _difference(match: _Match) -> Difference:
    """Turned so that a loss is negative, whichever way the metric is better."""
    headline = match.new.first.headline
    before, after = (_jobs(summary, headline.name) for summary in (match.old, match.new))
    found = regression.difference(before, after, match.new.sample(headline.name).mean)
    return found if headline.better == "higher" else found._replace(value=-found.value)


def _jobs(summary: Summary, metric: str) -> list[Job]:
    def gpus(job: list[Measurement]) -> str | None:
        uuids = [uuid for m in job for uuid in (m.gpu_uuids or "").split(",")]
        return ",".join(sorted(uuids)) if all(uuids) else None

    values = summary.sample(metric).jobs
    return [
        Job(value, ",".join(job[0].hosts) or None, gpus(job))
        for value, job in zip(values, summary.jobs, strict=True)
    ]


def _tested(verdict: Verdict, difference: Difference, outcome: Outcome) -> Verdict:
    assert verdict.baseline and verdict.run
    turn = 1 if verdict.better == "higher" else -1
    low, high = sorted((outcome.low**turn, outcome.high**turn))
    reason = "slower by more than the margin" if outcome.verdict == "regression" else None
    needed = None
    if outcome.verdict == "undecided":
        repeats = min(verdict.baseline.repeats, verdict.run.repeats)
        estimate = math.ceil(repeats * (outcome.jobs_needed or 0) / difference.jobs)
        needed = estimate if 0 < estimate <= MOST_REPEATS else None
        reason = "too noisy to decide" if needed else _NEAR_THE_MARGIN
        if difference.paired_by is None and verdict.run.hosts and verdict.baseline.hosts:
            reason = "the runs used different nodes; measure again with `same_hosts_as`"
    return replace(
        verdict,
        verdict=outcome.verdict,
        reason=reason,
        ratio=difference.after / difference.before,
        ratio_of=(difference.before, difference.after),
        low=low,
        high=high,
        paired_by=difference.paired_by,
        repeats_needed=needed,
    )


def _hidden_by_the_mean(match: _Match, margin: float) -> str | None:
    """A node or GPU that lost twice the margin, or that `each_node` no longer measures."""

    def speeds(summary: Summary) -> dict[tuple[str, int | None], float]:
        places = grouped(summary.repeats, lambda m: (m.on_node or ",".join(m.hosts), m.on_device))
        return {key: harmonic_mean([m.speed or 0 for m in ms]) for key, ms in places.items()}

    old = speeds(match.old)
    usual = median(old.values())  # for a place that the baseline did not meet, or names otherwise
    if fallen := [
        f"{node or 'this machine'}{'' if device is None else f' device {device}'}"
        for (node, device), speed in speeds(match.new).items()
        if speed < (1 - 2 * margin) * old.get((node, device), usual)
    ]:
        return (
            f"over {200 * margin:g}% slower on {first_few(fallen, _PLACES_SHOWN)}, which the mean "
            "hides; run `gresbench accept` with --baseline"
        )
    was, now = ({m.on_node for m in side if m.on_node} for side in (match.was, match.now))
    if was & now and was - now:
        return f"the new run leaves out {hostlist.compress(was - now)}; measure there too"
    return None
