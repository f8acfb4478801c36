"""A folder of TFRecord shards: its file names, and the manifest that says it is complete."""

import os
import re
from dataclasses import asdict, dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any

from gresbench.core import files
from gresbench.core.errors import InputError
from gresbench.data import external_shards, layouts, tfrecord_reader
from gresbench.data.labels import CLASSES
from gresbench.data.numbering import numbers_in
from gresbench.data.tfrecord_reader import FRAME_BYTES
from gresbench.data.walk import unreadable

FORMAT_VERSION = 1
MANIFEST = "conversion.json"
WORK_FOLDER = ".converting"  # present only while a conversion is unfinished
_MOST_SHARDS = 99_999
_LABELS_CHECKED = 200


def shard_name(split: str, index: int, count: int) -> str:
    return f"{split}-{index:05d}-of-{count:05d}"


@dataclass(frozen=True)
class SplitCounts:
    images: int
    bytes: int
    shards: int
    classes: int


@dataclass(frozen=True)
class Manifest:
    source: str
    generated: bool  # drawn by gresbench, not photographed
    fingerprint: str  # of every image's split, name, label and size
    splits: dict[str, SplitCounts]
    odd_images: dict[str, list[str]]  # names by kind: repaired, or left out
    greyscale_images: int
    shard_sizes: dict[str, list[int]] = field(default_factory=dict)  # not in release 0.1.0

    def write(self, folder: Path) -> None:
        files.write_stored(folder / MANIFEST, FORMAT_VERSION, asdict(self))


def read_manifest(folder: Path) -> Manifest | None:
    """The manifest of a finished conversion, or None if the folder holds none."""
    path = folder / MANIFEST
    if not os.path.lexists(path):
        return None
    try:
        stored = files.read_stored(path, FORMAT_VERSION)
        splits = {name: SplitCounts(**counts) for name, counts in stored.pop("splits").items()}
        manifest = Manifest(splits=splits, **stored)
        _require_plausible(manifest)
    except (TypeError, KeyError, AttributeError, ValueError) as error:
        raise files.damaged(path, error) from None
    return manifest


def _require_plausible(manifest: Manifest) -> None:
    """Early manifests have no checksum. Their counts are held against the shards' sizes later."""
    for split, counts in manifest.splits.items():
        if not all(type(count) is int and count > 0 for count in asdict(counts).values()):
            raise ValueError(f"the {split} counts are not whole numbers above 0")
        if counts.shards > _MOST_SHARDS or counts.classes > min(counts.images, CLASSES):
            raise ValueError(f"it has too many {split} shards or classes")
    if not (
        "train" in manifest.splits
        and re.fullmatch(r"\w+", manifest.fingerprint)
        and isinstance(manifest.source, str)
        and isinstance(manifest.generated, bool)
    ):
        raise ValueError("its splits, fingerprint or source are not valid")


def misnumbered(folder: Path) -> str | None:
    """A warning, if release 0.1.0 converted numbered class folders and sorted them as text."""
    manifest = read_manifest(folder)
    if manifest is None or manifest.shard_sizes:
        return None
    records = chain.from_iterable(
        map(tfrecord_reader.examples, sorted(folder.glob("train-*-of-*")))
    )
    try:
        examples = list(islice(records, _LABELS_CHECKED))
    except (InputError, OSError):
        return None  # the cases that need these shards will say what is wrong with them
    labels = {}
    for example in examples:
        name, label = example.get("image/class/synset"), example.get("label")
        if not (isinstance(name, bytes) and isinstance(label, int)):
            return None
        labels[name.decode(errors="replace")] = label
    is_plain = all(map(str.isdecimal, labels))
    numbers = {name: int(name) for name in labels} if is_plain else numbers_in(labels)
    shifts = {number - labels[name] for name, number in numbers.items() if number <= CLASSES}
    if shifts in (set(), {0}, {1}):
        return None
    return (
        f"the labels in {folder} are not the numbers of their class folders, which an earlier "
        "release sorted as text. Speeds are not affected. For right labels, remove that folder "
        "and convert again"
    )


