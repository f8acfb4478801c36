"""Runs a job's cases one after another, each in a process of its own.

So a crash loses only its own case, and no case inherits another's memory, kernels or precision.
This process never loads TensorFlow. It speaks for a case that dies before writing its record.
"""

import math
import multiprocessing
import os
import signal
import socket
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

from gresbench import __version__, processes, records
from gresbench.case import Case
from gresbench.errors import exit_code_of
from gresbench.measure.attempt import attempt
from gresbench.measure.claims import claim
from gresbench.plan import Job, Plan
from gresbench.records import Record
from gresbench.slurm import allocation

_SECONDS_TO_WIND_UP = 15
_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)


class _Fault(NamedTuple):
    """How an attempt's process went wrong, for its record if it left none."""

    status: str
    message: str
    ends_the_job: bool


class _Stopped(BaseException):
    """SIGTERM or SIGINT arrived."""


def _stop(number: int, _frame: object) -> None:
    for ignored in _STOP_SIGNALS:  # a second one must not cut the record off
        signal.signal(ignored, signal.SIG_IGN)
    raise _Stopped(signal.Signals(number).name)


def run_job(run: Path, plan: Plan, job: Job) -> bool:
    """Returns whether every case now has a final record, and nothing failed after writing it."""
    settled = True
    with claim(plan.targets[job.target], job.devices) as hands:
        deadline = time.monotonic() + _seconds_left(plan, job)
        for case in (plan.cases[case_id] for case_id in job.case_ids):
            key = (job.target, case.id, job.repeat)
            if records.is_settled(records.attempts_at(run, key)):
                continue
            print(f"{case.name}, repeat {job.repeat}, on {socket.gethostname()}", flush=True)
            started = _start(plan, job, case)
            records.write(started, run)
            fault = _supervise(run, plan, started, hands, deadline)
            (ended,) = (r for r in records.attempts_at(run, key) if r.attempt == started.attempt)
            if not ended.ended:
                assert fault is not None
                records.write(ended := started.ending(fault.status, fault.message), run)
            elif fault:
                print(f"gresbench: after {case.name} was recorded, {fault.message}", flush=True)
            outcome = f"{ended.throughput:.2f} {case.unit}" if ended.throughput else ended.message
            print(f"{ended.status}: {outcome}", flush=True)
            settled &= ended.status in records.FINAL and fault is None
            if fault and fault.ends_the_job:
                break
    return settled


def _seconds_left(plan: Plan, job: Job) -> float:
    """On SLURM we stop a little early, as its own signal does not say why it was sent."""
    asked = 60 * (plan.time_limit(job) or math.inf)
    if plan.targets[job.target].partition is None:
        return asked
    granted = allocation.seconds_left()
    return (asked if granted is None else granted) - _SECONDS_TO_WIND_UP


def _start(plan: Plan, job: Job, case: Case) -> Record:
    return Record(
        run=plan.run,
        plan=plan.id,
        preset=plan.preset,
        job=job.name,
        target=plan.targets[job.target],
        case=case,
        repeat=job.repeat,
        attempt=records.new_attempt(),
        host=socket.gethostname(),
        gresbench_version=__version__,
        started=records.now(),
        slurm_job_id=allocation.job_id(),
    )


def _supervise(
    run: Path, plan: Plan, started: Record, hands: list[list[int]] | None, deadline: float
) -> _Fault | None:
    arguments = (os.getpid(), run, started, plan.dataset_of(started.case), hands)
    child = multiprocessing.get_context("fork").Process(target=_as_child, args=arguments)
    signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)  # until they can be answered
    child.start()
    handlers = {number: signal.signal(number, _stop) for number in _STOP_SIGNALS}
    try:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)
        child.join(None if deadline == math.inf else max(0, deadline - time.monotonic()))
    except _Stopped as stop:
        return _Fault("failed", f"the job was cancelled or preempted ({stop})", True)
    else:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if child.exitcode is None:
            return _Fault("timeout", "the job ran out of time; raise its `time_limit`", True)
        return _Fault("failed", processes.death(child.exitcode), False) if child.exitcode else None
    finally:
        child.kill()
        child.join()


def _as_child(parent: int, *arguments: Any) -> None:
    """The stop signals stay blocked here, for the parent to answer."""
    processes.follow(parent)
    sys.exit(exit_code_of(lambda: attempt(*arguments)))
