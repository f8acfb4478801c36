"""Compiled code is kept between repeats, and only where it is safe to use again."""

import os

import pytest

from gresbench import frameworks
from gresbench.measure import caches
from helpers import a_case, run, table, write_config, write_files

TENSORFLOW = frameworks.get("tensorflow")
NODE = {"cpu_model": "Made-up", "gpus": [{"name": "A", "driver": "1"}]}


def flags(folder, case=None, node=NODE, packages=None):
    with caches.kept(str(folder), TENSORFLOW, case or a_case(), node, packages):
        return os.environ["TF_XLA_FLAGS"]


def test_code_is_reused_only_for_the_same_device_packages_and_precision(tmp_path):
    before = dict(os.environ)
    assert flags(tmp_path) == flags(tmp_path)
    others = [
        flags(tmp_path, a_case(precision="tf32")),
        flags(tmp_path, node=NODE | {"gpus": [{"name": "A", "driver": "2"}]}),
        flags(tmp_path, packages={"tensorflow": "3"}),
    ]
    assert flags(tmp_path) not in others
    assert dict(os.environ) == before


def test_code_is_not_reused_under_other_flags(tmp_path, monkeypatch):
    before = flags(tmp_path)
    monkeypatch.setenv("XLA_FLAGS", "--xla_cpu_enable_fast_math")
    assert flags(tmp_path) != before


def test_the_users_own_caches_come_first(tmp_path, monkeypatch):
    chosen = {"CUDA_CACHE_PATH": "mine", "TF_XLA_FLAGS": "--tf_xla_persistent_cache_directory=mine"}
    for name, value in chosen.items():
        monkeypatch.setenv(name, value)
    with caches.kept(str(tmp_path), TENSORFLOW, a_case(), NODE, None):
        assert chosen.items() <= os.environ.items()


@pytest.mark.slow
def test_a_second_repeat_loads_what_the_first_compiled(folder):
    entry = {"suite": "transformer", "model": "gpt2_tiny", "warmup_steps": 0, "steps": 2}
    target = {"device_kind": "cpu", "devices_per_node": 1}
    write_config(folder, name="x", repeats=2, targets={"t": target}, benchmarks=[entry])
    verbose = {"TF_CPP_MIN_LOG_LEVEL": "0", "TF_CPP_VMODULE": "device_executable_persistor=1"}
    run(folder, "snakemake", "--cores", "all", env=verbose)
    first, second = table(folder / "results/x", "measurements")
    logs = [(folder / "results/x" / row["log"]).read_text() for row in (first, second)]
    assert ["Loading cached entry" in log for log in logs] == [False, True]
    assert first["loss"] == second["loss"]


@pytest.mark.slow
def test_a_cache_that_cannot_be_written_costs_one_attempt(folder):
    entry = {"model": "lenet", "xla": True, "batch_size": 2, "warmup_steps": 0, "steps": 1}
    target = {"device_kind": "cpu", "devices_per_node": 1}
    write_config(folder, name="x", repeats=1, targets={"t": target}, benchmarks=[entry])
    write_files(folder, {"results/x/.work/caches": b"not a folder"})
    run(folder, "snakemake", "--cores", "all", expect=1)
    run(folder, "snakemake", "--cores", "all")
