"""The keras suite's data sets: their published files, and the arrays that jobs train on."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gresbench.core import files
from gresbench.core.case import short_hash
from gresbench.core.errors import InputError

FORMAT_VERSION = 1
MANIFEST, _ARRAYS = "arrays.json", "arrays.npz"


@dataclass(frozen=True)
class ArraySet:
    url: str  # of the folder that holds the files
    files: dict[str, tuple[int | None, str]]  # their bytes, if known, and SHA-256
    tfds: str | None  # name/version in tensorflow-datasets
    examples: int  # in the training split
    shape: tuple[int, ...]  # of one input
    values: int  # inputs are whole numbers below this
    classes: int


SETS = {
    "mnist": ArraySet(
        "https://storage.googleapis.com/cvdf-datasets/mnist",
        {
            "train-images-idx3-ubyte.gz": (
                9_912_422,
                "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609",
            ),
            "train-labels-idx1-ubyte.gz": (
                28_881,
                "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c",
            ),
            "t10k-images-idx3-ubyte.gz": (
                1_648_877,
                "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
            ),
            "t10k-labels-idx1-ubyte.gz": (
                4_542,
                "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
            ),
        },
        "mnist/3.0.1",
        examples=60_000,
        shape=(28, 28, 1),
        values=256,
        classes=10,
    ),
    "cifar10": ArraySet(
        "https://www.cs.toronto.edu/~kriz",
        {
            "cifar-10-binary.tar.gz": (
                170_052_171,
                "c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd",
            )
        },
        "cifar10/3.0.2",
        examples=50_000,
        shape=(32, 32, 3),
        values=256,
        classes=10,
    ),
    "imdb": ArraySet(  # an input is the last 200 words of a review
        "https://ai.stanford.edu/~amaas/data/sentiment",
        {
            "aclImdb_v1.tar.gz": (
                84_125_825,
                "c40f74a18d3b61f90feba1e17730e0d38e8b97c05fde7008942e91923d1658fe",
            )
        },
        "imdb_reviews/plain_text/1.0.0",
        examples=25_000,
        shape=(200,),
        values=20_000,
        classes=2,
    ),
    "reuters": ArraySet(  # an input marks which of 1,000 words a newswire holds
        "https://storage.googleapis.com/tensorflow/tf-keras-datasets",
        {"reuters.npz": (None, "d6586e694ee56d7a4e65172e12b3e987c03096cb01eab99753921ef915959916")},
        None,
        examples=8_982,
        shape=(1000,),
        values=2,
        classes=46,
    ),
}


class Arrays(NamedTuple):
    inputs: Any
    labels: Any
    test_inputs: Any = None
    test_labels: Any = None


def synthetic(name: str, examples: int) -> Arrays:
    """Noise, of the real set's shape and range."""
    spec, random = SETS[name], np.random.default_rng(0)
    dtype = np.min_scalar_type(spec.values - 1)
    inputs = random.integers(spec.values, size=(examples, *spec.shape), dtype=dtype)
    return Arrays(inputs, random.integers(spec.classes, size=examples))


def find_originals(name: str, source: Path) -> Path | dict[str, Path]:
    """A folder that tensorflow-datasets has prepared, or each published file by its name.

    MNIST's files are also found unpacked, as many copies of it are.
    """
    spec = SETS[name]
    if source.is_file() and len(spec.files) == 1:
        return dict.fromkeys(spec.files, source)
    if spec.tfds:
        parts = spec.tfds.split("/")
        for prepared in (source.joinpath(*parts[start:]) for start in range(len(parts) + 1)):
            if (prepared / "dataset_info.json").is_file():
                return prepared
    found = {}
    for file in spec.files:
        unpacked = file.removesuffix(".gz")
        spellings = [file, unpacked, unpacked.replace("-idx", ".idx")] if "-idx" in file else [file]
        if not (present := [name for name in spellings if (source / name).is_file()]):
            other = f", nor tensorflow-datasets' {spec.tfds}" if spec.tfds else ""
            raise InputError(f"datasets.{name}.source: {source} does not hold {file}{other}")
        found[file] = source / present[0]
    return found


def write(arrays: Arrays, folder: Path) -> None:
    """The manifest comes last, and marks the folder as complete."""
    with files.atomic(folder / _ARRAYS) as file:
        np.savez(file, **arrays._asdict())
    manifest = {"fingerprint": _fingerprint(arrays), "examples": len(arrays.labels)}
    files.write_stored(folder / MANIFEST, FORMAT_VERSION, manifest)


def _fingerprint(arrays: Arrays) -> str:
    return short_hash([hashlib.sha256(array.tobytes()).hexdigest() for array in arrays])


def describe(folder: Path) -> dict[str, Any]:
    """The `dataset` entry of a record. It is held against the arrays themselves."""
    manifest, arrays = files.read_stored(folder / MANIFEST, FORMAT_VERSION), read(folder)
    fingerprint, examples = _fingerprint(arrays), len(arrays.labels)
    try:
        stated = manifest["fingerprint"], manifest["examples"]
    except KeyError as error:
        raise files.damaged(folder / MANIFEST, error) from None
    if stated != (fingerprint, examples):
        raise InputError(
            f"{folder / MANIFEST} does not describe {_ARRAYS}, so one of them is damaged; "
            "remove their folder to convert it again"
        )
    return {"kind": "real", "fingerprint": fingerprint, "images": examples}


def read(folder: Path) -> Arrays:
    try:
        with (folder / _ARRAYS).open("rb") as file, np.load(file) as stored:
            return Arrays(*(stored[name] for name in Arrays._fields))
    except Exception as error:  # a damaged header can raise nearly anything in zipfile or NumPy
        raise InputError(
            f"{folder / _ARRAYS} cannot be read ({error}); remove its folder to convert it again"
        ) from None
