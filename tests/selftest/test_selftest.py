"""The whole command: on faulty stand-ins, and on each real framework."""

import json
import os
import shutil
import signal
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement

import gpu_stand_in
from clusters import write_script
from fake_jobs import copy_package
from gresbench import cli
from gresbench.config.load import validate
from gresbench.core.errors import InputError
from gresbench.core.jobs import Target
from gresbench.environments import cards
from gresbench.environments.builds import FOLDER_VARIABLE, Build
from gresbench.machine import gpus
from gresbench.selftest import installed, target
from gresbench.selftest.evidence import Evidence
from gresbench.selftest.plan import make_plan
from gresbench.selftest.verdicts import judge
from helpers import ROOT, a_record, run, running, table, wait_until

SOURCE = ROOT / "workflow"


def verdicts(folder):
    stored = json.loads((folder / "selftest.json").read_text())
    return {each["check"]: f"{each['status']}: {each['message']}" for each in stored["checks"]}


def with_listed_gpus(folder, count):
    """Variables with which nvidia-smi lists so many."""
    write_script(folder / "bin/nvidia-smi", "\n".join(f"echo GPU {n}: x" for n in range(count)))
    path = f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}"
    return {"PATH": path, "CUDA_VISIBLE_DEVICES": ",".join(map(str, range(count)))}


@pytest.fixture(scope="module")
def faulty_package(tmp_path_factory):
    """A copy of the package in which the fake framework can be tested."""
    folder = copy_package(tmp_path_factory.mktemp("faulty"))
    shutil.copy(
        Path(__file__).with_name("fake_probes.py"), folder / "gresbench/suites/selftest/fake.py"
    )
    for name, line in {
        "suites/selftest/__init__.py": "SUITE = Suite(method=1)",
        "suites/hardware/__init__.py": "SUITE = Suite(method=1)",
        "selftest/target.py": "_FRAMEWORKS['fake'] = ('os', '0')",
    }.items():
        with (folder / "gresbench" / name).open("a") as file:
            print(line, file=file)
    return folder


@pytest.fixture
def faulty_node(faulty_package, tmp_path):
    """Variables for a node whose NVML calls every card busy, and reads half its real power."""
    (tmp_path / "lib").mkdir()
    variables = gpu_stand_in.environment(gpu_stand_in.build(tmp_path / "lib"), order="01")
    fake = {"PYTHONPATH": str(faulty_package), "FAKE_GPUS": "2"}
    return variables | fake | with_listed_gpus(tmp_path, 2)


ON_THE_FAKE = ("gresbench.selftest", "--framework", "fake", "--output", "out")


@pytest.mark.slow
def test_real_faults_fail_their_checks_with_their_causes(tmp_path, faulty_node):
    printed = run(tmp_path, *ON_THE_FAKE, env=faulty_node, expect=1)
    found = verdicts(tmp_path / "out")
    assert found["timer"].startswith("failed: on GPU 0 the timer gave")
    assert "different weights" in found["replicas"]
    assert "the record says tf32, but a matrix product has the error of fp32" in found["precision"]
    assert found["energy"].startswith("failed: the record has")
    assert "its power read 50 W" in found["energy"]
    assert "oom was expected" in found["out_of_memory"]
    assert "ended as failed: MemoryError" in found["out_of_memory"]
    assert "GPU 1 was 89% busy while only GPU 0 was to work" in found["devices"]
    assert "0 passed, 7 failed, 0 skipped, on 2 GPUs" in printed
    assert "Traceback" not in printed
    (log,) = tmp_path.glob("out/logs/*/local/rounding.log")
    assert "MemoryError" in log.read_text()
    run(tmp_path, "gresbench", "report", "out", "--tables-only")
    rows = table(tmp_path / "out", "measurements")
    assert [row["on_device"] for row in rows if row["model"] == "load"] == ["0", "1"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("obstacle", "reason"), [("mig", "not of a MIG slice"), ("pynvml", "nvidia-ml-py is not")]
)
def test_telemetry_that_cannot_be_had_is_skipped(tmp_path, faulty_node, obstacle, reason):
    variables = faulty_node | with_listed_gpus(tmp_path, 1)
    if obstacle == "mig":
        variables["STAND_IN_ORDER"] = "4"
    else:
        (tmp_path / "lib/sitecustomize.py").write_text("import sys; sys.modules['pynvml'] = None")
        variables["PYTHONPATH"] += f"{os.pathsep}{tmp_path / 'lib'}"
    run(tmp_path, *ON_THE_FAKE, env=variables, expect=1)
    for check in ("devices", "energy"):
        assert verdicts(tmp_path / "out")[check].startswith("skipped")
        assert reason in verdicts(tmp_path / "out")[check]


