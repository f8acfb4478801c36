"""`gresbench init --from`, and `gresbench plan` away from a cluster."""

import json
import shutil
from pathlib import Path

import pytest

from gresbench import cli
from gresbench.config.load import load
from gresbench.core import files
from gresbench.planning import make_plan
from gresbench.results import plan
from helpers import ROOT, run, write_config

STORED = ROOT / "tests" / "stored"


@pytest.fixture
def rerun(tmp_path, monkeypatch):
    """A folder made from a copy of the example run that has kept only its records/."""
    shutil.copytree(ROOT / "results/example/records", tmp_path / "moved/records")
    assert cli.main(["init", str(tmp_path / "new"), "--from", str(tmp_path / "moved")]) == 0
    monkeypatch.chdir(tmp_path / "new")
    return tmp_path / "new"


def planned(**overrides):
    return make_plan(load([Path("config.yaml")], overrides), on_slurm=False)


def test_a_rerun_has_the_same_cases_and_versions(rerun):
    before, after = plan.latest(ROOT / "results/example"), planned()
    assert (after.run, after.preset) == (f"{before.run}-rerun", before.preset)
    assert (after.cases, after.jobs) == (before.cases, before.jobs)
    pins = dict(line.split("==") for line in (rerun / "requirements.txt").read_text().split())
    assert pins == {k: v for k, v in before.packages.items() if k != "gresbench"}


def test_the_plan_says_how_a_rerun_would_differ(rerun, sample_shards):
    origin = json.loads((rerun / "origin.json").read_text())
    origin["packages"]["tensorflow"], origin["fingerprints"]["sample"] = "2.1.0", "other"
    (rerun / "origin.json").write_text(json.dumps(origin))
    shutil.copytree(sample_shards, rerun / "data/sample/tfrecords")
    manifest = rerun / "data/sample/tfrecords/conversion.json"
    files.write_stored(manifest, 1, files.read_stored(manifest, 1) | {"source": "generated"})
    notes = "\n".join(planned(only="1dev").notes)
    assert "the plan lacks 2 cases of 'example'" in notes
    assert "sample is not the data of 'example'" in notes
    assert "(was 2.1.0)" in notes


@pytest.mark.parametrize("stored", sorted(STORED.glob("run-v*")), ids=lambda path: path.name)
def test_every_stored_run_can_be_set_up_again(stored, tmp_path):
    assert cli.main(["init", str(tmp_path), "--from", str(stored)]) == 0
    config = load([tmp_path / "config.yaml"]).config
    assert len(config.benchmarks) == len(plan.latest(stored).config["benchmarks"])


def test_what_is_no_run_makes_no_folder(tmp_path, capsys):
    assert cli.main(["init", str(tmp_path / "new"), "--from", str(tmp_path)]) == 2
    assert "name a run's folder" in capsys.readouterr().err
    assert not (tmp_path / "new").exists()


@pytest.mark.slow
def test_plan_gives_cost_and_sbatch_lines_and_says_what_it_could_not_check(folder, tmp_path):
    for tool in ("bash", "sh", "which"):  # and no sinfo
        (tmp_path / tool).symlink_to(shutil.which(tool))
    target = {"partition": "gpu", "devices_per_node": [1, 4], "nodes": [1, 2], "time_limit": 30}
    targets = {"t": target | {"cost_per_device_hour": 10}}
    write_config(folder, targets=targets, cost_unit="SU", benchmarks=[{"model": "lenet"}])
    shown = run(folder, "gresbench", "plan", env={"PATH": str(tmp_path)})
    (row,) = (line.split() for line in shown.splitlines() if line.startswith("t "))
    assert row[-5:-2] == ["9", "19.5", "195.0"], "3 repeats of 1 + 4 + 8 GPUs for half an hour"
    header = next(line for line in shown.splitlines() if line.startswith("target "))
    assert len(header) <= 100
    assert "3 x: sbatch --partition=gpu --time=30 --nodes=2 --ntasks=2 --gres=gpu:4" in shown
    assert "Nothing was checked against a cluster" in shown
    assert not (folder / "results").exists()
