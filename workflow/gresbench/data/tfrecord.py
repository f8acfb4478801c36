"""Writes TFRecords, and the two files that describe them to tensorflow-datasets.

Examples are encoded here, since the protobuf library copies each JPEG: with it, a conversion takes
1.2 times the CPU time. Its Example class also comes only with TensorFlow or tensorflow-datasets.
"""

import functools
from pathlib import Path
from typing import IO, Any

import google_crc32c

from gresbench.core import files
from gresbench.data.images import Checked
from gresbench.data.index import Entry
from gresbench.data.labels import CLASSES
from gresbench.data.tfrecord_reader import masked


@functools.lru_cache(maxsize=1024)
def _varint(number: int) -> bytes:
    encoded = bytearray()
    while number > 0x7F:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    encoded.append(number)
    return bytes(encoded)


def _field(number: int, payload: bytes, to_follow: int = 0) -> bytes:
    """A length-delimited protobuf field. The caller appends `to_follow` more bytes of payload."""
    return b"%c%b%b" % (number << 3 | 2, _varint(len(payload) + to_follow), payload)


def _feature(key: str, kind: int, values: bytes, to_follow: int = 0) -> bytes:
    """One entry of Features.feature: `kind` is 1 for bytes, 2 for floats, 3 for integers."""
    value = _field(2, _field(kind, values, to_follow), to_follow)
    return _field(1, _field(1, key.encode()) + value, to_follow)


def _text_feature(key: str, value: str) -> bytes:
    return _feature(key, 1, _field(1, value.encode(errors="replace")))


@functools.lru_cache(maxsize=8192)
def _integer_feature(key: str, value: int) -> bytes:
    return _feature(key, 3, _field(1, _varint(value)))


_SAME_FOR_ALL = b"".join(
    [
        _text_feature("image/format", "JPEG"),
        _text_feature("image/colorspace", "RGB"),
        _integer_feature("image/channels", 3),
        *(
            _feature(f"image/object/bbox/{edge}", 2, b"")
            for edge in ("xmin", "xmax", "ymin", "ymax")
        ),
        _feature("image/object/bbox/label", 3, b""),
    ]
)


@functools.cache
def _class_features(synset: str, label: int) -> bytes:
    return (
        _integer_feature("label", label)
        + _integer_feature("image/class/label", label + 1)
        + _text_feature("image/class/synset", synset)
        + _text_feature("image/class/text", synset)
    )


def _example_before_jpeg(entry: Entry, image: Checked) -> bytes:
    """A tf.train.Example with the 15 legacy keys, and TFDS' `label` and `file_name`.

    The JPEG is its last bytes, and is left off so that it is not copied at each level of nesting.
    """
    size = len(image.jpeg)
    features = [
        _SAME_FOR_ALL,
        _class_features(entry.synset, entry.label),
        _integer_feature("image/height", image.height),
        _integer_feature("image/width", image.width),
        _text_feature("image/filename", entry.name),
        _text_feature("file_name", entry.name),
        _feature("image/encoded", 1, _field(1, b"", size), size),
    ]
    return _field(1, b"".join(features), size)


def _checksum(*parts: bytes) -> bytes:
    return masked(functools.reduce(google_crc32c.extend, parts, 0))


def write_example(file: IO[bytes], entry: Entry, image: Checked) -> int:
    """Append one record. Returns the size of its Example."""
    parts = _example_before_jpeg(entry, image), image.jpeg
    length = (size := sum(map(len, parts))).to_bytes(8, "little")
    file.writelines((length, _checksum(length), *parts, _checksum(*parts)))
    return size


def _tfds_feature(python_class: str, **settings: Any) -> dict[str, Any]:
    return {"pythonClassName": f"tensorflow_datasets.core.features.{python_class}", **settings}


_TFDS_FEATURES = {
    "image/encoded": _tfds_feature(
        "image_feature.Image",
        image={"dtype": "uint8", "encodingFormat": "jpeg", "shape": {"dimensions": [-1, -1, 3]}},
    ),
    "image/class/label": _tfds_feature(
        "scalar.Scalar", tensor={"dtype": "int64", "encoding": "none", "shape": {}}
    ),
    "label": _tfds_feature("class_label_feature.ClassLabel", classLabel={"numClasses": CLASSES}),
    "file_name": _tfds_feature("text_feature.Text", text={}),
}


def write_tfds_metadata(
    folder: Path, description: str, splits: dict[str, tuple[list[int], int]]
) -> None:
    """`splits` gives each split's records per shard, and its bytes."""
    features = _tfds_feature(
        "features_dict.FeaturesDict", featuresDict={"features": _TFDS_FEATURES}
    )
    files.write_json(folder / "features.json", features)
    supervised = [{"featureKey": "image/encoded"}, {"featureKey": "label"}]
    info = {
        "name": "gresbench_images",
        "version": "1.0.0",
        "description": description,
        "fileFormat": "tfrecord",
        "supervisedKeys": {"tuple": {"items": supervised}},
        "splits": [
            {
                "name": name,
                "filepathTemplate": "{SPLIT}-{SHARD_X_OF_Y}",
                "shardLengths": lengths,
                "numBytes": size,
            }
            for name, (lengths, size) in splits.items()
        ],
    }
    files.write_json(folder / "dataset_info.json", info)
