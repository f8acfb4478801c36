"""The throughput figure."""

import textwrap

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gresbench.analysis.frameworks import workload_of
from gresbench.analysis.wording import three_figures
from gresbench.suites.reporting import sections_of
from gresbench.views.figure import (
    INK,
    devices_label,
    listed,
    new_page,
    options_label,
    settings_label,
    shortened,
    with_looks,
)
from gresbench.views.tables import Tables

_BAR, _PANEL_MARGIN = 0.27, 0.95
_MOST_BARS = 300  # more make a picture that nobody can read
_MOST_COLOURS = 12  # with more targets, each bar is named
_NAME_LETTERS = 52


def throughput(tables: Tables) -> Figure:
    """A panel for each model and mode, a group of bars for each case, a colour for each target."""
    every = tables.summary
    elsewhere = every["case_id"].isin(tables.drawn_apart)
    rows = _by_case(tables, with_looks(every[~elsewhere], tables))
    cases = rows["case_id"]
    shown = cases.iloc[: _MOST_BARS + 1].unique()[: None if len(cases) <= _MOST_BARS else -1]
    rows = rows[rows["case_id"].isin(shown)]
    rows = rows.assign(work=[tables.labels[series].work for series in rows["series"]])
    alike = ["suite", "model", "mode", "work", "unit"]  # two models of a user's may share a name
    is_named = rows["look"].nunique() > _MOST_COLOURS
    panels = [panel for _, panel in rows.groupby(["case_id"] if is_named else alike, sort=False)]
    if is_named:
        panels = [panel.sort_values("throughput", ascending=False) for panel in panels]
    heights = [_PANEL_MARGIN + _BAR * _bar_positions(panel)[-1] + _BAR for panel in panels]
    if elsewhere.any():
        nothing = "This run's cases are in the other figures."
        remarks = ["Some cases are in the figures of their suites instead."]
    else:
        nothing, remarks = "Nothing has been measured.", []
    if len(shown) < cases.nunique():
        remarks.append(f"The first {len(shown)} of {cases.nunique()} cases. report.html has all.")
    hatched = len(tables.measured_with) > 1
    figure = new_page(
        tables,
        "Throughput",
        rows,
        sum(heights),
        nothing,
        remarks=remarks,
        shows_hatches=hatched,
        names_targets=is_named,
    )
    if panels:
        grid = figure.subplots(len(panels), squeeze=False, height_ratios=heights)
        for axes, panel in zip(grid[:, 0], panels, strict=True):
            _draw_bars(axes, tables, panel, is_named=is_named)
    return figure


def _by_case(tables: Tables, rows: pd.DataFrame) -> pd.DataFrame:
    """In the order of the config, but with other switches or frameworks side by side."""
    has_several = len(tables.measured_with) > 1

    def but_for_switches(series: str) -> str:
        case = workload_of(tables.cases[series]) if has_several else tables.cases[series]
        return case.without(*(k for k, v in case.options.items() if isinstance(v, bool))).series

    series = rows["series"]
    pairs = series.map({name: but_for_switches(name) for name in series.unique()})
    order = rows.assign(pair=pd.factorize(pairs)[0], order=pd.factorize(series)[0])
    within = ["devices", "nodes", "order"] if has_several else ["order", "devices"]
    return order.sort_values(["pair", *within], kind="stable")


def _bar_positions(rows: pd.DataFrame) -> list[float]:
    """Down the panel, with a gap between cases."""
    cases = pd.factorize(rows["case_id"])[0]
    return [index + 0.45 * case for index, case in enumerate(cases)]


def _name(label: str) -> str:
    """On at most two lines, which is the height of a bar."""
    lines = textwrap.wrap(label, _NAME_LETTERS)
    if len(lines) > 2:
        lines = [lines[0], shortened(label.removeprefix(lines[0]).strip(), _NAME_LETTERS)]
    return "\n".join(lines)


def _draw_bars(axes: Axes, tables: Tables, rows: pd.DataFrame, *, is_named: bool) -> None:
    """If `is_named`, the rows are of one case, which goes in the title."""
    rows = rows.assign(y=_bar_positions(rows))
    shared, other_options = options_label(tables, rows)
    options_of = dict(zip(rows["case_id"], other_options, strict=True))
    for row in rows.to_dict("records"):
        look, value, y = row["look"], row["throughput"], row["y"]
        axes.barh(y, value, 0.9, color=look.colour, hatch=look.hatch, edgecolor="white")
        end = value
        if pd.notna(row["ci_low"]):
            end = row["ci_high"]
            error = [[value - row["ci_low"]], [end - value]]
            axes.errorbar(value, y, xerr=error, color=INK, capsize=3, linewidth=1)
        batch = f" at batch {row['batch_size']}" * tables.cases[row["case"]].largest_batch
        axes.annotate(
            three_figures(value) + batch, (end, y), (5, 0), textcoords="offset points", va="center"
        )
    ticks, labels = [], []
    for _, case in rows.groupby("case_id", sort=False):
        first = case.iloc[0]
        count = devices_label(first["devices"], case["device_kind"])
        count += f" on {first['nodes']} nodes" if first["nodes"] > 1 else ""
        ticks.append(case["y"].mean())
        labels.append(
            listed([*settings_label(tables, first), *options_of[first["case_id"]], count], 62)
        )
    if is_named:
        shared = [*shared, *labels[0].replace("\n", " ").split(", ")]
        axes.set_yticks(rows["y"], [_name(look.label) for look in rows["look"]], size=7)
    else:
        axes.set_yticks(ticks, labels)
    axes.tick_params(axis="y", length=0)
    axes.set_ylim(rows["y"].max() + 0.7, -0.7)
    axes.margins(x=0.12)
    axes.locator_params(axis="x", nbins=6)  # or rates of six digits overlap
    axes.grid(axis="x")
    axes.xaxis.set_major_formatter("{x:,.10g}")
    first = rows.iloc[0]
    title, unit = first["work"], f"{first['unit']}, total over devices"
    if tables.cases[first["series"]].is_ceiling:
        is_a_limit = not sections_of(first["suite"]).tests_nodes
        title, unit = "Ceiling: " * is_a_limit + title, first["unit"]
    axes.set_xlabel(unit)
    axes.set_title(listed([title, *shared], 55))
