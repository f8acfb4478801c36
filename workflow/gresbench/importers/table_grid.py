"""Finds the tables in a text, and splits their lines into cells."""

import csv
import functools
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from gresbench.importers import table_headings, table_markup
from gresbench.importers.findings import LeftOut
from gresbench.importers.reading import MOST_ROWS, NotUnderstood
from gresbench.importers.table_headings import Heading
from gresbench.importers.text import LONGEST_LINE

MOST_COLUMNS = 200
MOST_TABLES = 1000
MOST_MARKS = 200_000  # of Markdown, which is slow to parse
_TITLE_ROWS = 50  # at most, above a table that is not drawn with bars
_SEPARATORS = ",;\t|"
NUMBER = re.compile(r"\d[\d.,' ]*")


@dataclass
class Grid:
    line: int  # of the header
    headings: list[Heading]
    separator: str
    above: list[str]  # the text since the table before it
    is_drawn: bool = False
    body: list[tuple[int, list[str]]] = field(default_factory=list)  # with each row's line
    below: list[str] = field(default_factory=list)  # the text after the last table

    @functools.cached_property
    def figures(self) -> list[int]:
        return _figures(self.headings)


def _figures(headings: Sequence[Heading]) -> list[int]:
    """The column of throughputs, or else those that are headed by a model, a GPU or the like."""
    plain = [at for at, heading in enumerate(headings) if heading.key == "throughput"]
    return plain or [at for at, heading in enumerate(headings) if heading.says and not heading.key]


def _header(cells: list[str]) -> list[Heading] | None:
    if len(cells) < 2 or sum(bool(NUMBER.fullmatch(cell)) for cell in cells) * 2 >= len(cells):
        return None
    headings = list(map(table_headings.of_column, cells))
    keys = {heading.key for heading in headings} - {None}
    if "throughput" in keys:
        return headings if "model" in keys or len(keys) > 2 else None
    is_wide = keys and _figures(headings) and not any(map(NUMBER.fullmatch, cells))
    return headings if is_wide else None


def grids(lines: list[str], remarks: list[str], left_out: list[LeftOut]) -> list[Grid]:
    """The tables of results. Each other table is named in `remarks` or in `left_out`."""
    others: list[Grid] = []
    if drawn := _drawn(lines, others):
        for other in others:
            _note_unread(other, remarks, left_out)
        left_out += [
            LeftOut(number, "a table in HTML; write it in Markdown, or save it as CSV")
            for number, line in _visible(lines)
            if line[:6].lower() == "<table"
        ]
        return drawn
    if start := _delimited_start(lines):
        return _delimited(lines, *start, left_out)
    _explain_near_miss(lines)
    return []


def _split(line: str, separator: str) -> list[str]:
    return _tidy(next(csv.reader([line], delimiter=separator, skipinitialspace=True), []))


def _tidy(cells: list[str]) -> list[str]:
    return [" ".join(cell.split()) for cell in cells]


def _delimited_start(lines: list[str]) -> tuple[int, str] | None:
    """The first header's place, and the separator of the header that has most known columns."""
    found = [
        (sum(heading.key is not None for heading in header), at, separator)
        for at, line in enumerate(lines[:_TITLE_ROWS])
        for separator in _SEPARATORS
        if separator in line and (header := _header(_split(line, separator)))
    ]
    if not found:
        return None
    separator = max(found, key=lambda each: each[0])[2]
    return next((at, separator) for _, at, other in found if other == separator)


def _check_size(rows: Iterator[str]) -> None:
    if next(itertools.islice(rows, MOST_ROWS + MOST_TABLES, None), None):
        raise too_many_rows()


def _check_marks(lines: list[str]) -> None:
    counts = map(table_markup.count_marks, filter(table_markup.BAR.search, lines))
    if any(count > MOST_MARKS for count in itertools.accumulate(counts)):
        raise NotUnderstood(
            f"holds more than the limit of {MOST_MARKS:,} marks for bold, code and links in its "
            "tables; remove them, or split it"
        )


