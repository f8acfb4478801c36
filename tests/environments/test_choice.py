"""Which environment each target gets for each framework, and how its jobs are started in it."""

import sys
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from clusters import write_script
from gresbench.config.load import validate
from gresbench.core.errors import CaseError, InputError
from gresbench.environments import builds, cards, present, recipes
from gresbench.environments.builds import Build
from gresbench.environments.present import Present
from gresbench.measure import launch
from gresbench.planning import make_plan, pending_jobs
from gresbench.planning.environments import Deployment
from gresbench.results import plan
from gresbench.slurm import cluster
from helpers import ROOT, a_record

BOTH = ["tensorflow", "pytorch"]
A100 = {"partition": "gpu", "gpu_type": "A100"}
NODES = cluster.parse(
    "n1|new|gpu:b200:8|64|512000|ib|idle|infinite|up\n"
    "n2|old|gpu:4|64|512000|ib,v100|idle|infinite|up\n"
    "n3|mixed|gpu:v100:1,gpu:b200:1|64|512000|ib|idle|infinite|up\n",
    "sinfo",
)


@pytest.fixture(autouse=True)
def a_python_with_only_tensorflow(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(present, "tensorflow", lambda: Present("2.22.0", "cpu"))
    monkeypatch.setattr(present, "pytorch", lambda: None)


def planned(target, framework="pytorch", sdm=None, **config):
    given = {"targets": {"t": target}, "benchmarks": [{"model": "lenet", "framework": framework}]}
    return make_plan(
        validate(given | config, "config.yaml"),
        on_slurm="partition" in target,
        deployment=Deployment(conda=sdm == "conda", apptainer=sdm == "apptainer"),
        survey=lambda: NODES,
    )


def chosen(*arguments, **keys):
    (only,) = planned(*arguments, **keys).environments
    return only


def command(made, framework):
    case = next(case for case in made.cases.values() if case.framework == framework)
    return launch.command(made, made.targets["t"], case, Path())


def mark_as_built(folder):
    (folder / "bin").mkdir(parents=True)
    (folder / "bin/python").touch()
    (folder / "gresbench-finished").touch()


@pytest.mark.parametrize(
    ("name", "capability"),
    [
        ("tesla_v100-sxm2-32gb", 7.0),
        ("P100", 6.0),
        ("Tesla T4", 7.5),
        ("Quadro RTX 6000", 7.5),
        ("NVIDIA RTX 6000 Ada Generation", 8.9),
        ("nvidia_a100_80gb_pcie_3g.40gb", 8.0),
        ("gpuA100x4", 8.0),
        ("A10", 8.6),
        ("rtx2080ti", 7.5),
        ("l40s", 8.9),
        ("gh200", 9.0),
        ("GB200", 10.0),
        ("rtx_pro_6000_blackwell", 12.0),
        ("mi300x", cards.AMD),
        ("gpu_rocm", cards.AMD),
        ("gpu", None),
        ("a1000000", None),
    ],
)
def test_a_model_is_known_by_the_names_that_sites_give_it(name, capability):
    assert cards.named(name).capability == capability


@pytest.mark.parametrize(
    ("target", "build", "reason"),
    [
        (A100 | {"gpu_type": "P100"}, "cu126", "later builds have no code for P100"),
        (A100 | {"gpu_type": "V100"}, "cu128", "cu130 has no code for V100"),
        (A100, "cu128", "driver cannot be seen from here"),
        (A100 | {"gpu_type": "B200"}, "cu128", "it serves B200"),
        (A100 | {"gpu_type": "mi210"}, "rocm7.2", "AMD"),
        ({"partition": "new"}, "cu128", "b200"),
        ({"partition": "old"}, "cu128", "v100"),
        ({"partition": "mixed"}, "cu128", "cu130 has no code for"),
        ({"partition": "gpu", "constraint": "b200&ib"}, "cu128", "b200"),
        ({"partition": "gpu"}, "cu128", "not known"),
        ({"partition": "gpu", "device_kind": "cpu"}, "cpu", "no GPU"),
        (A100 | {"frameworks": {"pytorch": {"build": "cu130"}}}, "cu130", "`build`"),
    ],
)
def test_a_partitions_build_follows_its_gpus(target, build, reason):
    choice = chosen(target)
    assert (choice.kind, choice.build, choice.warning) == ("venv", build, None)
    assert reason in choice.reason


@pytest.mark.parametrize(
    ("row", "build", "warning"),
    [
        ("NVIDIA H100 80GB HBM3, 580.65.06, 9.0", "cu130", None),
        ("NVIDIA H100 80GB HBM3, 535.104.05, 9.0", "cu128", None),
        ("Tesla V100-SXM2-32GB, 580.65.06, 7.0", "cu128", None),
        ("A model to come, 600.1, 13.0", "cu130", None),
        ("NVIDIA B200, 570.86, 10.0", "cu128", None),
        ("NVIDIA A10, 470.1, 8.6", "cu128", "cu128 needs driver 525 or later, and this one is 470"),
        ("Tesla K80, 470.57.02", "cu126", "cu126 has no code for Tesla K80"),
    ],
)
def test_this_machines_build_follows_its_gpu_and_driver(row, build, warning, tmp_path, monkeypatch):
    write_script(tmp_path / "bin/nvidia-smi", f"echo '{row}'")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
    choice = chosen({"device_kind": "gpu"})
    assert (choice.build, choice.warning) == (build, warning)


def test_a_build_that_cannot_use_the_gpus_is_named():
    target = {"partition": "mixed", "frameworks": {"pytorch": {"build": "cu130"}}}
    assert chosen(target).warning == "cu130 has no code for v100"


@pytest.mark.parametrize(
    ("own", "target", "kind"),
    [
        (Present("2.13.0", "cpu"), {"device_kind": "cpu"}, "own"),
        (Present("2.14.1", "cu132"), {"device_kind": "cpu"}, "own"),
        (Present("2.4.0", "cpu"), {"device_kind": "cpu"}, "venv"),
        (Present("2.13.0", "cpu"), A100, "venv"),
        (Present("2.13.0", "cu130"), A100, "own"),
        (Present("2.14.1", "cu132"), A100 | {"gpu_type": "V100"}, "venv"),
        (Present("2.13.0", "rocm7.2"), A100, "venv"),
        (
            Present("2.13.0", "cu130"),
            A100 | {"frameworks": {"pytorch": {"build": "cu126"}}},
            "venv",
        ),
    ],
)
def test_snakemakes_own_pytorch_is_used_if_it_suits(own, target, kind, monkeypatch):
    monkeypatch.setattr(present, "pytorch", lambda: own)
    assert chosen(target).kind == kind


@pytest.mark.parametrize(
    ("cuda", "hip", "build"),
    [("None", "None", "cpu"), ("'13.0'", "None", "cu130"), ("None", "'7.2.53211'", "rocm7.2")],
)
def test_torchs_build_is_read_without_loading_it(cuda, hip, build, tmp_path):
    (tmp_path / "version.py").write_text(
        "__all__ = ['__version__', 'cuda']\n__version__ = '2.13.0+any'\n"
        f"cuda: Optional[str] = {cuda}\nhip: Optional[str] = {hip}\n"
    )
    assert present.read_torch(tmp_path) == Present("2.13.0", build)


def test_one_framework_does_not_bring_the_others_libraries():
    assert [choice.build for choice in planned(A100, "pytorch").environments] == ["cu128"]
    assert [choice.build for choice in planned(A100, "tensorflow").environments] == ["cuda"]
    assert not [
        pin for pin in Build("pytorch", "cu126").pins if "tensorflow" in pin or "-cu" in pin
    ]
    assert not [pin for pin in Build("tensorflow", "cuda").pins if "torch" in pin]


def test_tensorflow_stays_in_place_if_it_has_cuda_or_modules_bring_it(monkeypatch):
    assert chosen(A100 | {"modules": "cuda/12.6"}, "tensorflow").kind == "own"
    assert "none for AMD" in chosen(A100 | {"gpu_type": "mi210"}, "tensorflow").reason
    monkeypatch.setattr(present, "tensorflow", lambda: Present("2.22.0", "cuda"))
    assert chosen(A100, "tensorflow").kind == "own"


def test_each_frameworks_workers_start_in_its_environment():
    before = planned(A100, BOTH)
    assert command(before, "tensorflow")[0] == sys.executable  # the nodes may have CUDA
    with pytest.raises(CaseError, match=r"pytorch-cu128.* is not on this node"):
        command(before, "pytorch")
    for choice in before.environments:
        mark_as_built(Path(choice.path))
    after = planned(A100, BOTH)
    for framework, build in (("tensorflow", "cuda"), ("pytorch", "cu128")):
        assert command(after, framework)[0] == str(Build(framework, build).folder / "bin/python")


def test_each_framework_can_have_its_own_modules_and_container(tmp_path):
    (tmp_path / "torch.sif").touch()
    keys = {"pytorch": {"modules": "apptainer", "container": "torch.sif"}}
    made = planned(A100 | {"modules": "tf/2.22", "python": "python-tf", "frameworks": keys}, BOTH)
    assert command(made, "tensorflow")[4:7] == ["tf/2.22", "--", "python-tf"]
    words = command(made, "pytorch")
    assert words[4:8] == ["apptainer", "--", "apptainer", "exec"]
    assert words[-4:-2] == [str(tmp_path / "torch.sif"), "python3"]
    assert {choice.kind for choice in made.environments} == {"given"}


def test_a_targets_keys_override_the_defaults_one_by_one():
    site = {"modules": "site", "python": "python3"}
    defaults = {"frameworks": {"tensorflow": site, "pytorch": site}}
    target = A100 | {"frameworks": {"pytorch": {"build": "cu130"}}}
    assert planned(target, target_defaults=defaults).targets["t"].frameworks == {
        "tensorflow": {"modules": ["site"], "python": "python3"},
        "pytorch": {"modules": ["site"], "build": "cu130"},
    }
    assert chosen(A100 | {"python": "/mine"}, target_defaults=defaults).path == "/mine"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"pytorch": {"build": "cu13"}}, "no build 'cu13'; did you mean 'cu130'"),
        ({"torch": {"build": "cpu"}}, "did you mean 'pytorch'"),
        ({"pytorch": {"build": "cpu", "python": "python3"}}, "`build` has no effect"),
        ({"pytorch": {"container": "absent.sif"}}, "absent.sif does not exist"),
    ],
)
def test_bad_keys_are_refused(keys, message):
    with pytest.raises(InputError, match=message):
        planned(A100 | {"frameworks": keys})


