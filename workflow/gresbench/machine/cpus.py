"""This machine's processors, and how they are dealt out to logical devices."""

import os
import platform
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path


def model_name() -> str:
    found = re.search(r"^model name\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return " ".join(found[1].split()) if found else platform.machine()


def device_name(size: int) -> str:
    """Of a logical device that has `size` CPUs."""
    return f"{model_name()}, {size} CPU{'s' if size > 1 else ''} per device"


def usable_cores() -> list[list[int]]:
    """The CPUs that this process may use, as one list of hardware threads per physical core."""
    cores: dict[str, list[int]] = {}
    for cpu in sorted(os.sched_getaffinity(0)):
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        cores.setdefault(siblings.read_text() if siblings.exists() else str(cpu), []).append(cpu)
    return list(cores.values())


def fair_share(cores: list[list[int]], devices: int) -> int:
    """The most CPUs that each of `devices` can have, in whole cores where there are enough."""
    threads_per_core = min(len(core) for core in cores)
    return max(1, len(cores) // devices * threads_per_core)


def deal(cores: list[list[int]], devices: int, cpus_per_device: int) -> list[list[int]] | None:
    """Give each device its CPUs, or return None if there are too few.

    Two devices get threads of one physical core only if there is no other way.
    """
    for units in (cores, [[cpu] for core in cores for cpu in core]):
        shares: list[list[int]] = [[]]
        for unit in units:
            shares[-1] += unit[: cpus_per_device - len(shares[-1])]
            if len(shares[-1]) == cpus_per_device:
                if len(shares) == devices:
                    return shares
                shares.append([])
    return None


def deal_near(cores: list[list[int]], near: Sequence[Collection[int]]) -> list[list[int]]:
    """Gives each GPU an equal share of the cores, from those `near` it as far as they go.

    With fewer cores than GPUs, all share all.
    """
    if not (size := len(cores) // len(near)):
        return [[cpu for core in cores for cpu in core]] * len(near)
    free = list(cores)
    shares: list[list[list[int]]] = [[] for _ in near]
    for only_near in (True, False):
        for _ in range(size):  # one at a time, so that the GPUs of a socket share its cores evenly
            for share, wanted in zip(shares, near, strict=True):
                choices = (core for core in free if core[0] in wanted or not only_near)
                if len(share) < size and (core := next(choices, None)):
                    share.append(core)
                    free.remove(core)
    return [sorted(cpu for core in share for cpu in core) for share in shares]


def confine(allowed: Iterable[int]) -> None:
    """Every thread of this process, and so those that they start."""
    for thread in threads():
        with suppress(ProcessLookupError):
            os.sched_setaffinity(thread, allowed)


def threads() -> list[int]:
    """This process's threads, oldest first."""
    return [int(task.name) for task in Path("/proc/self/task").iterdir()]
