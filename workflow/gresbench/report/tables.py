"""The run's tables, and their CSV files."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import pandas as pd

from gresbench.analysis import advice, batches, comparison, findings, summary
from gresbench.analysis.stats import FEWEST_FOR_AN_INTERVAL
from gresbench.analysis.wording import three_figures as three_figures
from gresbench.config.presets import SMOKE_TEST
from gresbench.core import files
from gresbench.report import runs
from gresbench.suites.aibenchmark import scores
from gresbench.suites.hardware import ceilings
from gresbench.suites.hardware.catalog import SUITE as HARDWARE
from gresbench.suites.rnn import ratios as recurrent
from gresbench.views import theme as looks

_ALWAYS_WRITTEN = ("measurements", "summary", "scaling", "comparison")
_PLACE = ("target", "device_kind", "device_name")
_RATE = ("throughput", "ci_low", "ci_high", "unit", "repeats")
_IDENTITY = (
    "run",
    "suite",
    "case",
    "case_id",
    "series",
    "environment_id",
    "data_fingerprint",
    "tool",
)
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
    comparison: pd.DataFrame
    overall: pd.DataFrame
    precision: pd.DataFrame
    advice: pd.DataFrame
    findings: pd.DataFrame
    hardware: pd.DataFrame
    gpus: pd.DataFrame  # empty in a run without any
    # A suite's own, empty in a run without it.
    keras: pd.DataFrame
    rnn: pd.DataFrame
    rnn_ratios: pd.DataFrame
    convergence: pd.DataFrame
    ai_benchmark: pd.DataFrame
    scores: pd.DataFrame
    ceilings: pd.DataFrame
    batches: pd.DataFrame  # empty without `batch_size: max`
    reference: str | None  # the target that ratios are against
    margin: float

    @property
    def title(self) -> str:
        return f"Deep-learning benchmarks: {self.runs}"

    @functools.cached_property
    def runs(self) -> str:
        return ", ".join(self.measurements["run"].unique())

    @functools.cached_property
    def looks(self) -> dict[str, looks.Look]:
        return looks.of_targets(self.measurements["target"].unique())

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
        counts = self.summary.groupby(["target", "suite", "tool"])["environment_id"].nunique()
        return counts.groupby("target").max().to_dict()

    @functools.cached_property
    def _versions(self) -> dict[Any, int]:
        """Of each data set, by target and name."""
        return self.summary.groupby(["target", "data"])["data_fingerprint"].nunique().to_dict()

    @functools.cached_property
    def _tools(self) -> dict[Any, str]:
        """Of the environments that are other tools'."""
        rows = self.measurements[self.measurements["tool"] != "gresbench"]
        return dict(zip(rows["environment_id"], rows["tool"], strict=True))

    @functools.cached_property
    def _on_cpus(self) -> set[str]:
        return set(self.summary.loc[self.summary["device_kind"] == "cpu", "environment_id"])

    @functools.cached_property
    def _measured_twice(self) -> dict[str, set[str]]:
        """The targets that have one case in several environments, or on several sets of data."""
        by_case = self.summary.groupby(["target", "case_id"])
        counts = {key: by_case[key].nunique() for key in ("environment_id", "data_fingerprint")}
        return {key: set(own[own > 1].index.get_level_values(0)) for key, own in counts.items()}

    def name(self, row: Any) -> str:
        """A row's target, as briefly as keeps it apart from others with the same case."""
        target = row["target"]
        marks = [row.get(key) for key, targets in self._measured_twice.items() if target in targets]
        if row.get("environment_id") in self._tools or row.get("tool") not in (None, "gresbench"):
            marks.append("imported")
        if row.get("environment_id") in self._on_cpus and "cpu" not in target.lower():
            marks.append("CPU")
        return f"{target} ({said})" if (said := ", ".join(filter(None, marks))) else str(target)

    @functools.cached_property
    def reference_name(self) -> str:
        rows = self.summary[self.summary["target"] == self.reference].head(1)
        return next(map(self.name, summary.rows_of(rows)), "")

    def label(self, row: Any) -> str:
        """A row's target and device, with whatever keeps it apart from the target's other rows."""
        known = [row[key] for key in ("device_kind", "device_name") if pd.notna(row[key])]
        label = f"{row['target']} ({': '.join(known) or 'device unknown'})"
        if tool := self._tools.get(row["environment_id"]):
            label += f", imported from {tool}"
        if self._environments[row["target"]] > 1:
            label += f", environment {row['environment_id']}"
        if self._versions.get((row["target"], row.get("data")), 0) > 1:
            label += f", data {row['data_fingerprint']}"
        return label

    def caveats(self) -> list[str]:
        """What a reader must know before trusting the figures. Every view of them shows these."""
        return [*self.general_caveats(), *self.target_caveats()]

    def general_caveats(self) -> list[str]:
        rows, lines = self.summary, []
        if (rows["preset"] == SMOKE_TEST).any():
            lines.append("Smoke test (preset quick): too small and short to compare hardware.")
        if (rows["data_kind"] == "generated").any():
            lines.append("The images of the data set sample are generated, not photographs.")
        if (rows["precision"].isna() & (rows["suite"] == "cnn")).any():
            lines.append("Some imported logs state no precision, so unlike runs may be compared.")
        if (rows["repeats"] < FEWEST_FOR_AN_INTERVAL).any():
            lines.append(f"Fewer than {FEWEST_FOR_AN_INTERVAL} repeats give no interval.")
        return lines

    def target_caveats(self) -> list[str]:
        lines = []
        for target, own in self.summary.groupby("target", sort=False):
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


