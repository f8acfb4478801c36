"""The input pipeline: TFRecords to endless batches of uint8 images, with labels from 1."""

import os
from pathlib import Path
from typing import Any

import tensorflow as tf

from gresbench.core.case import Case, Options
from gresbench.core.errors import InputError
from gresbench.data.external_shards import LEGACY_KEYS, Keys
from gresbench.data.shards import Split

IMAGE, LABEL = LEGACY_KEYS.image, LEGACY_KEYS.label
_SHARDS_AT_ONCE = 10
_SHUFFLE_BUFFER = 2048  # conversion has already shuffled the images across shards
_CENTRAL_FRACTION = 224 / 256


def image_batches(
    split: Split, size: int, case: Case, rank: int = 0, *, distortions: bool = False
) -> Any:
    """Batches for one device each: random crops of `train`, central crops of `validation`.

    Each of the case's nodes, numbered by `rank`, reads its own part of the split.
    """

    def decode(record: Any) -> tuple[Any, Any]:
        example = record if split.manifest else _parse_foreign(record, split.keys)
        if split.name == "train":
            image = _resize(_random_crop(example[IMAGE]), size)
            image = _jitter_colour(image) if distortions else image
            # Flipping and batching uint8 moves a quarter of the bytes.
            return tf.image.random_flip_left_right(_to_bytes(image)), example[LABEL]
        return _to_bytes(_resize(_central_crop(example[IMAGE]), size)), example[LABEL]

    cpus = len(os.sched_getaffinity(0))
    return _batched(_records(split, case, rank).map(decode, num_parallel_calls=cpus), case)


def record_batches(split: Split, case: Case) -> Any:
    """What `image_batches` reads, with nothing decoded."""
    return _batched(_records(split, case, 0), case)


def _records(split: Split, case: Case, rank: int) -> Any:
    seed = Options.of(case).seed
    records = _read_part(split, seed, case.nodes, rank)
    if split.name == "train":
        records = records.shuffle(min(split.images, _SHUFFLE_BUFFER), seed=seed)
    return records.repeat()


def _batched(examples: Any, case: Case) -> Any:
    batches = examples.batch(case.batch_size, drop_remainder=True).prefetch(case.devices_per_node)
    # Buffers fill during compilation. If they were deep, a short run would live off them and
    # overstate what the pipeline can deliver, so they hold about two steps and do not grow.
    settings = tf.data.Options()
    settings.autotune.enabled = False
    settings.experimental_optimization.inject_prefetch = False
    settings.threading.private_threadpool_size = len(os.sched_getaffinity(0))
    settings.threading.max_intra_op_parallelism = 1
    return batches.with_options(settings)


def offline_tfds() -> Any:
    """tensorflow_datasets, with its calls to Google's servers switched off."""
    import tensorflow_datasets as tfds
    from tensorflow_datasets.core import visibility
    from tensorflow_datasets.core.utils import gcs_utils

    gcs_utils._is_gcs_disabled = True
    visibility.set_availables([visibility.DatasetType.TFDS_PUBLIC])
    return tfds


def _read_part(split: Split, seed: int, ranks: int, rank: int) -> Any:
    if not 0 <= rank < ranks:
        raise ValueError(f"rank {rank} of {ranks}")
    if split.images < ranks:
        raise InputError(f"{split.folder} has fewer images than the {ranks} nodes; use more images")
    read = _read_with_tfds if split.manifest else _read_foreign
    if len(_filled(split)) >= ranks:
        return read(split, seed if split.name == "train" else None, ranks, rank)
    # Every rank reads the files in the same order, and keeps its own records.
    return read(split, None, 1, 0).shard(ranks, rank)


def _filled(split: Split) -> list[Path]:
    return [shard for shard in split.shards if shard.stat().st_size]


