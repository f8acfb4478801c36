"""Converts archives or class folders to shards, several at a time, resuming after a kill."""

import functools
import itertools
import math
import multiprocessing
import os
import shutil
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from rich.filesize import decimal

from gresbench.core import files, locks, processes
from gresbench.core.errors import GresbenchError, InputError
from gresbench.data import archives, contents, images, layouts, tfrecord, walk, zips
from gresbench.data.archive_sets import ArchiveSet
from gresbench.data.index import Entry, Index, build_index
from gresbench.data.labels import IMAGENET_IMAGES, imagenet_labels
from gresbench.data.progress import Progress
from gresbench.data.sample import is_generated
from gresbench.data.shards import (
    WORK_FOLDER,
    Manifest,
    SplitCounts,
    check_training_shards,
    misnumbered,
    open_split,
    read_manifest,
    shard_name,
)
from gresbench.data.tfrecord_reader import FRAME_BYTES

# These give the whole of ImageNet its customary 1024 and 128 shards.
_IMAGES_PER_SHARD = {"train": 1252, "validation": 391}
_FEWEST_SHARDS, _FEWEST_IMAGES_PER_SHARD = 8, 16
_NAMES_SHOWN = 25
_TALLY_VERSION = 1


@dataclass
class _Tally:
    """What went into one shard."""

    images: int = 0
    bytes: int = 0
    greyscale: int = 0
    labels: list[int] = field(default_factory=list)
    odd: dict[str, list[str]] = field(default_factory=dict)

    @property
    def file_size(self) -> int:
        return self.bytes + FRAME_BYTES * self.images


def shard_count(split: str, count: int) -> int:
    for_a_small_set = min(_FEWEST_SHARDS, math.ceil(count / _FEWEST_IMAGES_PER_SHARD))
    return max(math.ceil(count / _IMAGES_PER_SHARD[split]), for_a_small_set)


def convert(
    source: Path,
    out: Path,
    *,
    workers: int,
    origin: str | None = None,
    first_label: int | None = None,
) -> Manifest:
    """Fill `out` with shards. `origin` is where the images came from, if not from `source`."""
    sets = _require_images(source, out)
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file; name a folder for the shards")
    work = out / WORK_FOLDER
    with files.sole_writer(out):
        finished = read_manifest(out)
        if finished is None and not work.exists() and _holds_a_data_set(out):
            raise InputError(f"{out} holds another tool's TFRecords; name an empty folder")
        work.mkdir(exist_ok=True)
        try:
            found = archives.images(sets, _decompress(sets, work, workers)) if sets else None
            index = build_index(source, found, first_label)
            if any(each.split for each in sets):
                _say_if_incomplete(index)
            if finished is None:
                tallies = _write_shards(index, out, workers)
                finished = _finish(index, tallies, out, source, origin or str(source.resolve()))
            elif finished.fingerprint != index.fingerprint:
                raise InputError(
                    misnumbered(out)
                    or f"{out} holds a finished conversion of other images ({finished.source}); "
                    "remove it, or name another folder"
                )
            for split in finished.splits:
                open_split(out, split)
        finally:
            locks.confirm()
            if finished is not None or not _holds_a_data_set(out):
                shutil.rmtree(work)
    return finished


def _require_images(source: Path, out: Path) -> list[ArchiveSet]:
    """Returns the archives to read, unless the images are in folders or the original tars."""
    layout = layouts.survey(source)
    layout.require_usable()
    if layout.in_place and not layout.has_images:
        check_training_shards(layout.in_place)
        raise InputError(
            f"{layout.in_place} holds TFRecords that are used in place, so there is nothing to "
            "convert; name it as the data set's `source`"
        )
    if layout.in_place and layout.in_place.resolve() != out.resolve():
        print(f"converting the images; {layout.in_place} holds TFRecords to use in place instead")
    walk.require_readable(source)
    sets = layout.archives_to_read()
    for found in layout.archives:
        print(f"{'reading' if found in sets else 'leaving out'} {found}")
    return sets


