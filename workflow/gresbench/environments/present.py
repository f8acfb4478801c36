"""The frameworks that this Python already has, read without loading them."""

import importlib.util
import re
from contextlib import suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path


@dataclass(frozen=True)
class Present:
    version: str
    build: str

    @property
    def release(self) -> tuple[int, ...]:
        return tuple(map(int, re.findall(r"\d+", self.version)[:2]))


def tensorflow() -> Present | None:
    if importlib.util.find_spec("tensorflow") is None:
        return None
    if version := _version("tensorflow-rocm"):
        return Present(version, "rocm")
    build = "cuda" if _version("nvidia-cudnn-cu12") else "cpu"
    return Present(_version("tensorflow") or "of unknown version", build)


def pytorch() -> Present | None:
    spec = importlib.util.find_spec("torch")
    with suppress(OSError):
        return read_torch(Path(spec.origin).parent) if spec and spec.origin else None
    return None


def read_torch(package: Path) -> Present:
    """The version in pip's metadata does not always name the build, but version.py does."""
    text = (package / "version.py").read_text()
    values = dict(re.findall(r"(?m)^(\w+)[^=\n]*= *['\"]([^'\"]+)['\"]", text))
    version = values.get("__version__", "0").partition("+")[0]
    if hip := values.get("hip"):
        return Present(version, "rocm" + ".".join(hip.split(".")[:2]))
    if cuda := values.get("cuda"):
        return Present(version, "cu" + "".join(cuda.split(".")[:2]))
    return Present(version, "cpu")


def _version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None
