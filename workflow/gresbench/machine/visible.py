"""The GPUs that a program started from this process would see, asked without a framework."""

import ctypes
import multiprocessing
import os
from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

from gresbench.core import processes
from gresbench.machine import amd

_AMD_DRIVER = Path("/dev/kfd")
_SECONDS = 120  # without persistence mode the driver takes seconds to wake each card


class Visible(NamedTuple):
    number: int | None  # None for AMD's cards if HIP is only among the program's own software
    is_amd: bool = False
    cause: str = ""  # why there are none

    @property
    def masks(self) -> list[str]:
        """The variables that choose among them. The first that is set counts."""
        return ["HIP_VISIBLE_DEVICES"] * self.is_amd + ["CUDA_VISIBLE_DEVICES"]

    def ids(self, ordinals: range, variables: Mapping[str, str]) -> list[str]:
        """What a mask must hold to leave only these GPUs."""
        mask = next(filter(None, map(variables.get, self.masks)), "")
        listed = [entry.strip() for entry in mask.split(",")] if mask else []
        return listed[ordinals.start : ordinals.stop] or list(map(str, ordinals))


def gpus() -> Visible:
    """Asks in a child, since the driver may hang or crash."""
    ours, theirs = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=_answer, args=(os.getpid(), theirs))
    child.start()
    theirs.close()
    found = Visible(0, cause="the driver does not answer")
    with ours, suppress(EOFError):
        found = ours.recv() if ours.poll(_SECONDS) else found
    child.kill()
    child.join(1)
    return found


def _answer(parent: int, connection: Connection) -> None:
    processes.follow(parent)
    connection.send(_ask())


def _ask() -> Visible:
    device, cause = ctypes.byref(ctypes.c_int()), "there is no GPU driver"
    with suppress(OSError):
        cuda = ctypes.CDLL("libcuda.so.1")
        if not (status := cuda.cuInit(0)):
            return Visible(next(at for at in count() if cuda.cuDeviceGet(device, at)))
        cause = f"cuInit failed with error {status}"
    if (hip := amd.open_hip()) is None:
        return Visible(None, is_amd=True) if _AMD_DRIVER.exists() else Visible(0, cause=cause)
    if hip.hipInit(0):
        return Visible(0, cause=cause + ", and HIP finds no GPU")
    return Visible(next(at for at in count() if hip.hipDeviceGet(device, at)), is_amd=True)
