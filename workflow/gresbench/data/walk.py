"""Finds the image files in folders, tars and tars of tars, without unpacking anything."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

from gresbench.data import tars
from gresbench.errors import InputError

TRAIN_TAR, VALIDATION_TAR = "ILSVRC2012_img_train.tar", "ILSVRC2012_img_val.tar"

_IMAGE = re.compile(r"\.(jpe?g|png|bmp|gif|tiff?|webp)$", re.IGNORECASE)
_IMAGENET_TAR = re.compile(r"(n\d{8}|ILSVRC2012_img_(train|val))\.tar")


class Found(NamedTuple):
    folders: tuple[str, ...]  # below the source; a tar counts as a folder named for its stem
    name: str
    container: Path  # the tar or the folder on disk that holds it
    offset: int  # in a tar; 0 for a file of its own
    size: int


def walk(source: Path) -> Iterator[Found]:
    if source.is_file():
        yield from _walk_tar(source, ())
    elif (source / TRAIN_TAR).is_file():
        # Sites keep unpacked copies and other tasks' files beside the originals.
        for name in (TRAIN_TAR, VALIDATION_TAR):
            if (source / name).is_file():
                yield from _walk_tar(source / name, ())
    else:
        yield from _walk_folder(source, ())


def _is_litter(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def _walk_folder(folder: Path, above: tuple[str, ...]) -> Iterator[Found]:
    with os.scandir(folder) as listing:
        entries = [entry for entry in listing if not _is_litter(entry.name)]
    for entry in entries:
        if entry.is_dir():
            yield from _walk_folder(Path(entry.path), (*above, entry.name))
        elif _IMAGE.search(entry.name):
            yield Found(above, entry.name, folder, 0, entry.stat().st_size)
        elif _IMAGENET_TAR.fullmatch(entry.name):
            yield from _walk_tar(Path(entry.path), (*above, entry.name.removesuffix(".tar")))


def _walk_tar(path: Path, above: tuple[str, ...]) -> Iterator[Found]:
    # Unbuffered: on a parallel file system a buffer would read megabytes for each header.
    with path.open("rb", buffering=0) as file:
        yield from _walk_members(file, path, str(path), path.stat().st_size, above)


def _walk_members(
    file: IO[bytes], path: Path, title: str, end: int, above: tuple[str, ...]
) -> Iterator[Found]:
    """The images of the tar that runs from the file's position to `end`."""
    for member in tars.members(file, title, end):
        *folders, name = (part for part in member.name.split("/") if part not in ("", "."))
        if any(map(_is_litter, (*folders, name))):
            continue
        if _IMAGE.search(name):
            if member.is_link:
                raise InputError(
                    f"{member.name} in {title} is a link; pack with `tar -h --hard-dereference`"
                )
            yield Found((*above, *folders), name, path, member.offset, member.size)
        elif _IMAGENET_TAR.fullmatch(name):
            file.seek(member.offset)
            inside = (*above, *folders, name.removesuffix(".tar"))
            inner_end = member.offset + member.size
            yield from _walk_members(file, path, f"{name} in {title}", inner_end, inside)
