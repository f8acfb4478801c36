"""The host memory that this process has, and may take."""

import ctypes
import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

_PROC, _CGROUPS = Path("/proc"), Path("/sys/fs/cgroup")
_SAFE_SHARE = 0.9  # the rest is for the job's other processes, and for growth between two looks
_POLL_SECONDS = 0.03
_KEEP_FREED_MEMORY = {"M_TRIM_THRESHOLD": (-1, -1), "M_TOP_PAD": (-2, 2**26), "M_MMAP_MAX": (-4, 0)}


def keep_freed_memory() -> None:
    """Has glibc use no mmap for a block and keep what is freed, so pages do not fault again."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        for setting in _KEEP_FREED_MEMORY.values():
            mallopt(*setting)


def resident_bytes() -> int:
    return int((_PROC / "self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def total_bytes() -> int:
    """The machine's, or less if a cgroup allows less."""
    return min([os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *_cgroup_limits()])


def safe_bytes(granted: int | None) -> int:
    """By the least of what SLURM granted, what a cgroup allows and what the machine has free."""
    free = re.search(r"MemAvailable:\s*(\d+) kB", (_PROC / "meminfo").read_text())
    limits = [granted, free and 1024 * int(free[1]) + resident_bytes(), *_cgroup_limits()]
    return int(_SAFE_SHARE * min(filter(None, limits)))


def _cgroup_limits() -> Iterator[int]:
    """Of our own group and those above it, in either version of cgroups."""
    for line in (_PROC / "self/cgroup").read_text().splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers in ("", "memory"):
            name = "memory.limit_in_bytes" if controllers else "memory.max"
            ours = Path(group.lstrip("/"))
            for folder in (ours, *ours.parents):
                with suppress(OSError, ValueError):  # no limit reads "max"
                    yield int((_CGROUPS / controllers / folder / name).read_text())


def watch(limit: int, on_excess: Callable[[], None]) -> None:
    """In the background. Linux would not refuse the memory, but kill the job for using it."""

    def poll() -> None:
        while resident_bytes() <= limit:
            time.sleep(_POLL_SECONDS)
        on_excess()

    threading.Thread(target=poll, daemon=True).start()
