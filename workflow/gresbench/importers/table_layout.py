"""Turns a file's tables into rows that have one figure each, and says what it leaves out."""

import functools
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from gresbench.core.plurals import plural
from gresbench.importers import (
    table_grid,
    table_headings,
    table_scale,
    table_summaries,
    table_titles,
)
from gresbench.importers.findings import LeftOut
from gresbench.importers.reading import MOST_ROWS, NotUnderstood
from gresbench.importers.table_grid import NUMBER, Grid
from gresbench.importers.table_headings import BLANKS, PRICE, Heading
from gresbench.importers.table_titles import FOOTNOTE, Given, Title

_FIGURE = re.compile(r"(?<![\w.-])(?:\d+[.,]\d+|\d{3,})(?![\w.-])|[,;|]\d")
_MOST_TITLES = 60  # that are carried past a repeated header
_MOST_NAMED = 10  # lines in one remark


class Section(NamedTuple):
    """The text above some rows. It may tell them from others, as 'With XLA' does."""

    line: int
    title: str


class Row(NamedTuple):
    line: int
    cells: dict[str, str]  # by our name for the column
    others: dict[str, list[str]]  # unknown columns, by heading; a heading may be used twice
    section: Section
    header: str  # rows under equal headers write their numbers alike
    is_total: bool  # by the heading of its figure
    claims: dict[str, str]  # of the file's text, as table_scale finds them


def rows(lines: list[str], remarks: list[str], left_out: list[LeftOut]) -> list[Row] | None:
    """None if the text has no table of results."""
    grids = table_grid.grids(lines, remarks, left_out)
    if not grids:
        return None
    if sum(len(grid.body) * len(grid.figures) for grid in grids) > MOST_ROWS:
        raise table_grid.too_many_rows()
    found: list[Row] = []
    skipped: dict[str, list[int]] = {}
    outline: dict[int, str] = {}  # the Markdown headings that hold, by level
    section, titles = Section(0, ""), list[Title]()
    claims = table_scale.claims(text for grid in grids for text in _text_around(grid))
    for grid in grids:
        if grid.above:
            if grid.is_drawn:
                titles = table_titles.above_drawn(grid.above, outline, follows_rows=bool(found))
            else:
                titles = list(map(Title, grid.above))
            section = Section(grid.line, titles[-1].text if titles else "")
        if grid.body:
            _check_header(grid)
            given = _given_by_titles(grid, titles, remarks)
            summaries = table_summaries.lines_of(grid, _full_rows(grid), left_out)
            taken = list(_rows_of(grid, given, section, summaries, claims, skipped))
            _note_ignored_columns(grid, remarks, left_out)
            found += taken
            if taken and taken[-1].section != section:
                section = taken[-1].section
                titles = [*titles[-_MOST_TITLES:], Title(section.title, follows_rows=True)]
    lost = {line for line, _ in left_out}
    for why, numbers in skipped.items():
        if not (numbers := [number for number in numbers if number not in lost]):
            continue
        named = ", ".join(map(str, numbers[:_MOST_NAMED])) + ", ..." * (len(numbers) > _MOST_NAMED)
        remarks.append(f"{plural(len(numbers), 'line')} {named}: {why}")
    return found


def _text_around(grid: Grid) -> Iterator[str]:
    yield from (*grid.above, *grid.below)
    for _, cells in grid.body:
        if _is_comment(grid, cells) or _is_text(list(filter(None, cells))):
            yield " ".join(filter(None, cells))


def _full_rows(grid: Grid) -> list[tuple[int, list[str]]]:
    """Those that are no text, each with a cell for every heading."""
    return [
        (line, cells + [""] * (len(grid.headings) - len(cells)))
        for line, cells in grid.body
        if not (_is_comment(grid, cells) or _is_text(list(filter(None, cells))))
    ]


def _is_wide(grid: Grid) -> bool:
    return grid.headings[grid.figures[0]].key is None


def _check_header(grid: Grid) -> None:
    texts = {heading.text for heading in grid.headings}
    if {"case_id", "environment_id", "attempts"} <= texts:
        raise NotUnderstood(
            "is a measurements.csv that gresbench wrote, and lacks what the run's records hold; "
            "to see that run beside another, use `gresbench report RUN OTHER_RUN`. If the records "
            "are lost, copy the columns that docs/importing.md lists into a new table"
        )
    figures = set(grid.figures)
    seen: dict[object, Heading] = {}
    for at, heading in enumerate(grid.headings):
        meaning = heading.key or (at in figures and str(sorted(heading.says.items())).lower())
        if meaning and meaning not in ("notes", "repeat"):
            if meaning in seen:
                raise NotUnderstood(
                    f"line {grid.line}: '{seen[meaning].text}' and '{heading.text}' are one "
                    "column; keep one, or give each figure a row of its own"
                )
            seen[meaning] = heading


