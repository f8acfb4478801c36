"""The table of `--purchase`. It is the last to be cut."""

from rich.cells import cell_len

from gresbench.analysis.wording import times
from gresbench.core.plurals import counted
from gresbench.report import purchase_choice
from gresbench.report.terminal.screen import Block, aligned, with_short_names, wrapped
from gresbench.views.listing import figure
from gresbench.views.rows import Row, rows_of
from gresbench.views.tables import Tables

_ALWAYS_SHOWN, _NARROWEST_NAME = 3, 14


def table(tables: Tables, width: int, *, is_brief: bool) -> Block:
    if not tables.offers:
        return Block([], str)
    rows = rows_of(tables.purchase)
    cells = [_cells(row) for row in rows]
    names = [row["target"] for row in rows]
    columns = [["offer", *(with_short_names(name, names) if is_brief else name for name in names)]]
    room = width - _NARROWEST_NAME
    for heading in cells[0]:
        column = [heading, *(each[heading] for each in cells)]
        if any(column[1:]) and (needed := 2 + max(map(cell_len, column))) <= room:
            columns.append(column)
            room -= needed
    currency = tables.offers.terms.currency
    energy = purchase_choice.basis(tables.offers, rows[0]["energy_cost"] is not None)
    title = f"What to buy (node cost{currency and f' in {currency}'}, {energy})"
    header, *items = aligned(list(zip(*columns, strict=True)), width)
    return Block(
        items,
        lambda count: f"  and {counted(count, 'more offer')} in tables/purchase.csv",
        [*wrapped(title, width), *header],
        kept=_ALWAYS_SHOWN,
        share=24,
    )


def _cells(row: Row) -> dict[str, str]:
    without = "0: cannot run" if row["status"] == "cannot_run" else "not measured"
    low, high = figure(row["ci_low"], times), figure(row["ci_high"], times)
    return {
        "work for money": times(row["value"]) if row["rank"] else without,
        "95% interval": low and f"{low} to {high}",
        "node speed": figure(row["speed"], times),
        "node cost": figure(row["cost"]),
        "budget buys": figure(row["budget_nodes"], str),
    }
