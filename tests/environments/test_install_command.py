"""`gresbench install`, and what `plan` and `run` do without it."""

import os
import re
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from clusters import write_script
from gresbench import cli
from gresbench.config.load import load
from gresbench.core.errors import GresbenchError
from gresbench.environments import builds, present, programs, venvs
from gresbench.environments.builds import Build
from gresbench.measure.job import run_job
from gresbench.planning import make_plan
from gresbench.results import records
from gresbench.snake.request import read_request
from helpers import ROOT, run, running, wait_until, write_config

BRIEF = {"model": "lenet", "batch_size": 2, "warmup_steps": 0, "steps": 1, "framework": "pytorch"}
ONE_CPU = {"device_kind": "cpu", "devices_per_node": 1, "cpus_per_device": 1}
# Snakemake's Python has only the CPU build, so this needs an environment.
NEEDS_CU126 = ONE_CPU | {"frameworks": {"pytorch": {"build": "cu126"}}}
CLUSTER = {name: {"partition": "gpu", "gpu_type": name} for name in ("p100", "a100", "b200")}


@pytest.fixture
def here(folder, monkeypatch):
    monkeypatch.chdir(folder)
    monkeypatch.setenv(builds.INDEX_VARIABLE, "file:///mirror")
    return folder


def configure(folder, targets, **entry):
    write_config(folder, name="test", repeats=1, targets=targets, benchmarks=[BRIEF | entry])


class Programs:
    """Stands in for venv, pip and the check. It raises `errors[word]` for a command with `word`."""

    def __init__(self):
        self.commands, self.errors = [], {}

    def __call__(self, what, *command, variables=None):
        self.commands.append(words := list(map(str, command)))
        if "venv" in words:
            shutil.rmtree(words[-1], ignore_errors=True)
            Path(words[-1], "bin").mkdir(parents=True)
            Path(words[-1], "bin/python").touch()
        for word in self.errors.keys() & set(words):
            raise self.errors[word]


@pytest.fixture
def stand_in(monkeypatch):
    monkeypatch.setattr(programs, "run", made := Programs())
    monkeypatch.setattr(venvs, "_pip_offers", lambda *_: False)
    return made


def test_targets_share_a_build_and_a_second_install_does_nothing(here, stand_in, capsys):
    configure(here, CLUSTER)
    assert cli.main(["install"]) == 0
    printed = capsys.readouterr().out
    assert "p100, pytorch: pytorch-cu126 (later builds have no code for p100)" in printed
    assert "[1/2] Building pytorch-cu128" in printed
    cu128, cu126 = (words for words in stand_in.commands if words[-1].startswith("torch="))
    assert cu126[-3:] == ["--extra-index-url", "file:///mirror/cu126", "torch==2.13.0+cu126"]
    assert cu128[-2:] == ["--no-user", "torch===2.10.0"]

    stand_in.commands.clear()
    assert cli.main(["install"]) == 0
    assert (stand_in.commands, "Nothing to install." in capsys.readouterr().out) == ([], True)


def test_nothing_is_written_if_snakemakes_python_has_both_frameworks(here, stand_in, capsys):
    configure(here, {"t": ONE_CPU}, framework=["tensorflow", "pytorch"])
    assert cli.main(["install"]) == 0
    assert "t, pytorch: Snakemake's Python (it has PyTorch 2.13" in capsys.readouterr().out
    assert not builds.root().exists()


def test_a_dry_run_builds_nothing(here, stand_in, capsys):
    configure(here, CLUSTER)
    assert cli.main(["install", "--dry-run"]) == 0
    assert "[2/2] Would build pytorch-cu126" in capsys.readouterr().out
    assert not builds.root().exists()


def test_an_interrupted_install_is_done_again(here, stand_in, capsys):
    configure(here, {"t": NEEDS_CU126})
    stand_in.errors = {"torch==2.13.0+cu126": KeyboardInterrupt()}
    assert cli.main(["install"]) == 130
    assert (Build("pytorch", "cu126").folder / "bin/python").exists()
    assert cli.main(["plan"]) == 1
    stand_in.errors = {}
    assert cli.main(["install"]) == 0
    assert "Built 1 of 1" in capsys.readouterr().out
    assert cli.main(["plan"]) == 0


