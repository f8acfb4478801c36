"""How much memory a target's devices have."""

import os
from dataclasses import replace

import pytest

from gresbench.core.capacity import GIB
from gresbench.core.jobs import RESULTS, Target
from gresbench.environments import cards
from gresbench.planning import capacity
from gresbench.results import records
from gresbench.slurm.cluster import Node
from helpers import a_record
from llm_plans import llm_cases


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("a100", [40, 80]),
        ("NVIDIA_A100-SXM4-40GB", [40]),
        ("tesla_v100-32g", [32]),
        ("nvidia_a100_80gb_pcie_3g.40gb", [40]),
        ("1g.10gb", [10]),
        ("gh200_480gb", [96, 144]),
        ("gh200_120gb", [96, 144]),
        ("a40", [48]),
        ("ampere", []),
    ],
)
def test_a_name_tells_the_sizes_that_a_device_may_have(name, sizes):
    assert cards.sizes_in_gb(name) == sizes


def a_node(name, gpu_type, *features):
    return Node(name, "gpu", {gpu_type: 4}, 8, 64 * 1024, frozenset(features), "idle", 60, "up")


def most_gib(target, *nodes):
    found = capacity.of_target(target, lambda: list(nodes), RESULTS)
    return found and found.at_most / GIB


def test_the_config_comes_before_records_and_those_before_the_name():
    target = Target("t", "gpu", [1], "gpu", "a100")
    small, large = a_node("n1", "a100", "small"), a_node("n2", "a100", "large")
    assert most_gib(target, small) == 80
    hardware = [{"name": "n1", "gpus": [{"memory_bytes": 40 * GIB}]}]
    records.write(a_record(target=target, host="n1", hardware=hardware), RESULTS / "old")
    assert most_gib(target, small) == 40
    assert most_gib(target, small, large) == 80  # no record is of that kind of node
    assert most_gib(replace(target, gpu_type="h200")) == 141
    assert most_gib(replace(target, device_memory=20 * 1024), small) == 20


def test_a_target_without_a_type_has_its_largest_card_unless_one_is_unknown():
    target, nodes = Target("t", "gpu", [1], "gpu"), [a_node("n1", "t4"), a_node("n2", "", "l40s")]
    assert most_gib(target, *nodes) == 48
    assert most_gib(target, *nodes, a_node("n3", "next")) is None


def test_this_machines_gpus_tell_their_memory(tmp_path, monkeypatch):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho '16384 MiB'; echo '24576 MiB'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    assert most_gib(Target("t", "gpu", [1])) == 24


def test_cpu_devices_share_the_host_or_have_what_they_ask_for():
    (case,) = llm_cases(devices=2)
    target = Target("t", "cpu", [2], "gpu", mem_per_device="site")
    whole = capacity.of_target(target, lambda: [a_node("n", "")], RESULTS)
    assert whole.for_case(case).at_most == 32 * GIB
    assert most_gib(replace(target, mem_per_device=2048)) == 2