def too_many_rows() -> NotUnderstood:
    return NotUnderstood(f"holds more than the limit of {MOST_ROWS:,} rows; split it")


def _check_length(line: str, number: int) -> None:
    if len(line) >= LONGEST_LINE:
        raise NotUnderstood(
            f"line {number} reaches the limit of {LONGEST_LINE:,} characters; shorten its cells"
        )


def _add(found: list[Grid], grid: Grid) -> None:
    if sum(bool(heading.text) for heading in grid.headings) > MOST_COLUMNS:
        raise NotUnderstood(
            f"line {grid.line}: more than the limit of {MOST_COLUMNS} columns; remove some"
        )
    if len(found) >= MOST_TABLES:
        raise NotUnderstood(f"holds more than the limit of {MOST_TABLES:,} tables; split it")
    found.append(grid)


def _delimited(lines: list[str], start: int, separator: str, left_out: list[LeftOut]) -> list[Grid]:
    _check_size(line for line in filter(None, lines) if line.strip(separator + ' "'))
    titles = [_split(line, separator) for line in lines[:start]]
    for number, cells in enumerate(titles, start=1):
        if sum(map(bool, cells)) > 2 and any(map(NUMBER.fullmatch, cells)):
            why = "figures above the header; move them below it, or remove them"
            left_out.append(LeftOut(number, why))
    above = [" ".join(filter(None, cells)) for cells in titles if any(cells)]
    found: list[Grid] = []
    body = (line + "\n" for line in itertools.islice(lines, start, None))
    reader = csv.reader(body, delimiter=separator, skipinitialspace=True)
    try:
        for raw in filter(any, reader):
            cells, number = _tidy(raw), start + reader.line_num
            _check_length(lines[number - 1], number)
            is_row = found and any(map(NUMBER.fullmatch, cells))
            if not is_row and (header := _header(cells)):
                above += _title_rows(found[-1]) if found else []
                _add(found, Grid(number, header, separator, above))
                above = []
            elif found and any(cells):
                found[-1].body.append((number, cells))
    except csv.Error as error:
        raise NotUnderstood(f"line {start + reader.line_num}: {error}; check its quotes") from None
    return found


def _title_rows(before: Grid) -> list[str]:
    """Takes them from the end of the table before."""
    titles = []
    while before.body and len(cells := list(filter(None, before.body[-1][1]))) == 1:
        if NUMBER.fullmatch(cells[0]) or any(mark in cells[0] for mark in ";\t|"):
            break
        titles.append(cells[0])
        before.body.pop()
    return titles[::-1]


def _visible(lines: list[str]) -> Iterator[tuple[int, str]]:
    """The lines that are neither empty nor in a Markdown comment, with their numbers."""
    in_comment = False
    for at in itertools.compress(itertools.count(), lines):
        line = table_markup.unquoted(lines[at])
        if in_comment or line.startswith("<!--"):
            in_comment = "-->" not in line
        elif line:
            yield at + 1, line


