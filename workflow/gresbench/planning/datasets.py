"""Decides where each data set comes from, and checks what can be checked without reading it."""

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from gresbench import suites
from gresbench.config.models import Config, DatasetConfig
from gresbench.core.case import SYNTHETIC, Case
from gresbench.core.errors import InputError, suggestion
from gresbench.core.record import Record
from gresbench.data import archive_sets, arrays, sources, text, walk
from gresbench.data.shards import (
    check_training_shards,
    misnumbered,
    read_manifest,
    training_fingerprint,
)
from gresbench.data.sources import Dataset
from gresbench.suites.planning import planning_of


def resolve_datasets(cases: Iterable[Case], config: Config) -> dict[str, Dataset]:
    cases_by_dataset = defaultdict(list)
    for case in cases:
        if case.dataset:
            cases_by_dataset[case.dataset].append(case)
    configured = config.datasets or {}
    if cases_by_dataset and (reserved := configured.keys() & {sources.SAMPLE, SYNTHETIC}):
        raise InputError(f"datasets.{min(reserved)}: that name is built in; choose another")
    resolved = {}
    for name, dataset_cases in sorted(cases_by_dataset.items()):
        first, *others = sorted({case.suite for case in dataset_cases})
        kind = suites.get(first).data_kind
        if unlike := [other for other in others if suites.get(other).data_kind != kind]:
            raise InputError(f"data: '{name}' cannot serve both {first} and {unlike[0]}")
        given, folder = configured.get(name, DatasetConfig()), Path(config.data_dir, name)
        if kind == "text":
            dataset = _text(name, given, folder, dataset_cases)
        elif blocking := next((path for path in folder.parents if path.is_file()), None):
            raise InputError(f"data_dir: {blocking} is a file; name a folder")
        elif kind == "arrays":
            dataset = _arrays(name, given, folder)
        else:
            dataset = _images(name, given, folder, list(configured))
        _check_checksums(dataset)
        if not (dataset.is_converted or dataset.is_fetched or os.access(dataset.source, os.R_OK)):
            raise InputError(
                f"datasets.{name}.source: {dataset.source} does not exist or cannot be read"
            )
        resolved[name] = dataset
    return resolved


def _absolute(source: str) -> str:
    if source == sources.GENERATED or sources.is_url(source):
        return source
    path = Path(source).resolve()
    if source.endswith(archive_sets.SUFFIXES) and path.parent.name == "blobs":
        # In Hugging Face's cache, only the link's name says what the file is.
        path = Path(source).parent.resolve() / Path(source).name
    return str(path)


def _images(name: str, given: DatasetConfig, folder: Path, configured: list[str]) -> Dataset:
    converted = read_manifest(folder / "tfrecords")
    source = given.source or sources.BUILT_IN.get(name) or (converted and converted.source)
    if not source:
        if name == "imagenet":
            raise InputError(sources.HOW_TO_GET_IMAGENET)
        if name in configured:
            raise InputError(f"datasets.{name} needs a `source`")
        known = [SYNTHETIC, *sources.BUILT_IN, "imagenet", *configured]
        raise InputError(f"data: no data set '{name}'; {suggestion(name, known)}")
    dataset = Dataset(name, _absolute(source), str(folder), given.checksums)
    try:
        _check_source(dataset)
    except InputError as error:
        raise InputError(f"datasets.{name}.source: {error}") from None
    if converted and converted.source != dataset.source and not dataset.in_place:
        raise InputError(
            f"datasets.{name}: {dataset.shards} was converted from {converted.source}, not from "
            f"{dataset.source}; remove that folder, or use another `data_dir`"
        )
    return dataset


def _check_source(dataset: Dataset) -> None:
    if (layout := dataset.layout) is None:
        return
    if layout.in_place:
        check_training_shards(layout.in_place)
        return
    layout.require_usable()
    walk.require_readable(layout.source)
    layout.archives_to_read()
    is_empty = not any(walk.listing(layout.source))
    if not is_empty and dataset.conversion.resolve().is_relative_to(layout.source):
        raise InputError(
            f"the shards would be written inside {layout.source}, which is only to be read; "
            "set `data_dir` to a folder elsewhere"
        )


def source_notes(datasets: Iterable[Dataset]) -> list[str]:
    """Which TFRecords or archives are used, and whether converted shards have wrong labels."""
    notes = []
    for dataset in datasets:
        layout = dataset.layout
        found = [layout.choice() if layout else None]
        if dataset.kind == "images":
            found.append(misnumbered((layout and layout.in_place) or dataset.conversion))
        notes += [f"datasets.{dataset.name}: {note}" for note in found if note]
    return notes


def _arrays(name: str, given: DatasetConfig, folder: Path) -> Dataset:
    source = _absolute(given.source or arrays.SETS[name].url)
    dataset = Dataset(name, source, str(folder), given.checksums, "arrays")
    if not (dataset.is_converted or dataset.is_fetched) and os.access(source, os.R_OK):
        arrays.find_originals(name, dataset.originals)
    return dataset


def _text(name: str, given: DatasetConfig, folder: Path, cases: list[Case]) -> Dataset:
    if not given.source or sources.is_url(given.source):
        raise InputError(f"datasets.{name} needs a `source` that is the path of a text file")
    dataset = Dataset(name, _absolute(given.source), str(folder), given.checksums, "text")
    words = text.read_words(dataset.originals)
    for case in cases:
        planning_of(case.suite).require_data(case, len(words), dataset.source)
    return dataset


def unused_datasets(config: Config, used: list[str]) -> list[str]:
    return [
        f"datasets.{name} is not used by any case"
        + ("" if name == "imagenet" else "; presets use only the one named imagenet")
        for name in config.datasets or ()
        if name not in used
    ]


def refuse_changed_data(dataset: Dataset, final: Iterable[Record]) -> None:
    """Otherwise figures from the old data, such as a trial subset, would count for the new."""
    current = fingerprint(dataset)
    key: Literal["fingerprint", "source"] = "fingerprint" if current else "source"
    now = current or dataset.source
    noun = {"images": "images", "arrays": "examples", "text": "words"}[dataset.kind]
    for record in final:
        if record.case.dataset == dataset.name and record.dataset and record.dataset[key] != now:
            raise InputError(
                f"run '{record.run}' has measured '{dataset.name}' on other {noun} "
                f"({record.dataset['images']:,} from {record.dataset['source']}); "
                "give the run another `name`"
            )


def fingerprint(dataset: Dataset) -> str | None:
    """None until the data set has been converted."""
    if dataset.kind == "text":
        return text.fingerprint(text.read_words(dataset.originals))
    if dataset.kind == "arrays":
        return arrays.describe(dataset.arrays)["fingerprint"] if dataset.is_converted else None
    return training_fingerprint(dataset.shards) if dataset.is_converted else None


def _check_checksums(dataset: Dataset) -> None:
    if dataset.checksums and not sources.is_url(dataset.source):
        raise InputError(f"datasets.{dataset.name}.checksums: only downloads are checked")
    for file in dataset.checksums:
        if file not in (downloaded := dataset.urls):
            raise InputError(
                f"datasets.{dataset.name}.checksums: no file '{file}' is downloaded; "
                + suggestion(file, downloaded)
            )
