"""The graphs, photographs and vocabulary of the installed ai-benchmark distribution.

They are found through its metadata. The package must never be imported: it no longer runs, and it
sends the machine's details to a third party.
"""

import base64
import functools
import hashlib
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from gresbench.core.errors import InputError
from gresbench.suites.aibenchmark.catalog import Shape, Test

DISTRIBUTION, RELEASE = "ai-benchmark", "0.1.2"
_FIX = f"run `pip install --force-reinstall --no-deps {DISTRIBUTION}=={RELEASE}`"
# As many words as the original's sentence, since they set the length of the translation.
_SENTENCE = (
    "Every node in the hall is timed on the same work, and the slow ones go back to their makers."
)


@functools.cache
def _listed_files() -> dict[str, metadata.PackagePath]:
    try:
        installed = metadata.distribution(DISTRIBUTION)
    except metadata.PackageNotFoundError:
        raise InputError(f"{DISTRIBUTION}, which holds the graphs, is missing; {_FIX}") from None
    if installed.version != RELEASE:
        raise InputError(f"{DISTRIBUTION} is at {installed.version}, not {RELEASE}; {_FIX}")
    return {str(file): file for file in installed.files or ()}


@functools.cache
def locate(name: str) -> Path:
    """A file of the distribution, as it was installed. Forks write over the same folder."""
    listed = _listed_files().get(f"ai_benchmark/{name}")
    if listed is None or not (path := Path(str(listed.locate()))).is_file():
        raise InputError(f"{DISTRIBUTION} lacks its file {name}; {_FIX}")
    if listed.hash:
        digest = hashlib.new(listed.hash.mode, path.read_bytes()).digest()
        if base64.urlsafe_b64encode(digest).decode().rstrip("=") != listed.hash.value:
            raise InputError(f"{path} is not the file that {DISTRIBUTION} installed; {_FIX}")
    return path


def inputs(test: Test, count: int, random: np.random.Generator) -> Any:
    """A batch as the original feeds it: in float64, so that the test times its cast and copy."""
    if test.section.task == "translation":
        return _SENTENCE
    if test.section.task == "sentiment":
        return random.uniform(-4, 4, (count, *test.shape))
    return _photographs(f"data/{test.section.task}/{{}}.jpg", count, test.shape)


def targets(test: Test, count: int, random: np.random.Generator) -> Any:
    if len(test.target_shape) == 1:
        (classes,) = test.target_shape
        return np.eye(classes)[random.integers(classes, size=count)]
    suffix = "_segmented" if test.section.task == "segmentation" else ""
    return _photographs(f"data/{test.section.task}/{{}}{suffix}.jpg", count, test.target_shape)


def _photographs(names: str, count: int, shape: Shape) -> Any:
    """The middle of each of the first photographs, at the wanted size."""
    height, width, _ = shape
    batch = np.empty((count, *shape))
    for index in range(count):
        with Image.open(locate(names.format(index))) as image:
            kept_width = min(image.width, image.height * width // height)
            kept_height = min(image.height, image.width * height // width)
            left, top = (image.width - kept_width) // 2, (image.height - kept_height) // 2
            middle = image.crop((left, top, left + kept_width, top + kept_height))
            batch[index] = np.asarray(middle.resize((width, height)))
    return batch
