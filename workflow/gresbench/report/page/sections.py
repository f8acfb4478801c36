"""The tables of the page's sections."""

import re
from collections.abc import Iterable
from dataclasses import replace

from gresbench import suites
from gresbench.analysis.faults import FAULT, POSSIBLE_FAULT
from gresbench.analysis.findings import TITLES
from gresbench.analysis.wording import framework_title, status_in_words, three_figures, times
from gresbench.report.tables import other_metrics
from gresbench.results.pooling import groups
from gresbench.suites.reporting import sections_of
from gresbench.views import grid
from gresbench.views.grid import Column, Entry, Grid, Heading
from gresbench.views.rows import Row, rows_of
from gresbench.views.tables import Tables


def metrics(tables: Tables) -> Grid:
    def value(row: Row) -> Entry:
        text = f"{three_figures(row['value'])} {row['unit']}"
        return Entry(text, grid.interval(row, three_figures), row["value"])

    def verdict(row: Row) -> Entry:
        colour = {"better": "faster", "worse": "slower"}.get(row["verdict"], "")
        return Entry(row["verdict"] or "", kind=colour)

    columns: list[Column] = [
        *(grid.case(tables), grid.target(tables)),
        (Heading("Metric"), lambda row: Entry(row["metric"], f"{row['better']} is better")),
        (Heading("Value", is_number=True), value),
        grid.number(f"Over {tables.reference_name}", "ratio", times, "ratio_"),
        (Heading("Verdict"), verdict),
    ]
    remark = "The suites' metrics besides throughput, each with its 95% interval if it has one."
    return grid.grid(other_metrics(tables), columns, "Other metrics", remark)


def suites_answers(tables: Tables) -> list[Grid]:
    return [
        table
        for name in suites.FOLDERS
        if (answers := sections_of(name).answers)
        for table in _of_suite(name, answers.grids(tables))
    ]


def of_suites(tables: Tables, names: Iterable[str] = suites.FOLDERS) -> list[Grid]:
    return [table for name in names for table in _of_suite(name, sections_of(name).page(tables))]


def suites_metrics(tables: Tables) -> list[Grid]:
    """The suites' tables that have what "Other metrics" leaves out."""
    return of_suites(tables, (name for name in suites.FOLDERS if sections_of(name).shown_metrics))


def _of_suite(name: str, grids: Iterable[Grid]) -> list[Grid]:
    return [
        replace(table, lines=[replace(line, suite=name) for line in table.lines])
        for table in grids
        if table.lines
    ]


def has_faults(tables: Tables) -> bool:
    """The findings then come before all figures."""
    return bool(tables.findings["kind"].isin([FAULT, POSSIBLE_FAULT]).any())


def findings(tables: Tables) -> list[Grid]:
    """What to try stands once, above the findings that share it."""
    columns = [grid.target(tables), grid.case(tables), grid.text("Finding", "finding", "prose")]
    found = []
    for alike in groups(rows_of(tables.findings), lambda row: row["kind"]):
        rows = [row | {"try": re.sub("`([^`]*)`", r"“\1”", row["try"])} for row in alike]
        remedies = list(dict.fromkeys(row["try"] for row in rows))
        title = f"{TITLES[rows[0]['kind']]} ({len(rows)})"
        if len(remedies) == 1:
            found.append(grid.grid(rows, columns, title, remedies[0]))
        else:
            found.append(grid.grid(rows, [*columns, grid.text("Try", "try", "prose")], title))
    return found


def failures(tables: Tables) -> Grid:
    def summed(rows: list[Row]) -> Row:
        repeats = ", ".join(dict.fromkeys(str(row["repeat"]) for row in rows))
        row = rows[0] | {"repeats": repeats, "log": rows[0]["log"] or rows[0]["imported_from"]}
        if row["message"] == f"the table gives {row['status']}":
            row["message"] = "the imported table says so"
        return row

    alike = groups(
        rows_of(tables.unmeasured),
        lambda row: tuple(row[key] for key in ("target", "case", "status", "message", "on_node")),
    )
    columns: list[Column] = [
        grid.target(tables),
        grid.case(tables),
        grid.text("Node", "on_node"),
        (Heading("Outcome"), lambda row: Entry(status_in_words(row["status"]), kind="lost")),
        grid.text("Repeats", "repeats"),
        grid.text("Cause", "message", "prose"),
        grid.text("Log", "log", "path"),
    ]
    return grid.grid(map(summed, alike), columns)


def hardware(tables: Tables) -> Grid:
    def target(row: Row) -> Entry:
        partition = f"partition {row['partition']}" if row["partition"] else ""
        return Entry(tables.name(row), partition, target=row["target"])

    def device(row: Row) -> Entry:
        said = [
            (row["device_kind"] or "").upper(),
            row["memory_bytes"] and f"{row['memory_bytes'] / 2**30:.0f} GiB",
            row["power_limit_watts"] and f"limit {row['power_limit_watts']} W",
            row["driver"] and f"driver {row['driver']}",
        ]
        return Entry(row["device_name"] or "", ", ".join(filter(None, said)), kind="prose")

    def software(row: Row) -> Entry:
        detail = f"imported from {row['tool']}" if "tool" in row else row["libraries"] or ""
        return Entry(framework_title(row["framework"] or ""), detail, kind="prose")

    def nodes(row: Row) -> Entry:
        switches = f"switches: {row['switches']}" if row["switches"] else ""
        return Entry(row["hosts"] or "", switches, kind="prose")

    imported = tables.summary[tables.summary["tool"] != "gresbench"].drop_duplicates(
        ["target", "environment_id"]
    )
    rows = [
        *rows_of(tables.hardware),
        *(
            dict.fromkeys(tables.hardware.columns) | row | {"suite": None, "hosts": None}
            for row in rows_of(imported)
        ),
    ]
    columns: list[Column] = [
        (Heading("Target"), target),
        (Heading("Device"), device),
        grid.text("CPU", "cpu_model", "prose"),
        (Heading("Software"), software),
        (Heading("Nodes"), nodes),
    ]
    return grid.grid(rows, columns)
