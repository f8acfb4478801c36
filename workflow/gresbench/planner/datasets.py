"""Decides where each data set comes from, and checks what can be checked without reading it."""

import os
from pathlib import Path

from gresbench.case import SYNTHETIC
from gresbench.config.models import Config, DatasetConfig
from gresbench.data import sources
from gresbench.data.shards import read_manifest
from gresbench.data.sources import Dataset
from gresbench.errors import InputError, suggestion


def resolve_dataset(name: str, config: Config) -> Dataset:
    configured = config.datasets or {}
    if reserved := configured.keys() & {sources.SAMPLE, SYNTHETIC}:
        raise InputError(f"datasets.{min(reserved)}: that name is built in; choose another")
    given = configured.get(name, DatasetConfig())
    folder = Path(config.data_dir).expanduser() / name
    converted = read_manifest(folder / "tfrecords")
    source = given.source or sources.BUILT_IN.get(name) or (converted and converted.source)
    if not source:
        if name == "imagenet":
            raise InputError(sources.HOW_TO_GET_IMAGENET)
        if name in configured:
            raise InputError(f"datasets.{name} needs a `source`")
        known = [SYNTHETIC, *sources.BUILT_IN, "imagenet", *configured]
        raise InputError(f"data: no data set '{name}'; {suggestion(name, known)}")
    if source != sources.GENERATED and not sources.is_url(source):
        source = str(Path(source).expanduser().resolve())

    dataset = Dataset(name, source, str(folder), given.checksums)
    _check_checksums(dataset)
    if converted and dataset.shards == folder / "tfrecords" and converted.source != source:
        raise InputError(
            f"datasets.{name}: {dataset.shards} was converted from {converted.source}, not from "
            f"{source}; remove that folder, or use another `data_dir`"
        )
    if not (dataset.is_converted or dataset.is_fetched or os.access(source, os.R_OK)):
        raise InputError(f"datasets.{name}.source: {source} does not exist or cannot be read")
    return dataset


def _check_checksums(dataset: Dataset) -> None:
    if dataset.checksums and not sources.is_url(dataset.source):
        raise InputError(f"datasets.{dataset.name}.checksums: only downloads are checked")
    for file in dataset.checksums:
        if file not in (downloaded := sources.urls_by_file(dataset.source)):
            raise InputError(
                f"datasets.{dataset.name}.checksums: no file '{file}' is downloaded; "
                + suggestion(file, downloaded)
            )
