"""The machine around the devices."""

import os
import platform
import socket
from collections.abc import Callable
from typing import Any

from gresbench.machine import cpus, sysfs, variables

_CPUS = "devices/system/cpu"


def describe() -> dict[str, Any]:
    """Never raises: what cannot be read is None."""
    readers: dict[str, Callable[[], Any]] = {
        "name": socket.gethostname,
        "cpu_model": cpus.model_name,
        "sockets": lambda: _distinct("physical_package_id"),
        "cores": lambda: _distinct("thread_siblings_list"),
        "threads": os.cpu_count,
        "usable_cpus": lambda: len(os.sched_getaffinity(0)),
        "governor": _governor,
        "memory_bytes": lambda: os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"),
        "kernel": platform.release,
        "os": lambda: platform.freedesktop_os_release()["PRETTY_NAME"],
        "python": platform.python_version,
        "rdma_ports": _rdma_ports,
        "variables": lambda: variables.relevant(os.environ),
    }
    return {key: _or_none(read) for key, read in readers.items()}


def _or_none(read: Callable[[], Any]) -> Any:
    try:
        return read()
    except Exception:
        return None


def _distinct(file: str) -> int | None:
    paths = (sysfs.ROOT / _CPUS).glob(f"cpu[0-9]*/topology/{file}")
    return len({sysfs.text(path) for path in paths} - {None, "-1"}) or None


def _governor() -> str | None:
    found = (
        sysfs.text(sysfs.ROOT / _CPUS / f"cpu{cpu}/cpufreq/scaling_governor")
        for cpu in os.sched_getaffinity(0)
    )
    return " + ".join(sorted(set(filter(None, found)))) or None


def _rdma_ports() -> list[dict[str, Any]]:
    return [
        {
            "device": port.parent.parent.name,
            "port": int(port.name),
            "link_layer": sysfs.text(port / "link_layer"),
            "gigabits_per_second": _gigabits(sysfs.text(port / "rate")),
        }
        for port in sorted(sysfs.ROOT.glob("class/infiniband/*/ports/[0-9]*"))
        if sysfs.text(port / "state") == "4: ACTIVE"
    ]


def _gigabits(rate: str | None) -> float | None:
    """From, for example, "200 Gb/sec (4X HDR)"."""
    number = (rate or "").partition(" Gb/sec")[0]
    return (float(number) or None) if number.replace(".", "", 1).isdecimal() else None
