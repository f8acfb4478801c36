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
