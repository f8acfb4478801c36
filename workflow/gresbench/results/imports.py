"""records/imports/: a JSON file for each file imported, with an entry for each of its new runs."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gresbench.core import files
from gresbench.suites.aibenchmark.catalog import SUITE as AI_BENCHMARK

FORMAT_VERSION = 1
Entry = dict[str, Any]

_ENTRY_KEYS = {"id", "earlier_ids", "tool", "imported_from", "labels", "rows"}
_ROW_KEYS = {"target", "case", "case_id", "series", "suite", "status", "environment_id"}
_TEST_KEYS = (
    *("target", "environment_id", "device_kind", "device_name", "host", "repeat", "case"),
    *("devices", "test", "model", "mode", "batch_size", "tool"),
    *("iterations", "on_node", "on_device"),  # which no log gives
)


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
    content = files.read_stored(path, FORMAT_VERSION)
    try:
        shared = {"run": content["run"], "source": content["source"], "file": path}
        for entry in content["entries"]:
            lacking = _ENTRY_KEYS - entry.keys()
            if lacking := lacking.union(*(_ROW_KEYS - row.keys() for row in entry["rows"])):
                raise KeyError(min(lacking))
        return [entry | shared for entry in content["entries"]]
    except (KeyError, TypeError, AttributeError) as error:
        raise files.damaged(path, error) from None


def _counted(run: Path) -> list[Entry]:
    """A log that grew takes the place of its shorter copy."""
    entries: list[Entry] = []
    places: dict[str, int] = {}
    for entry in (own for path in paths(run) for own in read(path)):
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


def _rows(run: Path) -> Iterator[dict[str, Any]]:
    repeats: Counter[tuple[str, str]] = Counter()
    for entry in _counted(run):
        shared = {key: entry[key] for key in ("run", "tool", "imported_from")} | {
            "import_id": entry["id"]
        }
        # A score is made of one log's tests, so they share their number.
        is_scored = entry["tool"] == AI_BENCHMARK
        keys = [(row["target"], "" if is_scored else row["case_id"]) for row in entry["rows"]]
        repeats.update(set(keys))
        for row, key in zip(entry["rows"], keys, strict=True):
            yield {"notes": None, "message": None, "attempts": 1, "repeat": repeats[key]} | (
                shared | row
            )


def measurement_rows(run: Path) -> list[dict[str, Any]]:
    """For measurements.csv. What is not known is absent."""
    return [{key: row[key] for key in row if key != "timing"} for row in _rows(run)]


def ai_benchmark_rows(run: Path) -> list[dict[str, Any]]:
    """For ai_benchmark.csv, and from it the scores."""
    return [_test(row) for row in _rows(run) if "timing" in row]


def _test(row: dict[str, Any]) -> dict[str, Any]:
    precision = row.get("precision", "unknown")  # scores are grouped by it, so it cannot be empty
    test: dict[str, Any] = {key: row.get(key) for key in _TEST_KEYS} | row["timing"]
    if precision in ("fp16", "bf16"):
        test["altered"] = ", ".join(filter(None, (test["altered"], precision)))
    return test | {"run": row["run"], "precision": precision, "device": 0}
