"""The health suite's answer: what was tested, each case's figure over the nodes, and the faults."""

from collections.abc import Iterator, Sequence
from statistics import median

import pandas as pd

from gresbench.analysis.acceptance import unit_of
from gresbench.analysis.faults import FAULT, POSSIBLE_FAULT
from gresbench.analysis.summary import Summary, summarise
from gresbench.analysis.wording import listed, three_figures
from gresbench.core.plurals import counted, plural
from gresbench.results.measurement import Measurement
from gresbench.results.pooling import grouped
from gresbench.suites.health import catalog
from gresbench.views import grid
from gresbench.views.grid import Grid
from gresbench.views.listing import Cells, Listing
from gresbench.views.rows import Row, frame, of_summary, rows_of
from gresbench.views.sections import Answers
from gresbench.views.tables import Tables

_TABLE, _TITLE = "health", "Health tests"
_COLUMNS = [
    *("run", "target", "case", "case_id", "metric", "unit", "better", "places"),
    *("worst", "median", "best", "worst_place", "environment_id", "suite", "framework"),
]
_REMARK = "Each node, or pair of nodes, has one figure: the case's headline over its repeats."


def _tables(_: Sequence[Measurement], summaries: Sequence[Summary]) -> dict[str, pd.DataFrame]:
    return {_TABLE: frame(map(_row, summaries), _COLUMNS)}


def _row(summary: Summary) -> Row:
    headline = summary.first.headline
    places = grouped(summary.repeats, lambda m: unit_of(m).host or ",".join(m.hosts))
    figures = {
        place: summarise(repeats)[0].sample(headline.name).value
        for place, repeats in places.items()
    }
    in_order = sorted(figures, key=figures.__getitem__, reverse=headline.better == "lower")
    return of_summary(summary) | {
        "metric": headline.name,
        "unit": headline.unit,
        "better": headline.better,
        "places": len(figures),
        "worst": figures[in_order[0]],
        "median": median(figures.values()),
        "best": figures[in_order[-1]],
        "worst_place": in_order[0],
    }


def _rows(tables: Tables) -> list[Row]:
    return rows_of(tables.of_suites[_TABLE])


def _sentences(tables: Tables) -> Iterator[str]:
    own = [row for row in rows_of(tables.measurements) if row["suite"] == catalog.SUITE]
    done = [row for row in own if row["status"] == "ok" and row["tool"] == "gresbench"]
    if not done:
        return
    tests = [test for test in catalog.TESTS if any(row["model"] == test for row in done)]
    hosts = {
        name.partition(".")[0]
        for row in done
        for name in (row["on_node"] or row["host_list"]).split(",")
    }
    kinds = list(tables.findings.loc[tables.findings["suite"] == catalog.SUITE, "kind"])
    counts = {"fault": kinds.count(FAULT), "possible fault": kinds.count(POSSIBLE_FAULT)}
    found = listed([counted(count, noun) for noun, count in counts.items() if count])
    said = f"The {listed(tests)} {plural(len(tests), 'test')} ran on {counted(len(hosts), 'node')}"
    said += f", and found {found}." if found else ", and named no fault."
    yield f"{said} For each node's verdict, run gresbench accept."


def _name(row: Row, tables: Tables) -> str:
    label = tables.labels[row["case"]]
    return ", ".join(filter(None, (label.work, label.precision, label.framework)))


def _over_places(row: Row) -> Row:
    """One place is neither the worst nor the best."""
    return row | dict.fromkeys(("worst", "best", "worst_place")) if row["places"] == 1 else row


def _grids(tables: Tables) -> Iterator[Grid]:
    columns = [
        *(grid.case(tables), grid.target(tables), grid.text("Unit", "unit")),
        *(grid.number(key.title(), key) for key in ("median", "best", "worst")),
        grid.text("Worst on", "worst_place"),
        grid.number("Nodes or pairs", "places", grid.whole),
    ]
    yield grid.grid(map(_over_places, _rows(tables)), columns, _TITLE, _REMARK)


def _cells(row: Row, tables: Tables) -> Cells:
    row = _over_places(row)
    figures = ("median", "best", "worst")
    return {
        "test": f"{_name(row, tables)} on {tables.name(row)}",
        "unit": row["unit"],
        **{key: "" if row[key] is None else three_figures(row[key]) for key in figures},
        "worst on": row["worst_place"] or "",
    }


ANSWERS = Answers(tables=_tables, sentences=_sentences, grids=_grids)
LISTING = Listing(_TITLE, _TABLE, _cells, _REMARK)
