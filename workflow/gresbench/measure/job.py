"""Runs a job's cases one after another, each in a process of its own on every node.

So a crash loses only its own case, and no case inherits another's memory, kernels or precision.
This process never loads a framework. It writes every record, also of a case that dies.
"""

import math
import shutil
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from gresbench import __version__, suites
from gresbench.core import files
from gresbench.core.errors import CaseError, tell
from gresbench.core.interfaces import DeviceCpus
from gresbench.core.jobs import Job, Key, log_of
from gresbench.core.record import FINAL, Record, new_attempt, timestamp
from gresbench.measure import blame, caches, launch, mailbox
from gresbench.measure.claims import claim
from gresbench.measure.mailbox import Task
from gresbench.measure.search import Search
from gresbench.measure.supervise import Fault, Stop, look_at_gpus, supervise
from gresbench.results import endings, records
from gresbench.results.endings import Ending
from gresbench.results.plan import Plan
from gresbench.slurm import allocation
from gresbench.slurm.allocation import Allocation
from gresbench.slurm.neighbours import Neighbours

_SECONDS_TO_WIND_UP = 15  # before SLURM's own signal, which does not say why it was sent


@dataclass
class _Running:
    """A job that holds its devices."""

    run: Path
    plan: Plan
    job: Job
    device_cpus: DeviceCpus | None
    mismatch: str | None  # between what it asked of SLURM and what it was given
    neighbours: Neighbours
    stop: Stop
    deadline: float
    accounted: float  # the job's time up to here is already in some record's `job_seconds`


def run_job(run: Path, plan: Plan, job: Job) -> bool:
    """Returns whether every case now has a final record, and nothing failed after writing it."""
    target, settled = plan.targets[job.target], True
    granted = allocation.current() if target.partition else None
    mismatch, neighbours = granted.mismatch(target, job) if granted else None, Neighbours(granted)
    with claim(target, job.devices_per_node, job.nodes) as device_cpus, Stop() as stop:
        now = time.monotonic()
        began = now - (max(time.time() - granted.start, 0) if granted and granted.start else 0)
        deadline = now + _seconds_left(plan, job, granted)
        running = _Running(run, plan, job, device_cpus, mismatch, neighbours, stop, deadline, began)
        for key in job.keys:
            if records.is_settled(records.attempts_at(run, key)):
                continue
            started = _start(plan, job, key, granted)
            place = started.host + ("" if key.on_device is None else f", device {key.on_device}")
            print(f"{started.case.name}, repeat {job.repeat}, on {place}", flush=True)
            records.write(started, run)
            ended, fault = _attempt(running, started)
            print(f"{ended.status}: {_figure(ended) or ended.message}", flush=True)
            if fault and ended.status == "ok":
                tell(f"after {ended.case.name} was recorded, {fault.message}")
            settled &= ended.status in FINAL and fault is None
            if fault and fault.ends_the_job:
                log = log_of(plan.id, job.target, job.name)
                endings.write(Ending(plan.id, job.id, fault.message, log, ended.slurm_job_id), run)
                break
    return settled


def _figure(ended: Record) -> str | None:
    if ended.case.program and ended.metrics:  # as the program printed it
        return f"{ended.metrics[0].value:g} {ended.metrics[0].unit}"
    return f"{ended.throughput:.2f} {ended.case.unit}" if ended.throughput else None


def _seconds_left(plan: Plan, job: Job, granted: Allocation | None) -> float:
    asked = 60 * (plan.time_limit(job) or math.inf)
    if granted is None:
        return asked
    return (asked if granted.end is None else granted.end - time.time()) - _SECONDS_TO_WIND_UP


def _start(plan: Plan, job: Job, key: Key, granted: Allocation | None) -> Record:
    case = plan.cases[key.case_id]
    return Record(
        run=plan.run,
        plan=plan.id,
        preset=plan.preset,
        job=job.name,
        target=plan.targets[job.target].for_framework(case.framework),
        case=case,
        method=suites.get(case.suite).method,
        repeat=job.repeat,
        attempt=new_attempt(),
        host=socket.gethostname(),
        gresbench_version=__version__,
        started=timestamp(),
        slurm_job_id=allocation.job_id(),
        on_node=key.on_node,
        on_device=key.on_device,
        on_pair=key.on_pair,
        allocation=granted.facts() if granted else None,
    )


