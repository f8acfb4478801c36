import os
import platform

import pytest

from gresbench.machine import cpus, gpus, sysfs

THREADED = [[0, 4], [1, 5], [2, 6], [3, 7]]


@pytest.mark.parametrize(
    ("devices", "share", "shares"),
    [
        (2, 4, [[0, 4, 1, 5], [2, 6, 3, 7]]),
        (2, 1, [[0], [1]]),
        (2, 3, [[0, 4, 1], [2, 6, 3]]),
        (5, 1, [[0], [4], [1], [5], [2]]),
        (3, 3, None),
    ],
)
def test_devices_share_a_physical_core_only_if_they_must(devices, share, shares):
    assert cpus.deal(THREADED, devices, share) == shares


def test_a_fair_share_is_whole_cores():
    assert [cpus.fair_share(THREADED, devices) for devices in (1, 2, 3, 8)] == [8, 4, 2, 1]


def test_usable_cores_are_those_of_the_affinity_mask():
    assert sorted(cpu for core in cpus.usable_cores() for cpu in core) == sorted(
        os.sched_getaffinity(0)
    )


@pytest.mark.parametrize(
    ("visible", "count"),
    [(None, 3), ("", 0), ("-1", 0), ("NoDevFiles", 0), ("0,2", 2), ("1,-1,2", 1), ("GPU-a", 1)],
)
def test_gpus_are_counted_as_cuda_would(visible, count, tmp_path, monkeypatch):
    listing = "".join(f"GPU {number}: Made-up (UUID: GPU-{number})\n" for number in range(3))
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\nprintf '{listing}'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert gpus.count() == count


@pytest.mark.parametrize(
    ("line", "version"),
    [
        ("NVIDIA UNIX x86_64 Kernel Module  535.104.05  Sat Aug 19 2023", "535.104.05"),
        ("NVIDIA UNIX Open Kernel Module for x86_64  570.86  Release Build", "570.86"),
    ],
)
def test_driver_version(line, version, tmp_path, monkeypatch):
    monkeypatch.setattr(gpus, "DRIVER_FILE", tmp_path / "version")
    monkeypatch.setattr(sysfs, "ROOT", tmp_path)
    assert gpus.driver_version() is None
    gpus.DRIVER_FILE.write_text(f"NVRM version: {line}\nGCC version:  gcc version 12.2.0 \n")
    assert gpus.driver_version() == version


def test_without_nvidias_driver_the_version_is_amdgpus(tmp_path, monkeypatch):
    monkeypatch.setattr(gpus, "DRIVER_FILE", tmp_path / "absent")
    monkeypatch.setattr(sysfs, "ROOT", tmp_path)
    (tmp_path / "module/amdgpu").mkdir(parents=True)
    assert gpus.driver_version() == platform.release()
    (tmp_path / "module/amdgpu/version").write_text("6.3.6\n")
    assert gpus.driver_version() == "6.3.6"
