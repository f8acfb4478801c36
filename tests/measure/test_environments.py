"""The Python that measures: a target's own, with its modules, and what is recorded of it."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

import gpu_stand_in
from clusters import write_script
from gresbench.core.case import short_hash
from gresbench.measure import launch
from gresbench.report import tables
from gresbench.results import plan, records
from helpers import ROOT, a_case, a_record, plan_of, run

BRIEF = {"model": "lenet", "batch_size": 2, "warmup_steps": 0, "steps": 1}
MODULES = Path("/usr/share/modules/init/bash")


def measured(folder, env=None, expect=0, **settings):
    target = {"device_kind": "cpu", "devices_per_node": 1, "cpus_per_device": 1} | settings
    stored = plan_of(targets={"t": target}, benchmarks=[BRIEF], repeats=1).following(None)
    plan.store(stored, folder)
    (job,) = stored.jobs.values()
    run(folder, "gresbench.measure", folder, stored.id, "t", job.name, env=env, expect=expect)
    ((record,),) = records.read_run(folder).values()
    return record


@pytest.fixture
def modules(tmp_path):
    """The environment of a site with real modules, of which `tf` brings a Python."""
    if not MODULES.exists():
        pytest.skip("needs Debian's environment-modules")
    write_script(tmp_path / "site bin/python-tf", f'exec "{sys.executable}" "$@"')
    (tmp_path / "tf").mkdir()
    (tmp_path / "tf/2.0").write_text(f'#%Module\nprepend-path PATH "{tmp_path}/site bin"\n')
    return {"BASH_ENV": str(MODULES), "MODULEPATH": str(tmp_path)}


@pytest.mark.slow
def test_modules_are_loaded_for_the_case_and_recorded_with_their_versions(tmp_path, modules):
    secret = {"NCCL_IB_HCA": "mlx5_0", "TF_API_TOKEN": "hunter2", "OTHER": "hunter2"}
    record = measured(tmp_path, modules | secret, modules="tf", python="python-tf")
    assert (record.status, record.environment["modules"]) == ("ok", "tf/2.0")
    assert (
        record.software["packages"]["tensorflow"] == record.environment["libraries"]["tensorflow"]
    )
    assert record.hardware[0]["variables"]["NCCL_IB_HCA"] == "mlx5_0"
    assert "hunter2" not in repr(record)


def test_a_modules_python_measures(fake_jobs, modules, monkeypatch):
    for name, value in modules.items():
        monkeypatch.setenv(name, value)
    (record,) = fake_jobs.measure({}, modules=["tf"], python="python-tf")
    assert (record.status, record.environment["modules"]) == ("ok", "tf/2.0")
    assert record.environment_id == short_hash(record.environment)


def test_a_module_that_does_not_load_gives_no_figure(tmp_path, modules):
    record = measured(tmp_path, modules, expect=1, modules=["tf", "cuda/99"])
    assert record.status == "failed"
    assert "check the target's `modules`" in record.message


def test_a_targets_python_does_not_borrow_the_workflows_tensorflow(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    record = measured(tmp_path, expect=1, python=str(tmp_path / "bare/bin/python"))
    assert record.status == "failed"
    assert "check the target's `python`" in record.message


def test_a_python_that_is_not_there_is_named(tmp_path):
    record = measured(tmp_path, expect=1, python="/absent/python")
    assert record.message == "/absent/python cannot be run here: No such file or directory"


def test_a_container_is_given_what_the_case_needs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.sif").touch()
    stored = replace(
        plan_of(targets={"t": {"device_kind": "gpu", "container": "a.sif"}}),
        apptainer_args="--bind '/a b'",
    )
    case = replace(a_case(), train_dir="odd, name")
    words = launch.command(stored, stored.targets["t"], case, tmp_path)
    assert words[:2] == ["apptainer", "exec"]
    assert {"--nv", "--rocm"} & set(words)
    assert f'type=bind,"src={tmp_path}/odd, name","dst={tmp_path}/odd, name"' in words
    assert words[-6:-2] == ["--bind", "/a b", str(tmp_path / "a.sif"), "python3"]


@pytest.mark.parametrize(("name", "pins"), [("conda", "cpu"), ("conda-cuda", "cuda")])
def test_conda_installs_the_same_pins(name, pins):
    *_, by_pip = yaml.safe_load((ROOT / f"envs/{name}.yaml").read_text())["dependencies"]
    assert by_pip["pip"] == (ROOT / f"envs/{pins}.txt").read_text().split(), "run `make pins`"


def test_the_gpus_that_the_framework_could_not_use_are_still_described(fake_jobs, tmp_path):
    (tmp_path / "lib").mkdir()
    env = gpu_stand_in.environment(gpu_stand_in.build(tmp_path / "lib"), order="21")
    # Only the monitor meets the stand-in; the framework finds no GPU, as on a broken node.
    command = fake_jobs.command({}, kind="gpu", devices=2)
    run(tmp_path, *command, env=env | fake_jobs.env | {"FAKE_GPUS": "0"}, expect=1)
    (record,) = fake_jobs.records()
    assert record.throughput is None
    assert [gpu["uuid"] for gpu in record.hardware[0]["gpus"]] == [
        gpu_stand_in.uuid(n) for n in (2, 1)
    ]


def test_tables_sum_energy_only_if_every_gpu_gave_it(tmp_path):
    def record(repeat, *energies):
        cards = [{"uuid": f"GPU-{n}", "name": "Made-up"} for n in range(2)]
        seen = [
            card | {"energy_joules": joules, "utilisation": 0.5, "throttle_reasons": reasons}
            for card, joules, reasons in zip(cards, energies, ([], ["hw_slowdown"]), strict=True)
        ]
        hardware = [{"name": "n1", "gpus": cards}]
        return a_record(
            a_case(devices=2), repeat=repeat, kind="gpu", hardware=hardware, telemetry=seen
        )

    records.write(record(1, 100.0, 50.0), tmp_path)
    records.write(record(2, 100.0, None), tmp_path)
    built = tables.build(tmp_path)
    rows = json.loads(built.measurements.to_json(orient="records"))
    assert [(row["energy_joules"], row["peak_memory_bytes"]) for row in rows] == [
        (150, None),
        (None, None),
    ]
    assert (rows[0]["gpu_uuids"], rows[0]["throttle_reasons"]) == ("GPU-0,GPU-1", "hw_slowdown")
    assert list(built.gpus["throttle_reasons"]) == ["none", "hw_slowdown"] * 2
