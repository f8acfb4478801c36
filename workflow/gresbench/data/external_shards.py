"""TFRecords that another tool wrote: the legacy scripts, or tensorflow-datasets."""

import json
import math
import re
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from gresbench.core.case import short_hash
from gresbench.core.errors import InputError
from gresbench.data import tfrecord_reader
from gresbench.data.labels import CLASSES, IMAGENET_IMAGES
from gresbench.data.walk import Listing, listing, split_folder

TFDS_INFO, TFDS_FEATURES = "dataset_info.json", "features.json"
_SHARD = re.compile(
    r"(?P<stem>(?:\w+-)?(?P<split>train|validation)(?:\.tfrecords?)?)"
    r"-\d{5}-of-(?P<count>\d{5})(?P<suffix>\.tfrecords?)?"
)

_RECORDS_CHECKED = 4  # more than one, since ImageNet holds a PNG
_SHARDS_ALWAYS_COUNTED = 8
_FIX = "restore them, or name the images themselves as the source"


class Keys(NamedTuple):
    image: str
    label: str
    first_label: int


LEGACY_KEYS, TFDS_KEYS = Keys("image/encoded", "image/class/label", 1), Keys("image", "label", 0)


@dataclass(frozen=True)
class Shards:
    """One split's files."""

    split: str
    sizes: dict[Path, int]
    keys: Keys
    lengths: list[int] | None  # records in each; the legacy scripts do not state them

    @property
    def fingerprint(self) -> str:
        return short_hash([[(path.name, size) for path, size in self.sizes.items()], self.lengths])

    @property
    def non_empty(self) -> list[Path]:
        """The legacy scripts write 1024 shards, however few the images."""
        return [path for path, size in self.sizes.items() if size]


def find(folder: Path, split: str) -> Shards:
    """List a split's shards, and make sure that all of them are there."""
    parent, names = folder, shard_names(contents := listing(folder), split)
    if not names and (below := split_folder(contents, split)):
        parent, names = below, shard_names(listing(below), split)
    is_tfds = any("-" in name["stem"] for name in names) or not names
    lengths = _stated_lengths(parent, split) if is_tfds and (parent / TFDS_INFO).exists() else None
    sets = {(name["stem"], int(name["count"]), name["suffix"] or "") for name in names}
    if len(sets) != 1:
        raise InputError(
            f"{folder} does not hold one set of {split}-NNNNN-of-NNNNN shards; "
            "make them with `gresbench convert SOURCE OUT`"
        )
    stem, count, suffix = sets.pop()
    if lengths is not None and len(lengths) != count:
        raise InputError(f"{parent / TFDS_INFO} states {len(lengths)} shards, not {count}; {_FIX}")
    paths = [parent / f"{stem}-{index:05d}-of-{count:05d}{suffix}" for index in range(count)]
    sizes = sizes_of(paths, split, _FIX)
    if not any(sizes.values()):
        raise InputError(f"the {split} shards in {parent} are empty")
    return Shards(split, sizes, LEGACY_KEYS if lengths is None else TFDS_KEYS, lengths)


def sizes_of(shards: list[Path], split: str, advice: str) -> dict[Path, int]:
    if missing := [shard for shard in shards if not shard.is_file()]:
        raise InputError(
            f"{missing[0].parent} lacks {len(missing)} of its {len(shards)} {split} shards, "
            f"such as {missing[0].name}; {advice}"
        )
    return {shard: shard.stat().st_size for shard in shards}


def shard_names(found: Listing, split: str) -> list[re.Match[str]]:
    names = (_SHARD.fullmatch(path.name) for path in found.files)
    return [name for name in names if name and name["split"] == split]


def _stated_lengths(folder: Path, split: str) -> list[int]:
    try:
        info = json.loads((folder / TFDS_INFO).read_bytes())
        file_format = info.get("fileFormat", "tfrecord")
        splits = {entry["name"]: [*map(int, entry["shardLengths"])] for entry in info["splits"]}
        classes = _stated_classes(folder)
    except (ValueError, KeyError, TypeError, AttributeError, IsADirectoryError) as error:
        raise InputError(
            f"{TFDS_INFO} and {TFDS_FEATURES} in {folder} are not as tensorflow-datasets "
            f"writes them ({type(error).__name__}: {error}); {_FIX}"
        ) from None
    if file_format != "tfrecord":
        raise InputError(
            f"{folder} is in tensorflow-datasets' {file_format} format, which cannot be read; "
            "prepare it with `--file_format=tfrecord`, or name the images themselves"
        )
    if split not in splits:
        raise InputError(f"{folder} has no {split} split; name a data set that has one")
    if classes > CLASSES:
        raise InputError(f"{folder} has {classes:,} classes, and the models take {CLASSES}")
    return splits[split]


