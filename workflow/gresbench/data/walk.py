"""Finds the image files in folders, tars and tars of tars, without unpacking anything."""

import os
import re
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

from gresbench.errors import InputError

TRAIN_TAR, VALIDATION_TAR = "ILSVRC2012_img_train.tar", "ILSVRC2012_img_val.tar"

_IMAGE = re.compile(r"\.(jpe?g|png|bmp|gif|tiff?|webp)$", re.IGNORECASE)
_IMAGENET_TAR = re.compile(r"(n\d{8}|ILSVRC2012_img_(train|val))\.tar")
_LONGEST_PADDING = 4 * 2**20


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
    members = _members(file, title, end)
    for member in members:
        *folders, name = (part for part in member.name.split("/") if part not in ("", "."))
        if any(map(_is_litter, (*folders, name))):
            continue
        if _IMAGE.search(name):
            yield Found((*above, *folders), name, path, member.offset_data, member.size)
        elif _IMAGENET_TAR.fullmatch(name):
            file.seek(member.offset_data)
            inside = (*above, *folders, name.removesuffix(".tar"))
            inner_end = member.offset_data + member.size
            yield from _walk_members(file, path, f"{name} in {title}", inner_end, inside)


def _members(file: IO[bytes], title: str, end: int) -> list[tarfile.TarInfo]:
    """The regular files of a whole tar. tarfile alone takes a cut or a bad header for the end."""
    problem = f"{title} is truncated, damaged or not a tar; fetch it again"
    try:
        with tarfile.TarFile(fileobj=file) as tar:
            members = tar.getmembers()
            file.seek(tar.offset)
            padding = end - tar.offset
    except tarfile.TarError:
        raise InputError(problem) from None
    # A long run of zeros is a download that reserved its space and then stopped.
    if not tarfile.BLOCKSIZE <= padding <= _LONGEST_PADDING or any(file.read(tarfile.BLOCKSIZE)):
        raise InputError(problem)
    if link := next(
        (m for m in members if (m.islnk() or m.issym()) and _IMAGE.search(m.name)), None
    ):
        raise InputError(f"{link.name} in {title} is a link; pack with `tar -h --hard-dereference`")
    return [member for member in members if member.isfile()]
