"""What the last run broke, lacks, or cannot be compared in. None of that can pass."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gresbench.analysis.faults import Fault, name_wrong_results
from gresbench.analysis.trends import FEWEST_RUNS, REMEMBERED
from gresbench.analysis.wording import status_in_words
from gresbench.core.plurals import counted
from gresbench.core.record import TOO_LARGE
from gresbench.gates import runs
from gresbench.gates.decision import Outcome
from gresbench.gates.runs import CANNOT_RUN, UNFINISHED, ok
from gresbench.gates.timeline import DatedRun
from gresbench.gates.trend_series import newest, unlike
from gresbench.results.endings import MAKE_ROOM
from gresbench.results.measurement import WRONG_RESULTS, Measurement
from gresbench.results.pooling import grouped
from gresbench.suites import reporting


@dataclass(frozen=True)
class Gap:
    """Gaps with the same outcome, problem and advice make one finding."""

    outcome: Outcome
    problem: str
    advice: str
    case: str | None = None
    host: str | None = None
    detail: str | None = None


def of_target(
    by_run: Sequence[list[Measurement]], timeline: Sequence[DatedRun], faults: Sequence[Fault]
) -> list[Gap]:
    """`faults` are the last run's, which have findings of their own."""
    earlier = [grouped(each, lambda m: m.case.id) for each in by_run[:-1]]
    latest, found = newest(by_run), list(_absent(by_run, timeline))
    for case, now in grouped(by_run[-1], lambda m: m.case.id).items():
        past = {at: each[case] for at, each in enumerate(earlier) if ok(each.get(case, ()))}
        found += _broken([m for m in now if not name_wrong_results(faults, m)], past, timeline)
        if ok(now):
            found += _incomparable(latest[case], ok(now), past, timeline)
    return list(dict.fromkeys(found))


def _broken(
    now: list[Measurement], past: dict[int, list[Measurement]], timeline: Sequence[DatedRun]
) -> Iterator[Gap]:
    last = timeline[-1]
    methods = {m.method for each in past.values() for m in ok(each)}
    blameless = reporting.blameless([*now, *(m for each in past.values() for m in each)])
    for m in now:
        outcome: Outcome = "undecided"
        status = status_in_words(m.status)
        problem, advice = f"{status} in {last.label}", f"Read the logs in {last.folder}."
        if m.has_wrong_results:
            outcome, problem = "fail", f"wrong results in {last.label}"
            advice = "Take the node out of service, and test it."
        elif m.ok:
            continue
        elif m.status in UNFINISHED:
            problem, advice = f"not measured in {last.label}", "Run it again to measure the rest."
        elif m.status in {*CANNOT_RUN, TOO_LARGE} and not past and not ok(now):
            outcome, problem, advice = "skipped", f"{status}, and never worked in these runs", ""
        elif m.status == TOO_LARGE or (m.status in CANNOT_RUN and m.method not in methods):
            problem += ", as this gresbench plans or measures it"
            advice = "Make the case smaller, or remove it."
        elif m.found_disk_full:
            advice = MAKE_ROOM
        elif past and id(m) not in blameless:
            outcome, problem = "fail", f"{problem}, but worked before"
        host = m.on_node or (m.hosts[0] if len(m.hosts) == 1 else None)
        yield Gap(outcome, problem, advice, m.case.name, host, m.message)


def _incomparable(
    latest: Measurement,
    now: list[Measurement],
    past: dict[int, list[Measurement]],
    timeline: Sequence[DatedRun],
) -> Iterator[Gap]:
    name = latest.case.name
    alike = [at for at, each in past.items() if any(not unlike(m, latest) for m in ok(each))]
    others = [at for at in past if at not in alike]
    if reason := runs.unstated(latest.case):
        yield Gap("undecided", reason, "", name)
    elif latest.headline.name == WRONG_RESULTS:
        yield Gap("pass", "no wrong results", "", name)
    elif not all(m.speed for m in now):
        problem = f"{latest.headline.name} is not above 0, so it has no ratio"
        yield Gap("undecided", problem, "Read metrics.csv.", name)
    elif what := next(filter(None, (unlike(m, latest) for m in now)), None):
        problem = f"the {what} changed within {timeline[-1].label}"
        yield Gap("undecided", problem, "Measure again under a new name.", name)
    elif others:
        what = unlike(ok(past[others[-1]])[0], latest)
        problem = (
            f"the {what} changed after {timeline[others[-1]].label}, so older runs do not count"
        )
        if (needed := FEWEST_RUNS - 1 - len(alike)) > 0:
            yield Gap(
                "undecided",
                problem,
                f"Measure {counted(needed, 'more run')} to start a new history.",
                name,
            )
        else:
            yield Gap("skipped", problem, "", name)
    elif not past and len(timeline) > 1:
        yield Gap("skipped", f"new in {timeline[-1].label}, so there is no history yet", "", name)


def _absent(by_run: Sequence[list[Measurement]], timeline: Sequence[DatedRun]) -> Iterator[Gap]:
    """Nodes count only where they were asked for by name, as with `each_node`."""
    last_ok = {(m.case.name, m.on_node): at for at, each in enumerate(by_run) for m in ok(each)}
    cases = {m.case.name for m in by_run[-1]}
    planned = {(m.case.name, host) for m in by_run[-1] for host in (m.on_node, *m.hosts)}
    for (case, host), at in last_ok.items():
        if (case, host) in planned or (host is None and case in cases):
            continue
        problem = f"not in {timeline[-1].label}; last measured in {timeline[at].label}"
        if len(by_run) - 1 - at >= REMEMBERED:
            yield Gap("skipped", problem, "Taken as retired.", case, host)
        else:
            advice = f"Measure it again. After {REMEMBERED} runs without it, it counts as retired."
            yield Gap("undecided", problem, advice, case, host)