def test_a_failure_names_its_cause_and_does_not_stop_the_other_builds(here, stand_in, capsys):
    configure(here, CLUSTER)
    stand_in.errors = {"torch==2.13.0+cu126": GresbenchError("pip failed")}
    assert cli.main(["install"]) == 1
    assert "pytorch-cu126 was not built: torch==2.13.0+cu126: pip" in capsys.readouterr().err
    assert not Build("pytorch", "cu126").folder.exists()
    assert venvs.is_built(Build("pytorch", "cu128").folder)


def test_a_build_that_needs_pytorchs_index_says_how_to_name_it(here, stand_in, capsys, monkeypatch):
    monkeypatch.delenv(builds.INDEX_VARIABLE)
    configure(here, {"t": NEEDS_CU126})
    stand_in.errors = {"torch==2.13.0+cu126": GresbenchError("pip failed")}
    assert cli.main(["install"]) == 1
    assert f"set {builds.INDEX_VARIABLE} to the index" in capsys.readouterr().err


def test_new_pins_get_a_new_folder_and_a_site_can_move_them_all(here, monkeypatch):
    before = Build("pytorch", "cpu").folder
    monkeypatch.setattr(builds, "TORCH_VERSION", "2.14.0")
    monkeypatch.setenv(builds.FOLDER_VARIABLE, "/shared/environments")
    after = Build("pytorch", "cpu").folder
    assert (after.parent, after.name != before.name) == (Path("/shared/environments"), True)


def test_plan_names_the_missing_environment_and_the_command(here, capsys):
    configure(here, {"t": NEEDS_CU126})
    (here / "config.yaml").rename(here / "my $config.yaml")
    assert cli.main(["plan", "--configfile", "my $config.yaml"]) == 1
    assert (
        "Problem: the environment pytorch-cu126, for t, is not installed; "
        "run `gresbench install --configfile 'my $config.yaml'`"
    ) in capsys.readouterr().out


@pytest.mark.slow
def test_the_command_keeps_the_options_that_shape_the_plan(here):
    profiles = ["--profile", "slurm", "--profile", "profiles/bunya"]
    named = read_request([*profiles, "--sdm", "apptainer", "--jobs", "3"]).install_command
    assert shlex.split(named) == ["gresbench", "install", *profiles, "--sdm", "apptainer"]


def test_tensorflow_without_cuda_is_named_but_may_use_the_nodes_own(here, capsys):
    configure(here, {"t": {"device_kind": "gpu"}}, framework="tensorflow")
    assert cli.main(["plan"]) == 0
    assert "Note: the environment tensorflow-cuda, for t, is not" in capsys.readouterr().out


@pytest.mark.slow
def test_run_starts_no_job_without_the_environment(here):
    configure(here, {"ready": ONE_CPU, "t": NEEDS_CU126})
    printed = run(here, "gresbench", "run", expect=2)
    assert "pytorch-cu126, for t, is not installed; run `gresbench install`" in printed
    assert not (here / "results/test/records").exists()


@pytest.mark.slow
def test_conda_is_given_each_jobs_own_file(here):
    configure(here, {"t": NEEDS_CU126}, framework=["tensorflow", "pytorch"])
    facts = '{"conda_prefix": "/", "platform": "linux-64", "get": {"channel_priority": "strict"}}'
    write_script(
        here / "bin/conda", f"[[ $1 == --version ]] && echo conda 25.1.0 || echo '{facts}'"
    )
    path = {"PATH": f"{here / 'bin'}:{os.environ['PATH']}"}
    printed = run(here, "gresbench", "run", "--sdm", "conda", "--list-conda-envs", env=path)
    assert "envs/conda.yaml" in printed
    assert ".environments/conda-pytorch-cu126-" in printed


