"""Records: one JSON file for each attempt at a case. They are added, and never changed.

An attempt leaves a `.started.json` file as it begins, with the status `incomplete`, and a second
file as it ends. The first speaks for it only if the second never came.
"""

import functools
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from gresbench.core import files
from gresbench.core.jobs import Job, Key
from gresbench.core.record import FINAL, Record
from gresbench.results import damage, formats
from gresbench.results.damage import OnDamage

FORMAT_VERSION = 7  # formats.py reads the earlier ones


def _folder(run: Path, target: str, case_id: str) -> Path:
    return run / "records" / "targets" / target / case_id


def _stem(key: Key) -> str:
    place = (part for part in (key.on_node, key.on_device, key.on_pair) if part is not None)
    return "@".join([f"r{key.repeat}", *map(str, place)])


def _path(record: Record, run: Path) -> Path:
    ending = "json" if record.ended else "started.json"
    name = f"{_stem(record.key)}-{record.attempt}.{ending}"
    return _folder(run, record.target.name, record.case.id) / name


def slot_of(key: Key) -> tuple[str, ...]:
    """What the paths of a repeat's attempts have in common."""
    return key.target, key.case_id, _stem(key)


def slot_of_file(path: Path) -> tuple[str, ...]:
    return *path.parts[-3:-1], path.name.rsplit("-", 2)[0]


def write(record: Record, run: Path) -> None:
    write_file(record, _path(record, run))


def write_file(record: Record, path: Path) -> None:
    files.write_stored(path, FORMAT_VERSION, asdict(record), overwrite=False)


@functools.lru_cache(maxsize=16)
def _shared(packages: tuple[tuple[str, str], ...]) -> dict[str, str]:
    """A run's records list the same packages, which would take most of a report's memory."""
    return dict(packages)


def read_file(path: Path) -> Record:
    stored, version = files.read_versioned(path, FORMAT_VERSION, formats.FIRST_WITH_CHECKSUM)
    with files.reading(path):
        if software := stored.get("software"):
            software["packages"] = _shared(tuple(software["packages"].items()))
        return formats.record_from(stored, version)


def paths(run: Path) -> list[Path]:
    """Those that exist."""
    return sorted(filter(Path.exists, run.glob("records/targets/*/*/r*.json")))


def _attempts(run: Path, found: Iterable[Path], on_damage: OnDamage) -> list[Record]:
    def read(path: Path) -> Record:
        record = read_file(path)
        if path != _path(record, run):
            raise damage.misnamed(path)
        return record

    every = set(found)
    superseded = {path.with_suffix(".started.json") for path in every}
    sound = damage.read_each(sorted(every - superseded), read, on_damage)
    return sorted(sound, key=lambda record: record.attempt)


def attempts_at(run: Path, key: Key) -> list[Record]:
    """One repeat's attempts, oldest first."""
    key = Key(*key)
    found = _folder(run, key.target, key.case_id).glob(f"{_stem(key)}-*.json")
    return [record for record in _attempts(run, found, damage.warn) if record.key == key]


def read_run(run: Path, on_damage: OnDamage = damage.warn) -> dict[Key, list[Record]]:
    """Every repeat's attempts, oldest first. A damaged record counts as not measured."""
    by_key = defaultdict(list)
    found = damage.stored_files(run / "records" / "targets", on_damage)
    for record in _attempts(run, found, on_damage):
        by_key[record.key].append(record)
    return dict(by_key)


def is_settled(attempts: Iterable[Record]) -> bool:
    return any(record.status in FINAL for record in attempts)


def is_finished(run: Path, job: Job) -> bool:
    return all(is_settled(attempts_at(run, key)) for key in job.keys)


def counted(attempts: list[Record]) -> Record:
    """The attempt that counts: the earliest final one, so that rerunning cannot pick the best."""
    return next((record for record in attempts if record.status in FINAL), attempts[-1])
