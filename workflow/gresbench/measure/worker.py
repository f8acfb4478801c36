"""The process that measures one case on one node. boot.py starts it in the target's Python."""

import os
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from gresbench.core import processes
from gresbench.core.errors import exit_code_of
from gresbench.core.record import Record
from gresbench.machine import memory
from gresbench.measure import order
from gresbench.measure.attempt import Seat, attempt, train_dir
from gresbench.measure.search import ON_THE_HOST


def main(folder: str) -> NoReturn:
    processes.follow(os.getppid())
    code = exit_code_of(lambda: _work(Path(folder)))
    with suppress(OSError):
        sys.stdout.flush()
    os._exit(code)  # TensorFlow's own exit waits for ranks that have gone


def _work(folder: Path) -> None:
    given = order.read(folder)
    case = given.started.case
    if case.nodes == 1:  # the job answers it, and so knows why we ended; srun ends ranks by it
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    rank = int(os.environ["SLURM_PROCID"]) if case.nodes > 1 else 0
    seat = Seat(given.hands, given.granted, rank, folder, caches=given.caches)
    reporting = threading.Lock()  # never released, as there is one report
    if case.largest_batch:
        _stop_short_of_the_limit(given.started, seat, reporting)
    ended, runner = attempt(given.started, given.dataset, seat)
    reporting.acquire()
    order.report(ended, rank, folder)
    if rank > 0:  # the others would take its leaving for a crash
        order.wait_for(order.SAVED, folder)
        return
    order.wait_for(order.RECORDED, folder)  # a checkpoint that fills the disk must not cost that
    if runner and case.train_dir:
        from gresbench.frameworks.tensorflow import checkpoints

        print(f"saved {checkpoints.save(runner.replicas, case, train_dir(ended))}")
    order.announce(order.SAVED, folder)


def _stop_short_of_the_limit(started: Record, seat: Seat, reporting: threading.Lock) -> None:
    """A batch that is too large for the host's memory must end as `oom`, and spare the job."""
    megabytes = started.target.mem_per_device
    limit = memory.safe_bytes(megabytes and megabytes * seat.granted * 2**20)

    def give_up() -> None:
        if reporting.acquire(blocking=False):
            message = f"{ON_THE_HOST}: it took over {limit / 2**30:.1f} GiB"
            order.report(started.ending("oom", message), seat.rank, seat.folder)
            os._exit(0)

    memory.watch(limit, give_up)
