"""Looks through the records of earlier runs. Another's run may be damaged, or not readable."""

import itertools
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gresbench.core.errors import InputError
from gresbench.core.record import Record
from gresbench.results import records

_RECORDS_PER_CASE = 9
_RECORDS_PER_TARGET = 200


def target_folders(results: Path, this_run: str | None = None) -> list[Path]:
    """This run's, and then the others' from the newest."""
    changed = {}
    for run in names_in(results):
        targets = results / run / "records" / "targets"
        for name in names_in(targets):
            with suppress(OSError):
                changed[targets / name] = (run == this_run, (targets / name).stat().st_mtime, name)
    return sorted(changed, key=changed.__getitem__, reverse=True)


def names_in(folder: Path) -> set[str]:
    with suppress(OSError):
        return {path.name for path in folder.iterdir()}
    return set()


def of_case(folder: Path) -> Iterator[Record]:
    """A few of those that have ended."""
    names = [n for n in names_in(folder) if n.startswith("r") and not n.endswith(".started.json")]
    for name in sorted(names, reverse=True)[:_RECORDS_PER_CASE]:
        with suppress(OSError, InputError):
            yield records.read_file(folder / name)


def of_target_named(name: str, results: Path) -> Iterator[Record]:
    """Some of the newest."""
    folders = (folder for folder in target_folders(results) if folder.name == name)
    cases = (folder / case_id for folder in folders for case_id in sorted(names_in(folder)))
    return itertools.islice(itertools.chain.from_iterable(map(of_case, cases)), _RECORDS_PER_TARGET)
