"""Joins runs into one."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gresbench.results.run import Run, read


def joined(folders: Sequence[Path]) -> Run:
    """With the first run's reference and margin. Targets of one name in two runs stay apart."""
    runs = list(map(read, folders))
    if len(runs) == 1:
        return runs[0]
    names = _names(folders, [run.name for run in runs])
    uses = Counter(target for run in runs for target in {m.target for m in run.measurements})

    def unique(run_name: str, target: str) -> str:
        return f"{run_name}/{target}" if uses[target] > 1 else target

    measurements = [
        replace(measurement, run=name, target=unique(name, measurement.target))
        for run, name in zip(runs, names, strict=True)
        for measurement in run.measurements
    ]
    reference = runs[0].reference and unique(names[0], runs[0].reference)
    damaged = [error for run in runs for error in run.damaged]
    published = [row for run in runs for row in run.published]
    return Run(", ".join(names), measurements, reference, runs[0].margin, damaged, published)


def _names(folders: Sequence[Path], stored: list[str]) -> list[str]:
    """The stored names, unless two are the same; then their folders', or else numbered."""
    by_folder = [folder.resolve().name for folder in folders]
    numbered = [f"{name}-{number}" for number, name in enumerate(stored, start=1)]
    return next(names for names in (stored, by_folder, numbered) if len(set(names)) == len(names))