def _drawn(lines: list[str], others: list[Grid]) -> list[Grid]:
    if not any(map(table_markup.BAR.search, filter(None, lines))):
        return []
    found: list[Grid] = []
    above: list[str] = []
    last_line = tried = 0
    was_barred = in_other_table = has_edges = False
    for number, line in _visible(lines):
        follows_a_row, last_line = was_barred and number == last_line + 1, number
        if table_markup.is_rule(line):
            was_barred = follows_a_row
            continue
        was_barred = "|" in line
        if not was_barred:
            above.append(line)
            if found and len(above) < _TITLE_ROWS:
                _refuse_delimited(line, number)
            continue
        if follows_a_row and in_other_table and not found:
            _sample(others[-1], number, line)
            continue
        if not found and (tried := tried + 1) > MOST_TABLES:
            break  # a long log with bars, such as nvidia-smi's
        is_ruled = table_markup.is_rule(table_markup.unquoted("".join(lines[number : number + 1])))
        cells = table_markup.cells(line)
        has_number = any(map(NUMBER.fullmatch, cells))
        may_be_header = (is_ruled or line.startswith("|")) and not (follows_a_row and has_number)
        if may_be_header and (header := _header(cells)):
            if not found:
                _check_size(
                    text
                    for text in filter(table_markup.BAR.search, lines)
                    if not table_markup.is_rule(text)
                )
                _check_marks(lines)
                for at, text in enumerate(lines[: min(number - 1, _TITLE_ROWS)], start=1):
                    _refuse_delimited(text, at)
            _check_length(lines[number - 1], number)
            _add(found, Grid(number, header, "|", above, is_drawn=True))
            above, in_other_table, has_edges = [], False, line[0] == line[-1] == "|"
        elif follows_a_row and in_other_table:
            _sample(others[-1], number, line)
        elif not follows_a_row and is_ruled and len(cells) > 1:
            in_other_table = True
            _add(others, Grid(number, list(map(table_headings.of_column, cells)), "|", []))
        elif found and (follows_a_row or line[0] == "|" or len(cells) == len(found[-1].headings)):
            _check_length(lines[number - 1], number)
            if has_edges and line[-1] != "|" and not any(lines[number : number + 1]):
                raise NotUnderstood(
                    f"line {number}: the row may be cut short; if it is whole, end it with '|'"
                )
            if above:  # the table goes on below some text
                _add(found, Grid(number, found[-1].headings, "|", above, is_drawn=True))
            above, in_other_table = [], False
            found[-1].body.append((number, cells))
        else:
            was_barred = False
            above.append(line)
    if found:
        found[-1].below = above
    return found


def _sample(other: Grid, number: int, line: str) -> None:
    """Its first rows show what kind of table it is."""
    if len(other.body) < _TITLE_ROWS:
        other.body.append((number, table_markup.cells(line)))


def _note_unread(other: Grid, remarks: list[str], left_out: list[LeftOut]) -> None:
    name = f"the table headed '{' | '.join(heading.text for heading in other.headings)[:100]}'"
    if _may_hold_results(other):
        fix = "if it holds results, head its columns 'model' and 'throughput', or else remove it"
        left_out.append(LeftOut(other.line, f"{name}; {fix}"))
    else:
        remarks.append(
            f"line {other.line}: {name} is not read, "
            "since it lacks a column for the model or the throughput"
        )


def _may_hold_results(other: Grid) -> bool:
    with_figures = [
        heading
        for at, heading in enumerate(other.headings)
        if heading.key in (None, "throughput") and not table_headings.is_no_speed(heading)
        if any(at < len(cells) and cells[at][:1].isdecimal() for _, cells in other.body)
    ]
    is_of_models = any(heading.key in ("model", "mode") for heading in other.headings) or any(
        table_headings.cnn_model(cells[0]) for _, cells in other.body if cells
    )
    return any(is_of_models or table_headings.may_be_speed(heading) for heading in with_figures)


def _refuse_delimited(line: str, number: int) -> None:
    for separator in ",;\t":
        header = _header(_split(line, separator)) if separator in line else None
        if header and {"model", "throughput"} <= {heading.key for heading in header}:
            raise NotUnderstood(
                f"line {number}: this table has {separator!r} between its cells, and another is "
                "drawn with '|'; put each in a file of its own"
            )


def _explain_near_miss(lines: list[str]) -> None:
    """For a header that has several of our columns, but no throughput."""
    for number, line in enumerate(lines[:_TITLE_ROWS], start=1):
        drawn = table_markup.cells(table_markup.unquoted(line)) if "|" in line else []
        for cells in (drawn, *(_split(line, mark) for mark in ",;\t" if mark in line)):
            headings = list(map(table_headings.of_column, cells))
            keys = {heading.key for heading in headings} - {None}
            unknown = [heading.text for heading in headings if heading.text and not heading.key]
            if len(keys) > 1 and "throughput" not in keys and unknown:
                raise NotUnderstood(
                    f"line {number}: the table has no column headed 'throughput' or 'images/sec'. "
                    "Head the total over all devices so; or, if there is a column for each model "
                    f"or GPU, head each like 'model={unknown[-1]}' or 'gpu={unknown[-1]}'"
                )
