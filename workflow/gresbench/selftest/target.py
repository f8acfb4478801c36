"""Finds the framework, its Python and the devices to test."""

import importlib.util
import os
import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from gresbench.core.errors import InputError
from gresbench.core.jobs import Target
from gresbench.machine import cpus, gpus

# Given a framework, the Python that measures with it, unless that is this one.
FindPython = Callable[[str], str | None]

# Each framework's module, and its count of GPUs. This process must never load one.
_FRAMEWORKS = {
    "tensorflow": ("tensorflow", "len(tensorflow.config.list_physical_devices('GPU'))"),
    "pytorch": ("torch", "torch.cuda.device_count()"),
}
_DRIVER_FILES = (Path("/dev/nvidiactl"), Path("/dev/kfd"))  # NVIDIA's and AMD's
_SECONDS_TO_COUNT = 120
_MINUTES_PER_JOB = 6  # only a job that hangs takes so long


def choose_framework(wanted: str | None, find_python: FindPython) -> tuple[str, str | None]:
    """Also gives its Python. One that was built for this machine's GPUs comes before this one."""
    candidates = [wanted] if wanted else list(_FRAMEWORKS)
    for name in candidates:
        if python := find_python(name):
            return name, python
    for name in candidates:
        if importlib.util.find_spec(_FRAMEWORKS[name][0]):
            return name, None
    raise InputError(
        f"{' or '.join(candidates)} is not installed in {sys.executable}; name it as a "
        "`framework` in config.yaml and run `gresbench install`, "
        "or run `python -m gresbench.selftest` in a Python that has it"
    )


def this_machine(framework: str, python: str | None) -> Target:
    """Its GPUs. Only without any does it take the CPUs, as two devices if there are enough."""
    if count := _count_gpus(framework, python or sys.executable):
        kind, counts, share = "gpu", sorted({1, count}), None
    else:
        cores = cpus.usable_cores()
        kind, counts = "cpu", [1, 2] if cpus.deal(cores, 2, 1) else [1]
        share = cpus.fair_share(cores, max(counts))
    return Target(
        "local", kind, counts, cpus_per_device=share, time_limit=_MINUTES_PER_JOB, python=python
    )


def _count_gpus(framework: str, python: str) -> int:
    """`gpus.count` knows neither AMD's cards nor MIG slices, so the framework's count comes first.

    If only nvidia-smi or the driver shows a GPU, it is tested, and the checks fail with the cause.
    """
    listed = gpus.count()
    is_hidden = any(os.environ.get(f"{kind}_VISIBLE_DEVICES") == "" for kind in ("CUDA", "ROCR"))
    if not listed and (is_hidden or not any(path.exists() for path in _DRIVER_FILES)):
        return 0
    module, count = _FRAMEWORKS[framework]
    command = [python, "-P", "-c", f"import {module}; print('GPUs:', {count})"]
    try:
        done = subprocess.run(command, capture_output=True, timeout=_SECONDS_TO_COUNT, check=False)
    except subprocess.TimeoutExpired:
        return listed or 1  # the driver hangs, which must not pass for a machine without one
    seen = re.search(rb"^GPUs: (\d+)$", done.stdout, re.MULTILINE)
    return (int(seen[1]) if seen else 0) or listed or 1
