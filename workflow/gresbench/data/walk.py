"""Finds the image files in folders, tars and tars of tars, without unpacking anything."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from gresbench.core.errors import InputError
from gresbench.data import tars

TRAIN_TAR, VALIDATION_TAR = "ILSVRC2012_img_train.tar", "ILSVRC2012_img_val.tar"
COMPRESSED = (".tgz", ".tar.gz")
SYNSET = re.compile(r"n\d{8}")
IMAGENET_TAR = re.compile(r"(n\d{8}|ILSVRC2012_img_(train|val))\.tar")

_IMAGE = re.compile(r"\.(jpe?g|png|bmp|gif|tiff?|webp)$", re.IGNORECASE)
_KAGGLE = ("ILSVRC", "Data", "CLS-LOC")
_CLASSES = 1000
_IMAGES_LISTED = 100
_FOLDERS_TRIED, _DEEPEST_TRIED = 2, 5

# The names that sites use, in lower case. Of several in one folder, the earliest is taken.
_SPLIT_FOLDERS = {
    "train": (
        "train",
        "training",
        "ilsvrc2012_img_train",
        "ilsvrc2012_train",
        "img_train",
        "train_images",
        "training_images",
        "training_images_task_1and2",
    ),
    "validation": (
        "val",
        "validation",
        "ilsvrc2012_img_val",
        "ilsvrc2012_val",
        "img_val",
        "val_images",
        "validation_images",
        "validation_images_all_tasks",
    ),
}


class Found(NamedTuple):
    folders: tuple[str, ...]  # below the source; a tar counts as a folder named for its stem
    name: str
    container: Path  # the tar or the folder on disk that holds it
    offset: int  # in a tar; 0 for a file of its own
    size: int


class Listing(NamedTuple):
    folders: list[Path]
    files: list[Path]


def listing(folder: Path) -> Listing:
    """What a folder holds, in order. Of a folder of images, which may be a million, only some."""
    found, images = Listing([], []), 0
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(folder) as entries:
        for entry in entries:
            if _is_litter(entry.name):
                continue
            is_image = bool(_IMAGE.search(entry.name))
            is_folder = not is_image and entry.is_dir()
            (found.folders if is_folder else found.files).append(Path(entry.path))
            if (images := images + is_image) == _IMAGES_LISTED:
                break
    return Listing(sorted(found.folders), sorted(found.files))


def shows_images(found: Listing, *, is_class_folder: bool) -> bool:
    return any(SYNSET.fullmatch(path.name) for path in found.folders) or any(
        IMAGENET_TAR.fullmatch(path.name) or (is_class_folder and _IMAGE.search(path.name))
        for path in found.files
    )


def has_every_class(found: Listing) -> bool:
    return sum(1 for path in found.folders if SYNSET.fullmatch(path.name)) == _CLASSES


def split_named(name: str) -> str | None:
    return next((split for split, own in _SPLIT_FOLDERS.items() if name.lower() in own), None)


def split_folder(found: Listing, split: str) -> Path | None:
    by_name = {path.name.lower(): path for path in found.folders}
    return next((by_name[name] for name in _SPLIT_FOLDERS[split] if name in by_name), None)


def parts(source: Path) -> list[tuple[Path, str | None]]:
    """The tars and folders to read, each with its split if it is a split's folder.

    Sites keep unpacked copies, annotations and other tasks' files beside them.
    """
    found = listing(source)
    train_tar, validation_tar = source / TRAIN_TAR, source / VALIDATION_TAR
    if train_tar in found.files:
        return [(tar, None) for tar in (train_tar, validation_tar) if tar in found.files]
    if train := split_folder(found, "train"):
        alike = (path for path in found.folders if path.name.lower().startswith("val"))
        if validation := split_folder(found, "validation") or next(alike, None):
            return [(train, "train"), (validation, "validation")]
        return [(train, "train"), *((tar, None) for tar in found.files if tar == validation_tar)]
    for level, name in enumerate(_KAGGLE):
        if source / name in found.folders and source.joinpath(*_KAGGLE[level:]).is_dir():
            return parts(source.joinpath(*_KAGGLE[level:]))
    return [(source, None)]


def require_readable(source: Path) -> None:
    """Try the tars, every class folder's permissions, and a few of the images."""
    try:
        source.stat()
        for path, _ in parts(source):
            _try_reading(path, _DEEPEST_TRIED)
    except FileNotFoundError as error:
        raise InputError(f"{error.filename} does not exist") from None
    except OSError as error:
        raise unreadable(error) from None


def unreadable(error: OSError) -> InputError:
    return InputError(
        f"{error.filename} cannot be read ({error.strerror}); ask its owner for access. "
        "Sites often keep ImageNet for a group whose members have accepted its terms"
    )


def _try_reading(path: Path, depth: int) -> None:
    if not path.is_dir():
        path.open("rb").close()
        return
    found = listing(path)
    tars = [file for file in found.files if IMAGENET_TAR.fullmatch(file.name)]
    for file in tars + [file for file in found.files if _IMAGE.search(file.name)][:1]:
        file.open("rb").close()
    closed = [folder for folder in found.folders if not os.access(folder, os.R_OK | os.X_OK)]
    if closed:
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(closed[0]))
    for folder in found.folders[:_FOLDERS_TRIED] if depth else ():
        for part, _ in parts(folder):
            _try_reading(part, depth - 1)


def walk(source: Path) -> Iterator[Found]:
    return _walk_parts(source, ())


def _is_litter(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "lost+found")


def _walk_parts(source: Path, above: tuple[str, ...]) -> Iterator[Found]:
    for path, split in parts(source):
        if path.is_file():
            yield from _walk_tar(path, above)
        else:
            yield from _walk_folder(path, (*above, split) if split else above)


def _walk_folder(folder: Path, above: tuple[str, ...]) -> Iterator[Found]:
    with os.scandir(folder) as scan:
        entries = [entry for entry in scan if not _is_litter(entry.name)]
    for entry in entries:
        if entry.is_dir():
            inside = (*above, entry.name)
            is_decided = SYNSET.fullmatch(entry.name) or any(map(split_named, inside))
            yield from (_walk_folder if is_decided else _walk_parts)(Path(entry.path), inside)
        elif _IMAGE.search(entry.name):
            yield Found(above, entry.name, folder, 0, entry.stat().st_size)
        elif IMAGENET_TAR.fullmatch(entry.name):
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
        elif IMAGENET_TAR.fullmatch(name):
            file.seek(member.offset)
            inside = (*above, *folders, name.removesuffix(".tar"))
            inner_end = member.offset + member.size
            yield from _walk_members(file, path, f"{name} in {title}", inner_end, inside)
