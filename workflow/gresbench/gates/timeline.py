"""The runs that `trend` is given, in order of time, with each measurement counted once."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from operator import attrgetter
from pathlib import Path

from gresbench.core.errors import DamagedFile, InputError
from gresbench.core.plurals import counted
from gresbench.gates import runs
from gresbench.results.measurement import Measurement


@dataclass(frozen=True)
class DatedRun:
    folder: Path
    name: str
    started: datetime | None  # in local time, as is `{date}` in a run's name
    margin: float
    measurements: list[Measurement]

    @property
    def date(self) -> str | None:
        return self.started.date().isoformat() if self.started else None

    @property
    def label(self) -> str:
        return (
            self.name if not self.date or self.date in self.name else f"{self.name} ({self.date})"
        )


@dataclass(frozen=True)
class Timeline:
    runs: list[DatedRun]
    notes: list[str]
    damaged: list[DamagedFile]
    copy_at_end: Path | None  # the last folder, if it holds nothing new


def read(folders: Sequence[Path]) -> Timeline:
    found: list[DatedRun] = []
    notes, damaged, copy_at_end = [], [], None
    seen: set[tuple[object, ...]] = set()
    given: set[Path] = set()
    are_names_unique = len({folder.resolve().name for folder in folders}) == len(folders)
    for folder in folders:
        if folder.resolve() in given:
            raise InputError(f"{folder} is given twice, or is a link to another run; give it once")
        given.add(folder.resolve())
        if folder is not folders[-1] and _has_no_records(folder):
            notes.append(f"Left out {folder}, which has no records.")
            continue
        run = runs.read(folder)
        damaged += run.damaged
        fresh = [m for m in run.measurements if not (m.ok and _identity(m) in seen)]
        seen |= set(map(_identity, runs.ok(fresh)))
        if copied := len(run.measurements) - len(fresh):
            said = counted(copied, "measurement")
            notes.append(f"Left out of {folder}, as copies from another run: {said}.")
            if not runs.ok(fresh) and folder is folders[-1]:
                copy_at_end = folder
            elif not runs.ok(fresh):
                continue
        if fresh:
            started = min(runs.times(fresh), default=None)
            name = folder.resolve().name if are_names_unique else str(folder)
            found.append(DatedRun(folder, name, started, run.margin, fresh))
    ordered = _by_date(found)
    if [run.folder for run in ordered] != [run.folder for run in found]:
        notes.append(
            f"The runs were not given oldest first, so they were put in order of date. "
            f"The newest is {ordered[-1].label}."
        )
    return Timeline(ordered, notes, damaged, copy_at_end)


def _has_no_records(folder: Path) -> bool:
    """As a run leaves it that stopped before it had a plan."""
    records = folder / "records"
    return folder.is_dir() and not (records.exists() and any(records.iterdir()))


def _identity(measurement: Measurement) -> tuple[object, ...]:
    source = measurement.record.attempt if measurement.record else measurement.import_id
    return measurement.target, measurement.case.id, measurement.headline, source


def _by_date(found: list[DatedRun]) -> list[DatedRun]:
    """A run without a date keeps its place."""
    dated = iter(sorted((run for run in found if run.started), key=attrgetter("started")))
    return [next(dated) if run.started else run for run in found]
