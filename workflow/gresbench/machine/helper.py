"""The process that talks to the GPU driver, so that the measuring process need not.

It sends the GPUs' facts, or a sentence on why it cannot. It then samples, and answers each
request: with all the samples so far, the use of each GPU's memory, or its error counters.
"""

import gc
import os
import resource
import time
from array import array
from collections.abc import Sequence
from multiprocessing.connection import Connection
from typing import NoReturn

from gresbench.core import processes
from gresbench.machine import amd

SAMPLES, USAGE, COUNTERS = "samples", "usage", "counters"  # the requests


def period(elapsed: float) -> float:
    """Seconds between samples. It grows after ten minutes, so six hours take 2.3 MB a GPU."""
    return min(1.0, max(0.2, elapsed / 3000))


def run(parent: int, connection: Connection, ordinals: Sequence[int], watched: slice) -> NoReturn:
    """The whole life of the forked child."""
    try:
        processes.follow(parent)
        _let_go(connection.fileno())
        _serve(connection, ordinals, watched)
    except Exception as error:
        connection.send(f"{type(error).__name__}: {error}")
    finally:
        os._exit(0)


def _let_go(kept: int) -> None:
    """A process stuck in the driver outlives SIGKILL, and must hold no pipe that is waited on."""
    gc.freeze()  # or inherited garbage would close descriptors that have since been reused
    null = os.open(os.devnull, os.O_RDWR)
    for stream in {0, 1, 2} - {kept}:
        os.dup2(null, stream)
    for descriptor in map(int, os.listdir("/proc/self/fd")):  # noqa: PTH208
        if descriptor > 2 and descriptor != kept:
            os.closerange(descriptor, descriptor + 1)  # unlike close, ignores a closed one
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def _serve(connection: Connection, ordinals: Sequence[int], watched: slice) -> None:
    try:
        from gresbench.machine import nvidia, nvidia_counters

        used = nvidia.find(ordinals)
    except (ImportError, OSError):
        if (facts := amd.facts(ordinals)) is None:
            raise
        connection.send(facts[watched])
        while request := connection.recv():
            usage = [amd.usage(gpu.get("pci_bus_id")) for gpu in facts[watched]]
            connection.send(usage if request == USAGE else [])
        return

    began = time.perf_counter()
    facts = [nvidia.facts(gpu, used) for gpu in used[watched]]
    rows = [array("d", nvidia.sample(gpu)) for gpu in used[watched]]
    connection.send(facts)
    while True:
        asked = connection.poll(period(time.perf_counter() - began)) and connection.recv()
        for gpu, packed in zip(used[watched], rows, strict=True):
            packed.extend(nvidia.sample(gpu))
        if asked == USAGE:
            connection.send([nvidia.usage(gpu) for gpu in used[watched]])
        elif asked == COUNTERS:
            connection.send([nvidia_counters.read(gpu.card) for gpu in used[watched]])
        elif asked:
            connection.send(rows)