def test_images_are_built_by_apptainer_and_appear_only_when_whole(here, monkeypatch, capsys):
    configure(here, {"t": NEEDS_CU126}, framework=["tensorflow", "pytorch"])
    monkeypatch.setenv("PATH", str(here / "bin"), prepend=os.pathsep)
    write_script(here / "bin/apptainer", 'cp "$4" "$3"; exit 1')
    assert cli.main(["install", "--sdm", "apptainer"]) == 1
    assert not list(here.glob("*.sif*"))
    assert cli.main(["plan", "--sdm", "apptainer"]) == 1
    assert "run `gresbench install --sdm apptainer`" in capsys.readouterr().out

    write_script(here / "bin/apptainer", 'cp "$4" "$3"')
    assert cli.main(["install", "--sdm", "apptainer"]) == 0
    assert (here / "gresbench.sif").read_text() == (ROOT / "envs/apptainer.def").read_text()
    recipe = (here / "gresbench-pytorch-cu126.sif").read_text()
    assert "--extra-index-url file:///mirror/cu126 torch==2.13.0+cu126" in recipe
    assert cli.main(["plan", "--sdm", "apptainer"]) == 0


def test_without_apptainer_the_command_to_run_elsewhere_is_named(here, monkeypatch, capsys):
    configure(here, {"t": NEEDS_CU126})
    monkeypatch.setenv("PATH", str(here / "bin"))
    assert cli.main(["install", "--sdm", "apptainer"]) == 1
    command = capsys.readouterr().err.split("`")[1]
    *words, recipe = shlex.split(command)
    assert words == ["apptainer", "build", "gresbench-pytorch-cu126.sif"]
    assert Path(recipe).is_file()


@pytest.mark.slow
def test_a_killed_install_leaves_no_environment_and_pips_failure_is_reported(here):
    configure(here, {"t": NEEDS_CU126})
    folder, offline = Build("pytorch", "cu126").folder, {"PIP_NO_INDEX": "1"}
    with running(here, "gresbench", "install", env=offline) as process:
        wait_until((folder / "bin/python").exists)
        process.send_signal(signal.SIGKILL)
    assert not venvs.is_built(folder)
    printed = run(here, "gresbench", "install", env=offline, expect=1)
    assert "pytorch-cu126 was not built: pip failed" in printed


@pytest.mark.parametrize(
    ("words", "needed", "pins"),
    [
        (["run"], "pytorch-cu126", ["cpu"]),
        (["run"], "tensorflow-cuda", ["cpu", "cuda"]),  # so that tf-cnn has the GPU too
        (["install"], "tensorflow-cuda", ["cpu", "cuda"]),
        (["install", "ACCELERATOR=cuda"], "pytorch-cu126", ["cuda"]),
    ],
)
def test_make_leaves_gpu_libraries_to_the_config_unless_told(words, needed, pins, tmp_path):
    for program, script in {
        "nvidia-smi": "echo 'GPU 0: Made-up'",
        "pip": "",
        "python": 'echo "pip $*"',
        "gresbench": f'[[ $2 == --dry-run ]] && echo "Would build {needed}" || echo "ran $1"',
    }.items():
        write_script(tmp_path / "bin" / program, script)
    printed = subprocess.check_output(
        ["make", "--silent", f"VENV={tmp_path}", *words],
        cwd=ROOT,
        env={"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"},
        text=True,
    )
    assert re.findall(r"--requirement envs/(\w+).txt", printed) == pins
    assert ("ran install" in printed) == (len(words) == 1)


@pytest.mark.install
def test_a_real_environment_measures_real_data_without_tensorflow(here, sample_shards, monkeypatch):
    monkeypatch.delenv(builds.INDEX_VARIABLE)
    monkeypatch.setenv("PIP_COMPILE", "0")  # it would take most of the time
    configure(here, {"t": ONE_CPU}, data="sample")
    monkeypatch.setattr(present, "pytorch", lambda: None)
    assert cli.main(["install"]) == 0
    made = make_plan(load([here / "config.yaml"]), on_slurm=False).following(None)
    dataset, (job,) = made.datasets["sample"], made.jobs.values()
    shutil.copytree(sample_shards, dataset.shards)
    assert run_job(here / "results/test", made, job)
    ((record,),) = records.read_run(here / "results/test").values()
    shutil.rmtree(builds.root())  # a gigabyte
    assert record.status == "ok"
    assert record.software["packages"]["torch"].startswith("2.13.0")
    assert "tensorflow" not in record.software["packages"]
