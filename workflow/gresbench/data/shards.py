"""A folder of TFRecord shards: its file names, and the manifest that says it is complete."""

import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from gresbench.core import files
from gresbench.core.errors import InputError
from gresbench.data import foreign, layouts
from gresbench.data.peek import FRAME_BYTES
from gresbench.data.walk import unreadable

FORMAT_VERSION = 1
MANIFEST = "conversion.json"
WORK_FOLDER = ".converting"  # present only while a conversion is unfinished


def shard_name(split: str, index: int, count: int) -> str:
    return f"{split}-{index:05d}-of-{count:05d}"


@dataclass(frozen=True)
class Manifest:
    source: str
    generated: bool  # drawn by gresbench, not photographed
    fingerprint: str  # of every image's split, name, label and size
    splits: dict[str, dict[str, int]]  # images, bytes, shards and classes of each
    odd_images: dict[str, list[str]]  # names by kind: repaired, or left out
    greyscale_images: int

    def write(self, folder: Path) -> None:
        files.write_json(folder / MANIFEST, {"format_version": FORMAT_VERSION, **asdict(self)})


def read_manifest(folder: Path) -> Manifest | None:
    """The manifest of a finished conversion, or None if the folder holds none."""
    path = folder / MANIFEST
    if not path.is_file():
        return None
    try:
        return Manifest(**files.read_stored(path, FORMAT_VERSION))
    except TypeError as error:
        raise files.damaged(path, error) from None


@dataclass(frozen=True)
class Split:
    folder: Path
    name: str  # train or validation
    shards: list[Path]
    images: int
    manifest: Manifest | None  # None for shards that another tool wrote
    fingerprint: str | None = None
    keys: foreign.Keys = foreign.LEGACY_KEYS

    @property
    def generated(self) -> bool:
        return self.manifest is not None and self.manifest.generated

    def description(self) -> dict[str, Any]:
        """What a record says of its data."""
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
    if not (folder / MANIFEST).is_file() and not (folder / WORK_FOLDER).exists():
        layout = layouts.survey(folder)
        layout.require_usable()
        folder = layout.in_place or folder
    if manifest := _finished_manifest(folder):
        return _open_own(folder, split, manifest)
    found = foreign.find(folder, split)
    foreign.check(found)
    images = foreign.count_images(found)
    return Split(folder, split, list(found.sizes), images, None, found.fingerprint, found.keys)


def check_training_shards(folder: Path) -> None:
    """What `open_split` checks, and that every shard can be opened, but without counting."""
    try:
        if manifest := _finished_manifest(folder):
            _try_opening(_open_own(folder, "train", manifest).shards)
        else:
            found = foreign.find(folder, "train")
            _try_opening(list(found.sizes))
            foreign.check(found)
    except OSError as error:
        raise unreadable(error) from None


def training_fingerprint(folder: Path) -> str:
    return (read_manifest(folder) or foreign.find(folder, "train")).fingerprint


def _try_opening(shards: list[Path]) -> None:
    for shard in shards:
        shard.open("rb").close()


def _finished_manifest(folder: Path) -> Manifest | None:
    manifest = read_manifest(folder)
    if manifest is None and (folder / WORK_FOLDER).exists():
        raise InputError(f"the conversion into {folder} is unfinished; run it again to resume")
    return manifest


def _open_own(folder: Path, split: str, manifest: Manifest) -> Split:
    if (stated := manifest.splits.get(split)) is None:
        raise InputError(
            f"{folder} has no {split} shards; make them with `gresbench convert SOURCE OUT` "
            f"from a source that has {split} images"
        )
    count, images = stated["shards"], stated["images"]
    shards = [folder / shard_name(split, index, count) for index in range(count)]
    if missing := [shard.name for shard in shards if not shard.is_file()]:
        raise InputError(
            f"{folder} lacks {len(missing)} of its {count} {split} shards, such as {missing[0]}; "
            "restore them, or convert again into an empty folder"
        )
    written = stated["bytes"] + FRAME_BYTES * images
    if (found := sum(shard.stat().st_size for shard in shards)) != written:
        raise InputError(
            f"the {split} shards in {folder} have {found:,} bytes, not the {written:,} that "
            "were written; restore them, or convert again into an empty folder"
        )
    return Split(folder, split, shards, images, manifest, manifest.fingerprint)
