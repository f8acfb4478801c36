"""Inside the driver: holds the run's lock, publishes its state, and stops it when told to."""

import atexit
import getpass
import os
import signal
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from gresbench.core import locks
from gresbench.core.errors import InputError, tell
from gresbench.core.record import timestamp
from gresbench.results.plan import Plan
from gresbench.slurm.commands import SlurmError
from gresbench.slurm.job_states import JobState
from gresbench.snake.driver import leftovers, state_file
from gresbench.snake.driver.state_file import DriverState

_TICK_SECONDS = 1


class Watch:
    def __init__(self, run: Path, plan: Plan, command: str, log: str | None) -> None:
        # Snakemake's own lock outlives a kill and then blocks the next run. This one does not.
        lock = locks.acquire(state_file.lock_of(run), wait=False)
        if lock is None:
            raise InputError(
                f"another invocation is working on {run}; wait for it to end, "
                f"or see `gresbench status {run}` and `gresbench stop {run}`"
            )
        self._run, self._plan, self._lock = run, plan, lock
        self.job_states: Callable[[], dict[str, JobState]] = dict
        self._state = DriverState(
            plan.id, socket.gethostname(), os.getpid(), getpass.getuser(), command, log, timestamp()
        )
        self._published: DriverState | None = None
        self._is_ending, self._closed = False, threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        state_file.stop_request_of(run).unlink(missing_ok=True)  # for an earlier driver
        self._publish()
        # Snakemake's own answer to SIGTERM is to wait for every job that it has handed over.
        signal.signal(signal.SIGTERM, self._on_signal)
        if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
            signal.signal(signal.SIGINT, self._on_signal)
        self._thread.start()
        atexit.register(self.close, ended=False)

    def _on_signal(self, number: int, _frame: object) -> None:
        """Once the driver is on its way out, only Ctrl-C may cut the report short."""
        is_first = not (self._state.stopped or self._is_ending)
        if is_first:
            self._state = replace(self._state, stopped=timestamp())
        if is_first or number == signal.SIGINT:
            raise KeyboardInterrupt

    def _watch(self) -> None:
        while not self._state.stopped:
            if self._closed.wait(_TICK_SECONDS):
                return
            self._publish()
            if self._is_asked_to_stop():
                signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
        tell("stopping: the jobs are cancelled, and then the report is written")
        while not self._closed.is_set():  # Snakemake waits for local jobs, and does not end them
            self._publish()
            leftovers.end_processes(self._run, self._plan)
            self._closed.wait(_TICK_SECONDS)

    def _is_asked_to_stop(self) -> bool:
        request = state_file.stop_request_of(self._run)
        try:  # asked for the file itself, NFS would remember for a minute that there was none
            return request in request.parent.iterdir()
        except OSError:
            return False

    def _publish(self) -> None:
        state = replace(self._state, jobs=self.job_states())
        if state != self._published:
            with suppress(OSError):  # a full disk; it is tried again
                state_file.write(state, self._run)
                self._published = state

    def wind_up(self) -> None:
        """Call before the report, so that it holds all that the jobs had to say."""
        self._is_ending = True
        if self._state.stopped:
            leftovers.end_processes(self._run, self._plan)
            try:  # Ctrl-C also ends an sbatch, whose job may be queued by then
                leftovers.cancel_slurm_jobs(self._run, self._plan)
            except SlurmError as error:
                tell(f"jobs may be left in the queue ({error}); try `gresbench stop {self._run}`")

    def close(self, *, ended: bool = True) -> None:
        """`ended` says that the report was written, or at least tried."""
        if self._closed.is_set():
            return
        self._is_ending = True
        self._closed.set()
        self._thread.join()
        if ended:
            self._state = replace(self._state, ended=timestamp())
        elif self._state.stopped:  # a second Ctrl-C has cut the stop short
            tell(f"jobs may be left in the queue; cancel them with `gresbench stop {self._run}`")
        self._publish()
        self._lock.close()
