"""The page's table of one framework against another."""

from dataclasses import replace

from gresbench.analysis.frameworks import workload_of
from gresbench.analysis.wording import framework_title, three_figures
from gresbench.report.page.matrices import SIGNS, ratio_entry
from gresbench.results.pooling import groups
from gresbench.views import grid
from gresbench.views.grid import Column, Entry, Grid, Heading
from gresbench.views.labels import label_of
from gresbench.views.rows import Row, rows_of
from gresbench.views.tables import Tables


def side_by_side(tables: Tables) -> list[Grid]:
    by_framework = groups(rows_of(tables.frameworks), lambda row: row["framework"])
    return [_grid(rows, tables) for rows in by_framework]


def _grid(rows: list[Row], tables: Tables) -> Grid:
    def shared_options(row: Row) -> list[str]:
        return label_of(workload_of(tables.cases[row["case"]])).options

    def workload(row: Row) -> Entry:
        label = replace(tables.labels[row["case"]], framework="", options=shared_options(row))
        entry = grid.workload(label)
        return replace(entry, detail=f"{entry.detail}, {row['unit']}")

    def rate(prefix: str) -> Column:
        def entry(row: Row) -> Entry:
            value, options = row[f"{prefix}throughput"], tables.labels[row[f"{prefix}case"]].options
            apart = (option for option in options if option not in shared_options(row))
            return Entry(three_figures(value), ", ".join(apart), value)

        return Heading(framework_title(rows[0][f"{prefix}framework"]), is_number=True), entry

    base, other = rate("reference_"), rate("")
    columns: list[Column] = [
        *((Heading("Case"), workload), grid.target(tables), base, other),
        (Heading("Ratio", is_number=True), ratio_entry),
        grid.text("What else differs", "differences", "prose"),
    ]
    signs = ", ".join(f"{sign} {word}" for word, sign in SIGNS.items())
    remark = (
        "Both rates on one target, and their ratio with its 95% interval if it has one. "
        f"Against a margin of {100 * tables.margin:g}%: {signs}."
    )
    return grid.grid(rows, columns, f"{other[0].text} over {base[0].text}", remark)