def _keys(grid: Grid) -> set[str]:
    """What the header gives for every figure."""
    keys = {heading.key for heading in grid.headings if heading.key}
    return keys | set.intersection(*(set(grid.headings[at].says) for at in grid.figures))


def _given_by_titles(grid: Grid, titles: list[Title], remarks: list[str]) -> Given:
    """What a title such as 'Training, fp16' says."""
    keys, texts = _keys(grid), [title.text for title in titles]
    given = functools.reduce(table_titles.below, titles, Given({}, {}))
    if not (grid.is_drawn or _is_wide(grid)) and {"model", "mode", "devices"} <= keys:
        given = Given({}, {})  # such a table was always read without its title; its ids stay
    if not _is_wide(grid) and "unit" not in {*keys, *given.values}:
        table_scale.check_bare(texts, grid.line)
    if _is_wide(grid) and "unit" not in keys:
        unit = table_headings.unit_in_title("\n".join(texts))
        if not unit:
            first = grid.headings[grid.figures[0]].text
            raise NotUnderstood(
                f"line {grid.line}: the table has a column for each model, GPU or setting, such as "
                f"'{first}', but does not say that their figures are throughputs; if each is the "
                "total over all devices, add a column 'unit' with a unit such as images/sec"
            )
        given = given._replace(values={**given.values, "unit": unit})
    if taken := table_titles.lacking(given, keys, grid.line):
        said = ", ".join(f"{key} {value}" for key, value in taken.items())
        remarks.append(f"line {grid.line}: taken from the text above the table: {said}")
    return given


def _note_ignored_columns(grid: Grid, remarks: list[str], left_out: list[LeftOut]) -> None:
    figures, ignored = set(grid.figures), []
    for at, heading in enumerate(grid.headings):
        if at in figures or heading.key not in (None, "repeat"):
            continue
        cells = [row[at] for _, row in grid.body if at < len(row) and row[at].lower() not in BLANKS]
        if not cells:
            continue
        name = f"'{heading.text}'" if heading.text else f"column {at + 1}, which has no heading"
        plain = (table_headings.without_footnote(cell)[0] for cell in cells)
        has_figures = heading.key is None and any(map(NUMBER.fullmatch, plain))
        if re.search("(?i)price|cost", heading.text) or table_headings.currency_in(heading.text):
            remarks.append(
                f"ignored {name}; if it is the price of one GPU for one hour, head it '{PRICE}'"
            )
        elif has_figures and _is_wide(grid) and heading.text and not _is_derived(heading):
            raise NotUnderstood(
                f"line {grid.line}: the table has a column for each model, GPU or setting, but "
                f"{name} is not known as one; head it like 'model={heading.text}' or "
                f"'gpu={heading.text}', or 'notes' if it holds no throughputs"
            )
        elif _may_hold_results(heading, cells) and not (_is_wide(grid) and _is_derived(heading)):
            fix = "if they are results, give each a row of its own, or else head the column 'notes'"
            left_out.append(LeftOut(grid.line, f"the figures in {name}; {fix}"))
        else:
            ignored.append(name)
    if ignored:
        remarks.append(f"ignored the {plural(len(ignored), 'column')} {', '.join(ignored)}")
    if {"case_id", "environment_id"} <= {heading.text for heading in grid.headings}:
        remarks.append(
            "gresbench wrote this table: each mean counts as one repeat, and its interval is lost; "
            "if you have the run, use `gresbench report RUN OTHER_RUN` instead"
        )


def _may_hold_results(heading: Heading, cells: list[str]) -> bool:
    has_figures = any(cell[0].isdecimal() and cell not in ("0", "1") for cell in cells)
    return heading.key is None and has_figures and table_headings.may_be_speed(heading)


def _is_derived(heading: Heading) -> bool:
    is_ratio = re.search(r"(?i)speed-?up|%", heading.text)
    return bool(is_ratio) or table_summaries.is_statistic(heading.text)