@pytest.mark.slow
def test_a_busy_card_passes_and_its_energy_needs_a_counter(tmp_path, faulty_node):
    no_counter = {"STAND_IN_LACKS": "nvmlDeviceGetTotalEnergyConsumption"}
    variables = faulty_node | with_listed_gpus(tmp_path, 1) | no_counter
    run(tmp_path, *ON_THE_FAKE, env=variables, expect=1)
    found = verdicts(tmp_path / "out")
    assert found["devices"] == "passed: each GPU in use was at least 90% busy"
    assert found["energy"].startswith("skipped: GPU 0 has no energy counter")


def test_ctrl_c_ends_all_its_jobs_and_nothing_passes(tmp_path, faulty_node):
    with running(tmp_path, *ON_THE_FAKE, env=faulty_node) as process:
        wait_until(lambda: list(tmp_path.glob("out/records/targets/*/*/*.started.json")))
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 1
    assert all(said.startswith("failed") for said in verdicts(tmp_path / "out").values())
    assert "ended early" in verdicts(tmp_path / "out")["rates"]


@pytest.mark.slow
def test_gpus_that_the_framework_cannot_use_fail_and_no_cpu_stands_in(tmp_path, faulty_node):
    run(tmp_path, *ON_THE_FAKE, env=faulty_node | {"FAKE_GPUS": "0"}, expect=1)
    for said in verdicts(tmp_path / "out").values():
        assert said.startswith("failed")
        assert "wrong_device" in said


@pytest.mark.slow
def test_replicas_that_exchange_nothing_fail(runner):
    plan = make_plan("made-up", Target("local", "cpu", [1, 2]), "tensorflow")
    (case,) = (case for case in plan.cases.values() if case.model == "replicas")
    for update, status in (("replicated", "passed"), ("independent", "failed")):
        varied = case.varied(options={**case.options, "steps": 2, "variable_update": update})
        verdict = judge("replicas", Evidence([a_record(varied, found=runner(varied).timed())]))
        assert verdict.status == status
    assert "different weights" in verdict.message


def require_a_sound_cpu(process, folder):
    """Other tests share the cores, so the timer's check may rightly fail, but not to measure."""
    printed, _ = process.communicate(timeout=900)
    assert (folder / "selftest.json").exists(), printed
    found = verdicts(folder)
    timer = found.pop("timer")
    assert any(words in timer for words in ("wall clock", "twice the work")), timer
    assert process.returncode == int(timer.startswith("failed")), printed
    assert {check: said.partition(":")[0] for check, said in found.items()} == {
        **dict.fromkeys(("precision", "replicas", "out_of_memory"), "passed"),
        **dict.fromkeys(("devices", "energy", "rates"), "skipped"),
    }
    assert "refused" not in found["precision"]
    assert "this says nothing about GPUs" in printed

    run(folder.parent, "gresbench", "report", folder)
    statuses = [(row["model"], row["status"]) for row in table(folder, "measurements")]
    assert [pair for pair in statuses if pair[1] != "ok"] == [("exhaustion", "oom")]
    assert (folder / "report.html").exists()


