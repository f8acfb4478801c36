"""The rnn suite's figures: sweeps over sequence length and hidden size, and convergence."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from gresbench.suites.rnn.catalog import GATES
from gresbench.suites.rnn.sweeps import Sweep, find_sweeps
from gresbench.views.figure import GREY, INK, listed, new_page, with_looks
from gresbench.views.tables import SETTING, Tables

_SWEEP, _CURVES = 2.45, 3.1
_UNFUSED = {"linestyle": "--", "markersize": 7, "markerfacecolor": "none"}  # its twin shows through
_COMPARISONS = {"fused_over_unfused": "fused over unfused", "cpu_over_gpu": "CPU over GPU"}


def draw(tables: Tables) -> Iterator[tuple[str, Figure | None]]:
    for cell in GATES:
        yield f"rnn_{cell.removeprefix('rnn_')}", sweeps(tables, cell)
    yield "convergence", convergence(tables)


def _fused(tables: Tables, rows: pd.DataFrame) -> pd.Series:
    """The series of each row's fused twin."""
    return rows["series"].map(lambda series: tables.cases[series].without("fused").series)


def _key(rows: pd.DataFrame) -> list[Line2D]:
    return [
        Line2D(
            [],
            [],
            color=INK,
            label=f"{name} ({', '.join(group['kernel'].unique())})",
            **_style(fused),
        )
        for fused, name in ((True, "fused"), (False, "unfused"))
        if len(group := rows[rows["fused"] == fused])
    ]


def _style(fused: Any) -> dict[str, Any]:
    return {"linestyle": "-", "markersize": 4} if fused else _UNFUSED


def _line(look: Any, fused: Any) -> dict[str, Any]:
    return {"color": look.colour, "marker": look.marker, **_style(fused)}


def sweeps(tables: Tables, cell: str) -> Figure | None:
    """A line of panels for each sweep: its throughput or latency, and then its ratios."""
    every, ratios = tables.of_suites["rnn"], tables.of_suites["rnn_ratios"]
    rows = with_looks(every[every["model"] == cell], tables)
    if not (found := list(find_sweeps(tables, rows))):
        return None
    ratios = ratios[ratios["model"] == cell]
    kinds = [kind for kind in _COMPARISONS if (ratios["comparison"] == kind).any()]
    remarks = ["Latency is the median; shading reaches the 95th and the 99th percentile."]
    remarks *= any(map(_is_latency, found))
    if "cpu_over_gpu" in kinds:
        remarks.append(
            "CPU over GPU: the fused CPU kernel, over the GPU kernel that the line shows."
        )
    page = new_page(
        tables, cell, rows, _SWEEP * len(found), suite="rnn", key=_key(rows), remarks=remarks
    )
    grid = page.subplots(len(found), 1 + len(kinds), squeeze=False)
    for (first, *others), sweep in zip(grid, found, strict=True):
        _draw_speeds(first, sweep)
        group = ratios[ratios["series"].isin(_fused(tables, sweep.rows))]
        for axes, kind in zip(others, kinds, strict=True):
            _draw_ratios(axes, sweep, group[group["comparison"] == kind], kind)
        first.set_title(sweep.title, fontsize=9.5)
        for axes in (first, *others):
            _finish(axes, sweep)
    return page


def _is_latency(sweep: Sweep) -> bool:
    first = sweep.rows.iloc[0]
    return bool(first["batch_size"] == 1 and first["mode"] == "inference")


def _whiskers(rows: pd.DataFrame, column: str) -> list[Any]:
    return [rows[column] - rows["ci_low"], rows["ci_high"] - rows[column]]


