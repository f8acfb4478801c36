"""Lists the images of archives, after making those seekable that are not."""

import gzip
import re
import shutil
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from gresbench.core import files
from gresbench.core.case import short_hash
from gresbench.core.errors import InputError
from gresbench.data import walk, webdataset, zips
from gresbench.data.archive_sets import ArchiveSet
from gresbench.data.walk import ImageFile

NOT_SEEKABLE = (*walk.COMPRESSED, ".parquet")
# Hugging Face appends the class to each name, and WebDataset changes the extension.
_ORIGINAL_NAME = re.compile(r"(n\d{8}_\d+|ILSVRC2012_val_\d{8})(?:_(n\d{8}))?(?:\.\w+)*")
_FEWEST_TO_COMPARE = 8


def seekable_copy(path: Path, work: Path) -> Path:
    """Where `decompress` puts it. A file that has changed since gets another name."""
    status = path.stat()
    return work / f"{short_hash([str(path), status.st_size, status.st_mtime_ns])}.plain"


def decompress(path: Path, copy: Path) -> None:
    """Shuffling reads by offset, so each compressed archive becomes one plain file first."""
    with files.atomic(copy) as file:
        if path.suffix == ".parquet":
            from gresbench.data import arrow

            arrow.write_from_parquet(path, file)
            return
        try:
            with gzip.open(path) as compressed:
                shutil.copyfileobj(compressed, file, 2**20)
        except (EOFError, gzip.BadGzipFile, zlib.error):
            raise InputError(f"{path} is truncated, damaged or not gzip; fetch it again") from None


def images(sets: list[ArchiveSet], copies: dict[Path, Path]) -> Iterator[ImageFile]:
    for found in sets:
        split = (found.split,) if found.split else ()
        by_content: dict[int, Path] = {}
        for path in found.files:
            count = content = 0
            for count, image in enumerate(_images_in(path, copies.get(path, path)), start=1):
                content = hash((content, image.name, image.size, image.stated))
                if image.offset or image.zipped:
                    image = _named(image, path, count, is_of_a_set=bool(split))
                yield image._replace(folders=(*split, *image.folders)) if split else image
            if not count and found.files[1:] and path.suffix not in (".parquet", ".arrow"):
                raise InputError(f"{path} holds no images; fetch it again")
            if count >= _FEWEST_TO_COMPARE and by_content.setdefault(content, path) != path:
                raise InputError(f"{path} is a copy of {by_content[content].name}; fetch it again")


def _images_in(path: Path, seekable: Path) -> Iterator[ImageFile]:
    if path.suffix in (".parquet", ".arrow"):
        from gresbench.data import arrow  # pyarrow is slow to load

        return arrow.images(seekable, path)
    return zips.images(path) if path.suffix == ".zip" else webdataset.images(seekable, path)


def _named(image: ImageFile, path: Path, row: int, *, is_of_a_set: bool) -> ImageFile:
    """With its name in the original tars, so that every layout gives the same shards."""
    if image.stated is None and not is_of_a_set:
        return image
    name = PurePosixPath(image.name.replace("\0", "")).name
    if original := _ORIGINAL_NAME.fullmatch(name):
        prefix = walk.SYNSET.match(name)
        synset = original[2] or (prefix[0] if prefix else None)
        return image._replace(name=f"{original[1]}.JPEG", synset=synset)
    if image.stated is None or walk.SYNSET.search(name):
        return image._replace(name=name)
    # Such a name may be missing, or start again in each file.
    return image._replace(name=f"{path.name}/{row}/{name}".rstrip("/"))
