"""Facts and telemetry of the GPUs that a case uses. Whatever goes wrong gives empty values."""

import copy
import multiprocessing
import os
import signal
import socket
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import Any

from gresbench.machine import helper, occupancy, samples
from gresbench.machine.counters import NAMES, Reading

START_SECONDS = 30.0  # without persistence mode the driver takes seconds to wake each card
ANSWER_SECONDS = 5.0
_REAP_SECONDS = 1.0

_FACTS = (
    *("name", "uuid", "memory_bytes", "driver", "cuda_driver", "power_limit_watts"),
    *("pci_bus_id", "max_pcie_generation", "max_pcie_width", "mig", "topology", "serial"),
    "card_pcie_generation",
)


class Monitor:
    def __init__(self, count: int) -> None:
        self._facts: list[dict[str, Any]] = [dict.fromkeys(_FACTS) for _ in range(count)]
        self._rows: list[Sequence[float]] = [()] * count
        self._helper: tuple[int, Connection] | None = None

    def gpus(self) -> list[dict[str, Any]]:
        return copy.deepcopy(self._facts)

    def held_by_others(self) -> list[str] | None:
        """A sentence on each GPU that is not free. None if the driver does not answer.

        Call it only while none of our processes has the GPUs open.
        """
        found = occupancy.held(lambda: self._ask(helper.USAGE, START_SECONDS))
        said = []
        for facts, usage in zip(self._facts, found, strict=False):
            if usage:
                facts["held_bytes"] = usage.used
                gpu = f"{facts['uuid'] or facts['pci_bus_id']} on {socket.gethostname()}"
                said.append(f"the GPU {gpu} was not free: {occupancy.describe(usage)}")
        return said if found else None

    def readings(self) -> list[list[samples.Sample]]:
        """Of each GPU, so far."""
        self._collect()
        return [samples.unpack(packed) for packed in self._rows]

    def counters(self) -> list[Reading]:
        """Of each GPU, now. A count is None if the GPU does not offer it."""
        found = self._ask(helper.COUNTERS, START_SECONDS) or [{}] * len(self._facts)
        return [dict.fromkeys(NAMES) | reading for reading in found]

    def summary(self, windows: Sequence[tuple[float, float]]) -> list[dict[str, Any]]:
        """What each GPU did inside `windows`, which are times of `time.perf_counter`."""
        timed = samples.Timed(windows)
        return [
            {"uuid": facts["uuid"], **samples.summarise(readings, timed)}
            for facts, readings in zip(self._facts, self.readings(), strict=True)
        ]

    def _start(self, ordinals: Sequence[int], watched: slice) -> None:
        parent = os.getpid()
        try:
            ours, theirs = multiprocessing.Pipe()
            # Not multiprocessing.Process: a daemon may start none, and exit waits for them.
            pid = os.fork()
        except OSError as error:
            _warn(str(error))
            return
        if pid == 0:
            helper.run(parent, theirs, ordinals, watched)
        theirs.close()
        self._helper = pid, ours
        for facts, found in zip(self._facts, self._receive(START_SECONDS), strict=False):
            facts.update(found)

    def _collect(self) -> None:
        self._rows = self._ask(helper.SAMPLES, ANSWER_SECONDS) or self._rows

    def _ask(self, request: str, seconds: float) -> list[Any]:
        if not self._helper:
            return []
        with suppress(OSError):  # it has ended, which _receive reports
            self._helper[1].send(request)
        return self._receive(seconds)

    def _receive(self, seconds: float) -> list[Any]:
        assert self._helper
        connection = self._helper[1]
        try:
            answer = connection.recv() if connection.poll(seconds) else "the driver does not answer"
        except (EOFError, OSError):
            answer = "the process that reads it has died"
        if isinstance(answer, list):
            return answer
        _warn(answer)
        self._stop()
        return []

    def _stop(self) -> None:
        if not self._helper:
            return
        (pid, connection), self._helper = self._helper, None
        connection.close()
        deadline = time.monotonic() + _REAP_SECONDS  # one stuck in the driver cannot be reaped
        with suppress(OSError):
            os.kill(pid, signal.SIGKILL)
            while os.waitpid(pid, os.WNOHANG)[0] == 0 and time.monotonic() < deadline:
                time.sleep(0.005)


def _warn(why: str) -> None:
    with suppress(OSError):
        print(f"No GPU telemetry: {why}", file=sys.stderr)


@contextmanager
def watching(kind: str, ordinals: Sequence[int], only: int | None = None) -> Iterator[Monitor]:
    """Sample the GPUs with these CUDA ordinals. The monitor still answers after the block.

    With `only`, that one of them is sampled, and the others appear only in its links.
    Enter it before a framework is loaded: CUDA does not work in a child forked after its start.
    """
    used = list(ordinals) if kind == "gpu" else []
    watched = slice(None) if only is None else slice(only, only + 1)
    monitor = Monitor(len(used[watched]))
    try:
        if used:
            monitor._start(used, watched)
        yield monitor
        monitor._collect()
    finally:
        monitor._stop()