def _say_if_incomplete(index: Index) -> None:
    """Few sets say how many files they have, so only this shows that the last are missing."""
    is_imagenet = all(name[0].isdecimal() or name in imagenet_labels() for name in index.labels)
    for split, whole in IMAGENET_IMAGES.items():
        if is_imagenet and (count := len(index.splits.get(split, ()))) < whole:
            print(
                f"found {count:,} {split} images, and ImageNet has {whole:,}; unless this is meant "
                "to be a subset, some files are missing"
            )


def _holds_a_data_set(folder: Path) -> bool:
    return any(folder.glob("[!.]*-of-*")) or (folder / "dataset_info.json").exists()


@contextmanager
def _processes(count: int) -> Iterator[ProcessPoolExecutor]:
    # Threads would spend a quarter of their CPU time handing over the interpreter's lock.
    fork = multiprocessing.get_context("fork")
    pool = ProcessPoolExecutor(count, fork, processes.follow, (os.getpid(),))
    try:
        yield pool
    except BrokenExecutor:
        raise GresbenchError(
            "a converting process was killed, perhaps for lack of memory; run again to resume"
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _decompress(sets: list[ArchiveSet], work: Path, workers: int) -> dict[Path, Path]:
    """A seekable copy of each archive that needs one. Those of an earlier attempt are kept."""
    copies = {
        path: archives.seekable_copy(path, work)
        for found in sets
        for path in found.files
        if path.name.endswith(archives.NOT_SEEKABLE)
    }
    locks.confirm()
    for stale in set(filter(Path.is_file, work.iterdir())).difference(copies.values()):
        stale.unlink()
    if left := {path: copy for path, copy in copies.items() if not copy.exists()}:
        progress = Progress("decompressing", sum(map(walk.size_of, left)))
        with _processes(min(workers, len(left))) as pool:
            finished = pool.map(archives.decompress, left, left.values())
            for path, _ in zip(left, finished, strict=True):
                progress.advance(walk.size_of(path))
    return copies


def _write_shards(index: Index, out: Path, workers: int) -> dict[str, list[_Tally]]:
    done = out / WORK_FOLDER / index.fingerprint
    if not done.exists():  # whatever an earlier attempt wrote came from other images
        locks.confirm()
        for stale in (*out.glob("train-*-of-*"), *out.glob("validation-*-of-*")):
            stale.unlink()
        done.mkdir()

    write = functools.partial(_resume_shard, replace(index, splits={}), done, out)
    tallies: dict[str, list[_Tally]] = {}
    with _processes(min(workers, shard_count("train", len(index.splits["train"])))) as pool:
        for split, entries in index.splits.items():
            count = shard_count(split, len(entries))
            names = [shard_name(split, number, count) for number in range(count)]
            parts = [entries[number::count] for number in range(count)]
            sizes = [sum(map(index.size, part)) for part in parts]
            progress = Progress(f"converting {split}", sum(sizes))
            tallies[split] = []
            for size, tally in zip(sizes, pool.map(write, names, parts), strict=True):
                tallies[split].append(tally)
                progress.advance(size)
    return tallies


def _resume_shard(index: Index, done: Path, out: Path, name: str, packed: list[bytes]) -> _Tally:
    tally_file = done / f"{name}.json"
    for path in (tally_file, out / name):
        if path.is_dir():
            raise InputError(f"{path} is a folder; move it away, and run again to resume")
    with suppress(InputError, OSError, TypeError):  # missing or damaged: it is written again
        tally = _Tally(**files.read_stored(tally_file, _TALLY_VERSION))
        if (out / name).stat().st_size == tally.file_size:
            return tally
    tally = _write_shard(out / name, [index.entry(image) for image in packed])
    files.write_stored(tally_file, _TALLY_VERSION, asdict(tally))
    return tally


def _write_shard(path: Path, entries: list[Entry]) -> _Tally:
    tally, labels = _Tally(), set()
    with files.atomic(path) as file:
        for entry, data in _read_images(entries):
            image = images.check(data)
            if image.oddity:
                tally.odd.setdefault(image.oddity, []).append(_display_name(entry))
            if image.jpeg:
                tally.bytes += tfrecord.write_example(file, entry, image)
                tally.images += 1
                tally.greyscale += image.greyscale
                labels.add(entry.label)
    # Otherwise 155 GB of shards would fill the page cache, and evicting pages costs CPU time.
    with suppress(OSError), path.open("rb") as written:
        os.posix_fadvise(written.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    tally.labels = sorted(labels)
    return tally


def _display_name(entry: Entry) -> str:
    return entry.name if entry.synset in entry.name else f"{entry.synset}/{entry.name}"


def _read_images(entries: list[Entry]) -> Iterator[tuple[Entry, bytes]]:
    """A tar stays open from one image to the next: a parallel file system is slow to open files."""
    for path, in_this_file in itertools.groupby(entries, lambda entry: entry.file):
        with path.open("rb", buffering=0) as file:
            for entry in in_this_file:
                if entry.zipped:
                    data = zips.read(file.fileno(), entry.offset, entry.size, entry.zipped)
                else:
                    data = os.pread(file.fileno(), entry.size, entry.offset)
                if data is None:
                    raise InputError(f"{entry.name} in {path} is damaged; fetch the zip again")
                if len(data) != entry.size:
                    raise InputError(
                        f"{path} shrank while it was being converted; convert it again"
                    )
                if data.startswith(contents.LFS_POINTER):
                    raise InputError(
                        f"{entry.name} in {entry.container} is a Git LFS pointer, not an image; "
                        "run `git lfs pull`"
                    )
                yield entry, data


def _finish(
    index: Index, tallies: dict[str, list[_Tally]], out: Path, source: Path, origin: str
) -> Manifest:
    every_tally = [tally for shards in tallies.values() for tally in shards]
    splits = {
        split: SplitCounts(
            images=sum(tally.images for tally in shards),
            bytes=sum(tally.bytes for tally in shards),
            shards=len(shards),
            classes=len({label for tally in shards for label in tally.labels}),
        )
        for split, shards in tallies.items()
    }
    if empty := [split for split, counts in splits.items() if not counts.images]:
        raise InputError(f"none of the {empty[0]} images in {source} can be read")
    odd = {
        kind: sorted(name for tally in every_tally for name in tally.odd.get(kind, ()))
        for kind in (*images.REPAIRED, *images.LEFT_OUT)
    }
    manifest = Manifest(
        source=origin,
        generated=is_generated(source),
        fingerprint=index.fingerprint,
        splits=splits,
        odd_images=odd,
        greyscale_images=sum(tally.greyscale for tally in every_tally),
        shard_sizes={
            split: [tally.file_size for tally in shards] for split, shards in tallies.items()
        },
    )
    tfrecord.write_tfds_metadata(
        out,
        "Generated images, not photographs." if manifest.generated else "Converted by gresbench.",
        {
            split: ([tally.images for tally in shards], splits[split].bytes)
            for split, shards in tallies.items()
        },
    )
    manifest.write(out)  # last: it is what marks the folder as complete
    return manifest


def describe(manifest: Manifest, out: Path) -> str:
    adjective = "generated " if manifest.generated else ""
    lines = [
        f"{split}: {counts.images:,} {adjective}images of {counts.classes:,} classes "
        f"in {counts.shards} shards, {decimal(counts.bytes)}"
        for split, counts in manifest.splits.items()
    ]
    lines.append(f"greyscale, kept: {manifest.greyscale_images:,}")
    for kind, names in manifest.odd_images.items():
        if names:
            action = "left out" if kind in images.LEFT_OUT else "re-encoded"
            more = " ... (conversion.json names them all)" if len(names) > _NAMES_SHOWN else ""
            shown = ", ".join(names[:_NAMES_SHOWN]).encode(errors="backslashreplace").decode()
            lines.append(f"{kind.replace('_', ' ')}, {action}: {len(names):,}: {shown}{more}")
    return "\n".join([*lines, f"The shards are in {out}"])
