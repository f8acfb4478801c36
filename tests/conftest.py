import os
import shutil
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

from gresbench import bundle
from gresbench.data import convert, sample
from gresbench.engine import load_tensorflow
from gresbench.hardware import cpus
from gresbench.measure import runners

CLUSTER_SCRIPT = Path(__file__).with_name("slurm-cluster.sh")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="count a skipped test as failed")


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
    from gresbench.engine import devices

    cores = cpus.usable_cores()
    return devices.open_cpus(cpus.deal(cores, 2, 1) or cores * 2)


@pytest.fixture
def runner(two_devices):
    """Builds a case of any suite in this process, as a job would in its own."""

    def build(case, data=None):
        devices = replace(two_devices, names=two_devices.names[: case.devices])
        return runners.build(case, devices, data, agree=bool)

    return build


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
def folder(tmp_path):
    """A working folder, with a space in its name."""
    bundle.init(tmp_path / "my bench")
    return tmp_path / "my bench"


@pytest.fixture(scope="session")
def cluster(isolated_from_the_site):
    """The environment in which SLURM's commands reach a private cluster with fake GPUs."""
    if os.geteuid() != 0:
        pytest.skip("the test cluster needs root")
    for tool in ("slurmctld", "slurmd", "munged", "sbatch", "ip", "unshare"):
        if not shutil.which(tool, path="/usr/sbin:/usr/bin:/sbin:/bin"):
            pytest.skip(f"the test cluster needs {tool}; {CLUSTER_SCRIPT.name} lists the packages")
    if subprocess.run(["unshare", "--net", "true"], capture_output=True).returncode:
        pytest.skip("the test cluster needs network namespaces")
    with tempfile.TemporaryDirectory(prefix="slurm", dir="/tmp") as home:  # short: it has sockets
        subprocess.run([CLUSTER_SCRIPT, "up", home], env={"ACCOUNTING": "0"}, check=True)
        yield {"PATH": f"{home}/bin:{os.environ['PATH']}", "SLURM_CONF": f"{home}/etc/slurm.conf"}
        subprocess.run([CLUSTER_SCRIPT, "down", home], check=True)
