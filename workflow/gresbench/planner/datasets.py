"""Decides where each data set comes from, and checks what can be checked without reading it."""

import os
from collections.abc import Iterable
from pathlib import Path

from gresbench.case import SYNTHETIC
from gresbench.config.models import Config, DatasetConfig
from gresbench.data import sources
from gresbench.data.shards import read_manifest
from gresbench.data.sources import Dataset
from gresbench.errors import InputError, suggestion
from gresbench.records import Record


def resolve_dataset(name: str, config: Config) -> Dataset:
    configured = config.datasets or {}
    if reserved := configured.keys() & {sources.SAMPLE, SYNTHETIC}:
        raise InputError(f"datasets.{min(reserved)}: that name is built in; choose another")
    given = configured.get(name, DatasetConfig())
    folder = Path(config.data_dir, name)
    if blocking := next((path for path in folder.parents if path.is_file()), None):
        raise InputError(f"data_dir: {blocking} is a file; name a folder")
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
        source = str(Path(source).resolve())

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


def unused_datasets(config: Config, used: list[str]) -> list[str]:
    return [
        f"datasets.{name} is not used by any case"
        + ("" if name == "imagenet" else "; presets use only the one named imagenet")
        for name in config.datasets or ()
        if name not in used
    ]


def refuse_changed_images(dataset: Dataset, final: Iterable[Record]) -> None:
    """Or figures from the old images, a trial subset say, would stand for the new ones."""
    manifest = read_manifest(dataset.shards)
    key, now = ("fingerprint", manifest.fingerprint) if manifest else ("source", dataset.source)
    for record in final:
        if record.case.data == dataset.name and record.dataset and record.dataset[key] != now:
            raise InputError(
                f"run '{record.run}' has measured '{dataset.name}' on other images "
                f"({record.dataset['images']:,} from {record.dataset['source']}); "
                "give the run another `name`"
            )


def _check_checksums(dataset: Dataset) -> None:
    if dataset.checksums and not sources.is_url(dataset.source):
        raise InputError(f"datasets.{dataset.name}.checksums: only downloads are checked")
    for file in dataset.checksums:
        if file not in (downloaded := sources.urls_by_file(dataset.source)):
            raise InputError(
                f"datasets.{dataset.name}.checksums: no file '{file}' is downloaded; "
                + suggestion(file, downloaded)
            )