def _read_with_tfds(split: Split, seed: int | None, ranks: int, rank: int) -> Any:
    """One rank's files; in order if there is no seed."""
    tfds = offline_tfds()
    return tfds.builder_from_directory(split.folder).as_dataset(
        split=split.name,
        shuffle_files=seed is not None,
        decoders={IMAGE: tfds.decode.SkipDecoding()},
        read_config=tfds.ReadConfig(
            input_context=tf.distribute.InputContext(ranks, rank) if ranks > 1 else None,
            shuffle_seed=seed,
            shuffle_reshuffle_each_iteration=True,
            interleave_cycle_length=_SHARDS_AT_ONCE,
            interleave_block_length=1,
            num_parallel_calls_for_interleave_files=_SHARDS_AT_ONCE,
            num_parallel_calls_for_decode=None,
            try_autocache=False,  # or a small data set is read from memory, not from storage
            skip_prefetch=True,
        ),
    )


def _read_foreign(split: Split, seed: int | None, ranks: int, rank: int) -> Any:
    """The same for another tool's shards, whose records are left unparsed."""
    names = [str(shard) for shard in _filled(split)[rank::ranks]]
    paths = tf.data.Dataset.from_tensor_slices(names)
    if seed is not None:
        paths = paths.shuffle(len(names), seed=seed)
    return tf.data.TFRecordDataset(paths, num_parallel_reads=_SHARDS_AT_ONCE)


def _parse_foreign(record: Any, keys: Keys) -> dict[str, Any]:
    """An example as our own shards hold it. Other tools may have left ImageNet's PNG as it is."""
    features = {
        keys.image: tf.io.FixedLenFeature([], tf.string),
        keys.label: tf.io.FixedLenFeature([], tf.int64),
    }
    example = tf.io.parse_single_example(record, features)
    image = example[keys.image]
    jpeg = tf.cond(tf.io.is_jpeg(image), lambda: image, lambda: _as_jpeg(image))
    return {IMAGE: jpeg, LABEL: example[keys.label] + (1 - keys.first_label)}


def _as_jpeg(image: Any) -> Any:
    pixels = tf.io.decode_image(image, channels=3, expand_animations=False)
    return tf.io.encode_jpeg(pixels, quality=100)


def _random_crop(jpeg: Any) -> Any:
    """Inception's crop. Only the pixels inside it are decoded."""
    corner, extent, _ = tf.image.sample_distorted_bounding_box(
        tf.io.extract_jpeg_shape(jpeg),
        bounding_boxes=tf.zeros([1, 0, 4]),
        min_object_covered=0.1,
        aspect_ratio_range=(0.75, 1.33),
        area_range=(0.05, 1.0),
        max_attempts=100,
        use_image_if_no_bounding_boxes=True,
    )
    return tf.io.decode_and_crop_jpeg(jpeg, tf.concat([corner[:2], extent[:2]], 0), channels=3)


def _central_crop(jpeg: Any) -> Any:
    shape = tf.io.extract_jpeg_shape(jpeg)[:2]
    side = tf.cast(tf.cast(tf.reduce_min(shape), tf.float32) * _CENTRAL_FRACTION, tf.int32)
    side = tf.maximum(side, 1)
    window = tf.concat([(shape - side) // 2, [side, side]], 0)
    return tf.io.decode_and_crop_jpeg(jpeg, window, channels=3)


def _resize(image: Any, size: int) -> Any:
    """The kernel is slower on bytes than a cast and the kernel on floats together."""
    return tf.image.resize(tf.cast(image, tf.float32), (size, size), method="bilinear")


def _jitter_colour(image: Any) -> Any:
    image = tf.image.random_brightness(image / 255, 32 / 255)
    image = tf.image.random_saturation(image, 0.5, 1.5)
    image = tf.image.random_hue(image, 0.2)
    image = tf.image.random_contrast(image, 0.5, 1.5)
    return tf.clip_by_value(image, 0.0, 1.0) * 255


def _to_bytes(image: Any) -> Any:
    return tf.cast(image, tf.uint8)
