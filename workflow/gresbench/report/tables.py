"""The run's tables, and their CSV files."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import pandas as pd

from gresbench import files
from gresbench.analysis import recurrent, scores, summary
from gresbench.analysis.stats import FEWEST_FOR_AN_INTERVAL
from gresbench.config.presets import SMOKE_TEST
from gresbench.report import details, provenance
from gresbench.report.measurements import read_measurements

_ALWAYS_WRITTEN = ("measurements", "summary", "scaling")
_PLACE = ("target", "device_kind", "device_name")
_RATE = ("throughput", "ci_low", "ci_high", "unit", "repeats")
_IDENTITY = ("run", "suite", "case", "case_id", "series", "environment_id", "data_fingerprint")
_KERAS_COLUMNS = [
    *("model", *_PLACE, "devices", "global_batch_size", "wall_seconds", "epoch_seconds", *_RATE),
    *("strategy", "precision", "data", "epoch_examples", "test_accuracy", *_IDENTITY),
]
_RNN_COLUMNS = [
    *(*recurrent.DESCRIPTION, "fused", "kernel", *_PLACE, *_RATE, *summary.PERCENTILES, *_IDENTITY)
]


@dataclass(frozen=True)
class Tables:
    measurements: pd.DataFrame
    summary: pd.DataFrame
    scaling: pd.DataFrame
    gpus: pd.DataFrame  # empty in a run without any
    # A suite's own, empty in a run without it.
    keras: pd.DataFrame
    rnn: pd.DataFrame
    rnn_ratios: pd.DataFrame
    convergence: pd.DataFrame
    ai_benchmark: pd.DataFrame
    scores: pd.DataFrame

    def of_suites(self, suites: Sequence[str]) -> "Tables":
        """For the caveats and the failures that concern these."""
        measurements, summary = (
            table[table["suite"].isin(suites)] for table in (self.measurements, self.summary)
        )
        return replace(self, measurements=measurements, summary=summary)

    @property
    def unmeasured(self) -> pd.DataFrame:
        return self.measurements[self.measurements["status"] != "ok"]

    @functools.cached_property
    def _environments(self) -> dict[Any, int]:
        """By target, the most that a suite ran in. Suites may differ in how they set oneDNN."""
        counts = self.summary.groupby(["target", "suite"])["environment_id"].nunique()
        return counts.groupby("target").max().to_dict()

    @functools.cached_property
    def _versions(self) -> dict[Any, int]:
        """Of each data set, by target and name."""
        return self.summary.groupby(["target", "data"])["data_fingerprint"].nunique().to_dict()

    def label(self, row: Any) -> str:
        """A row's target, with whatever keeps it apart from the target's other rows."""
        label = f"{row['target']} ({row['device_kind']}: {row['device_name']})"
        if self._environments[row["target"]] > 1:
            label += f", environment {row['environment_id']}"
        if self._versions.get((row["target"], row.get("data")), 0) > 1:
            label += f", data {row['data_fingerprint']}"
        return label

    def caveats(self) -> list[str]:
        """What a reader must know before trusting the figures. Every view of them shows these."""
        rows, lines = self.summary, []
        if (rows["preset"] == SMOKE_TEST).any():
            lines.append("Smoke test (preset quick): too small and short to compare hardware.")
        if (rows["data_kind"] == "generated").any():
            lines.append("The images of the data set sample are generated, not photographs.")
        if (rows["repeats"] < FEWEST_FOR_AN_INTERVAL).any():
            lines.append(f"Fewer than {FEWEST_FOR_AN_INTERVAL} repeats give no interval.")
        for target, own in rows.groupby("target", sort=False):
            notes = own["notes"].str.split("; ").explode()
            counts = notes[notes != ""].value_counts(sort=False)
            said = [
                n if c == len(own) else f"{n} ({c} of {len(own)} cases)" for n, c in counts.items()
            ]
            if (environments := self._environments[target]) > 1:
                said.append(
                    f"{environments} environments (device, driver or libraries), kept apart"
                )
            for data, images in own.groupby("data")["data_fingerprint"].nunique().items():
                if images > 1:
                    said.append(f"{images} different sets of data as {data}, kept apart")
            if said:
                lines.append(f"{target}: {'; '.join(map(str, said))}.")
        return lines


def build(run: Path) -> Tables:
    measurements, measured = read_measurements(run)
    keras, rnn = (measurements[measurements["suite"] == suite] for suite in ("keras", "rnn"))
    tests = details.ai_benchmark_tests(measured)
    return Tables(
        measurements,
        summary.summarise(measurements),
        summary.scaling(measurements),
        gpus=provenance.gpus(measured),
        keras=_side_by_side(summary.summarise(keras, _KERAS_COLUMNS)),
        rnn=_side_by_side(summary.summarise(rnn, _RNN_COLUMNS)),
        rnn_ratios=recurrent.ratios(rnn),
        convergence=details.perplexities(measured),
        ai_benchmark=tests,
        scores=scores.scores(tests),
    )


def _side_by_side(rows: pd.DataFrame) -> pd.DataFrame:
    """Each series on every target, then the next series."""
    order = pd.factorize(rows["series"])[0].argsort(kind="stable")
    return rows.iloc[order].reset_index(drop=True)


def _as_text(value: Any) -> Any:
    """Keep a spreadsheet from running a cell as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value


def write(tables: Tables, output: Path) -> None:
    for name in (field.name for field in fields(tables)):
        table, path = getattr(tables, name), output / "tables" / f"{name}.csv"
        if table.empty and name not in _ALWAYS_WRITTEN:
            path.unlink(missing_ok=True)  # or another run's would pass for this one's
            continue
        text = table.select_dtypes(exclude="number")
        safe = table.assign(**{column: text[column].map(_as_text) for column in text})
        csv = safe.to_csv(index=False, float_format="%.9g")
        files.write_text(path, csv)
    used = tables.measurements.dropna(subset="data_fingerprint")
    sets = dict.fromkeys(
        zip(used["data"], used["data_fingerprint"], used["data_images"], strict=True)
    )
    lines = (f"{name} {fingerprint} {count}\n" for name, fingerprint, count in sets)
    files.write_text(
        output / "fingerprints.txt", "".join(["# data set, fingerprint, size\n", *lines])
    )


def three_figures(value: float) -> str:
    """A number as a reader wants it: 0.612, 27.4, 1,840."""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"
