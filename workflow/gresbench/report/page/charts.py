"""The page's scaling charts, as coordinates for its template.

They are not drawn by matplotlib, because the page must hide a curve when its target is filtered
out, and has a chart for every workload. matplotlib takes about 0.1 s and 30 kB for each.
"""

import math
from dataclasses import dataclass

from gresbench.analysis.scaling import WORTHWHILE_EFFICIENCY
from gresbench.analysis.wording import percent
from gresbench.results.pooling import groups
from gresbench.views.grid import Entry, interval, workload
from gresbench.views.rows import Row, rows_of
from gresbench.views.tables import SETTING, Tables

LEFT, RIGHT, TOP, BOTTOM = 40, 285, 10, 150  # the plot, within a view of 300 by 185


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    whisker: tuple[float, float] | None
    words: str


@dataclass(frozen=True)
class Chart:
    name: Entry
    suite: str
    x_ticks: list[tuple[float, int]]
    y_ticks: list[tuple[float, str]]
    worthwhile: float
    curves: list[tuple[str, list[Point]]]  # each with its target


def efficiency(tables: Tables) -> list[Chart]:
    """Efficiency and not speedup, which would make every curve look like the ideal."""
    rows = (row for row in rows_of(tables.scaling) if row["case_id"] not in tables.drawn_apart)
    return [
        _chart(series, tables)
        for series in groups(rows, lambda r: (r["series"], r["baseline_devices"]))
    ]


def _chart(rows: list[Row], tables: Tables) -> Chart:
    counts = sorted({row["devices"] for row in rows})
    ceiling = max(1.1, 1.05 * max(row["efficiency"] for row in rows))

    def x(count: int) -> float:
        place = math.log(count / counts[0]) / (math.log(counts[-1] / counts[0]) or 1)
        return round(LEFT + 8 + place * (RIGHT - LEFT - 16), 1)

    def y(value: float) -> float:
        return round(BOTTOM - min(value, ceiling) / ceiling * (BOTTOM - TOP), 1)

    def point(row: Row) -> Point:
        ends = interval(row, percent, "efficiency_")
        whisker = (y(row["efficiency_ci_low"]), y(row["efficiency_ci_high"])) if ends else None
        nodes = f" on {row['nodes']} nodes" if row["nodes"] > 1 else ""
        words = f"{tables.name(row)}: {percent(row['efficiency'])} at {row['devices']}{nodes}"
        return Point(
            x(row["devices"]), y(row["efficiency"]), whisker, words + (ends and f" ({ends})")
        )

    curves = groups(rows, lambda row: tuple(row[key] for key in SETTING))
    step = 0.25 * math.ceil(ceiling / 1.5)
    return Chart(
        name=workload(tables.labels[rows[0]["series"]], with_size=False),
        suite=rows[0]["suite"],
        x_ticks=[(x(count), count) for count in counts],
        y_ticks=[(y(n * step), f"{n * step:.0%}") for n in range(int(ceiling / step) + 1)],
        worthwhile=y(WORTHWHILE_EFFICIENCY),
        curves=[(curve[0]["target"], list(map(point, curve))) for curve in curves],
    )
