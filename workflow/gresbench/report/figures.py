"""The throughput and scaling plots, as PNG and SVG."""

import math
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib as mpl
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from gresbench import files
from gresbench.analysis.summary import SETTING
from gresbench.report.tables import Tables, three_figures

# Okabe and Ito's colours, which colour-blind readers can tell apart. Markers differ as well.
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#555555")
_MARKERS = "osD^vPX*<>hp"
_HATCHES = ("", "//", "..")
_INK, _GREY = "#222222", "#777777"
_WIDTH = 9.0  # inches, as are the heights below
_LINE, _BAR, _PANEL_MARGIN, _CURVE = 0.19, 0.27, 0.95, 3.1
_MOST_PIXELS = 30_000
_STYLE: dict[Any, Any] = {
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titlelocation": "left",
    "axes.titlesize": 10.5,
    "grid.color": "#E4E4E4",
    "text.parse_math": False,  # a $ in a name is a $
    "svg.hashsalt": "gresbench",  # the same records give the same bytes
}


@dataclass(frozen=True)
class _Look:
    label: str
    colour: str
    marker: str
    hatch: str


def write(tables: Tables, output: Path) -> None:
    with mpl.rc_context(_STYLE):
        for name, figure in (("throughput", throughput(tables)), ("scaling", scaling(tables))):
            dpi = min(150, _MOST_PIXELS / figure.get_figheight())
            for kind, metadata in (("png", None), ("svg", {"Date": None})):
                with files.atomic(output / "figures" / f"{name}.{kind}") as file:
                    figure.savefig(file, format=kind, dpi=dpi, metadata=metadata)


def throughput(tables: Tables) -> Figure:
    """A panel for each model and mode, a group of bars for each case, a colour for each target."""
    rows = _with_looks(tables.summary, tables)
    panels = [own for _, own in rows.groupby(["model", "mode", "unit"], sort=False)]
    heights = [_PANEL_MARGIN + _BAR * _bar_positions(own)[-1] + _BAR for own in panels]
    figure = _page(tables, "Throughput", rows, sum(heights), "Nothing has been measured.")
    if panels:
        grid = figure.subplots(len(panels), squeeze=False, height_ratios=heights)
        for axes, own in zip(grid[:, 0], panels, strict=True):
            _draw_bars(axes, own)
    return figure


