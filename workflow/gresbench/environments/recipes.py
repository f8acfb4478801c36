"""What conda and Apptainer build from. PyTorch's files are written from its pins when needed."""

import shlex
from pathlib import Path

from gresbench import bundle
from gresbench.core import files
from gresbench.core.case import short_hash
from gresbench.environments.builds import Build, root

_CONDA = """\
# Written by gresbench.
name: gresbench
channels: [conda-forge]
dependencies:
  - python=3.11
  - pip
  - pip:
"""
_IMAGE = """\
# Written by gresbench, which is not in the image: a job brings it.

Bootstrap: {{{{ BOOTSTRAP }}}}
From: {{{{ BASE }}}}

%arguments
    BOOTSTRAP=docker
    BASE=python:3.11-bookworm

%post
    python3 -m venv /opt/gresbench
    /opt/gresbench/bin/pip install --no-cache-dir {pins}
    /opt/gresbench/bin/pip install --no-cache-dir {torch}

%environment
    export PATH=/opt/gresbench/bin:$PATH
"""  # not the slim image, since torch.compile needs a compiler


def conda_file(build: Build) -> Path:
    if build.framework == "tensorflow":
        return bundle.ROOT / "envs" / ("conda-cuda.yaml" if build.name == "cuda" else "conda.yaml")
    # A queued job reads the file again, so one name must always have the same text.
    return root() / f"conda-{build}-{short_hash(_conda_text(build))}.yaml"


def write_conda_file(build: Build) -> None:
    if not (path := conda_file(build)).exists():
        make_root()
        files.write_text(path, _conda_text(build))


def _conda_text(build: Build) -> str:
    index = [f"--extra-index-url {build.index}"] if build.index else []
    return _CONDA + "".join(f"      - {line}\n" for line in (*index, *build.pins, build.torch))


def write_image_recipe(build: Build) -> Path:
    """Returns its path. Build it from the working folder."""
    if build.framework == "tensorflow":
        return Path("envs/apptainer.def")  # the user's copy, which they may have edited
    index = ["--extra-index-url", build.index] if build.index else []
    text = _IMAGE.format(pins=shlex.join(build.pins), torch=shlex.join([*index, build.torch or ""]))
    path = make_root() / f"{build}.def"
    files.write_text(path, text)
    return path


def make_root() -> Path:
    if not root().exists():
        files.write_text(root() / ".gitignore", "*\n")
    return root()
