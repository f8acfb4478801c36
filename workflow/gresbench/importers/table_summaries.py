"""Tells rows such as Total, Best and SD from results."""

import re
from collections import Counter

from gresbench.importers.findings import LeftOut
from gresbench.importers.reading import NotUnderstood
from gresbench.importers.table_grid import Grid
from gresbench.importers.table_headings import BLANKS

_TOTAL = r"(?:(?:grand|sub|overall)[- ]?)?(?:totals?|sum)"
_USUAL = (
    rf"{_TOTAL}|(?:(?:grand|geo|geometric|harmonic|overall)[- ]?)?"
    r"(?:average|avg|mean|median|overall|std|stdev|std\.? ?dev)"
)
_EXTREME = r"min|max|minimum|maximum|best|worst|peak|fastest|slowest"
_SPREAD = (
    r"s\.?d|st(?:d|andard)?\.? ?(?:dev(?:iation)?|err(?:or)?)|std|sigma|\u03c3|\u00b1|\+/-"
    r"|variance|cv|sem|spread|(?:95 ?% )?ci"
)
_TAIL = r"[.:]?(?: ?\(.*| (?:of|over|across) .*)?"
_IS_TOTAL = re.compile(rf"(?i){_TOTAL}{_TAIL}|.* total")
_IS_USUAL = re.compile(rf"(?i)(?:{_USUAL}){_TAIL}|.* (?:total|average)")
_IS_EXTREME = re.compile(rf"(?i)(?:{_EXTREME}){_TAIL}")
_IS_SPREAD = re.compile(rf"(?i)(?:{_SPREAD}){_TAIL}")
_IN_NOTE = re.compile(rf"(?i)(?:^|; )\(?({_USUAL}|{_EXTREME}|{_SPREAD})(?:{_TAIL}\)?$|;| runs?\b)")
_RUN_NUMBER = re.compile(r"(?i)(?:run|repeat|trial|#)? ?\d+(?:[a-z.*]|_\d+)?")
_NAMES = ("model", "host", "target", "device_name")
_NEVER_NAMES = ("repeat", "mode", "precision")
_OF_A_CASE = ("model", "mode", "precision", "device_name")
_SIZES = ("devices", "batch_size")  # which a total may add up

_Rows = list[tuple[int, list[str]]]


def is_statistic(text: str) -> bool:
    return any(pattern.fullmatch(text) for pattern in (_IS_USUAL, _IS_EXTREME, _IS_SPREAD))


def in_note(note: str) -> str | None:
    """Such as 'mean' in 'Mean of 3 runs'."""
    found = _IN_NOTE.search(note)
    return found[1].lower() if found else None


def is_total(note: str) -> bool:
    return bool(_IS_TOTAL.fullmatch(note))


def lines_of(grid: Grid, rows: _Rows, left_out: list[LeftOut]) -> set[int]:
    """The rows that are not to be read. `left_out` gets those that may be results after all."""
    counts = Counter((at, cells[at]) for _, cells in rows for at in grid.figures)
    lines, summaries = set(), []
    for line, cells in rows:
        is_copy = all(counts[at, cells[at]] > 1 for at in grid.figures)
        if _is_summary(grid, cells, is_copy):
            summaries.append((line, cells))
            lines.add(line)
        elif name := _doubtful_name(grid, cells):
            fix = "if it is a name, add a letter or digit to it, or else remove the row"
            left_out.append(LeftOut(line, f"'{name}' may be a statistic of other rows; {fix}"))
            lines.add(line)
    results = [(line, cells) for line, cells in rows if line not in lines]
    _check_runs(grid, results)
    left_out += _without_results(grid, summaries, results)
    return lines


def _is_summary(grid: Grid, cells: list[str], is_copy: bool) -> bool:
    pairs = [(heading.key, cell) for heading, cell in zip(grid.headings, cells, strict=False)]
    lacks_a_name = any(key in ("model", "mode") and not cell for key, cell in pairs)
    for key, cell in pairs:
        if not is_statistic(cell):
            continue
        if lacks_a_name or key in _NEVER_NAMES or (key == "notes" and _IS_SPREAD.fullmatch(cell)):
            return True
        if key in _NAMES and (
            _IS_USUAL.fullmatch(cell) or (is_copy and _IS_EXTREME.fullmatch(cell))
        ):
            return True
    return False


def _doubtful_name(grid: Grid, cells: list[str]) -> str | None:
    for heading, cell in zip(grid.headings, cells, strict=False):
        is_model = heading.key == "model" and cell.upper().startswith("SD")  # Stable Diffusion
        if heading.key in _NAMES and is_statistic(cell) and not is_model:
            return cell
    return None


def _check_runs(grid: Grid, results: _Rows) -> None:
    for at in (at for at, heading in enumerate(grid.headings) if heading.key == "repeat"):
        runs = [(line, cells[at]) for line, cells in results if cells[at].lower() not in BLANKS]
        for form in (_RUN_NUMBER.fullmatch, re.compile(r"\d").search):
            odd = [(line, cell) for line, cell in runs if not form(cell)]
            if 0 < len(odd) < len(runs):
                raise NotUnderstood(
                    f"line {odd[0][0]}: '{odd[0][1][:60]}' is unlike the other cells under "
                    f"'{grid.headings[at].text}', so the row may be no repeat; if it is one, "
                    "number it like the others, or else remove it"
                )


def _without_results(grid: Grid, summaries: _Rows, results: _Rows) -> list[LeftOut]:
    """A mean is the only figure of its case, if the table lacks the rows behind it."""
    cases: dict[tuple[int, ...], set[tuple[str, ...]]] = {}  # by the columns that are compared
    lost = []
    for line, cells in summaries:
        keys = _OF_A_CASE + (() if any(map(is_total, cells)) else _SIZES)
        named = {
            at: name
            for at, heading in enumerate(grid.headings)
            if heading.key in keys and (name := _name(cells[at]))
        }
        if (columns := tuple(named)) not in cases:
            cases[columns] = {tuple(row[at].lower() for at in columns) for _, row in results}
        if tuple(named.values()) not in cases[columns]:
            why = "a total or average of rows that are not in the table"
            lost.append(LeftOut(line, f"{why}; to import it as one repeat, remove that word"))
    return lost


def _name(cell: str) -> str | None:
    name = re.sub(r"(?<!grand)(?<!sub)(?<!overall) (?:total|average)$", "", cell.lower())
    return None if name in (*BLANKS, "all", "both", "*") or is_statistic(name) else name
