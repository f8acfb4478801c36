"""Keeps timed jobs off each other's CPUs, also across runs and users, with a lock for each CPU.

A job on this machine claims every CPU, and with them the GPUs. SLURM hands out GPUs itself, and
usually CPUs; where it does not confine a job to its CPUs, the claims keep CPU targets apart.
"""

import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from gresbench.core import files
from gresbench.core.interfaces import DeviceCpus
from gresbench.core.jobs import Target
from gresbench.machine import cpus

# Not $TMPDIR, which is often private to a job or shared between machines.
LOCK_FOLDER = Path("/tmp")
_RETRY_SECONDS = 0.5


@contextmanager
def claim(target: Target, devices: int, nodes: int = 1) -> Iterator[DeviceCpus | None]:
    """Wait for the job's CPUs, and give each device's. None if not divided, or too few."""
    cores, share = cpus.usable_cores(), target.cpus_per_device
    ideal = cpus.deal(cores, devices, share) if share else None
    if target.partition and (target.device_kind == "gpu" or ideal is None or nodes > 1):
        yield None
        return
    announced = False
    while True:
        with ExitStack() as locks:
            free: list[list[int]] = []
            for core in cores:
                if _lock_core(core, locks):
                    free.append(core)
                if target.partition and share and (shares := _whole_cores(free, devices, share)):
                    yield shares
                    return
            if free == cores:
                yield ideal
                return
        if not announced:
            print("waiting for another timed job on this machine to finish", flush=True)
            announced = True
        time.sleep(_RETRY_SECONDS)


def _whole_cores(free: list[list[int]], devices: int, share: int) -> DeviceCpus | None:
    return cpus.deal(free, devices, share) if len(free) >= devices else None


def _lock_core(core: list[int], locks: ExitStack) -> bool:
    for cpu in core:
        name = f"gresbench-{socket.gethostname()}-cpu{cpu}.lock"  # diskless nodes may share /tmp
        held = files.lock(LOCK_FOLDER / name, wait=False)
        if held is None:
            return False
        locks.enter_context(held)
    return True
