"""The scaling figure."""

import math

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gresbench.core.case import Case
from gresbench.views.figure import (
    GREY,
    devices_label,
    listed,
    new_page,
    options_label,
    settings_label,
    with_looks,
)
from gresbench.views.tables import SETTING, Tables

_CURVE = 3.1
_MOST_PANELS = 16
_MOST_IN_A_LEGEND = 8  # of a panel; more would cover its curves


def scaling(tables: Tables) -> Figure:
    """A panel for each series of cases, with a curve for each target."""
    rows = with_looks(tables.scaling[~tables.scaling["case_id"].isin(tables.drawn_apart)], tables)
    panels = [group for _, group in rows.groupby(["series", "baseline_devices"], sort=False)]
    remarks = [f"The first {_MOST_PANELS} of {len(panels)} workloads. report.html has all."]
    remarks, panels = remarks * (len(panels) > _MOST_PANELS), panels[:_MOST_PANELS]
    columns = 2 if len(panels) > 1 else 1
    lines = math.ceil(len(panels) / columns)
    nothing = "No case has figures for two device counts on one target, environment and data."
    if rows.empty and not tables.scaling.empty:
        nothing = "This run's cases are in the figures of their suites."
    figure = new_page(tables, "Scaling", rows, _CURVE * lines, nothing, remarks=remarks)
    for number, panel in enumerate(panels, start=1):
        _draw_curves(
            figure.add_subplot(lines, columns, number), tables, panel, title_width=96 // columns
        )
    return figure


def _draw_curves(axes: Axes, tables: Tables, rows: pd.DataFrame, title_width: int) -> None:
    first = rows.iloc[0]
    baseline, counts = first["baseline_devices"], sorted(rows["devices"].unique())
    ideal = [count / baseline for count in counts]
    axes.plot(counts, ideal, linestyle="--", color=GREY, linewidth=1, label="ideal")
    curves = [group for _, group in rows.groupby(SETTING, dropna=False, sort=False)]
    for curve in curves:
        look, last = curve["look"].iloc[0], curve.iloc[-1]
        error = [
            curve["speedup"] - curve["speedup_ci_low"],
            curve["speedup_ci_high"] - curve["speedup"],
        ]
        axes.errorbar(
            curve["devices"],
            curve["speedup"],
            yerr=error,
            color=look.colour,
            marker=look.marker,
            capsize=3,
            label=f"{last['efficiency']:.0%} efficient at {last['devices']}",
        )
        spread = curve[curve["nodes"] > 1]
        axes.plot(
            spread["devices"],
            spread["speedup"],
            look.marker,
            color=look.colour,
            mfc="white",
            zorder=3,
        )
    axes.set_xticks(
        counts, [_tick(count, rows[rows["devices"] == count]["nodes"]) for count in counts]
    )
    axes.set_ylim(bottom=0)
    axes.grid(axis="y")
    explained = axes.get_legend_handles_labels()[0][
        : 1 if len(curves) > _MOST_IN_A_LEGEND else None
    ]
    axes.legend(handles=explained, frameon=False, fontsize=8.5, loc="best")
    kinds = rows["device_kind"]
    how = "no exchange" if first["scaling"] == "independent" else f"{first['scaling']} scaling"
    if first["scaling"] == "independent" and _spans_devices(tables.cases[first["case"]]):
        how = "independent replicas"
    if rows["nodes"].max() > 1:
        how += "; hollow: across nodes"
    axes.set_xlabel(f"{devices_label(2, kinds).removeprefix('2 ')} ({how})")
    axes.set_ylabel(f"speedup in {first['unit']}\nover {devices_label(baseline, kinds)}")
    words = [
        tables.labels[first["series"]].work,
        *settings_label(tables, first),
        *options_label(tables, rows)[0],
    ]
    axes.set_title(listed(words, title_width), fontsize=9.5)


def _spans_devices(case: Case) -> bool:
    """Whether several devices work on one batch."""
    return (case.batches or case.devices) < case.devices


def _tick(devices: int, nodes: pd.Series) -> str:
    """Targets may reach one device count with different numbers of nodes."""
    if nodes.max() == 1:
        return str(devices)
    return f"{devices}\n{' or '.join(map(str, sorted(nodes.unique())))} nodes"
