"""Builders of ImageNet in the forms that sites hold it, without TensorFlow."""

import json
import struct

from gresbench.data import tfrecord
from helpers import picture, plan_of

JPEG = picture()


def record(features):
    encoded = [
        tfrecord._feature(key, 1, tfrecord._field(1, value))
        if isinstance(value, bytes)
        else tfrecord._integer_feature(key, value % 2**64)
        for key, value in features.items()
    ]
    example = tfrecord._field(1, b"".join(encoded))
    length = struct.pack("<Q", len(example))
    return length + tfrecord._checksum(length) + example + tfrecord._checksum(example)


def legacy_files(labels=((1, 2), (3, 4), (5, 1000)), *, split="train", image=lambda _: JPEG):
    """A shard for each group of labels."""
    return {
        f"{split}-{index:05d}-of-{len(labels):05d}": b"".join(
            record({"image/encoded": image(label), "image/class/label": label}) for label in shard
        )
        for index, shard in enumerate(labels)
    }


def tfds_files(features=None, *, name="imagenet2012", form="tfrecord", lengths=(2, 2)):
    splits = [{"name": "train", "shardLengths": [*map(str, lengths)]}]
    info = json.dumps({"name": name, "fileFormat": form, "splits": splits}).encode()
    shard = 2 * record(features or {"image": JPEG, "label": 0})
    shards = {f"{name}-train.{form}-{index:05d}-of-00002": shard for index in range(2)}
    return shards | {"dataset_info.json": info}


def under(folder, contents):
    return {f"{folder}/{name}": data for name, data in contents.items()}


def planned(source, data_dir):
    """The data set as a plan has it."""
    return plan_of(
        targets={"here": {"device_kind": "cpu"}},
        benchmarks=[{"data": "imagenet"}],
        datasets={"imagenet": {"source": str(source)}},
        data_dir=str(data_dir),
    ).datasets["imagenet"]


def everything(folder):
    paths = [folder, *folder.rglob("*")]
    return {path: (path.stat().st_size, path.stat().st_mtime_ns) for path in paths}
