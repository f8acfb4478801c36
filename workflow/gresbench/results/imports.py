"""records/imports/: a JSON file for each file imported, with an entry for each of its new runs."""

from collections import Counter
from pathlib import Path
from typing import Any, TypedDict

from gresbench.core import files, shapes
from gresbench.core.case import UNKNOWN, UNKNOWN_COUNT, Case
from gresbench.results import damage, plausibility
from gresbench.results.damage import OnDamage

FORMAT_VERSION = 3
_FIRST_WITH_CHECKSUM = 3
Entry = dict[str, Any]  # one run of another tool, as it is stored
Row = dict[str, Any]  # one of its measurements, by the columns of measurements.csv

_SCORED_TOOL = "ai-benchmark"  # its score is made of one log's tests, so they share a repeat


class _Timing(TypedDict):
    mean_ms: float
    std_ms: float | None
    reference_ms: float
    speed: float
    altered: str | None


class _Row(TypedDict):
    """Besides the parts of its case."""

    target: str
    environment_id: str
    status: str
    throughput: float
    latency_ms: float
    top_1_accuracy: float
    top_5_accuracy: float
    steps: int
    loss: float
    global_batch_size: int
    host: str
    host_list: str
    device_kind: str
    device_name: str
    data_kind: str
    framework: str
    message: str
    notes: str
    sequence_length: int
    input_size: int
    hidden_size: int
    layers: int
    test: str
    timing: _Timing


class _Entry(TypedDict):
    id: str
    earlier_ids: list[str]
    run: str
    source: str
    tool: str
    imported_from: str
    labels: dict[str, str | None]
    version: str | None
    printed: dict[str, Any]
    spellings: list[list[str]]
    rows: list[_Row]


def folder(run: Path) -> Path:
    return run / "records" / "imports"


def paths(run: Path) -> list[Path]:
    """In the order of importing, which sets the repeats' numbers."""
    return sorted(folder(run).glob("[0-9]*.json"))


def next_number(run: Path) -> int:
    numbers = [path.name.partition("-")[0] for path in paths(run)]
    return 1 + max(map(int, filter(str.isdecimal, numbers)), default=0)


def write(run: Path, number: int, source: str, entries: list[Entry], name: str = "") -> Path:
    path = folder(run) / _file_name(number, entries)
    content = {"run": name or run.resolve().name, "source": source, "entries": entries}
    files.write_stored(path, FORMAT_VERSION, content, overwrite=False)
    return path


def _file_name(number: int, entries: list[Entry]) -> str:
    return f"{number:07}-{entries[0]['id']}.json"


def read(path: Path) -> list[Entry]:
    content, version = files.read_versioned(path, FORMAT_VERSION, _FIRST_WITH_CHECKSUM)
    with files.reading(path):
        shared = {"run": content["run"], "source": content["source"], "file": path}
        entries = [entry | shared for entry in content["entries"]]
        for entry in entries if version < _FIRST_WITH_CHECKSUM else ():
            for row in entry["rows"] if version == 1 else ():
                _add_options(row)
            _check_old(entry)
        number = path.name.partition("-")[0]
        if not number.isdecimal() or path.name != _file_name(int(number), entries):
            raise damage.misnamed(path)
    return entries


def _check_old(entry: Entry) -> None:
    plausibility.values_of(entry, "id", "earlier_ids", "tool", "imported_from", "labels", "printed")
    shapes.require(entry, _Entry)
    for row in entry["rows"]:
        plausibility.values_of(row, "target", "case", "case_id", "suite", "environment_id")
        shapes.require(case := case_of(row), Case)
        plausibility.check_case(case)
        plausibility.check_status(row["status"], row.get("throughput"), "throughput")
        if row["status"] == "ok":
            plausibility.check_imported_rate(row, entry["printed"])


def read_run(run: Path, on_damage: OnDamage = damage.warn) -> list[list[Entry]]:
    """The entries of each file, in the order of importing."""
    return list(damage.read_each(damage.stored_files(folder(run), on_damage), read, on_damage))


def _counted(imported: list[list[Entry]]) -> list[Entry]:
    """A log that grew takes the place of its shorter copy."""
    entries: list[Entry] = []
    places: dict[str, int] = {}
    for entry in (entry for of_file in imported for entry in of_file):
        if entry["id"] in places:
            continue
        shorter = (key for key in entry["earlier_ids"] if key in places)
        place = next((places[key] for key in shorter if entries[places[key]]["id"] == key), None)
        if place is None:
            places[entry["id"]] = len(entries)
            entries.append(entry)
        else:
            places[entry["id"]], entries[place] = place, entry
    return entries


def measurement_rows(run: Path, on_damage: OnDamage = damage.warn) -> list[Row]:
    """Every imported measurement, numbered as a repeat. What is not known is absent."""
    rows: list[Row] = []
    repeats: Counter[tuple[str, str]] = Counter()
    for entry in _counted(read_run(run, on_damage)):
        shared = {key: entry[key] for key in ("run", "tool", "imported_from")}
        shared |= {"import_id": entry["id"], "notes": None, "message": None}
        is_scored = entry["tool"] == _SCORED_TOOL
        keys = [(row["target"], "" if is_scored else row["case_id"]) for row in entry["rows"]]
        repeats.update(set(keys))
        pairs = zip(entry["rows"], keys, strict=True)
        rows += [shared | {"repeat": repeats[key]} | row for row, key in pairs]
    return rows


def case_of(row: Row) -> Case:
    return Case(
        id=row.get("case_id", ""),
        name=row.get("case", ""),
        series=row.get("series", ""),
        **{key: row.get(key, UNKNOWN) for key in ("suite", "model", "mode", "precision", "data")},
        batch_size=row.get("batch_size", UNKNOWN_COUNT),
        fixed_global_batch=row.get("scaling") == "strong",
        devices=row.get("devices", UNKNOWN_COUNT),
        nodes=row.get("nodes", 1),
        options=row["options"],
        scaling=row.get("scaling", UNKNOWN),
        unit=row.get("unit", UNKNOWN),
    )


def _add_options(row: Row) -> None:
    """Format 1 kept a case's options only as the last part of its name."""
    spelled = (option.partition("=") for option in row["series"].rpartition("/")[2].split(","))
    row["options"] = {key: value if sign else True for key, sign, value in spelled}
