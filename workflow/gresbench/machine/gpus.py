"""This machine's GPUs, as seen without a framework."""

import os
import platform
import re
import subprocess
from pathlib import Path

from gresbench.machine import sysfs

DRIVER_FILE = Path("/proc/driver/nvidia/version")


def count() -> int:
    """How many NVIDIA GPUs a process started from this one would see."""
    try:
        listing = subprocess.run(
            ["nvidia-smi", "-L"], capture_output=True, text=True, timeout=60, check=False
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return 0
    present = len(re.findall(r"^GPU \d+:", listing, re.MULTILINE))
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is None:
        return present
    # CUDA reads the list up to its first invalid entry, such as -1 or NoDevFiles.
    valid = re.match(r"\s*((\d+|(GPU|MIG)-[^,]+)\s*(,\s*|$))*", visible)
    return min(present, len(re.findall(r"[^,\s]+", valid[0] if valid else "")))


def driver_version() -> str | None:
    if not DRIVER_FILE.exists():
        return amd_driver_version()
    found = re.search(r"^NVRM.*?\s(\d+\.\d+(\.\d+)?)\s", DRIVER_FILE.read_text())
    return found[1] if found else None


def amd_driver_version() -> str | None:
    """The driver that comes with the kernel has no version but the kernel's."""
    module = sysfs.ROOT / "module/amdgpu"
    return (sysfs.text(module / "version") or platform.release()) if module.is_dir() else None
