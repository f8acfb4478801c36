"""Reading the kernel's one-value files, any of which may be absent or refuse."""

import re
from pathlib import Path
from typing import Any

ROOT = Path("/sys")


def text(path: Path) -> str | None:
    try:
        return path.read_text(errors="replace").strip() or None
    except OSError:
        return None


def number(path: Path) -> int | None:
    """None also for a negative number, which is how the kernel says that it does not know."""
    value = text(path)
    return int(value) if value and value.isdecimal() else None


def pci_device(bus_id: str) -> Path:
    """NVML writes a bus id in capitals and with a domain of eight digits; the kernel does not."""
    domain, rest = bus_id.lower().split(":", 1)
    return ROOT / "bus/pci/devices" / f"{int(domain, 16):04x}:{rest}"


def locality(bus_id: str | None) -> dict[str, Any]:
    if not bus_id:
        return {"numa_node": None, "cpu_affinity": None}
    device = pci_device(bus_id)
    return {
        "numa_node": number(device / "numa_node"),
        "cpu_affinity": text(device / "local_cpulist"),
    }


def near_cpus(bus_id: str | None) -> set[int]:
    """The CPUs nearest to a PCI device, from a list such as 0-15,32-47. Empty if unknown."""
    spans = re.findall(r"(\d+)(?:-(\d+))?", locality(bus_id)["cpu_affinity"] or "")
    return {cpu for first, last in spans for cpu in range(int(first), int(last or first) + 1)}
