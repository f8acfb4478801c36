"""Keeps compiled code between a run's repeats. The user's own settings come first."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gresbench.core.case import Case, short_hash

_XLA = "--tf_xla_persistent_cache_directory"
_CUDA_BYTES = 2**32  # the most that the driver takes


def folder_of(run: Path) -> Path:
    """Relative, as the run's folder is, so no space in it can split XLA's flags."""
    return run / ".work" / "caches"


@contextmanager
def kept(folder: Path, case: Case, node: dict[str, Any], packages: Any) -> Iterator[None]:
    """Enter it before TensorFlow loads.

    XLA would take another device's or version's code for its own, so its folder is named for all
    that the code depends on.
    """
    cards = sorted({(gpu.get("name"), gpu.get("driver")) for gpu in node["gpus"]}, key=str)
    settings = [os.environ.get(name) for name in ("XLA_FLAGS", "TF_XLA_FLAGS", "LOADEDMODULES")]
    own = folder / short_hash([node["cpu_model"], cards, packages, settings, case.precision])
    ours = {"CUDA_CACHE_PATH": str(folder.absolute() / "cuda"), "CUDA_CACHE_MAXSIZE": _CUDA_BYTES}
    added = {name: str(value) for name, value in ours.items() if name not in os.environ}
    if _XLA not in (given := os.environ.get("TF_XLA_FLAGS", "")):
        added["TF_XLA_FLAGS"] = f"{given} {_XLA}={own}".strip()
    with _variables(added):
        yield


@contextmanager
def _variables(added: dict[str, str]) -> Iterator[None]:
    """Only for a while, so that the record does not list them as a difference between runs."""
    before = {name: os.environ[name] for name in added if name in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            del os.environ[name]
        os.environ.update(before)
