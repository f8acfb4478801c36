"""Starts a case's workers, and waits for their reports, their death, a signal or the deadline."""

import functools
import os
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from gresbench.core import processes
from gresbench.core.causes import cause_in
from gresbench.core.errors import CaseError
from gresbench.core.record import Record
from gresbench.measure import mailbox, ranks
from gresbench.measure.mailbox import Task

_NOTED = (signal.SIGTERM, signal.SIGINT, signal.SIGCONT)
_SECONDS_FOR_SRUN = 10  # to end the ranks on other nodes


class Fault(NamedTuple):
    """How the workers went wrong, for the record if they reported nothing."""

    status: str
    message: str
    ends_the_job: bool


class Stop:
    """Notes SIGTERM and SIGINT, so that neither can cut a record off, and the end of a pause."""

    signal_name: str | None = None
    was_paused = False

    def __enter__(self) -> Self:
        self._handlers = {number: signal.signal(number, self._note) for number in _NOTED}
        return self

    def __exit__(self, *_error: Any) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)

    def _note(self, number: int, _frame: object) -> None:
        if number == signal.SIGCONT:
            self.was_paused = True
        else:
            self.signal_name = signal.Signals(number).name


def supervise(
    task: Task,
    folder: Path,
    command: list[str],
    environment: dict[str, str],
    stop: Stop,
    deadline: float,
    tick: Callable[[], None],
    record: Callable[[Record], None],
) -> Fault | None:
    """Calls `record` at most once, as soon as the workers' reports make one."""
    mailbox.write_task(task, folder)
    stop.was_paused = False
    workers = _start(command, environment)
    uses_srun, ended = task.started.case.nodes > 1, None
    try:
        while True:
            with suppress(subprocess.TimeoutExpired):
                workers.wait(mailbox.POLL_SECONDS)
            exit_code = workers.returncode  # before the reports, so that none can come after it
            if stop.was_paused and ended is None:
                time.sleep(mailbox.POLL_SECONDS)  # scancel sends SIGCONT too, just before SIGTERM
                if not stop.signal_name:
                    message = "the job was suspended during this case, which voids its times"
                    return Fault("failed", message, False)
            elif ended is None and (ended := ranks.merge(mailbox.reports(folder))):
                record(ended)
                mailbox.announce(mailbox.RECORDED, folder)
                if uses_srun and ended.status != "ok":  # the others would wait for it for ever
                    return None
            if exit_code == 0 and ended:
                return None
            if stop.signal_name:
                message = f"the job was cancelled or preempted ({stop.signal_name})"
                return Fault("failed", message, True)
            if exit_code is not None:
                return Fault("failed", _death(exit_code, task.started, folder), False)
            if time.monotonic() > deadline:
                return Fault("timeout", "the job ran out of time; raise its `time_limit`", True)
            tick()
    finally:
        _end(workers, uses_srun)


def look_at_gpus(
    task: Task,
    folder: Path,
    command: list[str],
    environment: dict[str, str],
    stop: Stop,
    deadline: float,
) -> list[str]:
    """Who holds the task's GPUs now, by workers that open none. Empty if the job ends first."""
    mailbox.write_task(replace(task, only_looks=True), folder)
    workers = _start(command, environment)
    try:
        while workers.returncode is None and not stop.signal_name and time.monotonic() < deadline:
            with suppress(subprocess.TimeoutExpired):
                workers.wait(mailbox.POLL_SECONDS)
    finally:
        _end(workers, task.started.case.nodes > 1)
    return mailbox.held(folder) or []


def _start(command: list[str], environment: dict[str, str]) -> subprocess.Popen[bytes]:
    follow = functools.partial(processes.follow, os.getpid())
    try:
        return subprocess.Popen(
            command, env=environment, stdin=subprocess.DEVNULL, preexec_fn=follow
        )
    except OSError as error:
        raise CaseError("failed", f"{command[0]} cannot be run here: {error.strerror}") from None


def _death(exit_code: int, started: Record, folder: Path) -> str:
    target = started.target
    keys = [f"`{key}`" for key in ("modules", "python", "container") if getattr(target, key)]
    hint = f"; check the target's {' and '.join(keys)}" if keys and exit_code > 0 else ""
    if cause := mailbox.why_not_started(folder):
        return f"the worker did not start: {cause_in(cause)}{hint}"
    # srun gives the highest of its ranks' codes, which may be that of one that it ended itself.
    if started.case.nodes > 1:
        return f"a rank died, and the log names it{hint}"
    return processes.death(exit_code) + hint


def _end(workers: subprocess.Popen[bytes], uses_srun: bool) -> None:
    if uses_srun:
        workers.terminate()
        with suppress(subprocess.TimeoutExpired):
            workers.wait(_SECONDS_FOR_SRUN)
    workers.kill()
    workers.wait()