@dataclass(frozen=True)
class Split:
    folder: Path
    name: str  # train or validation
    shards: list[Path]
    images: int
    manifest: Manifest | None  # None for shards that another tool wrote
    fingerprint: str | None = None
    keys: external_shards.Keys = external_shards.LEGACY_KEYS

    @property
    def generated(self) -> bool:
        return self.manifest is not None and self.manifest.generated

    def description(self) -> dict[str, Any]:
        """The `dataset` entry of a record."""
        return {
            "kind": "generated" if self.generated else "real",
            "fingerprint": self.fingerprint,
            "images": self.images,
            "bytes": sum(shard.stat().st_size for shard in self.shards),
        }


def open_split(folder: Path, split: str) -> Split:
    """Find a split's shards in or below `folder`, and make sure that all of them are there."""
    if not os.access(folder, os.R_OK):
        raise InputError(
            f"{folder} does not exist or cannot be read on this machine; name a folder that "
            "every node mounts, such as one that `gresbench convert SOURCE OUT` has filled"
        )
    if not os.path.lexists(folder / MANIFEST) and not (folder / WORK_FOLDER).exists():
        layout = layouts.survey(folder)
        layout.require_usable()
        folder = layout.in_place or folder
    if manifest := _finished_manifest(folder):
        return _open_converted(folder, split, manifest)
    found = external_shards.find(folder, split)
    external_shards.check(found)
    images = external_shards.count_images(found)
    return Split(folder, split, list(found.sizes), images, None, found.fingerprint, found.keys)


def check_training_shards(folder: Path) -> None:
    """What `open_split` checks, and that every shard can be opened, but without counting."""
    try:
        if manifest := _finished_manifest(folder):
            _try_opening(_open_converted(folder, "train", manifest).shards)
        else:
            found = external_shards.find(folder, "train")
            _try_opening(list(found.sizes))
            external_shards.check(found)
    except OSError as error:
        raise unreadable(error) from None


def training_fingerprint(folder: Path) -> str:
    return (read_manifest(folder) or external_shards.find(folder, "train")).fingerprint


def _try_opening(shards: list[Path]) -> None:
    for shard in shards:
        shard.open("rb").close()


def _finished_manifest(folder: Path) -> Manifest | None:
    manifest = read_manifest(folder)
    if manifest is None and (folder / WORK_FOLDER).exists():
        raise InputError(f"the conversion into {folder} is unfinished; run it again to resume")
    return manifest


def _open_converted(folder: Path, split: str, manifest: Manifest) -> Split:
    if (stated := manifest.splits.get(split)) is None:
        raise InputError(
            f"{folder} has no {split} shards; make them with `gresbench convert SOURCE OUT` "
            f"from a source that has {split} images"
        )
    shards = [folder / shard_name(split, index, stated.shards) for index in range(stated.shards)]
    advice = "restore them, or convert again into an empty folder"
    if not shards[0].exists() and (others := set(folder.glob(f"{split}-00000-of-*")) - {shards[0]}):
        raise InputError(
            f"{folder / MANIFEST} states {stated.shards} {split} shards, but the first is "
            f"{min(others).name}; {advice}"
        )
    sizes = external_shards.sizes_of(shards, split, advice)
    for shard, written in zip(shards, manifest.shard_sizes.get(split, ()), strict=False):
        if sizes[shard] != written:
            raise InputError(
                f"{shard} has {sizes[shard]:,} bytes, not the {written:,} that were written; "
                f"{advice}"
            )
    if (found := sum(sizes.values())) != (written := stated.bytes + FRAME_BYTES * stated.images):
        raise InputError(
            f"the {split} shards in {folder} have {found:,} bytes, not the {written:,} that "
            f"were written according to {MANIFEST}; {advice}"
        )
    return Split(folder, split, shards, stated.images, manifest, manifest.fingerprint)
