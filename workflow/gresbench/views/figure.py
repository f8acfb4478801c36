"""What every figure shares: its frame, the targets' looks, and the wording of labels."""

import math
import textwrap
from collections import Counter
from collections.abc import Sequence
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from gresbench.analysis.wording import status_in_words
from gresbench.views.tables import SETTING, Tables
from gresbench.views.theme import Look, variant

INK, GREY = "#222222", "#777777"
_WIDTH, _LEGEND_LINE = 9.0, 0.225  # inches, as are all heights
_TITLE_LETTERS, _LEGEND_LETTERS = 70, 100  # that fit the width


def with_looks(rows: pd.DataFrame, tables: Tables) -> pd.DataFrame:
    """A target keeps its look in every figure. Its further frameworks and environments vary it."""
    looks: dict[str, Look] = {}
    seen: Counter[tuple[str, int]] = Counter()
    frameworks = {name: index for index, name in enumerate(tables.measured_with)}
    for row in tables.summary.drop_duplicates([*SETTING, "data"]).to_dict("records"):
        if (label := tables.label(row)) not in looks:
            target, index = row["target"], frameworks.get(tables.cases[row["case"]].framework, 0)
            number = index + (len(frameworks) or 1) * seen[target, index]
            looks[label] = variant(tables.looks[target], label, number)
            seen[target, index] += 1
    each = [looks[tables.label(row)] for row in rows.to_dict("records")]
    rows = rows.assign(look=pd.Series(each, rows.index, dtype=object))
    if "series" not in rows:
        return rows
    # In the order of the config, even where the first target has no figure for a series.
    place = {series: n for n, series in enumerate(tables.measurements["series"].unique())}
    return rows.sort_values("series", key=lambda series: series.map(place), kind="stable")


def new_page(
    tables: Tables,
    title: str,
    rows: pd.DataFrame,
    height: float,
    nothing: str = "",
    *,
    suite: str | None = None,
    key: Sequence[Line2D] = (),
    remarks: Sequence[str] = (),
    shows_hatches: bool = False,
    shows_failures: bool = False,
    names_targets: bool = False,
) -> Figure:
    """A figure with its title, legend and notes in place, and `height` left for the panels.

    `key` follows the targets in the legend. The notes are on `suite`, or on all. The legend shows
    the targets' markers, or else their hatches. Failures get a note, unless the panels show them,
    and the targets are left out of the legend if the panels name them.
    """
    handles = [
        Patch(facecolor=look.colour, edgecolor="white", hatch=look.hatch * 2, label=look.label)
        if shows_hatches
        else Line2D([], [], color=look.colour, marker=look.marker, label=look.label)
        for look in dict.fromkeys(rows.sort_index()["look"])
        if not names_targets
    ]
    handles += key
    labels = [shortened(str(handle.get_label()), _LEGEND_LETTERS) for handle in handles]
    widest = max(map(len, labels), default=0) + 8  # with its marker
    columns = max(1, min(_LEGEND_LETTERS // widest, math.ceil(len(labels) / 6)))
    noted = tables.only(suite) if suite else tables
    said = [*remarks, *_notes(noted, rows), *([] if shows_failures else _on_failures(noted))]
    notes = [line for note in said for line in textwrap.wrap(note, 135)]
    top, bottom = 0.45 + _LEGEND_LINE * math.ceil(len(labels) / columns), 0.15 + 0.16 * len(notes)
    total = top + (height or 1) + bottom
    figure = Figure(figsize=(_WIDTH, total))
    figure.set_layout_engine(
        "constrained", rect=(0.01, bottom / total, 0.98, (height or 1) / total)
    )
    heading = shortened(f"{title}: {tables.runs}", _TITLE_LETTERS)
    figure.text(0.015, 1 - 0.12 / total, heading, size=13, weight="bold", va="top")
    figure.text(0.015, 0.1 / total, "\n".join(notes), size=8, color="#555555", linespacing=1.4)
    if handles:
        corner = (0.01, 1 - 0.34 / total)
        figure.legend(
            handles, labels, ncols=columns, loc="upper left", bbox_to_anchor=corner, frameon=False
        )
    elif nothing and rows.empty:
        figure.text(0.5, (bottom + 0.5) / total, nothing, ha="center")
    return figure


def _notes(tables: Tables, rows: pd.DataFrame) -> list[str]:
    notes = tables.caveats()
    if rows.filter(like="ci_low").notna().to_numpy().any():
        notes.insert(0, "Harmonic means over jobs or nodes; whiskers are 95% intervals.")
    return notes


def _on_failures(tables: Tables) -> list[str]:
    notes = []
    for target, lost in tables.unmeasured.groupby("target", sort=False):
        statuses = Counter(map(status_in_words, lost["status"]))
        counts = ", ".join(f"{count} {status}" for status, count in statuses.most_common())
        notes.append(f"Not shown, on {target}: {counts}. See measurements.csv.")
    return notes


def shortened(text: str, width: int) -> str:
    """Without its middle, since names that are alike differ at one end."""
    half = (width - 1) // 2
    return text if len(text) <= width else f"{text[:half]}…{text[-half:]}"


def listed(phrases: list[str], width: int) -> str:
    """Join with commas, and break lines only between phrases."""
    text = ", ".join(phrase.replace(" ", "\0") for phrase in phrases if phrase)
    return textwrap.fill(text, width, break_long_words=False).replace("\0", " ")


def settings_label(tables: Tables, row: Any) -> list[str]:
    """What a series is, after its model and mode."""
    label = tables.labels[row["series"]]
    data = label.data + (" (generated)" if row["data_kind"] == "generated" else "")
    return [label.framework, label.precision, data, label.batch]


def options_label(tables: Tables, rows: pd.DataFrame) -> tuple[list[str], list[list[str]]]:
    """The options that all these rows share, and each row's others."""
    each = [tables.labels[series].options for series in rows["series"]]
    shared = [option for option in each[0] if all(option in options for options in each)]
    return shared, [[option for option in options if option not in shared] for options in each]


def devices_label(devices: int, kinds: pd.Series) -> str:
    noun = (
        {"gpu": "GPU", "cpu": "CPU device"}.get(kinds.iloc[0], "device")
        if kinds.nunique() == 1
        else "device"
    )
    return f"{devices} {noun}{'s' if devices > 1 else ''}"
