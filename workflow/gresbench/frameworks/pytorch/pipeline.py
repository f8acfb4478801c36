"""The input pipeline: TFRecords to endless batches of uint8 images, with labels from 1.

It preprocesses as the TensorFlow pipeline does. Unlike the rest of this folder, it needs Pillow.
"""

import functools
import random
from collections.abc import Generator, Iterator
from itertools import islice

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from gresbench.core.case import Case, Options
from gresbench.core.errors import InputError
from gresbench.data import colour_jitter, crops, decoding, record_stream, tfrecord_reader
from gresbench.data.external_shards import Keys
from gresbench.data.labels import CLASSES
from gresbench.data.shards import Split
from gresbench.frameworks.pytorch import input_workers
from gresbench.frameworks.pytorch.input_workers import Example


def image_batches(
    split: Split, size: int, case: Case, rank: int, *, workers: int, distortions: bool = False
) -> Generator[tuple[Tensor, Tensor], None, None]:
    """Batches for one device: random crops of `train`, central crops of `validation`.

    Each of the case's devices, numbered by `rank`, reads its own part of the split. A batch is
    valid until the next is asked for. With no `workers`, it is made when it is asked for.
    Workers are forked by this call. They end when the result is closed or dropped, or when the
    calling thread ends.
    """
    part = record_stream.part_of(split, case.devices, rank)
    seed = f"{Options.of(case).seed}/{rank}"
    examples = functools.partial(_examples, split, part, seed, size, distortions)
    if workers:
        return input_workers.batches(examples, workers, case.batch_size, size)
    return _batches_in_this_thread(examples(0, 1), case.batch_size, size)


def record_batches(split: Split, case: Case) -> Iterator[list[bytes]]:
    """What `image_batches` reads for the first device, with nothing decoded."""
    part = record_stream.part_of(split, case.devices, 0)
    seed = f"{Options.of(case).seed}/0" if split.name == "train" else None
    records = (record.data for record in record_stream.endless(part, seed))
    return iter(lambda: list(islice(records, case.batch_size)), None)


def _batches_in_this_thread(
    examples: Iterator[Example], batch_size: int, size: int
) -> Generator[tuple[Tensor, Tensor], None, None]:
    images = np.empty((batch_size, size, size, 3), np.uint8)
    labels = np.empty(batch_size, np.int64)
    while True:
        for index in range(batch_size):
            images[index], labels[index] = next(examples)
        yield torch.from_numpy(images), torch.from_numpy(labels)


def _examples(
    split: Split,
    part: list[record_stream.Section],
    seed: str,
    size: int,
    distortions: bool,
    worker: int,
    workers: int,
) -> Iterator[Example]:
    training = split.name == "train"
    rng = random.Random(f"{seed}/{worker}/pixels")
    choose_box = functools.partial(crops.random_box, rng) if training else crops.central_box
    for record in record_stream.endless(part, seed if training else None, worker, workers):
        try:
            encoded, label = _parse(record.data, split.keys)
            pixels = decoding.decode_crop(encoded, choose_box)
        except ValueError as error:
            raise InputError(
                f"{record.shard} has a damaged record at byte {record.position:,} ({error}); "
                "restore the file, or name the images themselves as the source"
            ) from None
        image = resize(pixels[:, ::-1] if training and rng.random() < 0.5 else pixels, size)
        if training and distortions:
            image = colour_jitter.apply(image, colour_jitter.draw(rng))
        yield image, label


def _parse(record: bytes, keys: Keys) -> tuple[memoryview, int]:
    """The encoded image, and its label counted from 1."""
    image, label = tfrecord_reader.image_and_label(record, keys.image, keys.label)
    if not 0 <= label < keys.first_label + CLASSES:  # on a GPU, the loss would fail with no cause
        raise ValueError(f"its label is {label}")
    return image, label + 1 - keys.first_label


def resize(pixels: decoding.Pixels, size: int) -> NDArray[np.uint8]:
    """Bilinear, to [size, size, 3]. Pillow's own resize antialiases, and TensorFlow's does not."""
    # The kernel is fast only if all four strides say channels-last, that of the batch too.
    channels = pixels.copy().view(np.uint8).reshape(1, *pixels.shape, 4)
    resized = torch.nn.functional.interpolate(
        torch.from_numpy(channels.transpose(0, 3, 1, 2)), (size, size), mode="bilinear"
    )
    padded = np.ascontiguousarray(resized.numpy().transpose(0, 2, 3, 1))
    # Pillow drops the fourth byte faster than NumPy does.
    image = Image.frombuffer("RGBX", (size, size), padded, "raw", "RGBX", 0, 1)
    return np.frombuffer(image.tobytes("raw", "RGB"), np.uint8).reshape(size, size, 3)
