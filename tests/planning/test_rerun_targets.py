"""A rerun keeps the original's devices, nodes, CPUs and memory, or says that it cannot."""

import json
import math
from pathlib import Path

import pytest
import yaml

from gresbench import cli
from gresbench.config.load import validate
from gresbench.core.errors import InputError
from gresbench.planning import make_plan
from gresbench.results import plan, records
from gresbench.slurm.cluster import Node
from helpers import a_case, a_record

SHAPE = {
    "devices_per_node": [1, 4],
    "nodes": [1, 2],
    "cpus_per_device": 6,
    "mem_per_device": 20480,
    "exclusive": True,
    "one_switch": True,
}
OLD = {"v100": {"partition": "old", **SHAPE}}
NEW = {"h100": {"partition": "new"}}


def planned(config, gpus=8, cpus=128):
    def survey():
        facts = {"h100": gpus}, cpus, 1_000_000, frozenset(), "idle", math.inf, "up"
        return [Node(f"gpu{n}", "new", *facts) for n in (1, 2)]

    given = {key: value for key, value in config.items() if value is not None}
    on_slurm = given.pop("on_slurm", True)
    return make_plan(validate(given, "config.yaml"), on_slurm=on_slurm, survey=survey)


@pytest.fixture
def repeat(tmp_path, monkeypatch):
    """Gives the plan of a run with these targets, and the config that `init --from` makes of it."""

    def set_up(targets, **more):
        first = planned(
            {"name": "a", "targets": targets, "benchmarks": [{"model": "lenet"}]} | more
        )
        plan.store(first.following(None), tmp_path / "a")
        assert cli.main(["init", str(tmp_path / "b"), "--from", str(tmp_path / "a")]) == 0
        monkeypatch.chdir(tmp_path / "b")
        return first, yaml.safe_load(Path("config.yaml").read_text())

    return set_up


@pytest.mark.parametrize(
    "targets",
    [OLD, {"v100": {"partition": "new"}}, NEW, None],
    ids=["same", "moved", "renamed", "discovered"],
)
def test_a_target_keeps_its_shape(repeat, targets):
    first, config = repeat(OLD)
    again = planned(config | {"targets": targets})
    (target,) = again.targets.values()
    assert {key: getattr(target, key) for key in SHAPE} == SHAPE
    assert again.cases == first.cases
    assert not [note for note in again.notes if "is not measured as" in note]


def test_smaller_nodes_give_what_they_have_and_the_plan_says_so(repeat):
    again = planned(repeat(OLD)[1] | {"targets": None}, gpus=2, cpus=4)
    target, notes = again.targets["new-h100"], "\n".join(again.notes)
    assert (target.devices_per_node, target.cpus_per_device) == ([1, 2], 2)
    assert "devices_per_node [1, 2], not [1, 4]; cpus_per_device 2, not 6" in notes
    assert "the plan lacks 2 cases of 'a'" in notes


@pytest.mark.parametrize(
    "typed",
    [
        {"targets": {"h100": {"partition": "new", "cpus_per_device": 16, "exclusive": False}}},
        {"targets": None, "target_defaults": {"cpus_per_device": 16, "exclusive": False}},
    ],
)
def test_what_the_user_sets_wins_and_is_named(repeat, typed):
    again = planned(repeat(OLD)[1] | typed)
    assert "cpus_per_device 16, not 6; exclusive false, not true." in "\n".join(again.notes)


def test_a_target_follows_the_one_on_its_hardware_or_else_the_reference(repeat):
    small = {"small": {"partition": "small", "devices_per_node": [2]}}
    _, config = repeat(small | OLD, reference_target="v100")
    targets = NEW | {"renamed": {"partition": "small"}}
    again = planned(config | {"targets": targets, "reference_target": None})
    assert [target.devices_per_node for target in again.targets.values()] == [[1, 4], [2]]
    assert "h100 repeats 'v100' in 'a', with devices_per_node [1, 4]" in "\n".join(again.notes)


def test_this_machine_keeps_the_counts_and_says_what_it_lacks(repeat, monkeypatch):
    monkeypatch.setattr("gresbench.machine.gpus.count", lambda: 0)
    old = {"partition": "old", "device_kind": "cpu", "devices_per_node": [1, 3], "nodes": [1, 2]}
    _, config = repeat({"cpu": old | {"cpus_per_device": 500}})
    again = planned(config | {"targets": None, "on_slurm": False})
    target, notes = again.targets["local"], "\n".join(again.notes)
    assert (target.devices_per_node, target.cpus_per_device) == ([1, 3], 500)
    assert "needs 1500 CPUs, and this machine has" in notes
    assert "nodes [1], not [1, 2]" in notes


def test_the_cores_of_a_cpu_device_are_not_given_to_a_gpu(repeat):
    _, config = repeat({"cpu": {"partition": "old", "device_kind": "cpu", "cpus_per_device": 1}})
    again = planned(config | {"targets": NEW})
    assert again.targets["h100"].cpus_per_device == 4
    assert "device_kind gpu, not cpu" in "\n".join(again.notes)


def test_an_earlier_origin_still_opens_and_a_bad_one_is_refused(repeat):
    config = repeat(OLD)[1] | {"targets": NEW}
    origin = json.loads(Path("origin.json").read_text())
    del origin["targets"]
    Path("origin.json").write_text(json.dumps(origin))
    assert planned(config).targets["h100"].devices_per_node == [1]
    Path("origin.json").write_text(json.dumps(origin | {"targets": {"a": {"nodes": "many"}}}))
    with pytest.raises(InputError, match=r"origin\.json"):
        planned(config)


def test_cases_that_the_last_config_left_out_are_named(repeat, tmp_path, capsys):
    records.write(a_record(a_case("vgg16")), tmp_path / "a")
    repeat(OLD)
    assert "lacks 1 measured case: cnn/vgg16" in capsys.readouterr().err
