"""How much disk a data set still needs under data_dir. These are estimates, for the plan."""

import math
from pathlib import Path

from gresbench.data import arrays, walk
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
    except OSError:
        return None
    if download is None or converted is None:
        return None
    written = sum(
        map(size_of, dataset.conversion.glob("[!.]*-of-*"))
    )  # by an unfinished conversion
    return download + max(converted - written, 0)


def _to_download(dataset: Dataset) -> int | None:
    if not is_url(dataset.source):
        return 0
    needed = 0
    for name in dataset.urls:
        path = dataset.downloads / name
        if (whole := _download_size(path)) is None:
            return None
        needed += max(whole - size_of(path) - size_of(path.with_name(f"{name}.part")), 0)
    return needed


def _once_converted(dataset: Dataset) -> int | None:
    """Shards are as large as the tars that they come from."""
    if dataset.kind == "arrays":
        spec = arrays.SETS[dataset.name]
        return spec.examples * math.prod(spec.shape) * _BYTES_PER_VALUE
    if is_url(dataset.source):
        sizes = [_download_size(dataset.downloads / name) for name in dataset.urls]
    else:
        sizes = [_part_size(*part) for part in walk.parts(dataset.originals)]
    if None in sizes:
        return None
    # A compressed tar is first decompressed, and JPEGs hardly compress.
    copies = 2 if dataset.originals.name.endswith(walk.COMPRESSED) else 1
    return copies * sum(filter(None, sizes))


def _download_size(path: Path) -> int | None:
    return size_of(path) if path.exists() else PUBLISHED.get(path.name, (None, ""))[0]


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