def test_a_changed_build_is_refused_only_for_the_framework_that_was_measured():
    first = planned(A100, BOTH)
    second = planned(A100 | {"frameworks": {"pytorch": {"build": "cu130"}}}, BOTH)
    tensorflow, pytorch = (a_record(c, target=first.targets["t"]) for c in first.cases.values())
    assert len(pending_jobs(second, {tensorflow.key: [tensorflow]})) == len(second.jobs) - 1
    with pytest.raises(InputError, match="with build unset, and it is now cu130"):
        pending_jobs(second, {pytorch.key: [pytorch]})


def test_apptainer_gives_each_framework_its_image(tmp_path):
    made = planned(A100, BOTH, "apptainer")
    assert str(tmp_path / "gresbench.sif") in command(made, "tensorflow")
    assert str(tmp_path / "gresbench-pytorch-cu128.sif") in command(made, "pytorch")


def test_conda_gets_a_file_with_the_same_pins_as_pip(monkeypatch):
    monkeypatch.setenv(builds.INDEX_VARIABLE, "file:///mirror/")
    tensorflow, pytorch = planned(A100 | {"gpu_type": "P100"}, BOTH, "conda").environments
    assert tensorflow.path == str(ROOT / "envs/conda-cuda.yaml")
    recipes.write_conda_file(build := Build("pytorch", "cu126"))
    *_, by_pip = yaml.safe_load(Path(pytorch.path).read_text())["dependencies"]
    index = "--extra-index-url file:///mirror/cu126"
    assert by_pip["pip"] == [index, *build.pins, "torch==2.13.0+cu126"]