def build(*folders: Path, reference: str | None = None, margin: float | None = None) -> Tables:
    """Of one run, or of several joined. The two settings override the first run's config."""
    read, reference, margin = runs.read(folders, reference, margin)
    cells = summary.cells(read.measurements)
    cells = ceilings.with_shares(cells, ceilings.Ceilings(cells))
    models = summary.of_models(cells)
    curves = summary.curves(models)
    keras, rnn, hardware = (
        [cell for cell in cells if cell.row["suite"] == own] for own in ("keras", "rnn", HARDWARE)
    )
    compared = comparison.between_targets(cells, reference, margin)
    gains = comparison.precision_gains(cells, margin)
    return Tables(
        **vars(read),
        summary=summary.summarise(cells),
        scaling=summary.scaling(curves),
        comparison=pd.DataFrame(compared, columns=comparison.COLUMNS),
        overall=comparison.overall(compared),
        precision=pd.DataFrame(gains, columns=comparison.PRECISION_COLUMNS),
        advice=pd.DataFrame(advice.advise(models, curves, margin), columns=advice.COLUMNS),
        findings=findings.find(read.measurements, cells, curves, gains, margin),
        keras=_side_by_side(summary.summarise(keras, _KERAS_COLUMNS)),
        rnn=_side_by_side(summary.summarise(rnn, _RNN_COLUMNS)),
        rnn_ratios=recurrent.ratios(rnn),
        scores=scores.scores(read.ai_benchmark),
        ceilings=summary.summarise(hardware, ceilings.COLUMNS).astype({"size_bytes": "Int64"}),
        batches=pd.DataFrame(batches.compare(models, reference, margin), columns=batches.COLUMNS),
        reference=reference,
        margin=margin,
    )


def _side_by_side(rows: pd.DataFrame) -> pd.DataFrame:
    """Each series on every target, then the next series."""
    order = pd.factorize(rows["series"])[0].argsort(kind="stable")
    return rows.iloc[order].reset_index(drop=True)


def _as_text(value: Any) -> Any:
    """Keep a spreadsheet from running a cell as a formula."""
    return (
        f"'{value}"
        if isinstance(value, str) and value.lstrip(" ").startswith(tuple("=+-@\t\r"))
        else value
    )


def as_csv(table: pd.DataFrame) -> str:
    text = table.select_dtypes(exclude="number")
    safe = table.assign(**{str(column): text[column].map(_as_text) for column in text})
    # With this ending, a cell that holds either half of it is quoted, and cannot start a new row.
    return safe.to_csv(index=False, float_format="%.9g", lineterminator="\r\n").replace(
        "\r\n", "\n"
    )


def _by_name(tables: Tables) -> dict[str, pd.DataFrame]:
    every = {field.name: getattr(tables, field.name) for field in fields(tables)}
    return {name: table for name, table in every.items() if isinstance(table, pd.DataFrame)}


def written(tables: Tables) -> dict[str, pd.DataFrame]:
    return {
        name: own for name, own in _by_name(tables).items() if len(own) or name in _ALWAYS_WRITTEN
    }


def write(tables: Tables, output: Path) -> None:
    for name, table in written(tables).items():
        files.write_text(output / "tables" / f"{name}.csv", as_csv(table))
    for name in _by_name(tables).keys() - written(tables):  # or another run's would pass for ours
        (output / "tables" / f"{name}.csv").unlink(missing_ok=True)
    used = tables.measurements.dropna(subset="data_fingerprint")
    sets = dict.fromkeys(
        zip(used["data"], used["data_fingerprint"], used["data_images"], strict=True)
    )
    lines = (f"{name} {fingerprint} {count}\n" for name, fingerprint, count in sets)
    files.write_text(
        output / "fingerprints.txt", "".join(["# data set, fingerprint, size\n", *lines])
    )
