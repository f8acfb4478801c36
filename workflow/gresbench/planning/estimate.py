"""How long jobs are expected to take: as long as their cases took before, or else an estimate."""

import math
import socket
import statistics
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from gresbench import suites
from gresbench.core.case import Case, Options
from gresbench.core.jobs import MINUTES_PER_CASE, Job, Key, Target
from gresbench.core.record import FINAL, Record
from gresbench.environments import cards
from gresbench.planning import earlier
from gresbench.results import records
from gresbench.results.plan import Plan
from gresbench.slurm.cluster import Survey
from gresbench.suites.planning import planning_of

Source = Literal["records", "estimate", "time limit"]

# Rules of thumb, not measurements: shares of the time that a suite allows a case, on a V100.
_START_SHARE = 1 / 10  # loading the framework, building and compiling
_WORK_SHARE = 1 / 15  # warm-up and the timed window
_STEP_SHARE = 1 / 3000  # one step
_STARTS_PER_SEARCH = 10  # for the largest batch

_SAME_HARDWARE = (
    *("cluster", "partition", "device_kind", "gpu_type", "constraint"),
    *("cpus_per_device", "stage_to"),
)


@dataclass(frozen=True)
class CardClass:
    name: str
    slowness: float  # its time for a piece of work, over a V100's


_CPU, _UNKNOWN = CardClass("CPUs", 15), CardClass("an unknown card, taken for a V100", 1)
_CLASSES = (  # from this compute capability up
    (10.0, CardClass("the Blackwell class", 0.2)),
    (9.0, CardClass("the H100 class", 0.25)),
    (8.6, CardClass("the A40 and L40 class", 0.7)),
    (8.0, CardClass("the A100 class", 0.5)),
    (7.5, CardClass("the T4 class", 2.5)),
    (7.0, CardClass("the V100 class", 1)),
    (1.0, CardClass("the P100 class or older", 2.5)),
    (cards.AMD, CardClass("AMD's Instinct class", 0.5)),
)


@dataclass(frozen=True)
class Part:
    """Some of a job's time."""

    seconds: float | None  # None if nothing tells, not even a time limit
    source: Source
    detail: str = ""  # the run that has the records, or the card's class


def expected_times(
    plan: Plan,
    jobs: list[Job],
    attempts: dict[Key, list[Record]],
    results: Path,
    survey: Survey | None,
) -> dict[str, list[Part]]:
    """By job id, for the cases that are left. `results` holds this run and the others."""
    left = {
        job.id: [key for key in job.keys if not records.is_settled(attempts.get(key, ()))]
        for job in jobs
    }
    wanted = {(key.target, key.case_id) for keys in left.values() for key in keys}
    known = _from_records(plan, wanted, results)
    classes = {name: _class_of(target, survey) for name, target in plan.targets.items()}
    for target, case_id in wanted - known.keys():
        known[target, case_id] = _estimate(
            plan.cases[case_id], plan.targets[target], classes[target]
        )
    return {
        job.id: _within([known[key.target, key.case_id] for key in left[job.id]], plan, job)
        for job in jobs
    }


def _within(parts: list[Part], plan: Plan, job: Job) -> list[Part]:
    minutes = plan.time_limit(job)
    seconds = sum(math.inf if part.seconds is None else part.seconds for part in parts)
    return [Part(60 * minutes, "time limit")] if minutes and seconds > 60 * minutes else parts


def _from_records(
    plan: Plan, wanted: set[tuple[str, str]], results: Path
) -> dict[tuple[str, str], Part]:
    """Each case's median time in the first run that measured it on the same hardware."""
    found: dict[tuple[str, str], Part] = {}
    for folder in earlier.target_folders(results, plan.run):
        run = folder.parents[2].name
        if not (missing := wanted - found.keys()):
            break
        for case_id in earlier.names_in(folder) & {case_id for _, case_id in missing}:
            # A failed attempt says nothing of how long the case takes.
            timed = [r for r in earlier.of_case(folder / case_id) if r.status in FINAL]
            for name, target in plan.targets.items():
                times = [r.job_seconds for r in timed if r.job_seconds and _ran_on(r, target)]
                if times and (name, case_id) in missing:
                    found[name, case_id] = Part(statistics.median(times), "records", run)
    return found


def _ran_on(record: Record, target: Target) -> bool:
    if target.partition is None and record.host != socket.gethostname():
        return False
    return all(getattr(record.target, key) == getattr(target, key) for key in _SAME_HARDWARE)


def _class_of(target: Target, survey: Survey | None) -> CardClass:
    """The slowest, if the target has several."""
    if target.device_kind == "cpu":
        return _CPU
    classes = [
        next(card_class for lowest, card_class in _CLASSES if card.capability >= lowest)
        for card in cards.of_target(target, survey)
        if card.capability is not None
    ]
    return max(classes, key=lambda card_class: card_class.slowness, default=_UNKNOWN)


def _estimate(case: Case, target: Target, card: CardClass) -> Part:
    if seconds := planning_of(case.suite).seconds(case, target, card.slowness):
        return Part(seconds, "estimate", card.name)
    minutes = planning_of(case.suite).minutes(case.without("steps", "warmup_steps"))
    if minutes is None:
        return Part(None, "estimate", card.name)
    allowed, options = 60 * minutes, Options.of(case)
    start = _START_SHARE * min(allowed, 60 * MINUTES_PER_CASE)
    if options.steps:
        work = _STEP_SHARE * allowed * (options.steps + (options.warmup_steps or 0)) * card.slowness
    elif suites.get(case.suite).times_itself or "epochs" in case.options:
        work = _WORK_SHARE * allowed * card.slowness
    else:  # it is timed for so many seconds, on any card
        work = _WORK_SHARE * allowed
    return Part(start * (1 + _STARTS_PER_SEARCH * case.largest_batch) + work, "estimate", card.name)
