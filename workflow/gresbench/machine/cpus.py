"""This machine's processors, and how they are dealt out to logical devices."""

import os
import platform
import re
from pathlib import Path


def model_name() -> str:
    found = re.search(r"^model name\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return " ".join(found[1].split()) if found else platform.machine()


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
    threads = [[cpu] for core in cores for cpu in core]
    for units in (cores, threads):
        shares: list[list[int]] = [[]]
        for unit in units:
            shares[-1] += unit[: cpus_per_device - len(shares[-1])]
            if len(shares[-1]) == cpus_per_device:
                if len(shares) == devices:
                    return shares
                shares.append([])
    return None
