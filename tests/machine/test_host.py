import json
import os

import pytest

import gpu_stand_in
from gresbench.machine import cpus, host, software, sysfs, variables


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{text}\n")


def test_the_host_is_described_from_sysfs(tmp_path, monkeypatch):
    monkeypatch.setattr(sysfs, "ROOT", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1})
    for cpu in range(8):
        files = {
            "topology/physical_package_id": cpu // 4,
            "topology/thread_siblings_list": f"{cpu & 6}-{cpu | 1}",
            "cpufreq/scaling_governor": "performance" if cpu < 2 else "powersave",
        }
        write(tmp_path / f"devices/system/cpu/cpu{cpu}", files)
    for device, state in (("mlx5_0", "4: ACTIVE"), ("mlx5_1", "1: DOWN")):
        files = {"state": state, "rate": "2.5 Gb/sec (1X SDR)", "link_layer": "InfiniBand"}
        write(tmp_path / f"class/infiniband/{device}/ports/1", files)
    found = json.loads(json.dumps(host.describe(), allow_nan=False))
    keys = ("sockets", "cores", "usable_cpus", "governor")
    assert [found[key] for key in keys] == [2, 4, 2, "performance"]
    assert found["rdma_ports"] == [
        {"device": "mlx5_0", "port": 1, "link_layer": "InfiniBand", "gigabits_per_second": 2.5}
    ]


def test_what_cannot_be_read_of_the_host_is_empty(tmp_path, monkeypatch):
    monkeypatch.setattr(sysfs, "ROOT", tmp_path)
    monkeypatch.setattr(cpus, "model_name", (tmp_path / "absent").read_text)
    found = host.describe()
    assert [found[key] for key in ("cpu_model", "sockets", "cores", "governor")] == [None] * 4
    assert found["memory_bytes"] > 0


def test_variables_that_bear_on_speed_are_kept():
    kept = {
        "CUDA_VISIBLE_DEVICES": gpu_stand_in.uuid(4),
        "LOADEDMODULES": "cuda/12.2:cudnn/8.9",
        "NCCL_IB_HCA": "^mlx5_2",
        "NVIDIA_TF32_OVERRIDE": "0",
        "TF_FORCE_GPU_ALLOW_GROWTH": "true",
        "XLA_FLAGS": "--xla_disable_hlo_passes=fusion",
    }
    assert variables.relevant(kept | {"HOME": "/somewhere", "SHLVL": "1"}) == kept


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("TF_VAR_database", "1234"),
        ("TF_TOKEN_example_org", "1234"),
        ("NCCL_PLUGIN_PASSWORD", "1234"),
        ("TF_CONFIG", '{"cluster": {}}'),
        ("CUDA_LICENCE", "swordfish"),
        ("XLA_FLAGS", "--xla_dump_to=https://me:swordfish@example.org"),
        ("LOADEDMODULES", "\udcff"),
    ],
)
def test_no_value_that_may_be_a_secret_is_kept(name, value):
    assert variables.relevant({name: value}).get(name) is None


def test_a_broken_distribution_is_passed_over(tmp_path, monkeypatch):
    write(tmp_path, {"bare-1.dist-info/RECORD": "", "odd-1.dist-info/METADATA": "Name: odd"})
    write(tmp_path, {"bad-1.dist-info/RECORD": ""})
    (tmp_path / "bad-1.dist-info/METADATA").write_bytes(b"Name: bad\xff\nVersion: 1\n")
    before = software.installed_versions()
    monkeypatch.syspath_prepend(tmp_path)
    assert software.installed_versions() == before


def test_only_libraries_that_are_loaded_have_a_version(tmp_path):
    first = ["libcudart.so.12", "libcudnn.so.9", "libnccl.so.2", "libamdhip64.so.6.1.2"]
    later = ["libcuda.so.1", "libcudnn_graph.so.9", "libcublas.so.12"]
    (tmp_path / "site module").mkdir()
    folder = gpu_stand_in.build(tmp_path / "site module", first + later)
    code = f"""
import ctypes, json
from gresbench.machine.software import loaded_libraries
found = []
for names in ([], {first}, {later}):
    list(map(ctypes.CDLL, names))
    found.append(loaded_libraries())
print(json.dumps(found))
"""
    (none, some, every), _ = gpu_stand_in.run(code, gpu_stand_in.environment(folder))
    assert none == {}
    assert some == {"cuda_runtime": "12", "cudnn": "9", "nccl": "2.27.5", "hip": "6.1.2"}
    assert every == some | {"cuda_runtime": "12.9", "cudnn": "9.10.11", "cublas": "12.11.10"}