@pytest.mark.slow
def test_tensorflow_passes_and_the_report_opens_the_run(tmp_path):
    with running(tmp_path, "gresbench", "selftest", "--output", "a run") as process:
        require_a_sound_cpu(process, tmp_path / "a run")
    assert {row["framework"] for row in table(tmp_path / "a run", "measurements")} == {"tensorflow"}


def link_with_its_dependencies(name, site):
    package = metadata.distribution(name)
    for top in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
        if not (site / top).exists():
            (site / top).symlink_to(package.locate_file(top))
    for needed in map(Requirement, package.requires or ()):
        if needed.marker is None or needed.marker.evaluate({"extra": ""}):
            link_with_its_dependencies(needed.name, site)


@pytest.mark.slow
def test_pytorch_passes_in_a_python_that_has_only_it_and_numpy(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    (site,), python = tmp_path.glob("bare/lib/*/site-packages"), tmp_path / "bare/bin/python"
    for name in ("numpy", "torch"):
        link_with_its_dependencies(name, site)
    assert not {"pydantic", "yaml", "PIL", "pynvml.py"} & {path.name for path in site.iterdir()}
    command = ("gresbench.selftest", "--output", tmp_path / "out")
    with running(SOURCE, *command, python=python, env={"PYTHONPATH": ""}) as process:
        require_a_sound_cpu(process, tmp_path / "out")
    assert {row["framework"] for row in table(tmp_path / "out", "measurements")} == {"pytorch"}
    run(tmp_path, "gresbench", "report", "out", "--public", "--tables-only")


def test_an_earlier_run_is_never_taken_for_this_one(tmp_path, capsys):
    (tmp_path / "records").mkdir()
    assert cli.main(["selftest", "--output", str(tmp_path)]) == 2
    assert "is a run already" in capsys.readouterr().err


def test_a_framework_that_is_not_installed_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match="pytorch is not installed in"):
        target.choose_framework("pytorch", lambda _framework: None)


def test_the_frameworks_count_of_gpus_comes_before_nvidia_smis(tmp_path, monkeypatch):
    monkeypatch.setattr(gpus, "count", lambda: 4)
    for answer, counts in (("echo GPUs: 1", [1]), ("echo GPUs: 0", [1, 4]), ("exit 1", [1, 4])):
        write_script(tmp_path / "python", answer)
        found = target.this_machine("pytorch", str(tmp_path / "python"))
        assert (found.device_kind, found.devices_per_node) == ("gpu", counts)


def test_the_command_takes_the_installed_build_that_suits_the_gpus(tmp_path, monkeypatch):
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path))
    pythons = {name: Build("pytorch", name).folder / "bin/python" for name in ("cu126", "cu130")}
    for python in pythons.values():
        python.parent.mkdir(parents=True)
        python.touch()
        (python.parent.parent / "gresbench-finished").touch()
    for names, build in (([], None), (["V100"], "cu126"), (["H100"], "cu126"), (["B200"], "cu130")):
        monkeypatch.setattr(cards, "of_target", lambda *_, of=names: list(map(cards.named, of)))
        assert installed.find_python("pytorch") == (build and str(pythons[build]))
    assert target.choose_framework(None, installed.find_python) == ("pytorch", str(pythons[build]))


def test_a_gpu_driver_whose_gpus_cannot_be_used_is_not_taken_for_none(tmp_path, monkeypatch):
    monkeypatch.setattr(target, "_DRIVER_FILES", [tmp_path])
    assert target.this_machine("pytorch", "/bin/false").device_kind == "cpu", "they are hidden"
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    assert target.this_machine("pytorch", "/bin/false").device_kind == "gpu"


def test_no_config_can_name_the_probes():
    with pytest.raises(InputError, match="no suite 'selftest'"):
        validate({"benchmarks": [{"suite": "selftest"}]}, "config.yaml")
