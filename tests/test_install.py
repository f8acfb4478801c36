"""The package as users install it: outside the checkout, in a new environment."""

import shutil
import subprocess
import venv

import pytest

from helpers import ROOT, run, table, write_config

pytestmark = pytest.mark.install


def call(*command, cwd=None):
    subprocess.run(command, cwd=cwd, check=True)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository of the work tree as it is now."""
    folder = tmp_path_factory.mktemp("repository")
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    call("git", "init", "--quiet", cwd=folder)
    call("git", "add", ".", cwd=folder)
    author = ("-c", "user.name=test", "-c", "user.email=test@example.org")
    call("git", *author, "commit", "--quiet", "--message=test", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """The bin/ of a new environment. It gets only what the package declares that it needs."""
    folder = tmp_path_factory.mktemp("environment") / "my venv"
    venv.create(folder, with_pip=True)
    yield folder / "bin"
    shutil.rmtree(folder)  # gigabytes


@pytest.mark.parametrize("kind", ["wheel", "git"])
def test_init_then_run_does_the_main_job(kind, repository, programs, tmp_path):
    if kind == "wheel":
        run(repository, "build", "--no-isolation", "--outdir", tmp_path)  # by way of the sdist
        (package,) = tmp_path.glob("*.whl")
    else:
        package = f"git+{repository.as_uri()}"
    pip = (programs / "python", "-m", "pip", "--quiet")
    call(*pip, "uninstall", "--yes", "gresbench")
    call(*pip, "install", "--constraint", ROOT / "envs/cpu.txt", package)

    call(programs / "gresbench", "init", "bench", cwd=tmp_path)
    folder = tmp_path / "bench"
    assert (folder / "config.yaml").read_text() == (ROOT / "config.yaml").read_text()
    lenet = {"model": "lenet", "data": "sample", "warmup_steps": 1, "steps": 3}
    write_config(folder, name="test", repeats=1, benchmarks=[lenet])
    call(programs / "gresbench", "run", cwd=folder)
    assert [row["devices"] for row in table(folder / "results/test", "scaling")] == ["1", "2"]
    assert len(list(folder.glob("results/test/figures/*"))) == 4
