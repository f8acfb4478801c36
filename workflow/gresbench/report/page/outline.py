"""The page's sections, in their order."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from gresbench.normal import grids as normal
from gresbench.report.page import advice, blocks, charts, frameworks, matrices, ranking, sections
from gresbench.report.page.blocks import Block
from gresbench.report.page.markup import Numbers
from gresbench.views.grid import Grid
from gresbench.views.tables import Tables


@dataclass(frozen=True)
class Section:
    id: str
    title: str
    blocks: list[Block]
    remark: str = ""
    closing: list[str] = field(default_factory=list)


def of_report(tables: Tables, numbers: Numbers) -> list[Section]:
    """The first is the answer."""

    def shown(grids: Iterable[Grid], kind: str = "") -> list[Block]:
        return blocks.of_grids(grids, numbers, kind)

    answer = [
        *shown(sections.suites_answers(tables)),
        *ranking.for_the_page(tables, numbers),
        *advice.for_the_page(tables, numbers),
    ]
    rates = shown([*matrices.batches(tables), *matrices.comparison(tables)], "matrix")
    curves = charts.efficiency(tables, numbers)
    beside = normal.of_report(tables) if len(tables.summary) else []
    gaps = [grid.remark for grid in beside if not grid.lines]
    figures = [
        Section("comparison", "Comparison", [*shown([sections.metrics(tables)]), *rates]),
        Section("frameworks", "Frameworks", shown(frameworks.side_by_side(tables))),
        Section("scaling", "Scaling", [*curves, *shown(matrices.scaling(tables), "matrix")]),
        Section("precision", "Precision gain", shown(matrices.precision(tables), "matrix")),
        Section("ceilings", "Ceilings", shown(matrices.ceilings(tables), "matrix")),
        Section("normal", normal.TITLE, shown(beside), normal.INFORMS, gaps),
        Section("suites", "Suites", shown(sections.of_suites(tables))),
    ]
    found, failed = shown(sections.findings(tables), "short"), shown([sections.failures(tables)])
    findings = Section("findings", "Findings", found, closing=[] if found else ["None."])
    complete = [] if failed else ["None: every planned measurement has a figure."]
    rest = [
        *([findings, *figures] if sections.has_faults(tables) else [*figures, findings]),
        Section("failures", "Failures", failed, closing=complete),
        Section("hardware", "Hardware", shown([sections.hardware(tables)])),
    ]
    return [Section("answer", "Answer", answer), *(s for s in rest if s.blocks or s.closing)]
