"""The throughput figure."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gresbench.core.case import LARGEST
from gresbench.report.tables import Tables, three_figures
from gresbench.suites.aibenchmark.catalog import SUITE as AI_BENCHMARK
from gresbench.suites.hardware.catalog import CEILINGS
from gresbench.suites.hardware.catalog import SUITE as HARDWARE
from gresbench.suites.rnn import figures as recurrent
from gresbench.suites.rnn.ratios import twin
from gresbench.views.figure import (
    INK,
    counted,
    listed,
    new_page,
    options_label,
    settings_label,
    with_looks,
)

_BAR, _PANEL_MARGIN = 0.27, 0.95
_MOST_BARS = 300  # more make a picture that nobody can read


def throughput(tables: Tables) -> Figure:
    """A panel for each model and mode, a group of bars for each case, a colour for each target."""
    every = tables.summary
    swept = [case for sweep in recurrent.find_sweeps(tables.rnn) for case in sweep.rows["case_id"]]
    elsewhere = (every["suite"] == AI_BENCHMARK) | every["case_id"].isin(swept)
    rows = with_looks(every[~elsewhere], tables)
    cases = _by_case(rows)["case_id"]
    shown = cases.iloc[: _MOST_BARS + 1].unique()[: None if len(cases) <= _MOST_BARS else -1]
    rows = rows[rows["case_id"].isin(shown)]
    panels = [own for _, own in rows.groupby(["suite", "model", "mode", "unit"], sort=False)]
    heights = [_PANEL_MARGIN + _BAR * _bar_positions(own)[-1] + _BAR for own in panels]
    if elsewhere.any():
        nothing = "This run's cases are in the other figures."
        remarks = ["RNN sweeps and AI-Benchmark's tests have figures of their own."]
    else:
        nothing, remarks = "Nothing has been measured.", []
    if len(shown) < cases.nunique():
        remarks.append(f"The first {len(shown)} of {cases.nunique()} cases. report.html has all.")
    figure = new_page(tables, "Throughput", rows, sum(heights), nothing, remarks=remarks)
    if panels:
        grid = figure.subplots(len(panels), squeeze=False, height_ratios=heights)
        for axes, own in zip(grid[:, 0], panels, strict=True):
            _draw_bars(axes, own)
    return figure


def _by_case(rows: pd.DataFrame) -> pd.DataFrame:
    """In the order of the config, but with an unfused case beside its fused twin."""
    series = rows["series"]
    order = rows.assign(pair=pd.factorize(series.map(twin))[0], order=pd.factorize(series)[0])
    return order.sort_values(["pair", "order", "devices"], kind="stable")


def _bar_positions(rows: pd.DataFrame) -> list[float]:
    """Down the panel, in the order of `_by_case`, with a gap between cases."""
    cases = pd.factorize(_by_case(rows)["case_id"])[0]
    return [index + 0.45 * case for index, case in enumerate(cases)]


def _draw_bars(axes: Axes, rows: pd.DataFrame) -> None:
    rows = _by_case(rows).assign(y=_bar_positions(rows))
    shared, own_options = options_label(rows)
    options_of = dict(zip(rows["case_id"], own_options, strict=True))
    for row in rows.to_dict("records"):
        look, value, y = row["look"], row["throughput"], row["y"]
        axes.barh(y, value, 0.9, color=look.colour, hatch=look.hatch, edgecolor="white")
        end = value
        if pd.notna(row["ci_low"]):
            end = row["ci_high"]
            error = [[value - row["ci_low"]], [end - value]]
            axes.errorbar(value, y, xerr=error, color=INK, capsize=3, linewidth=1)
        batch = f" at batch {row['batch_size']}" * (f"/b{LARGEST}/" in row["case"])
        axes.annotate(
            three_figures(value) + batch, (end, y), (5, 0), textcoords="offset points", va="center"
        )
    ticks, labels = [], []
    for _, case in rows.groupby("case_id", sort=False):
        first = case.iloc[0]
        count = counted(first["devices"], case["device_kind"])
        count += f" on {first['nodes']} nodes" if first["nodes"] > 1 else ""
        ticks.append(case["y"].mean())
        labels.append(listed([*settings_label(first), *options_of[first["case_id"]], count], 62))
    axes.set_yticks(ticks, labels)
    axes.tick_params(axis="y", length=0)
    axes.set_ylim(rows["y"].max() + 0.7, -0.7)
    axes.margins(x=0.12)
    axes.locator_params(axis="x", nbins=6)  # or rates of six digits overlap
    axes.grid(axis="x")
    axes.xaxis.set_major_formatter("{x:,g}")
    first = rows.iloc[0]
    title, unit = f"{first['model']} {first['mode']}", f"{first['unit']}, total over devices"
    if first["suite"] == HARDWARE:
        title, unit = f"Ceiling: {CEILINGS[first['model']].title}", first["unit"]
    axes.set_xlabel(unit)
    axes.set_title(listed([title, *shared], 55))
