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
from gresbench.data.labels import CLASSES

TRAIN_TAR, VALIDATION_TAR = "ILSVRC2012_img_train.tar", "ILSVRC2012_img_val.tar"
COMPRESSED = (".tgz", ".tar.gz")
SYNSET = re.compile(r"n\d{8}")
IMAGENET_TAR = re.compile(r"(n\d{8}|ILSVRC2012_img_(train|val))\.tar")
IMAGE = re.compile(r"\.(jpe?g|png|bmp|gif|tiff?|webp)$", re.IGNORECASE)

_KAGGLE = ("ILSVRC", "Data", "CLS-LOC")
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


class ZipMember(NamedTuple):
    method: int
    packed_size: int
    crc: int


class ImageFile(NamedTuple):
    folders: tuple[str, ...]  # below the source; a tar counts as a folder named for its stem
    name: str
    container: Path  # the archive or the folder on disk that holds it
    offset: int  # 0 if it is not in an archive
    size: int
    stated: str | None = None  # its class, if a label file or a column gives it
    zipped: ZipMember | None = None
    synset: str | None = None  # if its name in an archive gives it


class Listing(NamedTuple):
    folders: list[Path]
    files: list[Path]


def listing(folder: Path) -> Listing:
    """What a folder holds, sorted. It stops after 100 images, since there may be a million."""
    found, images = Listing([], []), 0
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(folder) as entries:
        for entry in entries:
            if is_ignored(entry.name):
                continue
            is_image = bool(IMAGE.search(entry.name))
            is_folder = not is_image and entry.is_dir()
            (found.folders if is_folder else found.files).append(Path(entry.path))
            if (images := images + is_image) == _IMAGES_LISTED:
                break
    return Listing(sorted(found.folders), sorted(found.files))


def size_of(path: Path) -> int:
    """0 if the file is missing or out of reach."""
    with suppress(OSError):
        return path.stat().st_size
    return 0


def has_images(found: Listing, *, is_class_folder: bool) -> bool:
    return any(SYNSET.fullmatch(path.name) for path in found.folders) or any(
        IMAGENET_TAR.fullmatch(path.name) or (is_class_folder and IMAGE.search(path.name))
        for path in found.files
    )


def has_every_class(found: Listing) -> bool:
    return sum(1 for path in found.folders if SYNSET.fullmatch(path.name)) == CLASSES


def split_named(name: str) -> str | None:
    return next((split for split, names in _SPLIT_FOLDERS.items() if name.lower() in names), None)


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
        similar = (path for path in found.folders if path.name.lower().startswith("val"))
        if validation := split_folder(found, "validation") or next(similar, None):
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
    for file in tars + [file for file in found.files if IMAGE.search(file.name)][:1]:
        file.open("rb").close()
    forbidden = [folder for folder in found.folders if not os.access(folder, os.R_OK | os.X_OK)]
    if forbidden:
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(forbidden[0]))
    for folder in found.folders[:_FOLDERS_TRIED] if depth else ():
        for part, _ in parts(folder):
            _try_reading(part, depth - 1)


def is_ignored(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "lost+found")


def walk(source: Path, parents: tuple[str, ...] = ()) -> Iterator[ImageFile]:
    for path, split in parts(source):
        if path.is_file():
            yield from _walk_tar(path, parents)
        else:
            yield from _walk_folder(path, (*parents, split) if split else parents)


def _walk_folder(folder: Path, parents: tuple[str, ...]) -> Iterator[ImageFile]:
    with os.scandir(folder) as scan:
        entries = [entry for entry in scan if not is_ignored(entry.name)]
    for entry in entries:
        if entry.is_dir():
            inside = (*parents, entry.name)
            is_labelled = SYNSET.fullmatch(entry.name) or any(map(split_named, inside))
            yield from (_walk_folder if is_labelled else walk)(Path(entry.path), inside)
        elif IMAGE.search(entry.name):
            try:
                size = entry.stat().st_size
            except FileNotFoundError:
                raise InputError(
                    f"{entry.path} is a link to a file that is gone; restore it, or remove it"
                ) from None
            yield ImageFile(parents, entry.name, folder, 0, size)
        elif IMAGENET_TAR.fullmatch(entry.name):
            yield from _walk_tar(Path(entry.path), (*parents, entry.name.removesuffix(".tar")))


def _walk_tar(path: Path, parents: tuple[str, ...]) -> Iterator[ImageFile]:
    # Unbuffered: on a parallel file system a buffer would read megabytes for each header.
    with path.open("rb", buffering=0) as file:
        yield from _walk_members(file, path, str(path), path.stat().st_size, parents)


def _walk_members(
    file: IO[bytes], path: Path, title: str, end: int, parents: tuple[str, ...]
) -> Iterator[ImageFile]:
    """The images of the tar that runs from the file's position to `end`."""
    return images_among(tars.members(file, title, end), file, path, title, parents)


def images_among(
    members: list[tars.Member], file: IO[bytes], path: Path, title: str, parents: tuple[str, ...]
) -> Iterator[ImageFile]:
    for member in members:
        *folders, name = (part for part in member.name.split("/") if part not in ("", "."))
        if any(map(is_ignored, (*folders, name))):
            continue
        if IMAGE.search(name):
            if member.is_link:
                raise InputError(
                    f"{member.name} in {title} is a link; pack with `tar -h --hard-dereference`"
                )
            yield ImageFile((*parents, *folders), name, path, member.offset, member.size)
        elif IMAGENET_TAR.fullmatch(name):
            file.seek(member.offset)
            inside = (*parents, *folders, name.removesuffix(".tar"))
            inner_end = member.offset + member.size
            yield from _walk_members(file, path, f"{name} in {title}", inner_end, inside)
