"""Runs this node's processes of a program to their end, and copies their output to the log."""

import os
import selectors
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from gresbench.core.errors import CaseError
from gresbench.suites.command.output import Output

_KEEPER = Path(__file__).with_name("keeper.py")
_POLL_SECONDS = 0.05
_CHUNK_BYTES = 2**16
_CHUNKS_IN_A_PIPE = 16  # at its largest
_HINTS = {
    126: " (it cannot be run; is it executable?)",
    127: " (not found; check PATH, `workdir` and the environment)",
    128 + signal.SIGKILL: " (SIGKILL, perhaps for lack of host memory)",
}


@dataclass(frozen=True)
class Process:
    name: str  # for messages
    command: list[str]
    cpus: list[int]  # empty for all of this process's
    output: Output


def run(
    processes: Sequence[Process], workdir: str, variables: Mapping[str, str], minutes: float | None
) -> None:
    """Raises CaseError for the first that fails, and then ends the others."""
    deadline = minutes and time.monotonic() + 60 * minutes
    running: dict[subprocess.Popen[bytes], Process] = {}
    failed, code = None, 0
    with selectors.DefaultSelector() as pipes, ExitStack() as stack:
        try:
            for process in processes:
                keeper = stack.enter_context(_start(process, workdir, variables))
                running[keeper] = process
                for pipe in filter(None, (keeper.stdout, keeper.stderr)):
                    pipes.register(pipe, selectors.EVENT_READ, process.output)
            while running and not failed and not (deadline and time.monotonic() > deadline):
                _copy(pipes, _POLL_SECONDS)
                for keeper in [keeper for keeper in running if keeper.poll() is not None]:
                    process = running.pop(keeper)
                    if keeper.returncode and not failed:
                        failed, code = process, keeper.returncode
        finally:
            _end(list(running), pipes)
    if failed:
        message = f"{failed.name} exited with status {code}{_hint(code)}"
        raise CaseError("failed", f"{message}; {failed.output.last_lines()}")
    for late in running.values():
        message = f"{late.name} still ran after its `time_limit` of {minutes:g} min"
        raise CaseError("timeout", f"{message}; {late.output.last_lines()}")


def _start(process: Process, workdir: str, variables: Mapping[str, str]) -> subprocess.Popen[bytes]:
    cpus = ",".join(map(str, process.cpus))
    return subprocess.Popen(
        [sys.executable, "-I", "-S", str(_KEEPER), str(os.getpid()), cpus, *process.command],
        cwd=workdir,
        env=variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,  # so that it outlives a kill of the job's group, and clears up
    )


def _copy(pipes: selectors.BaseSelector, seconds: float) -> None:
    for key, _ in pipes.select(seconds):
        data = os.read(key.fd, _CHUNK_BYTES)
        key.data.feed(key.fd, data)
        if not data:
            pipes.unregister(key.fileobj)
        with suppress(OSError):  # a full disk must not stop the reading
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()


def _end(keepers: Sequence[subprocess.Popen[bytes]], pipes: selectors.BaseSelector) -> None:
    """Does not wait for the end of the pipes, which a process that cannot be killed may hold."""
    for keeper in keepers:
        keeper.terminate()
    while any(keeper.poll() is None for keeper in keepers):
        _copy(pipes, _POLL_SECONDS)
    for _ in range(_CHUNKS_IN_A_PIPE):
        _copy(pipes, 0)
    for key in pipes.get_map().values():
        key.data.feed(key.fd, b"")


def _hint(code: int) -> str:
    with suppress(ValueError):
        return _HINTS.get(code) or f" ({signal.Signals(code - 128).name})"
    return ""
