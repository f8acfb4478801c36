"""Turns a file's tables into rows that have one figure each, and says what it leaves out."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from gresbench.importers import table_grid, table_headings, table_markup
from gresbench.importers.reading import MOST_ROWS, NotUnderstood
from gresbench.importers.table_grid import NUMBER, Grid
from gresbench.importers.table_headings import PRICE, Heading

BLANKS = ("", "-", "\u2013", "\u2014", "n/a", "na", "#n/a", "null", "none", "nan", "?")
_STATISTIC = (
    r"(?:(?:grand|sub|geo|geometric|harmonic|overall)[- ]?)?"
    r"(?:totals?|sum|average|avg|mean|median|overall|std|stdev|std\.? ?dev)"
)
_SUMMARY = re.compile(rf"(?i){_STATISTIC}[.:]?(?: \(.*| of .*)?|.* (?:total|average)|min|max")
_MAY_SAY_SUMMARY = ("model", "repeat", "host", "target", "device_name", "mode", "precision")
_FOOTNOTE = re.compile(r"(?i)[*\u2020\u2021\u00b9\u00b2\u00b3]+ ?\w|\[\^?\w\]|(?:notes?|source):")
_FIGURE = re.compile(r"(?<![\w.-])(?:\d+[.,]\d+|\d{3,})(?![\w.-])|[,;|]\d")
_MARKDOWN_HEADING = re.compile(r"(#{1,6}) (.*)")
_TITLE_LINES = 3  # directly above a table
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


def rows(lines: list[str], remarks: list[str]) -> list[Row] | None:
    """None if the text has no table of results."""
    grids = table_grid.grids(lines, remarks)
    if not grids:
        return None
    if sum(len(grid.body) * len(grid.figures) for grid in grids) > MOST_ROWS:
        raise table_grid.too_many_rows()
    found: list[Row] = []
    left_out: dict[str, list[int]] = {}
    outline: dict[int, str] = {}  # the Markdown headings that hold, by level
    section, titles = Section(0, ""), list[str]()
    for grid in grids:
        if grid.above:
            titles = _titles(grid.above, outline) if grid.is_drawn else grid.above
            section = Section(grid.line, titles[-1] if titles else "")
        if grid.body:
            _check_header(grid)
            given = _given_by_titles(grid, titles, remarks)
            taken = list(_rows_of(grid, given, section, left_out))
            _note_ignored_columns(grid, remarks)
            found += taken
            section = taken[-1].section if taken else section
    for why, numbers in left_out.items():
        named = ", ".join(map(str, numbers[:_MOST_NAMED])) + ", ..." * (len(numbers) > _MOST_NAMED)
        remarks.append(f"line{'s' * (len(numbers) > 1)} {named}: {why}")
    return found


def _titles(above: list[str], outline: dict[int, str]) -> list[str]:
    """From the outermost heading to the line directly above the table."""
    text: list[str] = []
    for line in above:
        if heading := _MARKDOWN_HEADING.fullmatch(line):
            for level in [level for level in outline if level >= len(heading[1])]:
                del outline[level]
            outline[len(heading[1])], text = heading[2], []
        elif not line.startswith(("```", "~~~")):
            text.append(line)
    return [table_markup.plain(line) for line in (*outline.values(), *text[-_TITLE_LINES:])]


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


def _given_by_titles(grid: Grid, titles: list[str], remarks: list[str]) -> dict[str, str]:
    """What a title such as 'Training, fp16' says, where no column does."""
    keys = _keys(grid)
    given: dict[str, str] = {}
    for title in titles:
        given = table_headings.under_title(given, title)
    if not (grid.is_drawn or _is_wide(grid)) and {"model", "mode", "devices"} <= keys:
        given = {}  # such a table was always read without its title, and its rows keep their ids
    if _is_wide(grid) and "unit" not in keys:
        unit = table_headings.unit_in_title("\n".join(titles))
        if not unit:
            first = grid.headings[grid.figures[0]].text
            raise NotUnderstood(
                f"line {grid.line}: the table has a column for each model, GPU or setting, such as "
                f"'{first}', but does not say that their figures are throughputs; if each is the "
                "total over all devices, add a column 'unit' with a unit such as images/sec"
            )
        given["unit"] = unit
    given = {key: value for key, value in given.items() if key not in keys}
    if given:
        said = ", ".join(f"{key} {value}" for key, value in given.items())
        remarks.append(f"line {grid.line}: taken from the text above the table: {said}")
    return given


def _note_ignored_columns(grid: Grid, remarks: list[str]) -> None:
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
        elif has_figures and (heading.says or re.search(r"(?i)throughput|/ ?s", heading.text)):
            remarks.append(
                f"the figures in {name} are NOT imported; "
                "if they are other results, give each a row of its own"
            )
        else:
            ignored.append(name)
    if ignored:
        remarks.append(f"ignored the column{'s' * (len(ignored) > 1)} {', '.join(ignored)}")
    if {"case_id", "environment_id"} <= {heading.text for heading in grid.headings}:
        remarks.append(
            "gresbench wrote this table: each mean counts as one repeat, and its interval is lost; "
            "if you have the run, use `gresbench report RUN OTHER_RUN` instead"
        )


def _is_derived(heading: Heading) -> bool:
    return bool(_SUMMARY.fullmatch(heading.text) or re.search(r"(?i)speed-?up|%", heading.text))


def _rows_of(
    grid: Grid, given: dict[str, str], section: Section, left_out: dict[str, list[int]]
) -> Iterator[Row]:
    figures, is_wide = grid.figures, _is_wide(grid)
    header = "\n".join(heading.text for heading in grid.headings)
    shared = [(at, heading) for at, heading in enumerate(grid.headings) if at not in figures]
    for line, cells in grid.body:
        filled = list(filter(None, cells))
        if not filled:
            continue
        if cells[0].startswith("#") and not grid.is_drawn:
            if len(filled) > 2:
                left_out.setdefault("left out as a comment, since it starts with #", []).append(
                    line
                )
            continue
        if _is_text(filled, grid, line):
            left_out.setdefault("left out as a title or a footnote", []).append(line)
            if not _FOOTNOTE.match(filled[0]):
                section = Section(line, filled[0])
                stated = table_headings.under_title(given, filled[0])
                given = {key: value for key, value in stated.items() if key not in _keys(grid)}
            continue
        padded = cells + [""] * (len(grid.headings) - len(cells))
        if _is_summary(grid, padded):
            left_out.setdefault("left out as a total or average of other rows", []).append(line)
            continue
        _check_cells(grid, cells, line)
        known, others = _by_column(shared, padded)
        for at in figures:
            heading = grid.headings[at]
            if is_wide and padded[at].lower() in BLANKS:
                left_out.setdefault(f"no figure under '{heading.text}'", []).append(line)
                continue
            if is_wide:
                _check_agreement(heading, known, line)
            said = given | dict(heading.says) | known | {"throughput": padded[at]}
            yield Row(line, said, others, section, header)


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


def _is_text(filled: list[str], grid: Grid, line: int) -> bool:
    """Whether the row is a footnote, or a title between rows."""
    if _FOOTNOTE.match(filled[0]) and not any(map(NUMBER.fullmatch, filled)):
        return True
    if len(filled) == 1 and (NUMBER.fullmatch(filled[0]) or _FIGURE.search(filled[0])):
        raise NotUnderstood(
            f"line {line}: '{filled[0][:60]}' is one cell with a figure in it; separate a "
            f"result's cells with {grid.separator!r}, or start the line with 'Note:'"
        )
    return len(filled) == 1


def _is_summary(grid: Grid, cells: list[str]) -> bool:
    pairs = list(zip(grid.headings, cells, strict=False))
    if any(h.key in _MAY_SAY_SUMMARY and _SUMMARY.fullmatch(cell) for h, cell in pairs):
        return True
    lacks_a_name = any(h.key in ("model", "mode") and not cell for h, cell in pairs)
    return lacks_a_name and any(map(_SUMMARY.fullmatch, cells))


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
