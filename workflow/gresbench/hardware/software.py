"""Versions of installed packages, read without importing them."""

import re
from importlib import metadata

_CUDA_LIBRARY = re.compile(r"nvidia-(cudnn|cublas|nccl|cuda-runtime)(-cu\d+)?")


def installed_versions() -> dict[str, str]:
    versions: dict[str, str] = {}
    for package in metadata.distributions():
        if name := package.metadata["Name"]:
            versions.setdefault(re.sub(r"[-_.]+", "-", name).lower(), package.version)
    return dict(sorted(versions.items()))


def cuda_libraries() -> dict[str, str]:
    """The CUDA libraries that pip installed. Those from a site's module are not seen."""
    return {
        name: version
        for name, version in installed_versions().items()
        if _CUDA_LIBRARY.fullmatch(name)
    }
