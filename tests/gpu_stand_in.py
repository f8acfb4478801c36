"""A made-up GPU machine, for a subprocess to see through the real ctypes and pynvml.

Cards 0, 1 and 2 are whole, and NVLink joins 0 and 1. Card 3 is in MIG mode, and device 4 is its
slice. Card n is (90 - n)% busy, holds n + 1 GiB and draws 100 (n + 1) W by its energy counter.
Its power reading is half of that, so that a test can tell which was used. Card 2 is throttled,
and its error counters grow with each reading.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

NVIDIA = ("libcuda.so.1", "libnvidia-ml.so.1")


def uuid(device):
    return f"{'MIG' if device == 4 else 'GPU'}-a{device}000000-0000-0000-0000-000000000000"


def build(folder, names=NVIDIA):
    """Put the stand-in into `folder` under each of `names`."""
    if not shutil.which("cc"):
        pytest.skip("the stand-in GPU libraries need a C compiler, cc")
    first, source = folder / names[0], Path(__file__).with_suffix(".c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", first, source], check=True)
    for name in names[1:]:
        shutil.copy(first, folder / name)
    return folder


def environment(folder, order="012", *, lacks="", hangs="", crashes="", once_exists=None):
    """Variables to add. `order` has the device of each CUDA ordinal.

    `lacks`, `hangs` and `crashes` name C functions; they work until the file `once_exists` does.
    """
    return {
        "LD_LIBRARY_PATH": f"{folder}:{os.environ.get('LD_LIBRARY_PATH', '')}".rstrip(":"),
        "STAND_IN_ORDER": order,
        "STAND_IN_LACKS": lacks,
        "STAND_IN_HANGS": hangs,
        "STAND_IN_CRASHES": crashes,
    } | ({"STAND_IN_ONCE_EXISTS": str(once_exists)} if once_exists else {})


def run(code, variables):
    """Run Python code. Gives the JSON that it prints, and its standard error."""
    done = subprocess.run(
        [sys.executable, "-c", code],
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout), done.stderr
