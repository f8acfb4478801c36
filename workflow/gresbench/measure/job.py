"""Runs a job's cases one after another, each in a process of its own on every node.

So a crash loses only its own case, and no case inherits another's memory, kernels or precision.
This process never loads TensorFlow. It writes every record, also of a case that dies.
"""

import math
import shutil
import socket
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from gresbench import __version__, endings, files, records
from gresbench.endings import Ending
from gresbench.errors import CaseError, tell
from gresbench.measure import launch
from gresbench.measure.claims import claim
from gresbench.measure.order import Hands, Order
from gresbench.measure.supervise import Fault, Stop, supervise
from gresbench.plan import Job, Key, Plan, log_of
from gresbench.records import Record
from gresbench.slurm import allocation
from gresbench.slurm.allocation import Allocation

_SECONDS_TO_WIND_UP = 15  # before SLURM's own signal, which does not say why it was sent
_NEIGHBOUR_SECONDS = 60


def run_job(run: Path, plan: Plan, job: Job) -> bool:
    """Returns whether every case now has a final record, and nothing failed after writing it."""
    target, settled = plan.targets[job.target], True
    granted = allocation.current() if target.partition else None
    with claim(target, job.devices, job.nodes) as hands, Stop() as stop:
        deadline = time.monotonic() + _seconds_left(plan, job, granted)
        for key in job.keys:
            if records.is_settled(records.attempts_at(run, key)):
                continue
            started = _start(plan, job, key, granted)
            place = started.host + ("" if key.on_device is None else f", device {key.on_device}")
            print(f"{started.case.name}, repeat {job.repeat}, on {place}", flush=True)
            records.write(started, run)
            ended, fault = _attempt(run, plan, job, started, hands, granted, stop, deadline)
            rate = ended.throughput and f"{ended.throughput:.2f} {ended.case.unit}"
            print(f"{ended.status}: {rate or ended.message}", flush=True)
            if fault and ended.status == "ok":
                tell(f"after {ended.case.name} was recorded, {fault.message}")
            settled &= ended.status in records.FINAL and fault is None
            if fault and fault.ends_the_job:
                log = log_of(plan.id, job.target, job.name)
                endings.write(Ending(plan.id, job.id, fault.message, log, ended.slurm_job_id), run)
                break
    return settled


def _seconds_left(plan: Plan, job: Job, granted: Allocation | None) -> float:
    asked = 60 * (plan.time_limit(job) or math.inf)
    if granted is None:
        return asked
    return (asked if granted.end is None else granted.end - time.time()) - _SECONDS_TO_WIND_UP


def _start(plan: Plan, job: Job, key: Key, granted: Allocation | None) -> Record:
    facts = granted and {"nodes": granted.nodes, "queue_wait_seconds": granted.queue_wait_seconds}
    return Record(
        run=plan.run,
        plan=plan.id,
        preset=plan.preset,
        job=job.name,
        target=plan.targets[job.target],
        case=plan.cases[key.case_id],
        repeat=job.repeat,
        attempt=records.new_attempt(),
        host=socket.gethostname(),
        gresbench_version=__version__,
        started=records.now(),
        slurm_job_id=allocation.job_id(),
        on_node=key.on_node,
        on_device=key.on_device,
        allocation=facts or None,
    )


def _attempt(
    run: Path,
    plan: Plan,
    job: Job,
    started: Record,
    hands: Hands,
    granted: Allocation | None,
    stop: Stop,
    deadline: float,
) -> tuple[Record, Fault | None]:
    target, case = started.target, started.case
    neighbours = allocation.Neighbours(granted, _NEIGHBOUR_SECONDS)
    written: list[Record] = []

    def record(ended: Record) -> None:
        shared = neighbours.verdict(look_again=stop.signal_name is None)  # SIGKILL is coming
        facts = ended.allocation and ended.allocation | {"shared": shared}
        written.append(replace(ended, allocation=facts))
        records.write(written[0], run)

    folder = run / ".work" / plan.id / "attempts" / started.attempt
    given = Order(started, plan.dataset_of(case), hands, job.devices_per_node)
    fault = None
    try:
        if granted:
            granted.require(target, job)
        command = launch.command(plan, target, case, folder)
        variables = launch.environment(plan, target, case)
        fault = supervise(
            given, folder, command, variables, stop, deadline, neighbours.look, record
        )
    except CaseError as error:
        record(started.ending(error.status, str(error)))
    finally:
        with suppress(OSError):
            shutil.rmtree(folder)
    if not written:
        assert fault is not None
        if files.is_full(run):
            fault = Fault("failed", endings.DISK_FULL, ends_the_job=True)
        record(started.ending(fault.status, fault.message))
    return written[0], fault
