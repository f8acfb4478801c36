"""Static facts of AMD GPUs. HIP may hang or crash, so only the helper calls this.

Four variables and the cgroup decide which card an ordinal means, so HIP itself is asked.
"""

import ctypes
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from gresbench.machine import gpus, sysfs
from gresbench.machine.occupancy import Usage

_NAMES = ("libamdhip64.so", "libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5")


def facts(ordinals: Sequence[int]) -> list[dict[str, Any]] | None:
    """None where there is no HIP, or it sees no GPU."""
    hip = open_hip()
    if hip is None or hip.hipInit(0):
        return None
    found = [_facts(hip, ordinal) for ordinal in ordinals]
    for gpu in filter(None, found):
        links = ["self" if other is gpu else None for other in found]
        gpu["topology"] = {"links": links, **sysfs.locality(gpu["pci_bus_id"])}
    return found if any(found) else None


def usage(bus_id: str | None) -> Usage | None:
    """The kernel's count, which is of the whole card."""
    if bus_id is None or not _is_whole(card := sysfs.pci_device(bus_id)):
        return None
    total, used = (sysfs.number(card / f"mem_info_vram_{name}") for name in ("total", "used"))
    return Usage(total, used, {}) if total and used is not None else None


def _is_whole(card: Path) -> bool:
    return sysfs.text(card / "current_compute_partition") in (None, "SPX")


def open_hip() -> ctypes.CDLL | None:
    installed = Path(os.environ.get("ROCM_PATH", "/opt/rocm"), "lib", _NAMES[0])
    for name in (*_NAMES, str(installed)):
        with suppress(OSError):
            return ctypes.CDLL(name)
    return None


def _facts(hip: ctypes.CDLL, ordinal: int) -> dict[str, Any]:
    name, bus_id = ctypes.create_string_buffer(256), ctypes.create_string_buffer(32)
    device, memory = ctypes.c_int(), ctypes.c_size_t()
    if hip.hipDeviceGet(ctypes.byref(device), ordinal):
        return {}
    if hip.hipDeviceGetPCIBusId(bus_id, len(bus_id), ordinal):
        return {}
    named = hip.hipDeviceGetName(name, len(name), device) == 0
    sized = hip.hipDeviceTotalMem(ctypes.byref(memory), device) == 0
    card = sysfs.pci_device(bus_id.value.decode())
    whole = _is_whole(card)
    caps = [sysfs.number(path) for path in card.glob("hwmon/hwmon*/power1_cap")]
    return {
        "name": (named and name.value.decode(errors="replace")) or None,
        "uuid": sysfs.text(card / "unique_id") if whole else None,
        "serial": sysfs.text(card / "serial_number"),
        "memory_bytes": (sized and memory.value) or None,
        "driver": gpus.amd_driver_version(),
        "power_limit_watts": caps[0] / 1e6 if whole and caps and caps[0] else None,
        "pci_bus_id": card.name,
        "mig": False,
    }
