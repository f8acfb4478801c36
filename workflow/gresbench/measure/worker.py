"""The process that measures one case on one node. boot.py starts it in the target's Python."""

import functools
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

from gresbench.core import causes, processes
from gresbench.core.errors import CaseError, exit_code_of
from gresbench.core.interfaces import Layout, Mean
from gresbench.core.record import NodeFacts, Record
from gresbench.machine import host, memory
from gresbench.measure import device_processes, mailbox, programs, ranks
from gresbench.measure.attempt import (
    Input,
    Placement,
    attempt,
    failure,
    open_input,
    train_dir,
    watching,
)
from gresbench.measure.search import ON_THE_HOST

_SECONDS_TO_NOTICE_A_DEATH = 0.5
_SECONDS_FOR_THE_CAUSE = 2.0
_GPU_MASKS = (
    *("CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"),
    *("HIP_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"),
)


def main(folder: str) -> NoReturn:
    processes.follow(os.getppid())
    _exit_after(lambda: _work(Path(folder)))


def _exit_after(work: Callable[[], int | None]) -> NoReturn:
    code = exit_code_of(work)
    with suppress(OSError):
        sys.stdout.flush()
    os._exit(code)  # a framework's own exit may wait for ranks that have gone


def _work(folder: Path) -> int | None:
    task = mailbox.read_task(folder)
    started, case = task.started, task.started.case
    if case.nodes == 1:  # the job answers it, and so knows why we ended; srun ends ranks by it
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if started.target.gpus_by_node:
        _drop_inherited_gpu_masks()
    node = int(os.environ["SLURM_PROCID"]) if case.nodes > 1 else 0
    first_rank = node * ranks.count(case) // case.nodes
    if task.only_looks:
        with watching(started) as gpus:
            mailbox.report_held(gpus.held_by_others() or [], first_rank, folder)
        return None
    placement = Placement(task.device_cpus, task.granted, first_rank, folder, task.caches)
    if task.surroundings:
        mailbox.report(programs.attempt(started, placement, task.surroundings), node, folder)
        mailbox.wait_for(mailbox.RECORDED, folder)  # or SLURM's WaitTime would end slower nodes
        return None
    source = open_input(task.dataset, started.target)
    if ranks.layout_of(case) is Layout.PER_NODE:
        _run_rank(started, placement, source)
        return None
    try:
        with source as opened:
            return _run_each_device(started, placement, opened)
    except Exception as error:
        mailbox.report(failure(started, error), first_rank, folder)
        return None


def _drop_inherited_gpu_masks() -> None:
    """Without GRES, SLURM sets none of them, and the submit host's would hide GPUs."""
    if not {"SLURM_JOB_GPUS", "SLURM_STEP_GPUS"} & os.environ.keys():
        for name in _GPU_MASKS:
            os.environ.pop(name, None)


def _run_each_device(started: Record, first: Placement, opened: Input) -> int | None:
    """Returns an exit code. Once one process has failed, the others would wait for it for ever."""
    is_independent = ranks.layout_of(started.case) is Layout.INDEPENDENT
    if is_independent and started.case.nodes > 1:
        raise CaseError("unsupported", "independent processes use one node")

    def on_device(index: int, mean: Mean) -> None:
        placement = replace(
            first, rank=first.rank + index, only=index, mean=mean if is_independent else None
        )
        _exit_after(lambda: _run_rank(started, placement, nullcontext(opened)))

    with closing(device_processes.run(started.case.devices_per_node, on_device)) as endings:
        for index, exit_code in endings:
            rank = first.rank + index
            reported = mailbox.reports(first.folder).get(rank)
            if reported is None:
                node: NodeFacts = host.describe() | {"gpus": []}
                died = started.ending("failed", processes.death(exit_code), hardware=[node])
                mailbox.report(died, rank, first.folder)
                return None
            if exit_code or reported.status != "ok":
                return 1 if exit_code else None
    return None


def _run_rank(started: Record, placement: Placement, source: AbstractContextManager[Input]) -> None:
    folder = placement.folder
    reporting = threading.Lock()  # never released, as there is one report
    if started.case.largest_batch:
        _stop_short_of_the_limit(started, placement, reporting)
    report_held = functools.partial(mailbox.report_held, rank=placement.rank, folder=folder)
    ended, benchmark = attempt(started, replace(placement, report_held=report_held), source)
    if ended.status == "failed" and ranks.count(started.case) > 1:
        # If another process has died or failed, that is the cause, so let the job hear of it first.
        is_consequence = causes.is_consequence(ended.message or "")
        time.sleep(_SECONDS_FOR_THE_CAUSE if is_consequence else _SECONDS_TO_NOTICE_A_DEATH)
    reporting.acquire()
    mailbox.report(ended, placement.rank, folder)
    # A checkpoint that fills the disk must not cost the record.
    mailbox.wait_for(mailbox.RECORDED, folder)
    if benchmark is None:
        return
    if placement.rank > 0:  # the others would take its leaving for a crash
        mailbox.wait_for(mailbox.SAVED, folder)
        return
    if started.case.train_dir:
        print(f"saved {benchmark.save(train_dir(ended))}")
    mailbox.announce(mailbox.SAVED, folder)


def _stop_short_of_the_limit(
    started: Record, placement: Placement, reporting: threading.Lock
) -> None:
    """A batch that is too large for the host's memory must end as `oom`, and spare the job."""
    megabytes, case = started.target.megabytes_per_device, started.case
    of_the_node = memory.safe_bytes(megabytes and megabytes * placement.granted * 2**20)
    limit = of_the_node // (ranks.count(case) // case.nodes)

    def give_up() -> None:
        if reporting.acquire(blocking=False):
            message = f"{ON_THE_HOST}: it took over {limit / 2**30:.1f} GiB"
            mailbox.report(started.ending("oom", message), placement.rank, placement.folder)
            os._exit(0)

    memory.watch(limit, give_up)
