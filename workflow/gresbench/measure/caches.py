"""Keeps compiled code between a run's repeats. The user's own settings come first."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from gresbench.core.case import Case, short_hash
from gresbench.core.interfaces import Framework
from gresbench.core.record import NodeFacts

_CUDA_BYTES = 2**32  # the most that the driver takes


def folder_of(run: Path) -> Path:
    """Relative, as the run's folder is, so no space in it can split a compiler's flags."""
    return run / ".work" / "caches"


@contextmanager
def kept(
    folder: str | None,
    framework: Framework,
    case: Case,
    node: NodeFacts,
    packages: Mapping[str, str],
) -> Iterator[None]:
    """Enter it before the framework loads. Without a folder, nothing is kept.

    A compiler would use code made for another device or version, so its folder is named for all
    that the code depends on. The variables are set only inside the block, so that the record does
    not list them as a difference between runs.
    """
    added: dict[str, str] = {}
    if folder:
        cards = sorted({(gpu.get("name"), gpu.get("driver")) for gpu in node["gpus"]}, key=str)
        modules = os.environ.get("LOADEDMODULES")
        name = short_hash([node["cpu_model"], cards, packages, modules, case.precision])
        cuda = {
            "CUDA_CACHE_PATH": Path(folder, "cuda").absolute(),
            "CUDA_CACHE_MAXSIZE": _CUDA_BYTES,
        }
        added = {key: str(value) for key, value in cuda.items() if key not in os.environ}
        added |= framework.cache_variables(Path(folder, name))
    before = {key: os.environ[key] for key in added if key in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for key in added:
            del os.environ[key]
        os.environ.update(before)
