"""The page's tables that have a line for each case and a column for each target."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from gresbench.analysis.wording import percent, status_in_words, three_figures, times
from gresbench.results.pooling import grouped, groups
from gresbench.suites.reporting import sections_of
from gresbench.views.grid import Entry, Grid, Heading, Line, interval, workload
from gresbench.views.rows import Row, rows_of
from gresbench.views.tables import Tables

SIGNS = {"faster": "▲", "slower": "▼", "equivalent": "=", "inconclusive": "?"}


def comparison(tables: Tables) -> list[Grid]:
    return _rates(tables, "Every case", lambda row: not tables.cases[row["case"]].is_ceiling)


def ceilings(tables: Tables) -> list[Grid]:
    """What the hardware can do at best, and how much of its arithmetic each case used."""

    def entry(row: Row, _line: list[Row]) -> Entry:
        share, rate = row["share_of_ceiling"], f"{three_figures(row['gflops_per_device'])} GFLOP/s"
        if share > 1:
            return Entry(f"{percent(share)}, suspect", rate, share, kind="slower")
        return Entry(percent(share), rate, share, bar=share)

    def is_ceiling(row: Row) -> bool:
        case = tables.cases[row["case"]]
        return case.is_ceiling and not sections_of(case.suite).tests_nodes

    rows = [row for row in rows_of(tables.summary) if row["share_of_ceiling"]]
    remark = (
        "Each device's rate of arithmetic, over that of matrix multiplication in its precision."
    )
    return [
        *_rates(tables, "Measured ceilings", is_ceiling),
        *_matrices(tables, rows, entry, Grid([], title="Share of the ceiling", remark=remark)),
    ]


def batches(tables: Tables) -> list[Grid]:
    def of(view: str, title: str, remark: str) -> list[Grid]:
        def entry(row: Row, line: list[Row]) -> Entry:
            at_view = {key.removeprefix(f"{view}_"): value for key, value in row.items()}
            ratio = Entry() if at_view["ratio"] is None else ratio_entry(at_view)
            lines = [ratio.text, ratio.detail, f"at batch {at_view['batch_size']:g}"]
            rate = at_view["throughput"]
            share = rate / max(other[f"{view}_throughput"] for other in line)
            detail = "\n".join(filter(None, lines))
            return Entry(
                three_figures(rate), detail, rate, bar=share, kind=at_view["verdict"] or ""
            )

        measured = [row for row in rows_of(tables.batches) if row[f"{view}_throughput"]]
        rows = [row | {"case_id": row["case"]} for row in measured]
        if view == "common":
            rows = _a_line_for_each_batch(rows)
        return _matrices(tables, rows, entry, Grid([], title=title, remark=remark))

    return [
        *of(
            "common",
            "At a common batch",
            "The largest fixed batch that both sides of a ratio measured.",
        ),
        *of(
            "best", "At each target's best batch", "The fastest that it measured, its largest too."
        ),
    ]


def _a_line_for_each_batch(rows: list[Row]) -> list[Row]:
    """Targets may share different batches with the reference, which then stands in each line."""
    references = {row["case"]: row for row in rows if row["target"] == row["reference"]}
    again = [
        references[row["case"]]
        | {"common_batch_size": row["common_batch_size"], "common_throughput": rate}
        for row in rows
        if (rate := row["common_reference_throughput"]) and row["case"] in references
    ]
    return [row | {"case_id": (row["case"], row["common_batch_size"])} for row in again + rows]


def _rates(tables: Tables, title: str, is_wanted: Callable[[Row], bool]) -> list[Grid]:
    def entry(row: Row, line: list[Row]) -> Entry:
        rate = row["throughput"]
        share = rate / max(other["throughput"] for other in line)
        shown = Entry(three_figures(rate), order=rate, bar=share)
        if row["reference_environment_id"] is None:  # it is the reference, or has none
            return replace(shown, detail=interval(row, three_figures, "throughput_"))
        ratio = ratio_entry(row)
        return replace(
            shown, detail=f"{ratio.text}\n{ratio.detail}".strip(), kind=row["verdict"] or ""
        )

    remark = "Each rate, with its 95% interval if it has one."
    if tables.comparison["reference_environment_id"].notna().any():
        signs = ", ".join(f"{sign} {word}" for word, sign in SIGNS.items())
        remark = (
            f"Each rate, its ratio to {tables.reference_name}, and that ratio's 95% interval. "
            "A rate with no ratio has its own interval. "
            f"Against a margin of {100 * tables.margin:g}%: {signs}."
        )
    failures = [row for row in rows_of(tables.unmeasured) if row["model"] and is_wanted(row)]
    rows = list(filter(is_wanted, rows_of(tables.comparison)))
    return _matrices(tables, rows, entry, Grid([], title=title, remark=remark), failures)


def scaling(tables: Tables) -> list[Grid]:
    def entry(row: Row, _line: list[Row]) -> Entry:
        against = f" over {row['baseline_devices']}" if row["baseline_devices"] > 1 else ""
        lines = (interval(row, percent, "efficiency_"), times(row["speedup"]) + against)
        return Entry(percent(row["efficiency"]), "\n".join(filter(None, lines)), row["efficiency"])

    rows = [row for row in rows_of(tables.scaling) if row["devices"] > row["baseline_devices"]]
    remark = "Efficiency, its 95% interval if it has one, and the speedup."
    return _matrices(tables, rows, entry, Grid([], remark=remark))


def precision(tables: Tables) -> list[Grid]:
    def entry(row: Row, _line: list[Row]) -> Entry:
        ratio = ratio_entry(row)
        return replace(ratio, detail=f"{ratio.detail}\nover {row['reference_precision']}".strip())

    first = Grid([], remark="The rate over that of the same case in a wider precision.")
    return _matrices(tables, rows_of(tables.precision), entry, first)


def ratio_entry(row: Row) -> Entry:
    words = f"{SIGNS.get(row['verdict'], '')} {times(row['ratio'])}".strip()
    ends = interval(row, lambda end: times(end).removesuffix("x"))
    return Entry(words, ends, row["ratio"])


def _matrices(
    tables: Tables,
    rows: list[Row],
    entry: Callable[[Row, list[Row]], Entry],
    first: Grid,
    failures: Sequence[Row] = (),
) -> list[Grid]:
    """Targets with no case in common get tables of their own, as one would be mostly empty."""
    family = {row["target"]: row["target"] for row in (*rows, *failures)}
    for alike in groups((*rows, *failures), lambda row: row["case_id"]):
        if len(kin := {family[row["target"]] for row in alike}) > 1:
            family = {name: min(kin) if head in kin else head for name, head in family.items()}
    grids = [
        _matrix(
            tables,
            related,
            entry,
            [row for row in failures if family[row["target"]] == family[related[0]["target"]]],
        )
        for related in groups(rows, lambda row: family[row["target"]])
    ]
    return [replace(grid, title=first.title, remark=first.remark) for grid in grids[:1]] + grids[1:]


def _matrix(
    tables: Tables,
    rows: list[Row],
    entry: Callable[[Row, list[Row]], Entry],
    failures: Sequence[Row],
) -> Grid:
    """The reference comes first. A failure's status takes the place of its figure."""
    places = {tables.name(row): row for row in rows}
    measured_targets = {row["target"] for row in rows}
    places |= {tables.name(row): row for row in failures if row["target"] not in measured_targets}
    order = {name: index for index, name in enumerate(tables.looks)} | {tables.reference: -1}
    names = sorted(places, key=lambda name: order[places[name]["target"]])
    lost = {(row["case_id"], row["target"]): status_in_words(row["status"]) for row in failures}
    by_case = grouped(rows, lambda row: row["case_id"])
    lines = []
    for case_id, row in {cell["case_id"]: cell for cell in (*rows, *failures)}.items():
        line, label = by_case.get(case_id, []), tables.labels[row["case"]]
        measured = {tables.name(cell): entry(cell, line) for cell in line}
        if "largest_batch_size" in row:  # each of its entries names a batch
            label = replace(label, batch="")
        elif tables.cases[row["case"]].largest_batch:
            measured = {tables.name(cell): _with_batch(entry(cell, line), cell) for cell in line}
        first = workload(label)
        entries = [
            measured.get(name)
            or Entry(lost.get((case_id, places[name]["target"]), ""), kind="lost")
            for name in names
        ]
        if line and "reference" in line[0]:  # its figures are rates
            first = replace(first, detail=f"{first.detail}, {row['unit']}")
        lines.append(Line([first, *entries], row["suite"]))
    headings = (
        Heading(name, _device(places[name]), True, places[name]["target"]) for name in names
    )
    return Grid([Heading("Case"), *headings], lines)


def _with_batch(entry: Entry, row: Row) -> Entry:
    """The largest batch differs between the cells of a line, and between the sides of a ratio."""
    over = f" over {row['reference_batch_size']:g}" if "reference_batch_size" in row else ""
    return replace(entry, detail=f"{entry.detail}\nat batch {row['batch_size']:g}{over}".strip())


def _device(row: Row) -> str:
    device = row["device_name"] or ""
    return f"CPU: {device or 'unknown'}" if row["device_kind"] == "cpu" else device
