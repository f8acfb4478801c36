"""The tables of the page's sections."""

from collections.abc import Iterable
from dataclasses import replace

from gresbench import suites
from gresbench.analysis.faults import FAULT, POSSIBLE_FAULT
from gresbench.analysis.findings import TITLES
from gresbench.analysis.wording import framework_title, three_figures, times
from gresbench.core.case import Case
from gresbench.report.answers import subject_of
from gresbench.report.page.matrices import SIGNS
from gresbench.report.tables import other_metrics, sections_of
from gresbench.results.pooling import groups
from gresbench.views import grid
from gresbench.views.grid import Column, Entry, Grid, Heading
from gresbench.views.rows import Row, rows_of
from gresbench.views.tables import Tables

_CASES_SHOWN = 3


def overall(tables: Tables) -> Grid:
    rows: list[Row] = [r | {"subject": subject_of(r, tables)} for r in rows_of(tables.overall)]
    subjects = [row["subject"] for row in rows]
    rows.sort(key=lambda r: (r["suite"], subjects.index(r["subject"]), -r["geometric_mean"]))
    highest = max((row["geometric_mean"] for row in rows), default=1)

    def mean(row: Row) -> Entry:
        value = row["geometric_mean"]
        return Entry(times(value), order=value, bar=value / highest)

    def span(row: Row) -> Entry:
        return Entry(f"{times(row['lowest'])} to {times(row['highest'])}", order=row["lowest"])

    def verdicts(row: Row) -> Entry:
        return Entry(", ".join(f"{row[word]} {word}" for word in SIGNS if row[word]))

    def cases_of(row: Row) -> list[Case]:
        return [tables.cases[name] for name in row["cases"].split()]

    def covers(row: Row) -> Entry:
        ours = {case.series for case in cases_of(row)}
        of_suite = (case for r in rows if r["subject"] == row["subject"] for case in cases_of(r))
        lacking = [tables.labels[series] for series in sorted({c.series for c in of_suite} - ours)]
        named = [grid.workload(label, with_size=False) for label in lacking[:_CASES_SHOWN]]
        shown = [f"{entry.text}, {entry.detail}" for entry in named]
        shown += [f"and {len(lacking) - len(shown)} more"] * (len(lacking) > len(shown))
        sizes = " or ".join(sorted({tables.labels[case.name].size for case in cases_of(row)}))
        which = f"All but {len(lacking)}" if lacking else "All"
        return Entry(f"{which}, on {sizes}", "; ".join(shown), kind="prose")

    columns = [
        grid.target(tables),
        grid.text("Suite", "subject"),
        (Heading("Geometric mean", is_number=True), mean),
        (Heading("Lowest to highest", is_number=True), span),
        grid.number("Workloads", "workloads", grid.whole),
        (Heading("Verdicts"), verdicts),
        (Heading("Covers"), covers),
    ]
    remark = (
        f"Each mean is over the workloads that its target shares with {tables.reference_name}. "
        "Two means can be compared only if they cover the same cases, which overall.csv names."
    )
    return grid.grid(rows, columns, f"Rate over {tables.reference_name}", remark)


def advice(tables: Tables) -> Grid:
    def fastest(workload: Row) -> Entry:
        row = workload["rows"][0]
        size = tables.labels[row["case"]].size
        rate = f"{three_figures(row['throughput'])} {row['unit']} on {size}"
        said = [rate, "no other target has a figure at this size"]
        if row["fastest"]:
            verdict = row["lead_verdict"] or "no verdict"
            said[1] = f"{times(row['lead'])} that of {tables.name(workload['rows'][1])} ({verdict})"
        said += [
            f"{tables.name(other)} gives {three_figures(other['throughput'])} on "
            f"{tables.labels[other['case']].size}, and is not ranked"
            for other in workload["rows"]
            if (other["devices"], other["nodes"]) != (row["devices"], row["nodes"])
        ]
        return Entry(tables.name(row), "; ".join(said), target=row["target"])

    def lowest(workload: Row, title: str, column: str, unit: str) -> Entry:
        known = [row for row in workload["rows"] if row[column] is not None]
        if not (best := [row for row in known if row[title]] or known):
            return Entry()
        amounts = (
            f"{three_figures(row[column])} {unit.format(row['cost_unit'] or 'units')}"
            for row in best
        )
        among = (
            ""
            if len(known) == len(workload["rows"])
            else f"; known for {len(known)} of {len(workload['rows'])}"
        )
        names = ", ".join(map(tables.name, best))
        return Entry(names, ", ".join(dict.fromkeys(amounts)) + among, target=best[0]["target"])

    def least_energy(workload: Row) -> Entry:
        sample = "token" if workload["rows"][0]["unit"] == "tokens/s" else "sample"
        return lowest(workload, "least_energy", "joules_per_sample", f"J a {sample}")

    def devices(workload: Row) -> Entry:
        rows = sorted(
            (row for row in workload["rows"] if row["most_devices"]),
            key=lambda row: -row["most_devices"],
        )
        return Entry(
            "; ".join(
                f"{alike[0]['most_devices']:g} on {', '.join(map(tables.name, alike))}"
                for alike in groups(rows, lambda row: row["most_devices"])
            ),
            kind="prose",
        )

    workloads = groups(
        rows_of(tables.advice), lambda row: (row["series"], row["data_fingerprint"], row["method"])
    )
    columns: list[Column] = [
        grid.series(tables),
        (Heading("Fastest"), fastest),
        (
            Heading("Cheapest"),
            lambda workload: lowest(workload, "cheapest", "cost_per_million", "{} a million"),
        ),
        (Heading("Least energy"), least_energy),
        (Heading("Most devices worth asking for", "of those measured, at 80% efficiency"), devices),
    ]
    lines = [
        {"series": rows[0]["series"], "suite": rows[0]["suite"], "rows": rows} for rows in workloads
    ]
    return grid.grid(lines, columns, "What to use for each workload")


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
        rows = [row | {"try": row["try"].replace("`", "")} for row in alike]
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
        return rows[0] | {"repeats": repeats, "log": rows[0]["log"] or rows[0]["imported_from"]}

    alike = groups(
        rows_of(tables.unmeasured),
        lambda row: tuple(row[key] for key in ("target", "case", "status", "message", "on_node")),
    )
    columns = [
        *(
            grid.target(tables),
            grid.case(tables),
            grid.text("Node", "on_node"),
            grid.text("Status", "status"),
        ),
        *(
            grid.text("Repeats", "repeats"),
            grid.text("Cause", "message", "prose"),
            grid.text("Log", "log", "path"),
        ),
    ]
    return grid.grid(map(summed, alike), columns)


def hardware(tables: Tables) -> Grid:
    def framework(row: Row) -> Entry:
        return Entry(framework_title(row["framework"] or "") * (len(tables.measured_with) > 1))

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
    columns = [
        *(
            grid.target(tables),
            (Heading("Framework"), framework),
            grid.text("Device", "device_name", "prose"),
            grid.text("Kind", "device_kind"),
        ),
        grid.number("Memory GiB", "memory_bytes", lambda size: f"{size / 2**30:.0f}"),
        *(grid.text("Power limit W", "power_limit_watts"), grid.text("Driver", "driver")),
        *(grid.text("CPU", "cpu_model", "prose"), grid.text("Libraries", "libraries", "prose")),
        *(grid.text("Partition", "partition"), grid.text("Nodes", "hosts", "prose")),
        grid.text("Switches", "switches", "prose"),
    ]
    return grid.grid(rows, columns)
