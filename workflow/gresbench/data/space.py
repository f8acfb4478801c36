"""How much disk a data set still needs under data_dir. These are estimates, for the plan."""

import math
from pathlib import Path

from gresbench.core.errors import InputError
from gresbench.data import archives, arrays, contents, layouts, walk
from gresbench.data.shards import WORK_FOLDER
from gresbench.data.sources import GENERATED, PUBLISHED, Dataset, is_url
from gresbench.data.walk import size_of

_SAMPLE_BYTES = 45_000_000
_BYTES_PER_VALUE = 4  # the most that an array takes


def bytes_needed(dataset: Dataset) -> int | None:
    """For its download and conversion, at their peak. None if it cannot be known cheaply."""
    if dataset.is_converted:
        return 0
    if dataset.source == GENERATED:
        return _SAMPLE_BYTES * (1 if (dataset.originals / walk.TRAIN_TAR).exists() else 2)
    try:
        download, converted = _to_download(dataset), _once_converted(dataset)
    except (OSError, InputError):
        return None
    if download is None or converted is None:
        return None
    unfinished = ("[!.]*-of-*", f"{WORK_FOLDER}/*.plain")
    written = sum(size_of(path) for glob in unfinished for path in dataset.conversion.glob(glob))
    return download + max(converted - written, 0)


def _to_download(dataset: Dataset) -> int | None:
    if not is_url(dataset.source):
        return 0
    needed = 0
    for name in dataset.urls:
        path = dataset.downloads / name
        if (whole := _download_size(path)) is None:
            return None
        needed += max(whole - _kept_size(path) - size_of(path.with_name(f"{name}.part")), 0)
    return needed


def _once_converted(dataset: Dataset) -> int | None:
    """Shards are as large as the archives that they come from."""
    if dataset.kind == "arrays":
        spec = arrays.SETS[dataset.name]
        return spec.examples * math.prod(spec.shape) * _BYTES_PER_VALUE
    if is_url(dataset.source):
        sizes = [_download_size(dataset.downloads / name) for name in dataset.urls]
    elif sets := layouts.survey(dataset.originals).archives_to_read():
        return sum(_copies(path) * size_of(path) for found in sets for path in found.files)
    else:
        sizes = [_part_size(*part) for part in walk.parts(dataset.originals)]
    if None in sizes:
        return None
    return _copies(dataset.originals) * sum(filter(None, sizes))


def _copies(archive: Path) -> int:
    """A compressed tar or Parquet file is first decompressed, and JPEGs hardly compress."""
    return 2 if archive.name.endswith(archives.NOT_SEEKABLE) else 1


def _kept_size(path: Path) -> int:
    """0 for a page that was kept in place of a download."""
    return size_of(path) if path.is_file() and not contents.not_data(contents.head(path)) else 0


def _download_size(path: Path) -> int | None:
    return _kept_size(path) or PUBLISHED.get(path.name, (None, ""))[0]


def _part_size(path: Path, split: str | None) -> int | None:
    if path.is_file():
        return size_of(path)
    if split == "validation":  # exact for ImageNet, and a generous guess for other data
        return PUBLISHED[walk.VALIDATION_TAR][0]
    found = walk.listing(path)
    if walk.has_every_class(found):
        return PUBLISHED[walk.TRAIN_TAR][0]
    tars = [file for file in found.files if walk.IMAGENET_TAR.fullmatch(file.name)]
    return sum(map(size_of, tars)) if tars and not found.folders else None
