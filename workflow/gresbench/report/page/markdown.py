"""summary.md: the answers, for a site's own documentation."""

import re
from collections.abc import Iterator

from gresbench.normal import grids as normal
from gresbench.report import answers
from gresbench.report.page import advice, frameworks, matrices, purchase, ranking, sections
from gresbench.report.purchase import sentences as what_to_buy
from gresbench.views.grid import Entry, Grid, Heading
from gresbench.views.tables import Tables

_MOST_LINES, _MOST_FINDINGS = 40, 5


def summary(tables: Tables, dateline: str) -> str:
    blocks = [f"# {_text(tables.title)}", _text(dateline)]
    if tables.offers:
        blocks += ["## What to buy", _list(what_to_buy(tables))]
        blocks += [*_table(purchase.grid(tables), "", _MOST_LINES), "## Answer"]
    blocks.append(_list([*answers.headline(tables), *answers.troubles(tables)]))
    if caveats := tables.caveats():
        blocks += ["## Before you rely on it", _list(caveats)]
    rates = (*matrices.batches(tables), *matrices.comparison(tables), *matrices.ceilings(tables))
    for grid in (
        *sections.suites_answers(tables),
        *ranking.rankings(tables),
        advice.table(tables),
        *frameworks.side_by_side(tables),
        sections.metrics(tables),
        *sections.suites_metrics(tables),
        *rates,
    ):
        blocks += _table(grid, grid.title and f"## {_text(grid.title)}", _MOST_LINES)
    if len(tables.normal):
        blocks += [f"## {normal.TITLE}", normal.INFORMS]
        for grid in normal.of_report(tables):
            blocks += list(_table(grid, f"### {_text(grid.title)}", _MOST_LINES)) or [
                _text(grid.remark)
            ]
    if findings := sections.findings(tables):
        blocks.append("## Findings")
    for grid in findings:
        blocks += _table(grid, f"### {_text(grid.title)}", _MOST_FINDINGS)
    blocks += _table(sections.hardware(tables), "## Hardware", _MOST_LINES)
    return "\n\n".join(blocks) + "\n"


def _list(lines: list[str]) -> str:
    return "\n".join(f"- {_text(line)}" for line in lines)


def _table(grid: Grid, title: str, most: int) -> Iterator[str]:
    if not grid.lines:
        return
    if title:
        yield title
    if grid.remark:
        yield _text(grid.remark)
    rule = ["--:" if heading.is_number else "---" for heading in grid.headings]
    body = (list(map(_entry, line.entries)) for line in grid.lines[:most])
    yield "\n".join(
        f"| {' | '.join(row)} |" for row in (list(map(_entry, grid.headings)), rule, *body)
    )
    if len(grid.lines) > most:
        yield f"report.html has {len(grid.lines) - most} more."


def _entry(entry: Entry | Heading) -> str:
    detail = entry.detail.replace("\n", ", ")
    return _text(f"{entry.text} ({detail})" if entry.text and detail else entry.text or detail)


def _text(text: str) -> str:
    """Nothing from a config or a log may become a tag, a link or a table's edge."""
    plain = " ".join(text.split()).replace("&", "&amp;").replace("<", "&lt;").replace("{", "&#123;")
    return re.sub(r"[\\`*\[\]|~$]|(?<!\w)_|_(?!\w)|^[#>+-]", r"\\\g<0>", plain)
