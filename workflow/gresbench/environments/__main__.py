"""Adds PyTorch to this Python, for `make test`: its CPU build, if pip can find that."""

import sys
from pathlib import Path

from gresbench.core.errors import InputError, exit_code_of
from gresbench.environments import present
from gresbench.environments.builds import INDEX_VARIABLE, Build
from gresbench.environments.venvs import add_packages


def main() -> None:
    build, tensorflow = Build("pytorch", "cpu"), present.tensorflow()
    if tensorflow and tensorflow.build == "cuda" and not build.index:
        raise InputError(
            "PyTorch's default build would overwrite TensorFlow's CUDA libraries here; "
            f"use `make test VENV=.venv-test`, or set {INDEX_VARIABLE} (see docs/environments.md)"
        )
    add_packages(Path(sys.executable), build)


if __name__ == "__main__":
    sys.exit(exit_code_of(main))
