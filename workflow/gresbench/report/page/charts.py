"""The page's scaling charts, as SVG.

They are not drawn by matplotlib, because the page must hide a curve when its target is filtered
out, and has a chart for every workload. matplotlib takes about 0.1 s and 30 kB for each.
"""

import math
from dataclasses import dataclass

from markupsafe import escape

from gresbench.analysis.scaling import WORTHWHILE_EFFICIENCY
from gresbench.analysis.wording import percent
from gresbench.core.plurals import counted
from gresbench.report.page import markup
from gresbench.report.page.blocks import Block, Item
from gresbench.report.page.markup import Numbers
from gresbench.results.pooling import groups
from gresbench.views.grid import interval, workload
from gresbench.views.rows import Row, rows_of
from gresbench.views.tables import SETTING, Tables

_LEFT, _RIGHT, _TOP, _BOTTOM = 40, 285, 10, 150  # the plot, within a view of 300 by 185
_REMARK = (
    "Efficiency against the fewest devices measured, with 95% intervals. The dashed line is 80%."
)


@dataclass(frozen=True)
class _Axes:
    counts: list[int]
    ceiling: float

    def x(self, count: int) -> int:
        first, last = self.counts[0], self.counts[-1]
        place = math.log(count / first) / (math.log(last / first) or 1)
        return round(_LEFT + 8 + place * (_RIGHT - _LEFT - 16))

    def y(self, value: float) -> float:
        return round(_BOTTOM - min(value, self.ceiling) / self.ceiling * (_BOTTOM - _TOP), 1)


def efficiency(tables: Tables, numbers: Numbers) -> list[Block]:
    """Efficiency and not speedup, which would make every curve look like the ideal."""
    rows = (row for row in rows_of(tables.scaling) if row["case_id"] not in tables.drawn_apart)
    items = [
        _chart(series, tables, numbers)
        for series in groups(rows, lambda r: (r["series"], r["baseline_devices"]))
    ]
    return [Block("charts", items, remark=_REMARK, folds_at=8)] if items else []


def _chart(rows: list[Row], tables: Tables, numbers: Numbers) -> Item:
    highest = max(row["efficiency"] for row in rows)
    axes = _Axes(sorted({row["devices"] for row in rows}), max(1.1, 1.05 * highest))
    name = markup.words(workload(tables.labels[rows[0]["series"]], with_size=False), numbers)
    curves = list(groups(rows, lambda row: tuple(row[key] for key in SETTING)))
    parts = [
        f'<figcaption>{name}</figcaption><svg viewBox="0 0 300 185" role="img" aria-label='
        f'"Efficiency by device count; the table below has the figures">{_frame(axes)}',
        *(_curve(curve, axes, tables, numbers[curve[0]["target"]]) for curve in curves),
        "</svg>",
    ]
    owners = [None, *(numbers[curve[0]["target"]] for curve in curves), None]
    return Item(parts, rows[0]["suite"], owners=owners)


def _frame(axes: _Axes) -> str:
    step = 0.25 * math.ceil(axes.ceiling / 1.5)
    levels = [n * step for n in range(int(axes.ceiling / step) + 1)]
    shapes = [
        *(
            f'<path class="rule" d="M{_LEFT} {axes.y(level)}H{_RIGHT}"/>'
            f'<text class="y" x="{_LEFT - 5}" y="{axes.y(level) + 3:g}">{level:.0%}</text>'
            for level in levels
        ),
        f'<path class="worthwhile" d="M{_LEFT} {axes.y(WORTHWHILE_EFFICIENCY)}H{_RIGHT}"/>',
        *(f'<text x="{axes.x(count)}" y="{_BOTTOM + 15}">{count}</text>' for count in axes.counts),
        f'<text x="{(_LEFT + _RIGHT) / 2}" y="180">devices</text>',
    ]
    return "".join(shapes)


def _curve(rows: list[Row], axes: _Axes, tables: Tables, number: int) -> str:
    corners = " ".join(f"{axes.x(row['devices'])},{axes.y(row['efficiency'])}" for row in rows)
    shapes = [f'<polyline points="{corners}"/>']
    for row in rows:
        x, y = axes.x(row["devices"]), axes.y(row["efficiency"])
        said = f"{tables.name(row)}: {percent(row['efficiency'])}"
        if ends := interval(row, percent, "efficiency_"):
            low, high = axes.y(row["efficiency_ci_low"]), axes.y(row["efficiency_ci_high"])
            shapes.append(f'<path class="whisker" d="M{x} {low}V{high}"/>')
            said += f" ({ends})"
        said += f" at {counted(row['devices'], 'device')}"
        said += f" on {row['nodes']} nodes" if row["nodes"] > 1 else ""
        shapes.append(
            f'<use href="#m{number}" transform="translate({x} {y}) scale(.75)">'
            f"<title>{escape(said)}</title></use>"
        )
    return f'<g class="t{number}">{"".join(shapes)}</g>'
