"""A folder of TFRecord shards: its file names, and the manifest that says it is complete."""

import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from gresbench import files
from gresbench.errors import InputError

FORMAT_VERSION = 1
MANIFEST = "conversion.json"
WORK_FOLDER = ".converting"  # present only while a conversion is unfinished
_FRAME_BYTES = 16  # around each record: its length, and two checksums

# What can be assumed of shards from the legacy scripts, which do not state their counts.
_FULL_IMAGENET = {("train", 1024): 1_281_167, ("validation", 128): 50_000}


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

    @property
    def generated(self) -> bool:
        return self.manifest is not None and self.manifest.generated

    def description(self) -> dict[str, Any]:
        """What a record says of its data."""
        return {
            "kind": "generated" if self.generated else "real",
            "fingerprint": self.manifest.fingerprint if self.manifest else None,
            "images": self.images,
            "bytes": sum(shard.stat().st_size for shard in self.shards),
        }


def open_split(folder: Path, split: str) -> Split:
    """Find a split's shards, and make sure that all of them are there."""
    manifest = read_manifest(folder)
    if manifest is None and (folder / WORK_FOLDER).exists():
        raise InputError(f"the conversion into {folder} is unfinished; run it again to resume")
    stated = manifest.splits.get(split) if manifest else None
    count = stated["shards"] if stated else _count_foreign_shards(folder, split)
    shards = [folder / shard_name(split, index, count) for index in range(count)]
    if missing := [shard.name for shard in shards if not shard.is_file()]:
        raise InputError(
            f"{folder} lacks {len(missing)} of its {count} {split} shards, such as {missing[0]}; "
            "restore them, or convert again into an empty folder"
        )
    if stated is None:
        images = _FULL_IMAGENET.get((split, count)) or sum(map(_count_records, shards))
    else:
        images = stated["images"]
        written = stated["bytes"] + _FRAME_BYTES * images
        if (found := sum(shard.stat().st_size for shard in shards)) != written:
            raise InputError(
                f"the {split} shards in {folder} have {found:,} bytes, not the {written:,} that "
                "were written; restore them, or convert again into an empty folder"
            )
    if not images:
        raise InputError(f"the {split} shards in {folder} are empty")
    return Split(folder, split, shards, images, manifest)


def _count_foreign_shards(folder: Path, split: str) -> int:
    names = [path.name for path in folder.glob(f"{split}-*-of-*")]
    counts = {int(found[1]) for name in names if (found := re.search(r"-of-(\d+)$", name))}
    if len(counts) != 1:
        raise InputError(
            f"{folder} does not hold one set of {split}-NNNNN-of-NNNNN shards; "
            "make them with `gresbench convert SOURCE OUT`"
        )
    return counts.pop()


def _count_records(shard: Path) -> int:
    count = 0
    with shard.open("rb") as file:
        while length := file.read(8):
            file.seek(int.from_bytes(length, "little") + 8, 1)  # the record and two checksums
            count += 1
    return count
