import compileall
import gc
import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import clusters
from fake_jobs import FakeJobs, copy_package
from gresbench import bundle, frameworks
from gresbench.core.interfaces import DeviceRequest
from gresbench.data import convert, sample
from gresbench.frameworks.tensorflow import load_tensorflow
from gresbench.machine import cpus
from gresbench.measure.harness import Harness
from gresbench.report import tables
from gresbench.results import records


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="count a skipped test as failed")


def pytest_configure():
    # Both frameworks are loaded in this process, and each collection would walk all their objects.
    gc.set_threshold(50_000)
    # Hundreds of subprocesses import the package, and Python may be told not to write bytecode.
    compileall.compile_dir(Path(bundle.__file__).parent, quiet=1)


def pytest_collection_finish():
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"not allowed to skip: {report.longrepr[-1]}"
    return report


@pytest.fixture(scope="session", autouse=True)
def isolated_from_the_site(tmp_path_factory):
    """No test reaches a real scheduler, a GPU, a proxy or the user's credentials."""
    fence = tmp_path_factory.mktemp("fence")
    for command in (
        "sacct",
        "sacctmgr",
        "sbatch",
        "scancel",
        "scontrol",
        "sinfo",
        "squeue",
        "srun",
    ):
        (fence / command).write_text(
            "#!/bin/sh\necho 'tests must not use SLURM here' >&2\nexit 1\n"
        )
        (fence / command).chmod(0o755)
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("SLURM_", "SBATCH_", "SNAKEMAKE_", "GRESBENCH_")):
                patch.delenv(name)
        patch.setenv("PATH", str(fence), prepend=os.pathsep)
        patch.setenv("CUDA_VISIBLE_DEVICES", "")
        patch.setenv("NETRC", str(fence / "netrc"))
        patch.setenv("no_proxy", "127.0.0.1")
        yield


@pytest.fixture(scope="session")
def two_devices():
    """TensorFlow, in this process, with two logical CPU devices."""
    load_tensorflow()
    from gresbench.frameworks.tensorflow import devices

    cores = cpus.usable_cores()
    return devices.open_cpus(cpus.deal(cores, 2, 1) or cores * 2)


@pytest.fixture(scope="session")
def torch_session():
    """PyTorch, in this process, with one device that has all of its CPUs."""
    request = DeviceRequest("cpu", 1, cpus=[sorted(os.sched_getaffinity(0))])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cpus, "confine", lambda _share: None)  # it would move TensorFlow's threads
        return frameworks.get("pytorch").open_session(None, request)


@pytest.fixture
def torch_runner(torch_session):
    return lambda case, data=None: Built(Harness(case, torch_session, data))


class Built:
    """A benchmark, whose attributes it has, with the harness that times it."""

    def __init__(self, harness):
        self.harness = harness

    def __getattr__(self, name):
        return getattr(self.harness.benchmark, name)

    def timed(self):
        return self.harness.run().result


@pytest.fixture
def runner(two_devices):
    """Builds a case of any suite in this process, as a job would in its own."""

    def build(case, data=None):
        devices = replace(two_devices, names=two_devices.names[: case.devices])
        return Built(Harness(case, devices, data))

    return build


@pytest.fixture(scope="session")
def package_with_the_fake(tmp_path_factory):
    return copy_package(tmp_path_factory.mktemp("fake"))


@pytest.fixture
def fake_jobs(package_with_the_fake, tmp_path, monkeypatch):
    """Registers the fake framework and its suite, and makes `tmp_path` the working folder."""
    return FakeJobs(package_with_the_fake, tmp_path, monkeypatch)


@pytest.fixture(scope="session")
def sample_tars(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample-tars")
    sample.generate(folder)
    return folder


@pytest.fixture(scope="session")
def sample_shards(sample_tars, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample-shards")
    convert.convert(sample_tars, folder, workers=2)
    return folder


@pytest.fixture
def store(tmp_path):
    def store(*made_up):
        for record in made_up:
            records.write(record, tmp_path)
        return tables.build(tmp_path)

    return store


@pytest.fixture
def folder(tmp_path):
    """A working folder, with a space in its name."""
    bundle.init(tmp_path / "my bench")
    return tmp_path / "my bench"


@pytest.fixture(scope="session")
def cluster(isolated_from_the_site):
    """A private cluster with fake GPUs and no accounting."""
    with clusters.started(accounting=False) as started:
        yield started


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("the page's tests need chromium on the PATH")
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=quiet)
