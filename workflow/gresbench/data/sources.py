"""Where a data set comes from, and where its files go."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from gresbench.core.case import short_hash
from gresbench.data import arrays, layouts
from gresbench.data.shards import MANIFEST, read_manifest
from gresbench.data.walk import TRAIN_TAR, VALIDATION_TAR

SAMPLE = "sample"
GENERATED = "generated"  # the source of `sample`
IMAGENETTE_URL = "https://s3.amazonaws.com/fast-ai-imageclas/imagenette2.tgz"
BUILT_IN = {SAMPLE: GENERATED, "imagenette": IMAGENETTE_URL}

# Bytes and SHA-256 of the published files.
PUBLISHED: dict[str, tuple[int | None, str]] = {
    TRAIN_TAR: (
        147_897_477_120,
        "b08200a27a8e34218a0e58fde36b0fe8f73bc377f4acea2d91602057c3ca45bb",
    ),
    VALIDATION_TAR: (
        6_744_924_160,
        "c7e06a6c0baccf06d8dbeb6577d71efff84673a5dbdd50633ab44f8ea0456ae0",
    ),
    "imagenette2.tgz": (
        1_557_161_267,
        "6cbfac238434d89fe99e651496f0812ebc7a10fa62bd42d6874042bf01de4efd",
    ),
    "imagenette2-320.tgz": (
        341_663_724,
        "569b4497c98db6dd29f335d1f109cf315fe127053cedf69010d047f0188e158c",
    ),
    "imagenette2-160.tgz": (
        99_003_388,
        "64d0c4859f35a461889e0147755a999a48b49bf38a7e0f9bd27003f10db02fe5",
    ),
    **{file: published for spec in arrays.SETS.values() for file, published in spec.files.items()},
}

HOW_TO_GET_IMAGENET = f"""\
ImageNet needs a source. Ask whether your site holds a copy. If not, register at
https://image-net.org, accept its research terms, and find the ILSVRC2012 files {TRAIN_TAR}
(148 GB) and {VALIDATION_TAR} (6.7 GB). Then name the folder, or the URL, that holds them:

  datasets:
    imagenet: {{source: /path/to/imagenet}}

`data: imagenette` gives real photographs with no login, and `data: sample` needs no download."""


def is_url(source: str) -> bool:
    return "://" in source


@dataclass(frozen=True)
class Dataset:
    name: str
    source: str  # a path, a URL or GENERATED
    folder: str  # for its downloads and conversions, under data_dir
    checksums: dict[str, str] = field(default_factory=dict)  # by file name
    kind: str = "images"  # or the keras suite's arrays, or a language model's text

    @property
    def is_built_in(self) -> bool:
        spec = arrays.SETS.get(self.name)
        return self.source in (IMAGENETTE_URL, spec and spec.url)

    @property
    def urls(self) -> dict[str, str]:
        """By file name. A URL names one file, or a folder that holds the published ones."""
        last = Path(unquote(urlsplit(self.source).path)).name
        if self.kind == "arrays":
            names = list(arrays.SETS[self.name].files)
        elif last.endswith((".tar", ".tgz", ".tar.gz", ".zip", ".parquet")):
            names = [last]
        else:
            names = [TRAIN_TAR, VALIDATION_TAR]
        if names == [last]:
            return {last: self.source}
        return {name: f"{self.source.rstrip('/')}/{name}" for name in names}

    @property
    def is_fetched(self) -> bool:
        """Whether the data must first be brought to `originals`."""
        return self.source == GENERATED or is_url(self.source)

    @property
    def downloads(self) -> Path:
        # Two sources give their files the same names, and must not be taken for each other.
        return Path(self.folder, "downloads", short_hash(self.source))

    @property
    def originals(self) -> Path:
        """The file or folder to convert."""
        if self.source == GENERATED:
            return Path(self.folder, "tars")
        if not is_url(self.source):
            return Path(self.source)
        first, *others = self.urls
        return self.downloads if others else self.downloads / first

    @property
    def layout(self) -> layouts.Layout | None:
        """What a local source of images holds. None once it is converted: it may then be gone."""
        if self.kind != "images" or self.is_fetched:
            return None
        converted = read_manifest(self.conversion)
        if converted and converted.source == self.source:
            return None
        return layouts.survey(Path(self.source))

    @property
    def in_place(self) -> Path | None:
        """The folder of TFRecords in the source, if they are read without a conversion."""
        return layout.in_place if (layout := self.layout) else None

    @property
    def conversion(self) -> Path:
        return Path(self.folder, "tfrecords")

    @property
    def shards(self) -> Path:
        layout = self.layout
        if layout and not os.access(layout.source, os.R_OK):
            return layout.source  # on a node that does not mount it, the error must name it
        return (layout and layout.in_place) or self.conversion

    @property
    def arrays(self) -> Path:
        return Path(self.folder, "arrays", short_hash(self.source))

    @property
    def is_converted(self) -> bool:
        """A text, and TFRecords in place, are read as they are."""
        if self.kind == "images":
            return (self.conversion / MANIFEST).is_file() or self.in_place is not None
        return self.kind == "text" or (self.arrays / arrays.MANIFEST).is_file()
