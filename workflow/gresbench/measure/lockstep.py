"""Runs a function in several processes at once, and lets them keep step with each other."""

import multiprocessing
import os
from collections.abc import Callable
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar

from gresbench.core import processes
from gresbench.core.errors import CaseError

T = TypeVar("T")
# Waits until every process has called it, and returns whether all of them said yes.
Agree = Callable[[bool], bool]


def in_lockstep(count: int, work: Callable[[int, Agree], T]) -> list[T]:
    """What `work` returned in each process. If some return early, the others are stopped.

    Call it before TensorFlow is loaded, which does not survive a fork.
    """
    workers: list[tuple[BaseProcess, Connection]] = []
    try:
        for index in range(count):
            ours, theirs = multiprocessing.Pipe()
            arguments = (os.getpid(), work, index, theirs)
            process = multiprocessing.get_context("fork").Process(target=_work, args=arguments)
            process.start()
            theirs.close()
            workers.append((process, ours))
        while True:
            messages = [_receive(*worker) for worker in workers]
            if returned := [value for is_last, value in messages if is_last]:
                return returned
            for _, pipe in workers:
                pipe.send(all(value for _, value in messages))
    finally:
        for worker, _ in workers:
            worker.kill()
            worker.join()


def _work(parent: int, work: Callable[[int, Agree], Any], index: int, pipe: Connection) -> None:
    def agree(yes: bool) -> bool:
        pipe.send((False, yes))
        return bool(pipe.recv())

    processes.follow(parent)
    pipe.send((True, work(index, agree)))


def _receive(process: BaseProcess, pipe: Connection) -> tuple[bool, Any]:
    try:
        message: tuple[bool, Any] = pipe.recv()
    except EOFError:
        process.join()
        raise CaseError("failed", processes.death(process.exitcode or 0)) from None
    return message
