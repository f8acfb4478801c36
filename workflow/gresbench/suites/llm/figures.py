"""The llm suite's figure: which models each target ran, and on how few devices."""

import textwrap
from collections.abc import Iterator

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from gresbench.analysis.wording import status_in_words
from gresbench.core.plurals import counted
from gresbench.results.pooling import grouped
from gresbench.suites.llm.largest import NO_ROOM
from gresbench.views.figure import GREY, INK, new_page, with_looks
from gresbench.views.rows import Row, rows_of
from gresbench.views.tables import Tables

_LINE, _PANEL_MARGIN = 0.5, 0.8  # inches
_MOST_MODELS = 7  # that fit side by side
_LETTERS = 20  # that fit across a cell
_TITLES = {"training": "Training", "inference": "Inference, with a fixed batch"}


def draw(tables: Tables) -> Iterator[tuple[str, Figure | None]]:
    every = rows_of(tables.of_suites["llm_models"])
    yield "llm_models", _models(tables, every) if every else None


def _models(tables: Tables, every: list[Row]) -> Figure:
    by_size = sorted(every, key=lambda row: row["parameters"])
    titles = list(dict.fromkeys(row["title"] for row in by_size))
    remarks = ["Coloured: the fewest devices that ran the model. Grey: why it has no figure."]
    if len(titles) > _MOST_MODELS:
        remarks.append(f"The largest {_MOST_MODELS} of {len(titles)}. llm_models.csv has all.")
    panels = grouped(every, lambda row: row["mode"])
    heights = [_PANEL_MARGIN + _LINE * len({r["target"] for r in p}) for p in panels.values()]
    measured = with_looks(tables.summary[tables.summary["suite"] == every[0]["suite"]], tables)
    figure = new_page(
        tables,
        "Language models that fit",
        measured.drop(columns=["ci_low", "ci_high"]),  # it has no whiskers to explain
        sum(heights),
        suite=every[0]["suite"],
        remarks=remarks,
        shows_failures=True,
    )
    grid = figure.subplots(len(panels), squeeze=False, height_ratios=heights)
    for axes, (mode, rows) in zip(grid[:, 0], panels.items(), strict=True):
        _draw_panel(axes, tables, rows, titles[-_MOST_MODELS:])
        axes.set_title(_TITLES[mode], weight="bold")
    return figure


def _draw_panel(axes: Axes, tables: Tables, rows: list[Row], titles: list[str]) -> None:
    cells = {(row["target"], row["title"]): row for row in rows}
    targets = list(dict.fromkeys(row["target"] for row in rows))
    for y, target in enumerate(targets):
        for x, title in enumerate(titles):
            if not (row := cells.get((target, title))):
                axes.text(x, y, "not tried", ha="center", va="center", color=GREY, size=8.5)
                continue
            words, colour = counted(row["devices"], "device"), tables.looks[target].colour
            if (status := row["status"]) != "ok":
                cause = NO_ROOM.get(status) or textwrap.fill(status_in_words(status), _LETTERS)
                cause = cause.replace(" by the estimate", " (estimate)")
                words, colour = f"{cause}\non {words}", "#CCCCCC"
            axes.add_patch(
                Rectangle((x - 0.48, y - 0.45), 0.96, 0.9, color=colour, alpha=0.4, lw=0)
            )
            weight = "bold" if status == "ok" else "normal"
            axes.text(x, y, words, ha="center", va="center", color=INK, size=8, weight=weight)
    axes.set(xlim=(-0.5, len(titles) - 0.5), ylim=(len(targets) - 0.5, -0.5))
    axes.set_xticks(range(len(titles)), [title.replace(" (", "\n(") for title in titles])
    axes.set_yticks(range(len(targets)), targets)
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)