def test_an_index_with_a_login_is_refused_and_not_shown(monkeypatch):
    monkeypatch.setenv(builds.INDEX_VARIABLE, "https://me:hunter2@mirror.example/whl")
    with pytest.raises(InputError, match="netrc") as refusal:
        planned(A100 | {"gpu_type": "P100"}, sdm="conda")
    assert "hunter2" not in str(refusal.value)


def test_the_choices_are_stored_with_the_plan_and_the_config_gives_them_again(tmp_path):
    made = planned(A100 | {"frameworks": {"pytorch": {"build": "cu130"}}}, BOTH).following(None)
    plan.store(made, tmp_path)
    assert plan.latest(tmp_path) == made
    again = make_plan(validate(made.config, ""), on_slurm=True, survey=lambda: NODES)
    assert again.environments == made.environments


def test_a_plan_from_before_environments_measures_in_snakemakes_python():
    made = replace(planned(A100 | {"gpu_type": "P100"}, "tensorflow"), environments=[])
    assert command(made, "tensorflow")[0] == sys.executable


def test_pytorchs_pins_agree_with_those_that_share_its_environment_in_tests():
    others = dict(pin.split("==") for pin in (ROOT / "envs/dev.txt").read_text().split())
    for name, version in (pin.split("==") for pin in Build("pytorch", "cpu").pins):
        assert others.get(name, version) == version, name
