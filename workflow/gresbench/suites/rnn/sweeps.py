"""Finds the cases that differ only in one size, and so make a line in a figure."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from gresbench.suites.rnn.catalog import GATES
from gresbench.views.tables import Tables


@dataclass(frozen=True)
class Sweep:
    """Cases that differ only in `axis`, in kernel and in target."""

    axis: str
    title: str
    rows: pd.DataFrame


def find_sweeps(tables: Tables, rnn: pd.DataFrame) -> Iterator[Sweep]:
    cells = rnn[rnn["model"].isin(GATES)]
    others = [
        ", ".join(tables.cases[series].without("fused", "shape").spelled_options())
        for series in cells["series"]
    ]
    cells = cells.assign(others=others)
    square = cells[cells["input_size"] == cells["hidden_size"]]
    for axis, rows, fixed, words in (
        ("sequence_length", cells, ["input_size", "hidden_size"], "input {}, hidden {}"),
        ("hidden_size", square, ["sequence_length"], "{} steps, input = hidden"),
        ("hidden_size", cells, ["sequence_length", "input_size"], "{} steps, input {}"),
    ):
        shared = ["model", "mode", "precision", "others", "batch_size"]
        for (_, mode, precision, options, batch, *sizes), sweep in rows.groupby([*shared, *fixed]):
            if sweep[axis].nunique() > 1:
                phrases = [mode, precision, f"batch {batch}", words.format(*sizes), options]
                yield Sweep(axis, ", ".join(map(str, filter(None, phrases))), sweep)