def _attempt(running: _Running, started: Record) -> tuple[Record, Fault | None]:
    """Writes the attempt's one record, as soon as it is known."""
    neighbours, search, written = running.neighbours, Search(started), []
    next_try: Record | None = started

    def record(ended: Record) -> None:
        nonlocal next_try
        if started.case.largest_batch and next_try and (next_try := search.after(ended)):
            return
        next_try = None
        is_ending = running.stop.signal_name is not None  # SIGKILL is coming
        shared = neighbours.verdict(look_again=not is_ending)
        facts = ended.allocation and ended.allocation | {"shared": shared}
        written.append(_with_its_time(running, replace(ended, allocation=facts)))
        records.write(written[0], running.run)

    def unrecorded(trial: Record) -> tuple[Record, Fault | None]:
        return _in_workers(running, trial, neighbours.look, lambda _ended: None)

    fault = None
    if started.case.largest_batch:
        next_try, fault = search.find(unrecorded, _earlier_batch(running, started))
        if next_try.ended:
            outcome, next_try = next_try, None
            record(outcome)
    while next_try:
        _, fault = _in_workers(running, next_try, neighbours.look, record)
    return written[0], fault


def _earlier_batch(running: _Running, started: Record) -> int | None:
    """What another repeat has found."""
    keys = (started.key._replace(repeat=repeat) for repeat in range(1, started.repeat))
    earlier = (record for key in keys for record in records.attempts_at(running.run, key))
    return next((record.case.batch_size for record in earlier if record.result), None)


def _with_its_time(running: _Running, ended: Record) -> Record:
    now = time.monotonic()
    seconds, running.accounted = now - running.accounted, now
    measuring = ended.result["elapsed_seconds"] if ended.result else 0.0
    return replace(ended, job_seconds=seconds, measuring_share=measuring / seconds)


def _in_workers(
    running: _Running,
    started: Record,
    tick: Callable[[], None],
    on_record: Callable[[Record], None],
) -> tuple[Record, Fault | None]:
    """Runs one set of workers. `on_record` gets their record while they may still be saving."""
    run, plan, job = running.run, running.plan, running.job
    target, case = started.target, started.case
    log = run / log_of(plan.id, job.target, job.name)
    log_start = blame.end_of(log)
    reported: list[Record] = []
    in_doubt: list[Record] = []

    def conclude(ended: Record, held: list[str] | None) -> None:
        reported.append(blame.with_holders(ended, held or []))
        on_record(reported[0])

    def report(ended: Record) -> None:
        ended = blame.with_last_words(ended, log, log_start)
        held = None if ended.status == "ok" else mailbox.held(folder)
        if held == [] and blame.is_taken_for_too_large(ended):
            in_doubt.append(ended)  # the GPUs were free at the start, but may not have stayed so
        else:
            conclude(ended, held)

    # A framework may fail if it cannot use its cache, so a case that has failed goes without.
    has_failed = any(
        earlier.status == "failed" for earlier in records.attempts_at(run, started.key)
    )
    kept = None if has_failed else str(caches.folder_of(run))
    task = Task(started, plan.dataset_of(case), running.device_cpus, job.devices_per_node, kept)
    fault = None
    with _folder_for_workers(running) as folder:
        try:
            if running.mismatch:
                raise CaseError("wrong_device", running.mismatch)
            command = launch.command(plan, target, case, folder)
            variables = launch.environment(plan, target, case)
            task = replace(task, surroundings=launch.surroundings(plan, target, case))
            fault = supervise(
                task, folder, command, variables, running.stop, running.deadline, tick, report
            )
        except CaseError as error:
            report(started.ending(error.status, str(error)))
        if not (reported or in_doubt):
            assert fault is not None
            if files.is_full(run):
                fault = Fault("failed", endings.DISK_FULL, ends_the_job=True)
                shutil.rmtree(folder, ignore_errors=True)  # which makes room for the record
            report(started.ending(fault.status, fault.message))
    if in_doubt:
        conclude(in_doubt[0], None if fault and fault.ends_the_job else _held_now(running, task))
    return reported[0], fault


def _held_now(running: _Running, task: Task) -> list[str]:
    """Once the workers have gone, whatever memory is in use is another process's."""
    plan, target, case = running.plan, task.started.target, task.started.case
    with _folder_for_workers(running) as folder:
        command = launch.command(plan, target, case, folder)
        variables = launch.environment(plan, target, case)
        return look_at_gpus(task, folder, command, variables, running.stop, running.deadline)


@contextmanager
def _folder_for_workers(running: _Running) -> Iterator[Path]:
    """A folder is never used twice, as NFS may remember what it held."""
    folder = running.run / ".work" / running.plan.id / "attempts" / new_attempt()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
