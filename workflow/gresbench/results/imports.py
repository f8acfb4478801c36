"""records/imports/: a JSON file for each file imported, with an entry for each of its new runs."""

from collections import Counter
from pathlib import Path
from typing import Any

from gresbench.core import files
from gresbench.core.case import UNKNOWN, UNKNOWN_COUNT, Case

FORMAT_VERSION = 2
Entry = dict[str, Any]  # one run of another tool, as it is stored
Row = dict[str, Any]  # one of its measurements, by the columns of measurements.csv

_ENTRY_KEYS = {"id", "earlier_ids", "tool", "imported_from", "labels", "rows"}
_ROW_KEYS = {"target", "case", "case_id", "series", "suite", "status", "environment_id"}
_SCORED_TOOL = "ai-benchmark"  # its score is made of one log's tests, so they share a repeat


def folder(run: Path) -> Path:
    return run / "records" / "imports"


def paths(run: Path) -> list[Path]:
    """In the order of importing, which sets the repeats' numbers."""
    return sorted(folder(run).glob("[0-9]*.json"))


def next_number(run: Path) -> int:
    numbers = [path.name.partition("-")[0] for path in paths(run)]
    return 1 + max(map(int, filter(str.isdecimal, numbers)), default=0)


def write(run: Path, number: int, source: str, entries: list[Entry], name: str = "") -> Path:
    path = folder(run) / f"{number:07}-{entries[0]['id']}.json"
    content = {"run": name or run.resolve().name, "source": source, "entries": entries}
    files.write_json(path, {"format_version": FORMAT_VERSION, **content}, overwrite=False)
    return path


def read(path: Path) -> list[Entry]:
    content, version = files.read_versioned(path, FORMAT_VERSION)
    try:
        shared = {"run": content["run"], "source": content["source"], "file": path}
        for entry in content["entries"]:
            lacking = _ENTRY_KEYS - entry.keys()
            if lacking := lacking.union(*(_ROW_KEYS - row.keys() for row in entry["rows"])):
                raise KeyError(min(lacking))
            for row in entry["rows"] if version == 1 else ():
                _add_options(row)
        return [entry | shared for entry in content["entries"]]
    except (KeyError, TypeError, AttributeError) as error:
        raise files.damaged(path, error) from None


def _counted(run: Path) -> list[Entry]:
    """A log that grew takes the place of its shorter copy."""
    entries: list[Entry] = []
    places: dict[str, int] = {}
    for entry in (entry for path in paths(run) for entry in read(path)):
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


def measurement_rows(run: Path) -> list[Row]:
    """Every imported measurement, numbered as a repeat. What is not known is absent."""
    rows: list[Row] = []
    repeats: Counter[tuple[str, str]] = Counter()
    for entry in _counted(run):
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
