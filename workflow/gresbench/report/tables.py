"""The run's tables, and their CSV files."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from gresbench import files
from gresbench.analysis import summary
from gresbench.analysis.stats import FEWEST_FOR_AN_INTERVAL
from gresbench.config.presets import SMOKE_TEST
from gresbench.report.measurements import read_measurements


@dataclass(frozen=True)
class Tables:
    measurements: pd.DataFrame
    summary: pd.DataFrame
    scaling: pd.DataFrame

    @property
    def unmeasured(self) -> pd.DataFrame:
        return self.measurements[self.measurements["status"] != "ok"]

    def label(self, row: Any) -> str:
        """A summary row's target, with whatever keeps it apart from the target's other rows."""
        label = f"{row['target']} ({row['device_kind']}: {row['device_name']})"
        own = self.summary[self.summary["target"] == row["target"]]
        if own["environment_id"].nunique() > 1:
            label += f", environment {row['environment_id']}"
        if own.loc[own["data"] == row["data"], "data_fingerprint"].nunique() > 1:
            label += f", images {row['data_fingerprint']}"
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
            if (environments := own["environment_id"].nunique()) > 1:
                said.append(
                    f"{environments} environments (device, driver or libraries), kept apart"
                )
            for data, images in own.groupby("data")["data_fingerprint"].nunique().items():
                if images > 1:
                    said.append(f"{images} different sets of images as {data}, kept apart")
            if said:
                lines.append(f"{target}: {'; '.join(map(str, said))}.")
        return lines


def build(run: Path) -> Tables:
    measurements = read_measurements(run)
    return Tables(measurements, summary.summarise(measurements), summary.scaling(measurements))


def _as_text(value: Any) -> Any:
    """Keep a spreadsheet from running a cell as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value


def write(tables: Tables, output: Path) -> None:
    for name, table in vars(tables).items():
        text = table.select_dtypes(exclude="number")
        safe = table.assign(**{column: text[column].map(_as_text) for column in text})
        csv = safe.to_csv(index=False, float_format="%.9g")
        files.write_text(output / "tables" / f"{name}.csv", csv)


def three_figures(value: float) -> str:
    """A number as a reader wants it: 0.612, 27.4, 1,840."""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"
