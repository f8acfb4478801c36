"""AI-Benchmark's figures: the scores, and each test against the reference."""

import textwrap
from collections.abc import Iterator
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from gresbench.analysis import stats
from gresbench.suites.aibenchmark import catalog
from gresbench.suites.aibenchmark.scores import MODES, whose
from gresbench.views.figure import INK, new_page, with_looks
from gresbench.views.tables import Tables

_BAR, _DOTS, _PANEL_MARGIN = 0.42, 0.2, 0.85


def draw(tables: Tables) -> Iterator[tuple[str, Figure | None]]:
    yield "scores", scores(tables)
    yield "ai_benchmark", tests(tables)


def scores(tables: Tables) -> Figure | None:
    """Official scores above. Partial ones are kept apart, each with what it covers."""
    if tables.of_suites["scores"].empty:
        return None
    rows = with_looks(tables.of_suites["scores"], tables)
    official = rows[rows[[f"{mode}_score" for mode in MODES]].notna().any(axis=1)]
    partial = rows[rows[[f"partial_{mode}_score" for mode in MODES]].notna().any(axis=1)]
    sets = {covers: number for number, covers in enumerate(partial["covers"].unique(), start=1)}
    remarks = [f"[{number}] covers {covers}." for covers, number in sets.items()]
    partial = partial.assign(mark=[f" [{sets[covers]}]" for covers in partial["covers"]])
    panels = [
        (group, prefix, title)
        for group, prefix, title in (
            (official.assign(mark=""), "", "Scores by the original formula"),
            (partial, "partial_", "Partial scores: compare only those that cover the same tests"),
        )
        if len(group)
    ]
    heights = [_PANEL_MARGIN + _BAR * len(group) for group, _, _ in panels]
    page = new_page(
        tables, "AI-Benchmark", rows, sum(heights), suite=catalog.SUITE, remarks=remarks
    )
    grid = page.subplots(len(panels), squeeze=False, height_ratios=heights)
    for axes, (group, prefix, title) in zip(grid[:, 0], panels, strict=True):
        for y, row in enumerate(group.to_dict("records")):
            _draw_score(axes, y, row, prefix)
        labels = [f"{row['target']}, {whose(row)}{row['mark']}" for row in group.to_dict("records")]
        axes.set_yticks(range(len(group)), [textwrap.fill(label, 46) for label in labels])
        axes.tick_params(axis="y", length=0)
        axes.set(
            ylim=(len(group) - 0.4, -0.6), xlabel="inference (dark) and training (light) score"
        )
        axes.set_xlim(0, 1.55 * axes.dataLim.x1 or 1)
        axes.xaxis.set_major_formatter("{x:,g}")
        axes.grid(axis="x")
        axes.set_title(title)
    return page


def _draw_score(axes: Axes, y: int, row: dict[Any, Any], prefix: str) -> None:
    end, words, look = 0, [], row["look"]
    for mode, alpha in zip(MODES, (1.0, 0.5), strict=True):
        if pd.notna(score := row[f"{prefix}{mode}_score"]):
            paint = {"color": look.colour, "hatch": look.hatch, "edgecolor": "white"}
            axes.barh(y, score, 0.75, left=end, alpha=alpha, **paint)
            end += score
            words.append(f"{mode} {score:,}")
    text = ", ".join(words)
    if pd.notna(row["ai_score"]):
        text = f"AI score {row['ai_score']:,}\n{text}"
    elif not prefix:
        text += " only: no AI score"
    if pd.notna(row["ci_low"]):
        axes.plot([row["ci_low"], row["ci_high"]], [y, y], color=INK, marker="|", linewidth=1)
        end = row["ci_high"]
    axes.annotate(text, (end, y), (5, 0), textcoords="offset points", va="center", size=8.5)


def tests(tables: Tables) -> Figure | None:
    """Where a score comes from: each test's speed, on the fewest devices that a target has."""
    every = tables.of_suites["ai_benchmark"]
    if every.empty:
        return None
    fewest = every.groupby("target")["devices"].transform("min")
    rows = with_looks(every[every["devices"] == fewest], tables)
    forms = set(zip(rows["test"], rows["altered"], strict=True))
    lines = sorted(forms, key=lambda form: (list(catalog.TESTS).index(form[0]), form[1]))
    height = _PANEL_MARGIN + _DOTS * len(lines)
    page = new_page(tables, "AI-Benchmark's tests", rows, height, suite=catalog.SUITE)
    axes = page.subplots()
    for look, group in rows.groupby("look", sort=False):
        speeds = group.groupby(["test", "altered"])[["speed", "host"]].apply(
            lambda test: stats.Sample.of(list(test["speed"]), test["host"].fillna("")).value
        )
        style: Any = look
        places = [lines.index(form) for form in speeds.index]
        axes.plot(speeds, places, linestyle="", color=style.colour, marker=style.marker)
    labels = [
        f"{test} {catalog.TESTS[test].section.title}, {catalog.TESTS[test].mode}"
        + (f" ({altered})" if altered else "")
        for test, altered in lines
    ]
    axes.set_yticks(range(len(lines)), labels, size=8.5)
    axes.axvline(1, color=INK, linewidth=0.8)
    axes.set(xscale="log", ylim=(len(lines) - 0.4, -0.6))
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.set_xlabel("speed of one device over AI-Benchmark's reference")
    axes.grid()
    return page
