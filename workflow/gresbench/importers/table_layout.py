"""Finds the header and the rows of a table, as spreadsheets save it."""

import csv
import re
from typing import NamedTuple

from gresbench.importers.reading import NotUnderstood

_NAMES = {
    "target": ("partition",),
    "suite": (),
    "model": ("network",),
    "mode": (),
    "precision": (),
    "data": ("dataset",),
    "batch_size": ("batch", "batchsizepergpu", "batchsizeperdevice"),
    "global_batch_size": ("globalbatch",),
    "devices": ("gpus", "numgpus", "gpucount"),
    "nodes": (),
    "device_name": ("gpu", "device", "gpumodel", "gputype"),
    "host": ("node", "hostname"),
    "framework": (),
    "version": ("frameworkversion",),
    "options": (),
    "status": (),
    "throughput": ("totalthroughput",),
    "unit": ("units",),
    "notes": ("note", "comment", "comments"),
    "repeat": ("run", "date"),
}
_KEYS = {name: key for key, more in _NAMES.items() for name in (key.replace("_", ""), *more)}
_UNIT = re.compile(r"([a-z]+) ?(?:/ ?|[ _]per[ _])(?:s|sec|second)")
_SAME_UNIT = {"img": "images", "imgs": "images", "image": "images"}
_TITLE_ROWS = 50  # at most


class Row(NamedTuple):
    line: int
    cells: dict[str, str]  # by our name for the column
    others: dict[str, list[str]]  # unknown columns, by heading; a heading may be used twice


def unit_of(text: str) -> str | None:
    found = _UNIT.fullmatch(text.lower())
    return f"{_SAME_UNIT.get(found[1], found[1])}/s" if found else None


def _key(heading: str) -> tuple[str | None, str | None]:
    """Our name for a column, and the unit in its heading."""
    rest = re.sub(r"(?i)^(?:total)?[ _]?(?:throughput)?", "", heading).strip(" _()[]")
    if unit_of(rest):
        return "throughput", rest
    return _KEYS.get(re.sub(r"[\W_]", "", heading.lower())), None


def rows(lines: list[str]) -> list[Row] | None:
    """None if there is no header with a model and a throughput."""
    for start, line in enumerate(lines[:_TITLE_ROWS]):
        for separator in ",;\t|":
            header = _tidy(next(csv.reader([line], delimiter=separator, skipinitialspace=True), []))
            if {"model", "throughput"} <= {_key(heading)[0] for heading in header}:
                return _rows_below(lines, start + 1, header, separator)
    return None


def _tidy(cells: list[str]) -> list[str]:
    return [" ".join(cell.split()) for cell in cells]


def _has_split_throughput(keys: tuple[str | None, ...], cells: list[str]) -> bool:
    """Whether an unquoted decimal comma may have put the throughput's decimals under notes."""
    at = keys.index("throughput")
    pair = ",".join(cells[at : at + 2])
    return keys[at + 1 : at + 2] == ("notes",) and bool(re.fullmatch(r"\d+,[\d.]+", pair))


def _rows_below(lines: list[str], start: int, header: list[str], separator: str) -> list[Row]:
    keys, units = zip(*map(_key, header), strict=True)
    for key in set(keys) - {None, "notes", "repeat"}:
        if len(same := [name for name, k in zip(header, keys, strict=True) if k == key]) > 1:
            raise NotUnderstood(
                f"line {start}: '{same[0]}' and '{same[1]}' are one column; keep one"
            )
    unit = next(filter(None, units), None)
    body = (line + "\n" for line in lines[start:])
    reader = csv.reader(body, delimiter=separator, skipinitialspace=True)
    found = []
    try:
        for cells in map(_tidy, reader):
            line = start + reader.line_num
            if not any(cells) or cells == header or cells[0].startswith("#"):
                continue
            # An unquoted decimal comma pushes the cells after it along.
            if any(cells[len(header) :]) or (separator == "," and len(cells) > len(header)):
                raise NotUnderstood(
                    f"line {line}: {len(cells)} cells under {len(header)} headings; "
                    f"put quotes around any cell that holds '{separator}'"
                )
            if separator == "," and _has_split_throughput(keys, cells):
                raise NotUnderstood(
                    f"line {line}: the note may be the end of the throughput before it; "
                    "write the throughput with a decimal point, as in 310.5 or 310.0"
                )
            row = Row(line, {"unit": unit} if unit else {}, {})
            padded = cells + [""] * len(header)
            for key, heading, cell in zip(keys, header, padded, strict=False):
                if cell and key:
                    row.cells[key] = cell
                elif heading and not key:
                    row.others.setdefault(heading, []).append(cell.lower())
            found.append(row)
    except csv.Error as error:
        raise NotUnderstood(f"line {start + reader.line_num}: {error}; check its quotes") from None
    return found