def scaling(tables: Tables) -> Figure:
    """A panel for each series of cases, with a curve for each target."""
    rows = _with_looks(tables.scaling, tables)
    panels = [own for _, own in rows.groupby(["series", "baseline_devices"], sort=False)]
    columns = 2 if len(panels) > 1 else 1
    lines = math.ceil(len(panels) / columns)
    nothing = "No case has figures for two device counts on one target, environment and data."
    figure = _page(tables, "Scaling", rows, _CURVE * lines, nothing)
    for number, own in enumerate(panels, start=1):
        _draw_curves(figure.add_subplot(lines, columns, number), own, title_width=96 // columns)
    return figure


def _with_looks(rows: pd.DataFrame, tables: Tables) -> pd.DataFrame:
    """A target keeps its look in every figure. One measured in two environments gets two."""
    labels = dict.fromkeys(map(tables.label, tables.summary.to_dict("records")))
    looks = {
        label: _Look(
            label,
            _COLOURS[index % len(_COLOURS)],
            _MARKERS[index % len(_MARKERS)],
            _HATCHES[index // len(_COLOURS) % len(_HATCHES)],
        )
        for index, label in enumerate(labels)
    }
    own = [looks[tables.label(row)] for row in rows.to_dict("records")]
    rows = rows.assign(look=pd.Series(own, rows.index, dtype=object))
    # In the order of the config, even where the first target has no figure for a series.
    place = {series: n for n, series in enumerate(tables.measurements["series"].unique())}
    return rows.sort_values("series", key=lambda series: series.map(place), kind="stable")


def _page(tables: Tables, title: str, rows: pd.DataFrame, height: float, nothing: str) -> Figure:
    """A figure with its title, legend and notes in place, and `height` left for the panels."""
    handles = [
        Line2D([], [], color=look.colour, marker=look.marker, label=look.label)
        for look in dict.fromkeys(rows.sort_index()["look"])
    ]
    notes = [line for note in _notes(tables, rows) for line in textwrap.wrap(note, 135)]
    top, bottom = 0.45 + (_LINE + 0.02) * len(handles), 0.15 + 0.16 * len(notes)
    total = top + (height or 1) + bottom
    figure = Figure(figsize=(_WIDTH, total))
    figure.set_layout_engine(
        "constrained", rect=(0.01, bottom / total, 0.98, (height or 1) / total)
    )
    run = tables.measurements["run"].iloc[0]
    figure.text(0.015, 1 - 0.12 / total, f"{title}: {run}", size=13, weight="bold", va="top")
    figure.text(0.015, 0.1 / total, "\n".join(notes), size=8, color="#555555", linespacing=1.4)
    if handles:
        corner = (0.01, 1 - 0.34 / total)
        figure.legend(handles=handles, loc="upper left", bbox_to_anchor=corner, frameon=False)
    else:
        figure.text(0.5, (bottom + 0.5) / total, nothing, ha="center")
    return figure


def _notes(tables: Tables, rows: pd.DataFrame) -> list[str]:
    notes = tables.caveats()
    if rows.filter(like="ci_low").notna().to_numpy().any():
        notes.insert(0, "Harmonic means over jobs; whiskers are 95% intervals.")
    for target, own in tables.unmeasured.groupby("target", sort=False):
        counts = ", ".join(f"{n} {status}" for status, n in own["status"].value_counts().items())
        notes.append(f"Not shown, on {target}: {counts}. See measurements.csv.")
    return notes


def _listed(phrases: list[str], width: int) -> str:
    """Join with commas, and break lines only between phrases."""
    text = ", ".join(phrase.replace(" ", "\0") for phrase in phrases if phrase)
    return textwrap.fill(text, width, break_long_words=False).replace("\0", " ")


def _settings_label(row: Any) -> list[str]:
    """A series' name after its model and mode, in words."""
    batch = f"batch {row['batch_size']}"
    if row["series"].split("/")[5].startswith("gb"):
        batch = f"global batch {row['global_batch_size']}"
    data = row["data"] + (" (generated)" if row["data_kind"] == "generated" else "")
    return [row["precision"], data, batch]


def _options_label(rows: pd.DataFrame) -> tuple[list[str], list[list[str]]]:
    """The options that all these rows share, and each row's others."""
    each = ["".join(series.split("/")[6:]).split(",") for series in rows["series"]]
    shared = [option for option in each[0] if all(option in own for own in each)]
    own = [[option for option in options if option and option not in shared] for options in each]
    return [option for option in shared if option], own


def _count(devices: int, kinds: pd.Series) -> str:
    noun = {"gpu": "GPU", "cpu": "CPU device"}[kinds.iloc[0]] if kinds.nunique() == 1 else "device"
    return f"{devices} {noun}{'s' if devices > 1 else ''}"


def _by_case(rows: pd.DataFrame) -> pd.DataFrame:
    order = rows.assign(order=pd.factorize(rows["series"])[0])
    return order.sort_values(["order", "devices"], kind="stable")


def _bar_positions(rows: pd.DataFrame) -> list[float]:
    """Down the panel, in the order of `_by_case`, with a gap between cases."""
    cases = pd.factorize(_by_case(rows)["case_id"])[0]
    return [index + 0.45 * case for index, case in enumerate(cases)]


def _draw_bars(axes: Axes, rows: pd.DataFrame) -> None:
    rows = _by_case(rows).assign(y=_bar_positions(rows))
    shared, own_options = _options_label(rows)
    options_of = dict(zip(rows["case_id"], own_options, strict=True))
    for row in rows.to_dict("records"):
        look, value, y = row["look"], row["throughput"], row["y"]
        axes.barh(y, value, 0.9, color=look.colour, hatch=look.hatch, edgecolor="white")
        end = value
        if pd.notna(row["ci_low"]):
            end = row["ci_high"]
            error = [[value - row["ci_low"]], [end - value]]
            axes.errorbar(value, y, xerr=error, color=_INK, capsize=3, linewidth=1)
        axes.annotate(
            three_figures(value), (end, y), (5, 0), textcoords="offset points", va="center"
        )
    ticks, labels = [], []
    for _, case in rows.groupby("case_id", sort=False):
        first = case.iloc[0]
        count = _count(first["devices"], case["device_kind"])
        ticks.append(case["y"].mean())
        labels.append(_listed([*_settings_label(first), *options_of[first["case_id"]], count], 62))
    axes.set_yticks(ticks, labels)
    axes.tick_params(axis="y", length=0)
    axes.set_ylim(rows["y"].max() + 0.7, -0.7)
    axes.margins(x=0.12)
    axes.grid(axis="x")
    axes.xaxis.set_major_formatter("{x:,g}")
    first = rows.iloc[0]
    axes.set_xlabel(f"{first['unit']}, total over devices")
    axes.set_title(_listed([f"{first['model']} {first['mode']}", *shared], 55))


def _draw_curves(axes: Axes, rows: pd.DataFrame, title_width: int) -> None:
    first = rows.iloc[0]
    baseline, counts = first["baseline_devices"], sorted(rows["devices"].unique())
    ideal = [count / baseline for count in counts]
    axes.plot(counts, ideal, linestyle="--", color=_GREY, linewidth=1, label="ideal")
    curves = [own for _, own in rows.groupby(SETTING, dropna=False, sort=False)]
    for own in curves:
        look, last = own["look"].iloc[0], own.iloc[-1]
        error = [own["speedup"] - own["speedup_ci_low"], own["speedup_ci_high"] - own["speedup"]]
        axes.errorbar(
            own["devices"],
            own["speedup"],
            yerr=error,
            color=look.colour,
            marker=look.marker,
            capsize=3,
            label=f"{last['efficiency']:.0%} efficient at {last['devices']}",
        )
    axes.set_xticks(counts)
    axes.set_ylim(bottom=0)
    axes.grid(axis="y")
    axes.legend(frameon=False, fontsize=8.5, loc="best", ncols=1 + len(curves) // 7)
    kinds = rows["device_kind"]
    how = "no exchange" if first["scaling"] == "independent" else f"{first['scaling']} scaling"
    axes.set_xlabel(f"{_count(2, kinds).removeprefix('2 ')} ({how})")
    axes.set_ylabel(f"speedup in {first['unit']}\nover {_count(baseline, kinds)}")
    words = [f"{first['model']} {first['mode']}", *_settings_label(first), *_options_label(rows)[0]]
    axes.set_title(_listed(words, title_width), fontsize=9.5)
