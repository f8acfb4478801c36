"""Runs a process for each device of this node."""

import functools
import multiprocessing
import os
import statistics
from collections.abc import Callable, Generator
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

from gresbench.core import processes
from gresbench.core.interfaces import Mean

_POLL_SECONDS = 0.2


def run(count: int, work: Callable[[int, Mean], None]) -> Generator[tuple[int, int], None, None]:
    """Yields each process's index and exit code as it ends. Closing it kills those that are left.

    `work` gets its index, and the mean over all of the processes. Start this before a framework is
    loaded, since none survives a fork.
    """
    running: dict[int, BaseProcess] = {}
    pipes: list[Connection] = []
    values: list[float] = []
    process: BaseProcess
    try:
        for index in range(count):
            ours, theirs = multiprocessing.Pipe()
            arguments = (os.getpid(), work, index, theirs)
            process = multiprocessing.get_context("fork").Process(target=_work, args=arguments)
            process.start()
            theirs.close()
            running[index] = process
            pipes.append(ours)
        while running:
            # Not for ever: a dead process's pipe stays open while a child of it lives.
            ready = wait([pipes[index] for index in running], _POLL_SECONDS)
            for index, process in list(running.items()):
                try:
                    if pipes[index] in ready:
                        values.append(pipes[index].recv())
                except (EOFError, OSError):
                    process.join()
                if process.exitcode is not None:
                    del running[index]
                    yield index, process.exitcode
            if len(values) == count:
                mean, values = statistics.fmean(values), []
                for pipe in pipes:
                    with suppress(OSError):  # it has died, which the next turn finds
                        pipe.send(mean)
    finally:
        for process in running.values():
            process.kill()
            process.join()


def _work(parent: int, work: Callable[[int, Mean], None], index: int, pipe: Connection) -> None:
    processes.follow(parent)
    work(index, functools.partial(_mean, pipe))


def _mean(pipe: Connection, value: float) -> float:
    pipe.send(value)
    return float(pipe.recv())
