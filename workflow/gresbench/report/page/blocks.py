"""The page's tables and sets of charts, in the form that its script filters, sorts and folds."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from gresbench.report.page import markup
from gresbench.report.page.markup import Numbers
from gresbench.views.grid import Entry, Grid, Heading, Line

_MOST_TARGET_COLUMNS = 12  # more fit neither a screen nor a sheet


class Item(NamedTuple):
    """A row and its cells, or a chart and its frame and curves."""

    parts: list[str]  # HTML
    suite: str | None = None
    target: int | None = None
    # Whose each part is, where the block's headings do not say it.
    owners: list[int | None] | None = None
    # For a row of the advice: what each target offers, so that the script can choose anew.
    candidates: list[dict[str, Any]] | None = None


@dataclass(frozen=True)
class Block:
    kind: str  # its classes in the style sheet
    items: list[Item]
    headings: list[Heading] = field(default_factory=list)
    title: str = ""
    remark: str = ""
    folds_at: int = 12
    sizes: str = ""  # those that it is for, if it leaves out the run's other sizes


def of_grid(grid: Grid, numbers: Numbers, kind: str = "") -> Block:
    if sum(bool(heading.target) for heading in grid.headings) > _MOST_TARGET_COLUMNS:
        grid, kind = _a_line_for_each_target(grid), "long"
    elif kind == "matrix":
        kind += " narrow" * (len(grid.headings) <= 5)
    elif any(entry.kind == "prose" for line in grid.lines for entry in line.entries):
        kind += " cards" * (kind != "ranking")
    items = [_item(line, grid.headings, numbers) for line in grid.lines]
    folds_at = 5 if "short" in kind else 12
    return Block(kind.strip(), items, grid.headings, grid.title, grid.remark, folds_at)


def of_grids(grids: Iterable[Grid], numbers: Numbers, kind: str = "") -> list[Block]:
    return [of_grid(grid, numbers, kind) for grid in grids if grid.lines]


def _item(line: Line, headings: list[Heading], numbers: Numbers) -> Item:
    cells = [
        markup.cell(entry, heading, heading.target or line.target, numbers)
        for entry, heading in zip(line.entries, headings, strict=True)
    ]
    return Item(cells, line.suite, numbers.get(line.target or ""))


def _a_line_for_each_target(matrix: Grid) -> Grid:
    """Within each case the highest figure comes first, and failures last."""
    lines = []
    for line in matrix.lines:
        case, *entries = line.entries
        filled = [pair for pair in zip(matrix.headings[1:], entries, strict=True) if pair[1].text]
        filled.sort(key=lambda pair: -(pair[1].order or 0))
        lines += [
            Line(
                [case, Entry(h.text, h.detail, target=h.target), _on_one_line(entry)],
                line.suite,
                h.target,
            )
            for h, entry in filled
        ]
    headings = [matrix.headings[0], Heading("Target"), Heading("Result", is_number=True)]
    return replace(matrix, headings=headings, lines=lines)


def _on_one_line(entry: Entry) -> Entry:
    return replace(entry, detail=entry.detail.replace("\n", " · "))
