"""Draws each target's history: its cases as lines, and its nodes and GPUs as rows of a map."""

import io
import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gresbench.analysis.trends import Subject
from gresbench.gates import output, own_files
from gresbench.gates.timeline import DatedRun
from gresbench.gates.trend_series import TargetTrends, place_name
from gresbench.views import theme

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_CASES_NAMED, _PLACES_SHOWN, _TICKS = 4, 20, 13
_WIDTH, _LINES, _ROW, _MOST_PIXELS = 9.0, 3.0, 0.17, 30_000  # inches, but for the last
_STYLE: dict[Any, Any] = {
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10.5,
    "grid.color": "#E4E4E4",
    "text.parse_math": False,
}
_NAMED_COLOURS = ("#D55E00", "#882255", "#E69F00", "#222222")


def write(plot: Path, targets: list[TargetTrends], runs: Sequence[DatedRun], margin: float) -> bool:
    """It replaces no other file. A plot that cannot be written changes no verdict."""
    import matplotlib as mpl

    png = io.BytesIO()
    with mpl.rc_context(_STYLE):
        figure = draw(targets, runs, margin)
        dpi = min(120, _MOST_PIXELS / figure.get_figheight())
        figure.savefig(png, format="png", dpi=dpi, metadata={"Software": output.PLOT_MARK})
    return own_files.write(plot, png.getvalue(), "it goes beside the file that --json names")


def draw(targets: list[TargetTrends], runs: Sequence[DatedRun], margin: float) -> "Figure":
    from matplotlib.figure import Figure

    heights = []
    for found in targets:
        rows = min(len(found.places), _PLACES_SHOWN)
        heights += [_LINES, *([max(_ROW * rows, 0.9)] if rows > 1 else [])]
    figure = Figure(figsize=(_WIDTH, sum(heights) + 0.9 * len(heights) + 0.4), layout="constrained")
    figure.suptitle(
        f"Trend: {runs[0].name} to {runs[-1].name}", x=0.015, ha="left", size=13, weight="bold"
    )
    panels = iter(figure.subplots(len(heights), squeeze=False, height_ratios=heights)[:, 0])
    looks = theme.of_targets(found.target for found in targets)
    for found in targets:
        _cases(next(panels), found, looks[found.target], margin)
        if len(found.places) > 1:
            _places(figure, next(panels), found, margin)
    dates = [run.date for run in runs]
    labels = dates if all(dates) and len(set(dates)) == len(dates) else [run.name for run in runs]
    ticks = range(len(runs) - 1, -1, -math.ceil(len(runs) / _TICKS))
    for axes in figure.axes:
        if axes.get_label() != "<colorbar>":
            axes.set_xlim(-0.5, len(runs) - 0.5)
            axes.set_xticks(
                ticks, [str(labels[at]) for at in ticks], rotation=30, ha="right", size=8
            )
    return figure


def _percent(
    found: TargetTrends, subject: Subject, runs: np.ndarray, values: np.ndarray
) -> np.ndarray:
    """Against the mean of its first runs, before any change."""
    events = (e for e in found.trends.events if _overlap(e.subject, subject))
    steady = min((event.start for event in events), default=len(found.used))
    level = values[: np.clip(np.searchsorted(runs, steady), 1, 5)].mean()
    percent = np.full(len(found.used), np.nan)
    percent[runs] = 100 * np.expm1(values - level)
    return percent


def _overlap(one: Subject, other: Subject) -> bool:
    """A change in one of a node's cases moves that node's mean too."""
    return all(None in pair or pair[0] == pair[1] for pair in zip(one, other, strict=True))


def _cases(axes: "Axes", found: TargetTrends, look: theme.Look, margin: float) -> None:
    events = sorted(found.trends.events, key=lambda event: (event.verdict == "pass", event.size))
    lines = {
        s: _percent(found, s, each.runs, each.values) for s, each in found.trends.series.items()
    }
    whole = Subject() if Subject() in lines else Subject(0)
    moved = dict.fromkeys(e.subject for e in events if e.subject in lines and e.subject != whole)
    axes.plot(np.array(list(lines.values())).T, color="#C8C8C8", linewidth=0.6)
    names = {Subject(at): case.case.name for at, case in enumerate(found.cases)}
    label = names.get(whole, f"what the {len(names)} cases share (grey: each case)")
    axes.plot(
        lines[whole], color=look.colour, marker=look.marker, ms=3.5, lw=2, label=label, zorder=3
    )
    for subject, colour in zip(list(moved)[:_CASES_NAMED], _NAMED_COLOURS, strict=False):
        axes.plot(lines[subject], color=colour, marker=".", linewidth=1.2, label=names[subject])
    axes.axhline(-100 * margin, color="#777777", linestyle="--", lw=0.9, label="the margin")
    for at, start in enumerate({e.start for e in events if e.subject in lines}):
        label = "_" if at else "a change began"
        axes.axvline(start - 0.5, color="#777777", linestyle=":", linewidth=0.9, label=label)
    axes.set(title=found.target, ylabel="Speed against the first runs (%)")
    axes.grid(axis="y")
    axes.legend(fontsize=8, loc="best", framealpha=0.8, edgecolor="none")


def _places(figure: "Figure", axes: "Axes", found: TargetTrends, margin: float) -> None:
    met, standings = found.history.met, found.trends.standings
    named = {event.subject.place for event in found.trends.events if event.size < 0}

    def rank(place: int) -> tuple[bool, float]:
        standing = standings.get(Subject(None, place))
        return place not in named, standing.change if standing else 0

    shown = sorted(range(len(found.places)), key=rank)[:_PLACES_SHOWN]
    rows = [
        _percent(
            found, Subject(None, at), met[:, at].nonzero()[0], found.history.places[met[:, at], at]
        )
        for at in shown
    ]
    axes.set_facecolor("#BBBBBB")
    reach = 200 * margin
    image = axes.imshow(
        rows, cmap="RdBu", vmin=-reach, vmax=reach, aspect="auto", interpolation="none"
    )
    axes.set_yticks(range(len(shown)), [place_name(found.places[at]) for at in shown], size=8)
    has_groups = any(len(hosts) > 1 for hosts, _ in found.places)
    which = "each node, GPU or group of nodes" if has_groups else "each node or GPU"
    if len(shown) < len(found.places):
        which = f"the {len(shown)} of {len(found.places)} nodes and GPUs that fell most"
    axes.set_title(f"{found.target}: {which} (grey: not measured)")
    figure.colorbar(image, ax=axes, label="Speed (%)", extend="both", aspect=10, pad=0.02)
