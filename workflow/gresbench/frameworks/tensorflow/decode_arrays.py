"""Turns the published files of a keras data set into arrays.

tensorflow-datasets decodes MNIST, CIFAR-10 and IMDB, from files that are already here. It loads
TensorFlow, so this runs as a job and not on a login node.
"""

import gzip
import re
import shutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from gresbench.core import files
from gresbench.core.errors import InputError, gist
from gresbench.data import arrays, text
from gresbench.data.arrays import SETS, Arrays
from gresbench.data.sources import Dataset
from gresbench.frameworks.tensorflow import load_tensorflow

# As keras.datasets numbers words: 0 is padding.
_START, _RARE, _FIRST_WORD = 1, 2, 3
_REUTERS_SEED, _REUTERS_TRAINING = 113, 0.8


def stage(dataset: Dataset) -> None:
    with files.sole_writer(dataset.arrays):
        if dataset.is_converted:
            return
        found = arrays.find_originals(dataset.name, dataset.originals)
        load_tensorflow()
        try:
            with tempfile.TemporaryDirectory(prefix=".tfds", dir=dataset.arrays) as work:
                decoded = _decode(dataset.name, found, Path(work).absolute())
        except MemoryError:
            raise
        except Exception as error:  # each decoder has errors of its own
            raise InputError(
                f"{dataset.originals} cannot be read as {dataset.name} "
                f"({type(error).__name__}: {gist(error)})"
            ) from None
        arrays.write(decoded, dataset.arrays)
    print(f"{dataset.name}: {len(decoded.labels):,} training examples in {dataset.arrays}")


def _decode(name: str, found: Path | dict[str, Path], work: Path) -> Arrays:
    if name == "reuters":
        assert isinstance(found, dict)
        return _reuters(*found.values())
    builder = (
        _tfds().builder_from_directory(found)
        if isinstance(found, Path)
        else prepare(name, found, work)
    )
    (inputs, labels), (test_inputs, test_labels) = (
        zip(*builder.as_dataset(split, as_supervised=True).as_numpy_iterator(), strict=True)
        for split in ("train", "test")
    )
    if name == "imdb":
        inputs, test_inputs = _reviews(inputs, test_inputs)
    return Arrays(*map(np.array, (inputs, labels, test_inputs, test_labels)))


def _tfds() -> Any:
    from gresbench.frameworks.tensorflow.pipeline import offline_tfds

    tfds = offline_tfds()
    tfds.disable_progress_bar()
    return tfds


def prepare(name: str, found: dict[str, Path], work: Path) -> Any:
    """A builder that has prepared the data set below `work`."""
    tfds, manual = _tfds(), work / "manual"
    from tensorflow_datasets.core.download import checksums

    kind, _, version = str(SETS[name].tfds).rpartition("/")
    builder = tfds.builder(kind, version=version, data_dir=work, try_gcs=False)
    _gather(found, manual)
    # The builder downloads any file that is not here, so this fails first. It also insists on the
    # published checksums: downloads have met those, and a site's copy may be packed anew.
    present = {
        url: checksums.compute_url_info(manual / wanted.filename)
        for url, wanted in builder.url_infos.items()
    }
    config = tfds.download.DownloadConfig(manual_dir=manual, try_download_gcs=False)
    published = dict(builder.url_infos)  # which all builders of this kind share
    builder.url_infos.update(present)
    try:
        builder.download_and_prepare(download_dir=work / "downloads", download_config=config)
    finally:
        builder.url_infos.update(published)
    return builder


def _gather(found: dict[str, Path], folder: Path) -> None:
    """Packed, and under their published names."""
    folder.mkdir()
    for name, path in found.items():
        with path.open("rb") as original:
            if original.peek(2).startswith(b"\x1f\x8b"):
                (folder / name).symlink_to(path.absolute())
                continue
            with gzip.open(folder / name, "wb", compresslevel=1) as packed:
                shutil.copyfileobj(original, packed)


def _reviews(training: Any, test: Any) -> tuple[Any, Any]:
    """Words by their rank in the training split, padded or cut at the front."""

    def words(review: bytes) -> list[str]:
        return re.findall(r"[\w']+", review.decode().lower().replace("<br />", " "))

    (length,) = SETS["imdb"].shape
    every_word = (word for review in training for word in words(review))
    numbers = text.rank(every_word, SETS["imdb"].values, _FIRST_WORD)

    def numbered(reviews: Any) -> Any:
        rows = np.zeros((len(reviews), length), np.uint16)
        for row, review in zip(rows, reviews, strict=True):
            last = [_START, *(numbers.get(word, _RARE) for word in words(review))][-length:]
            row[-len(last) :] = last
        return rows

    return numbered(training), numbered(test)


def _reuters(path: Path) -> Arrays:
    """Split as Keras does. Its `load_data` would download the file if it doubted this one."""
    from keras.src.datasets.npz_utils import load_npz  # unlike NumPy's, it runs no pickled code

    stored = load_npz(path)
    order = np.random.RandomState(_REUTERS_SEED).permutation(len(stored["y"]))
    (width,) = SETS["reuters"].shape
    holds = np.zeros((len(order), width), np.uint8)
    for row, newswire in zip(holds, stored["x"][order], strict=True):
        shifted = np.array(newswire, int) + _FIRST_WORD
        row[[_START, *np.where(shifted < width, shifted, _RARE)]] = 1
    labels, split = stored["y"][order], int(_REUTERS_TRAINING * len(order))
    return Arrays(holds[:split], labels[:split], holds[split:], labels[split:])