def _stated_classes(folder: Path) -> int:
    """0 if it is not stated, as in folders from early releases of tensorflow-datasets."""
    if not (folder / TFDS_FEATURES).exists():
        return 0
    stated = json.loads((folder / TFDS_FEATURES).read_bytes())
    label = stated.get("featuresDict", {}).get("features", {}).get(TFDS_KEYS.label, {})
    return int(label.get("classLabel", {}).get("numClasses", 0))


def check(shards: Shards) -> None:
    """Read the first records, and count those of the shards most likely to be truncated."""
    _check_records(shards)
    paths, counts = list(shards.sizes), _sample_counts(shards)
    if shards.lengths is None:
        # The legacy scripts leave gaps only if there are fewer images than shards.
        used = paths[: paths.index(shards.non_empty[-1])] if max(counts.values()) > 1 else []
        wrong = [path for path in used if not shards.sizes[path]]
    else:
        stated = dict(zip(paths, shards.lengths, strict=True))
        counts |= {path: 0 for path in paths if not shards.sizes[path]}
        wrong = [path for path, count in counts.items() if count != stated[path]]
    if wrong:
        raise InputError(f"{wrong[0]} does not hold the records that were written; {_FIX}")


def _check_records(shards: Shards) -> None:
    keys, folder = shards.keys, shards.non_empty[0].parent
    records = chain.from_iterable(map(tfrecord_reader.examples, shards.non_empty))
    any_jpeg = False
    for example in islice(records, _RECORDS_CHECKED):
        image, label = example.get(keys.image), example.get(keys.label)
        if not (isinstance(image, bytes) and isinstance(label, int)):
            raise InputError(
                f"the records in {folder} need an encoded image under '{keys.image}' and a "
                f"number under '{keys.label}', but have {', '.join(sorted(example)) or 'neither'}; "
                "name other TFRecords, or the images themselves"
            )
        if not 0 <= label < keys.first_label + CLASSES:
            raise InputError(
                f"a record in {folder} has the label {label}, and the models take "
                f"{keys.first_label} to {keys.first_label + CLASSES - 1}; name other TFRecords"
            )
        any_jpeg |= image.startswith(b"\xff\xd8")
    if not any_jpeg:
        raise InputError(
            f"the images in {folder} are not JPEGs, so they would not cost what ImageNet costs "
            "to decode; name other TFRecords, or the images themselves"
        )


def _sample_counts(shards: Shards) -> dict[Path, int]:
    """The records in the first shard, the last, and the smallest of the rest."""
    first, last = shards.non_empty[0], shards.non_empty[-1]
    smallest = min(shards.non_empty[1:-1], key=shards.sizes.__getitem__, default=first)
    return {
        path: tfrecord_reader.count_records(path) for path in dict.fromkeys((first, smallest, last))
    }


def count_images(shards: Shards) -> int:
    if shards.lengths is not None:
        return sum(shards.lengths)
    if len(shards.non_empty) > _SHARDS_ALWAYS_COUNTED and _is_all_of_imagenet(shards):
        return IMAGENET_IMAGES[shards.split]
    return sum(map(tfrecord_reader.count_records, shards.non_empty))


def _is_all_of_imagenet(shards: Shards) -> bool:
    """Whether the shards are as long as ImageNet's: counting them all would take a million reads.

    One script spreads the images evenly. Another fills each shard, and the last takes what is left.
    """
    images, count = IMAGENET_IMAGES[shards.split], len(shards.non_empty)
    *others, last = _sample_counts(shards).values()
    fewest, most = images // count, math.ceil(images / count)
    even = {*others, last} <= {fewest, most}
    return even or (set(others) == {most} and last == images - most * (count - 1))
