"""Reads a table of published results: ours, or a site's as a spreadsheet saved it."""

import csv
import difflib
import functools
import io
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from gresbench.core import files, numbers
from gresbench.core.errors import InputError
from gresbench.core.plurals import plural
from gresbench.machine import published_cells
from gresbench.machine.published import Published
from gresbench.machine.published_cells import COLUMNS, REQUIRED

_MOST_BYTES, _MOST_ROWS = 2**20, 1000
_TITLE_LINES = 20
_SEPARATORS = ",;\t|"
_Line = tuple[int, list[str]]  # its number, and its cells


@functools.cache
def built_in() -> list[Published]:
    return [replace(row, place="") for row in read(Path(__file__).with_name("published.csv"))]


def read(path: Path) -> list[Published]:
    try:
        rows = list(_rows(_text(path)))
        if not rows:
            raise ValueError("it has no row below the header")
        if len(rows) > _MOST_ROWS:
            raise ValueError(f"it has more than the limit of {_MOST_ROWS:,} rows")
        mark = numbers.decimal_mark(cells["value"] for _, cells in rows)
        return [_row(path, number, cells, mark) for number, cells in rows]
    except ValueError as error:
        raise InputError(f"published results in {path}: {error}") from None


def _row(path: Path, number: int, cells: dict[str, str], mark: str | None) -> Published:
    try:
        return replace(published_cells.parse(cells, mark), place=f"{path.name} line {number}")
    except ValueError as error:
        raise ValueError(f"line {number}: {error}") from None


def _text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
    except OSError as error:
        raise ValueError(error.strerror) from None
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise ValueError("it is a spreadsheet or an archive; save the sheet as 'CSV UTF-8'")
    if len(data) > _MOST_BYTES:
        raise ValueError("it is larger than the limit of 1 MiB")
    try:
        text = files.decode(data)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(f"line {line} is not UTF-8; save it as 'CSV UTF-8'") from None
    if "\0" in text:
        raise ValueError("it is not text; save it as 'CSV UTF-8'")
    return text.translate(dict.fromkeys(map(ord, "\ufeff\u200b\x1a")))


def _rows(text: str) -> Iterator[tuple[int, dict[str, str]]]:
    lines = io.StringIO(text, newline=None).readlines()
    start, separator = _header_place(lines)
    (_, first), *body = _split(lines, start, separator)
    header = _checked(list(map(_heading, first)), start + 1)
    for number, cells in body:
        is_remark = "".join(cells[:1]).startswith("#")
        if not any(cells) or is_remark or list(map(_heading, cells)) == header:
            continue
        # Even an empty cell too many may have been pushed there by a decimal comma.
        if len(cells) > len(header):
            raise ValueError(
                f"line {number} has {len(cells)} cells, and the header {len(header)}; "
                f"put quotes round a cell that holds '{separator}'"
            )
        yield number, dict.fromkeys(COLUMNS, "") | dict(zip(header, cells, strict=False))


def _heading(cell: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", cell.lower()))


def _header_place(lines: list[str]) -> tuple[int, str]:
    """The line and the separator that give the most known columns. A title may stand above."""

    def known(place: tuple[int, str]) -> int:
        return len({*map(_heading, lines[place[0]].split(place[1]))} & {*COLUMNS})

    places = [(at, each) for at in range(min(len(lines), _TITLE_LINES)) for each in _SEPARATORS]
    best = max(places, key=known, default=None)
    if best is None or known(best) < 2:
        raise ValueError(f"it has no header; start it with the line {','.join(REQUIRED)}")
    return best


def _split(lines: list[str], start: int, separator: str) -> Iterator[_Line]:
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
    number = start + 1
    try:
        for cells in reader:
            # A quote that is never closed takes in all the rows below it.
            if "".join(lines[number - 1 : start + reader.line_num]).count('"') % 2 and any(
                "\n" in cell for cell in cells
            ):
                raise ValueError(f"line {number} opens a quote and does not close it")
            yield number, [" ".join(cell.split()) for cell in cells]
            number = start + reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"line {number} is not CSV ({error})") from None


def _checked(header: list[str], number: int) -> list[str]:
    """Columns of the site's own are ignored, but not one that looks like a slip for ours."""
    absent = [name for name in COLUMNS if name not in header]
    for name in header:
        if name in COLUMNS and header.count(name) > 1:
            raise ValueError(f"line {number} has the column '{name}' twice")
        if name not in COLUMNS and (near := difflib.get_close_matches(name, absent, 1, 0.65)):
            raise ValueError(f"line {number}: unknown column '{name}'; did you mean '{near[0]}'?")
    if lacking := [name for name in REQUIRED if name in absent]:
        columns = f"{plural(len(lacking), 'column')} {', '.join(lacking)}"
        raise ValueError(f"the header in line {number} lacks the {columns}")
    return header