def _rows_of(
    grid: Grid,
    given: Given,
    section: Section,
    summaries: set[int],
    claims: dict[str, str],
    skipped: dict[str, list[int]],
) -> Iterator[Row]:
    figures, is_wide, keys = grid.figures, _is_wide(grid), _keys(grid)
    header = "\n".join(heading.text for heading in grid.headings)
    shared = [(at, heading) for at, heading in enumerate(grid.headings) if at not in figures]
    for line, cells in grid.body:
        filled = list(filter(None, cells))
        if not filled:
            continue
        if _is_comment(grid, cells):
            if len(filled) > 2:
                skipped.setdefault("left out as a comment, since it starts with #", []).append(line)
            continue
        if _is_text(filled):
            skipped.setdefault("left out as a title or a footnote", []).append(line)
            if not FOOTNOTE.match(filled[0]):
                _check_title(filled[0], grid, line)
                section = Section(line, filled[0])
                given = table_titles.below(given, Title(filled[0], follows_rows=True))
            continue
        if line in summaries:
            skipped.setdefault("left out as a total or average of other rows", []).append(line)
            continue
        padded = cells + [""] * (len(grid.headings) - len(cells))
        titled = table_titles.lacking(given, keys, line)
        _check_cells(grid, cells, line)
        known, others = _by_column(shared, padded)
        for at in figures:
            heading = grid.headings[at]
            if is_wide and padded[at].lower() in BLANKS:
                skipped.setdefault(f"no figure under '{heading.text}'", []).append(line)
                continue
            if is_wide:
                _check_agreement(heading, known, line)
            said = titled | dict(heading.says) | known | {"throughput": padded[at]}
            is_total = heading.text.lower().startswith("total")
            yield Row(line, said, others, section, header, is_total, claims)


def _by_column(
    columns: list[tuple[int, Heading]], cells: list[str]
) -> tuple[dict[str, str], dict[str, list[str]]]:
    known: dict[str, str] = {}
    others: dict[str, list[str]] = {}
    for at, heading in columns:
        if not heading.key:
            if heading.text:
                others.setdefault(heading.text, []).append(cells[at].lower())
        elif cells[at] and heading.key == "notes" and "notes" in known:
            known["notes"] += f"; {cells[at]}"
        elif cells[at]:
            known = dict(heading.says) | known if heading.says else known
            known[heading.key] = cells[at]
    return known, others


def _check_agreement(heading: Heading, cells: dict[str, str], line: int) -> None:
    for key in sorted(heading.says.keys() & cells.keys() - {"unit"}):
        if heading.says[key].lower() != cells[key].lower():
            raise NotUnderstood(
                f"line {line}: {key} is '{cells[key]}' in the row, but the figure is under "
                f"'{heading.text}'; give each figure a row of its own, under 'throughput'"
            )


def _is_comment(grid: Grid, cells: list[str]) -> bool:
    return not grid.is_drawn and cells[0].startswith("#")


def _is_text(filled: list[str]) -> bool:
    """Whether the row is empty, a footnote, or a title between rows."""
    if len(filled) < 2:
        return True
    return bool(FOOTNOTE.match(filled[0])) and not any(map(NUMBER.fullmatch, filled))


def _check_title(title: str, grid: Grid, line: int) -> None:
    if NUMBER.fullmatch(title) or _FIGURE.search(title):
        raise NotUnderstood(
            f"line {line}: '{title[:60]}' is one cell with a figure in it; separate a "
            f"result's cells with {grid.separator!r}, or start the line with 'Note:'"
        )


def _check_cells(grid: Grid, cells: list[str], line: int) -> None:
    """A comma in a number that has no quotes pushes the cells after it along."""
    count, has_commas = len(grid.headings), grid.separator == ","
    if any(cells[count:]) or (has_commas and len(cells) > count):
        fix = f"put quotes around any cell that holds '{grid.separator}'"
        pairs = map(",".join, itertools.pairwise(cells))
        grouped = [pair for pair in pairs if re.fullmatch(r"[1-9]\d{0,2},\d{3}(\.\d+)?", pair)]
        if grid.is_drawn:
            fix = "write a bar inside a cell as \\|"
        elif has_commas and grouped:
            fix = f"if {' or '.join(grouped[:3])} is one number, remove its comma, or else {fix}"
        raise NotUnderstood(f"line {line}: {len(cells)} cells under {count} headings; {fix}")
    if has_commas and len(cells) > (at := grid.figures[-1]) + 1:
        is_split = re.fullmatch(r"\d+,[\d.]+", f"{cells[at]},{cells[at + 1]}")
        if is_split and grid.headings[at + 1].key == "notes":
            raise NotUnderstood(
                f"line {line}: the note may be the end of the throughput before it; "
                "write the throughput with a decimal point, as in 310.5 or 310.0"
            )
