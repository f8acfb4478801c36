"""The measurements of one run or several, as one table."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from gresbench.analysis.stats import DEFAULT_MARGIN
from gresbench.core.errors import InputError, suggestion
from gresbench.report import details, provenance
from gresbench.report.measurements import read_measurements
from gresbench.results import imports as stored
from gresbench.results import plan


@dataclass(frozen=True)
class Frames:
    """What is read from records. Each has the columns `run` and `target`."""

    measurements: pd.DataFrame
    gpus: pd.DataFrame
    hardware: pd.DataFrame
    convergence: pd.DataFrame
    ai_benchmark: pd.DataFrame


def read(
    runs: Sequence[Path], chosen: str | None, margin: float | None
) -> tuple[Frames, str | None, float]:
    """The frames, the reference target and the margin. The first run's config has the defaults."""
    each = list(map(_of_run, runs))
    latest = plan.latest(runs[0])
    config = latest.config if latest else {}
    reference = config.get("reference_target")
    if len(each) > 1:
        names = _names(runs, [own.measurements["run"].iloc[0] for own in each])
        uses = Counter(name for own in each for name in own.measurements["target"].unique())
        clashes = {target for target, count in uses.items() if count > 1}
        each = [_renamed(own, name, clashes) for own, name in zip(each, names, strict=True)]
        reference = f"{names[0]}/{reference}" if reference in clashes else reference
    frames = Frames(**{name: _stacked([vars(own)[name] for own in each]) for name in vars(each[0])})
    rows = frames.measurements
    measured = list(rows.loc[rows["status"] == "ok", "target"].unique())
    if chosen and chosen not in measured:
        hint = suggestion(chosen, measured)
        raise InputError(f"--reference: no target '{chosen}' has a figure; {hint}")
    reference = chosen or (reference if reference in measured else next(iter(measured), None))
    return frames, reference, margin or config.get("margin", DEFAULT_MARGIN)


def _of_run(run: Path) -> Frames:
    measurements, measured = read_measurements(run)
    name = measurements["run"].iloc[0]
    imported = [row | {"run": name} for row in stored.ai_benchmark_rows(run)]
    return Frames(
        measurements,
        provenance.gpus(measured),
        provenance.hardware(measured),
        details.perplexities(measured),
        details.ai_benchmark_tests(measured, imported),
    )


def _names(runs: Sequence[Path], own: list[str]) -> list[str]:
    """Their own, unless two are the same; then their folders', or else numbered."""
    folders = [run.resolve().name for run in runs]
    numbered = [f"{name}-{number}" for number, name in enumerate(own, start=1)]
    return next(names for names in (own, folders, numbered) if len(set(names)) == len(names))


def _renamed(frames: Frames, run: str, clashes: set[str]) -> Frames:
    """Targets of one name in two runs must not be pooled."""

    def rename(table: pd.DataFrame) -> pd.DataFrame:
        names = [f"{run}/{name}" if name in clashes else name for name in table["target"]]
        return table.assign(run=run, target=names)

    return replace(frames, **{name: rename(table) for name, table in vars(frames).items()})


def _stacked(tables: list[pd.DataFrame]) -> pd.DataFrame:
    filled = [table for table in tables if len(table)] or tables[:1]
    return filled[0] if len(filled) == 1 else pd.concat(filled, ignore_index=True)
