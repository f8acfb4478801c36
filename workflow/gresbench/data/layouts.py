"""What a source folder holds, from a few listings: images to convert, or TFRecords to use."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from gresbench.core.errors import InputError
from gresbench.data import archive_sets, external_shards, walk
from gresbench.data.archive_sets import ArchiveSet
from gresbench.data.walk import Listing, size_of

_TFDS_NAME = "imagenet2012"
_VERSION = re.compile(r"\d+\.\d+\.\d+")
_SKIPPED = re.compile(r"annotations|test|incomplete.*|(.*[-_.])?(idx|index).*", re.IGNORECASE)
_LIKELY = re.compile(r"imagenet|record|tfds|tensorflow|^train|^data$", re.IGNORECASE)
_WHOLE_BYTES = 120 * 10**9  # ImageNet has 148 GB of training images; resized copies, half or less
_DEEPEST = 4  # ILSVRC/Data/CLS-LOC/train
_DEEPEST_ARCHIVE = 5  # hub/datasets--ILSVRC--imagenet-1k/snapshots/REVISION/data
_HUB_INTERNALS = re.compile(r"blobs|models--.*|.*\.incomplete")
_MOST_FOLDERS, _MOST_BRANCHES = 200, 24


@dataclass(frozen=True)
class Layout:
    source: Path
    has_images: bool
    has_whole_imagenet: bool  # among those images
    shard_sets: dict[Path, int]  # with their approximate bytes
    unusable: list[Path]  # folders of records in other formats, or of other data sets
    archives: list[ArchiveSet]  # none if it has training images as files or the original tars

    @property
    def in_place(self) -> Path | None:
        """The folder of the TFRecords to use, unless it is unclear which."""
        if self.source in self.shard_sets:
            return self.source
        if len(self.shard_sets) != 1:
            return None
        ((folder, size),) = self.shard_sets.items()
        return None if self.has_whole_imagenet and size < _WHOLE_BYTES else folder

    def require_usable(self) -> None:
        """Refuse records that cannot be used, unless there are images to convert instead."""
        if self.in_place or self.has_images:
            return
        if self.shard_sets:
            raise InputError(f"{self._several()}; name one of them")
        if self.unusable and not self.archives:
            folder = self.unusable[0]
            if _is_wanted(folder, self.source):
                external_shards.find(folder, "train")  # raises, with the reason
            raise InputError(
                f"{self.source} holds tensorflow-datasets' data, but no {_TFDS_NAME}; "
                f"to use another data set, name its own folder, such as {folder}"
            )

    def archives_to_read(self) -> list[ArchiveSet]:
        """Empty if the images are in folders or the original tars."""
        if self.source.is_file():
            archive_sets.require_archive(self.source)
            return [archive_sets.single(self.source)]
        return archive_sets.choose(self.archives, self.source) if self.archives else []

    def choice(self) -> str | None:
        """A note that says what is used, if the source holds TFRecords or sets of archives."""
        if self.in_place:
            beside = ", not the images beside them" if self.has_images else ""
            return f"the TFRecords in {self.in_place} are used in place{beside}"
        if len(self.shard_sets) == 1:
            return (
                f"the TFRecords in {min(self.shard_sets)} are a subset or resized, so the images "
                "beside them are converted; name that folder to use it in place"
            )
        if self.shard_sets:
            return f"{self._several()}, so its images are converted; name one to use it in place"
        if self.archives:
            return f"converting {' and '.join(map(str, self.archives_to_read()))}"
        return None

    def _several(self) -> str:
        names = ", ".join(str(folder.relative_to(self.source)) for folder in self.shard_sets)
        return f"{self.source} holds {len(self.shard_sets)} sets of TFRecords ({names})"


def survey(source: Path) -> Layout:
    has_images = is_whole = False
    sets, unusable = {}, []
    listings = list(islice(_listings(source), _MOST_FOLDERS))
    for folder, found in listings:
        if len(folder.relative_to(source).parts) > _DEEPEST:
            break
        has_images |= walk.has_images(found, is_class_folder=folder != source)
        is_whole |= walk.has_every_class(found) or size_of(folder / walk.TRAIN_TAR) > _WHOLE_BYTES
        shards = external_shards.shard_names(found, "train")
        is_tfds = folder / external_shards.TFDS_INFO in found.files
        if shards and (_is_wanted(folder, source) or not _VERSION.fullmatch(folder.name)):
            in_a_split_folder = folder != source and walk.split_named(folder.name) == "train"
            location = folder.parent if in_a_split_folder and not is_tfds else folder
            sets[location] = size_of(folder / shards[0].string) * int(shards[0]["count"])
        elif is_tfds and not archive_sets.in_folder(found.files):
            unusable.append(folder)
    unusable.sort(key=lambda folder: not _is_wanted(folder, source))
    newest = {folder: sets[folder] for folder in _newest_versions(set(sets))}
    archives = [each for _, found in listings for each in archive_sets.in_folder(found.files)]
    if archives and _has_training_images(source, listings):
        archives = []
    elif sets or unusable:  # not the downloads that they were made from
        archives = [each for each in archives if each.split and not sets]
    return Layout(source, has_images or is_whole, is_whole, newest, unusable, archives)


def _has_training_images(source: Path, listings: list[tuple[Path, Listing]]) -> bool:
    """Not counting validation images, or one folder of pictures for a README."""
    folders = 0
    for folder, found in listings:
        splits = set(map(walk.split_named, folder.relative_to(source).parts))
        files = [path for path in found.files if path.name != walk.VALIDATION_TAR]
        if "validation" in splits:
            continue
        if walk.has_images(Listing(found.folders, files), is_class_folder="train" in splits):
            return True
        folders += folder != source and any(walk.IMAGE.search(path.name) for path in files)
    return folders > 1


def _listings(source: Path) -> Iterator[tuple[Path, Listing]]:
    """The upper folders first. Class folders are not entered, or only a few of them."""
    waiting = deque([(source, 0)])
    while waiting:
        folder, depth = waiting.popleft()
        try:
            found = walk.listing(folder)
        except OSError:
            continue  # it matters only if it is needed, which walk.require_readable finds out
        yield folder, found
        below = [
            path
            for path in found.folders
            if not any(
                skip.fullmatch(path.name) for skip in (_SKIPPED, _HUB_INTERNALS, walk.SYNSET)
            )
        ]
        if len(below) > _MOST_BRANCHES:
            below = below[:2] + [path for path in below[2:] if _LIKELY.search(path.name)]
        if depth < _DEEPEST_ARCHIVE:
            waiting.extend((path, depth + 1) for path in below)


def _is_wanted(folder: Path, source: Path) -> bool:
    """A data dir of tensorflow-datasets holds many data sets. Only ImageNet is a default."""
    return source in (folder, folder.parent) or folder.parent.name == _TFDS_NAME


def _newest_versions(folders: set[Path]) -> list[Path]:
    versions = [folder for folder in folders if _VERSION.fullmatch(folder.name)]
    versions.sort(key=lambda folder: [*map(int, folder.name.split("."))])
    newest = {folder.parent: folder for folder in versions}
    return sorted(folders.difference(versions).union(newest.values()))