def _draw_speeds(axes: Axes, sweep: Sweep) -> None:
    for _, group in sweep.rows.sort_values(sweep.axis).groupby([*SETTING, "fused"], dropna=False):
        x, style = (
            group[sweep.axis].astype(float),
            _line(group["look"].iloc[0], group["fused"].iloc[0]),
        )
        if _is_latency(sweep):
            axes.plot(x, group["latency_p50_ms"], **style)
            for tail in ("latency_p95_ms", "latency_p99_ms"):
                shade = {"color": style["color"], "alpha": 0.15, "linewidth": 0}
                axes.fill_between(x, group["latency_p50_ms"], group[tail], **shade)
        else:
            axes.errorbar(
                x, group["throughput"], _whiskers(group, "throughput"), capsize=2, **style
            )
    axes.set_ylabel("latency, ms" if _is_latency(sweep) else sweep.rows["unit"].iloc[0])
    _logarithmic(axes)


def _draw_ratios(axes: Axes, sweep: Sweep, ratios: pd.DataFrame, kind: str) -> None:
    """A line has the look of its reference, which for CPU over GPU is the GPU."""
    looks = sweep.rows.set_index(["target", "environment_id"])["look"].to_dict()
    fused = ratios[ratios["kernel"] != "loop"].sort_values(sweep.axis)
    pair = ["reference", "reference_environment_id", "reference_kernel", "target", "environment_id"]
    for (reference, environment, kernel, target, _), group in fused.groupby(pair):
        style = _line(looks[reference, environment], kind != "cpu_over_gpu" or kernel != "loop")
        x = group[sweep.axis].astype(float)
        axes.errorbar(x, group["ratio"], _whiskers(group, "ratio"), capsize=2, **style)
        if kind == "cpu_over_gpu" and fused["target"].nunique() > 1:
            axes.annotate(str(target), (x.iloc[-1], group["ratio"].iloc[-1]), size=7, ha="right")
    axes.axhline(1, color=GREY, linewidth=0.8)
    axes.set_ylabel(_COMPARISONS[kind])
    if kind == "cpu_over_gpu":
        _logarithmic(axes)
    else:
        axes.set_ylim(0, 1.1 * axes.get_ylim()[1])


def _logarithmic(axes: Axes) -> None:
    """Only where the values span enough to need it."""
    low, high = axes.dataLim.intervaly
    if high < 20 * low:
        axes.set_ylim(0, 1.1 * high)
    else:
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 3) if high < 300 * low else (1,)))
        axes.yaxis.set_minor_formatter(NullFormatter())
    axes.yaxis.set_major_formatter("{x:,g}")


def _finish(axes: Axes, sweep: Sweep) -> None:
    if sweep.axis == "hidden_size":
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter(NullFormatter())
    else:
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    axes.set_xlabel(sweep.axis.replace("_", " "))
    axes.grid(axis="y")


def convergence(tables: Tables) -> Figure | None:
    """For each language model, its perplexity on both parts of the text. A line is one repeat."""
    if tables.of_suites["convergence"].empty:
        return None
    rows = with_looks(tables.of_suites["convergence"], tables)
    models = [group for _, group in rows.groupby(_fused(tables, rows), sort=False)]
    page = new_page(tables, "Convergence", rows, _CURVES * len(models), suite="rnn", key=_key(rows))
    for pair, model in zip(page.subplots(len(models), 2, squeeze=False), models, strict=True):
        for axes, part in zip(pair, ("training", "held_out"), strict=True):
            each = [*SETTING, "case", "repeat", "on_node", "on_device"]
            for _, group in model.groupby(each, dropna=False, sort=False):
                style = _line(group["look"].iloc[0], group["fused"].iloc[0])
                axes.plot(group["epoch"], group[f"{part}_perplexity"], **style)
            _logarithmic(axes)
            axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
            axes.set(xlabel="epoch", ylabel=f"{part.replace('_', '-')} perplexity")
            axes.grid(axis="y")
        case = tables.cases[model["series"].iloc[0]].without("fused", "epochs")
        words = [case.model, case.precision, f"{case.data} text", *case.spelled_options()]
        pair[0].set_title(listed(words, 48), fontsize=9.5)
    return page
