"""Every image of a source with its split and label, in the shuffled order of the shards."""

import hashlib
import os
import random
import re
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from gresbench.core.case import short_hash
from gresbench.core.errors import InputError
from gresbench.data.labels import CLASSES, imagenet_labels, validation_synsets
from gresbench.data.walk import SYNSET, TRAIN_TAR, ImageFile, split_named, walk

_SHUFFLE_SEED = 12345
_NUMBERED = re.compile(r"ILSVRC2012_(val|test)_(\d{8})")
_LOCATION = struct.Struct("<IQQ")  # container, offset, size


class Entry(NamedTuple):
    name: str
    synset: str  # or the class folder's name
    label: int  # from 0
    container: Path
    offset: int  # 0 if it is not in a tar
    size: int

    @property
    def file(self) -> Path:
        return self.container if self.offset else self.container / self.name


@dataclass(frozen=True)
class Index:
    # An entry is one bytes object, not a tuple of several, so that ImageNet fits in about 150 MB.
    splits: dict[str, list[bytes]]
    containers: list[Path]
    labels: dict[str, int]
    fingerprint: str

    @staticmethod
    def size(packed: bytes) -> int:
        return int.from_bytes(packed[-8:], "little")

    def entry(self, packed: bytes) -> Entry:
        name, synset, location = packed.split(b"\0", 2)
        container, offset, size = _LOCATION.unpack(location)
        class_name = os.fsdecode(synset)
        return Entry(
            os.fsdecode(name),
            class_name,
            self.labels[class_name],
            self.containers[container],
            offset,
            size,
        )


def build_index(source: Path) -> Index:
    splits: dict[str, list[bytes]] = {}
    containers: dict[Path, int] = {}
    classes: set[str] = set()
    unlabelled = 0
    for found in walk(source):
        if (split := _split_of(found)) == "test":
            unlabelled += 1
            continue
        classes.add(synset := _class_of(found))
        container = containers.setdefault(found.container, len(containers))
        location = _LOCATION.pack(container, found.offset, found.size)
        splits.setdefault(split, []).append(os.fsencode(f"{found.name}\0{synset}\0") + location)
    if unlabelled:
        print(f"leaving out {unlabelled:,} images as a test split; a class cannot be named test")
    if "train" not in splits:
        raise InputError(
            f"no training images in {source}; expected {TRAIN_TAR}, or a folder of images "
            "for each class, such as train/n01440764/"
        )

    digest = hashlib.sha256()
    for split, entries in sorted(splits.items()):
        entries.sort()  # so that tars and folders of the same images give the same shards
        previous = None
        for packed in entries:
            identity, size = packed[: -_LOCATION.size], packed[-8:]
            if identity == previous:
                name = os.fsdecode(identity.split(b"\0")[0])
                raise InputError(f"{source} holds {name} twice; name a folder with one copy")
            digest.update(split.encode() + identity + size)
            previous = identity
        random.Random(_SHUFFLE_SEED).shuffle(entries)
    labels, fingerprint = _assign_labels(classes, source), short_hash(digest.hexdigest())
    return Index(dict(sorted(splits.items())), list(containers), labels, fingerprint)


def _split_of(found: ImageFile) -> str:
    """The folder decides before the name: Imagenette trains on some ImageNet validation images."""
    for folder in found.folders:
        if split := _split_or_test(folder):
            return split
    numbered = _NUMBERED.match(found.name)
    return (numbered and _split_or_test(numbered[1])) or "train"


def _split_or_test(name: str) -> str | None:
    return "test" if name.lower() == "test" else split_named(name)


def _class_of(found: ImageFile) -> str:
    folder = found.folders[-1] if found.folders else ""
    if SYNSET.fullmatch(folder):
        return folder
    numbered = _NUMBERED.match(found.name)
    if numbered and int(numbered[2]) in validation_synsets():
        # By number, not by position, which would mislabel any subset.
        return validation_synsets()[int(numbered[2])]
    if prefix := SYNSET.match(found.name):
        return prefix[0]
    if folder and not _split_or_test(folder):
        return folder
    raise InputError(
        f"cannot tell the class of {found.name} in {found.container}; "
        "put it in a class folder, or remove it"
    )


def _assign_labels(classes: set[str], source: Path) -> dict[str, int]:
    """ImageNet's labels for any subset of it; for other images, the folders in order."""
    known = imagenet_labels()
    unknown = sorted(classes - known.keys())
    if not unknown:
        return {synset: known[synset] for synset in classes}
    if len(unknown) < len(classes):
        raise InputError(
            f"{source} mixes ImageNet's classes with others, such as '{unknown[0]}'; "
            "move those away"
        )
    if len(unknown) > CLASSES:
        raise InputError(f"{source} has {len(unknown)} classes, and the models take {CLASSES}")
    return {name: label for label, name in enumerate(unknown)}
