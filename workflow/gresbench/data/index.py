"""Every image of a source with its split and label, in the shuffled order of the shards."""

import hashlib
import os
import random
import re
import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from gresbench.core.case import short_hash
from gresbench.core.errors import InputError
from gresbench.data import labels as known
from gresbench.data.numbering import assign_labels, numbers_in
from gresbench.data.walk import SYNSET, TRAIN_TAR, ImageFile, ZipMember, split_named, walk

_SHUFFLE_SEED = 12345
_NUMBERED = re.compile(r"ILSVRC2012_(val|test)_(\d{8})")
_APPENDED_SYNSET = re.compile(r"_(n\d{8})\.\w+$")  # as Hugging Face names the files
_LOCATION = struct.Struct("<IQBQIQ")  # container, offset, a ZipMember, size
_NOT_ZIPPED = ZipMember(255, 0, 0)


class Entry(NamedTuple):
    name: str
    synset: str  # or the class folder's name
    label: int  # from 0
    container: Path
    offset: int  # 0 if it is not in an archive
    size: int
    zipped: ZipMember | None = None

    @property
    def file(self) -> Path:
        return self.container if self.offset or self.zipped else self.container / self.name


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
        container, offset, method, packed_size, crc, size = _LOCATION.unpack(location)
        class_name = os.fsdecode(synset)
        return Entry(
            os.fsdecode(name),
            class_name,
            self.labels[class_name],
            self.containers[container],
            offset,
            size,
            None if method == _NOT_ZIPPED.method else ZipMember(method, packed_size, crc),
        )


def build_index(
    source: Path, found_images: Iterable[ImageFile] | None = None, first_label: int | None = None
) -> Index:
    """`found_images` are those of the source's archives, if it is not read as folders."""
    splits: dict[str, list[bytes]] = {}
    containers: dict[Path, int] = {}
    classes: set[str] = set()
    examples: set[tuple[int, str]] = set()
    meanings: dict[tuple[str, str], str] = {}  # each split's stated labels, as WordNet ids
    in_test = unlabelled = 0
    for found in _with_solution(source) if found_images is None else found_images:
        if (split := _split_of(found)) == "test":
            in_test += 1
            continue
        if (synset := _class_of(found)) == known.UNLABELLED:
            unlabelled += 1
            continue
        classes.add(synset)
        given = found.stated or (found.folders[-1] if found.folders else "")
        if given != synset and synset in known.imagenet_labels():
            if given.isdecimal():
                examples.add((int(given), synset))
            if found.stated not in (None, known.UNLABELLED):
                meant = given if SYNSET.fullmatch(given) else synset
                if (meant := meanings.setdefault((split, given), meant)) != synset:
                    raise InputError(
                        f"in {source}, {found.name} is of class {synset}, but has the label of "
                        f"{meant}; the labels or the names are wrong, so name another copy"
                    )
        container = containers.setdefault(found.container, len(containers))
        zipped = found.zipped or _NOT_ZIPPED
        location = _LOCATION.pack(container, found.offset, *zipped, found.size)
        splits.setdefault(split, []).append(os.fsencode(f"{found.name}\0{synset}\0") + location)
    if in_test:
        print(f"leaving out {in_test:,} images as a test split; a class cannot be named test")
    if unlabelled:
        print(f"leaving out {unlabelled:,} images that have no label, or the label -1")
    if "train" not in splits:
        raise InputError(
            f"no training images in {source}; expected {TRAIN_TAR}, a folder of images for each "
            "class, such as train/n01440764/, or ImageNet as Hugging Face or Kaggle give it"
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
    labels = assign_labels(classes, examples, source, first_label)
    in_order = {name: label for label, name in enumerate(sorted(classes))}
    if labels != in_order and (any(map(str.isdecimal, classes)) or numbers_in(classes)):
        # Release 0.1.0 gave the same images the labels `in_order`, and they must not be pooled.
        digest.update(repr(sorted(labels.items())).encode())
    fingerprint = short_hash(digest.hexdigest())
    return Index(dict(sorted(splits.items())), list(containers), labels, fingerprint)


def _with_solution(source: Path) -> Iterator[ImageFile]:
    """The images in folders. Kaggle's tree has the validation labels at its top."""
    path = source / known.KAGGLE_SOLUTION
    if not (path.is_file() and (solution := known.kaggle_solution(path.read_bytes(), source))):
        return walk(source)
    return (
        found._replace(stated=solution.get(found.name.partition(".")[0])) for found in walk(source)
    )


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
    if found.synset:
        return found.synset
    folder = found.folders[-1] if found.folders else ""
    if SYNSET.fullmatch(folder):
        return folder
    if found.stated and SYNSET.fullmatch(found.stated):
        return found.stated
    if appended := _APPENDED_SYNSET.search(found.name):
        return appended[1]
    numbered = _NUMBERED.match(found.name)
    if numbered and numbered[1] == "val" and int(numbered[2]) in known.validation_synsets():
        # By number, not by position, which would mislabel any subset.
        return known.validation_synsets()[int(numbered[2])]
    if prefix := SYNSET.match(found.name):
        return prefix[0]
    if found.stated:
        return found.stated
    if folder and not _split_or_test(folder):
        return folder
    raise InputError(
        f"cannot tell the class of {found.name} in {found.container}; "
        "put it in a class folder, or remove it"
    )
