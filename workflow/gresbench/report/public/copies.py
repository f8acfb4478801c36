"""Reads runs, learns whom and which hosts they name, and writes their public records."""

import getpass
import pwd
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import Any

from gresbench.core import files
from gresbench.core.errors import DamagedFile, InputError
from gresbench.core.jobs import Target
from gresbench.core.record import Record
from gresbench.report.public import imported, measured, planned
from gresbench.report.public.names import Names, forms_of_hosts
from gresbench.report.public.rules import WITHHELD
from gresbench.results import endings, imports, plan, records
from gresbench.results.imports import Entry
from gresbench.results.plan import Plan

_PERSON = re.compile(
    r"(?:[/\\](?:homes?\d*|users?|u|people|scratch\d*|work)[/\\]|~)([\w.-]+)"
    r"|(?<![\w.-])([\w.-]+)@[a-z]",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class _Stored:
    """What is sound of one run's records/."""

    folder: Path
    plan: Plan | None
    records: list[Record]
    imports: list[list[Entry]]
    damaged: int

    @property
    def targets(self) -> list[Target]:
        of_plan = self.plan.targets.values() if self.plan else ()
        return [*of_plan, *(record.target for record in self.records)]

    @property
    def entries(self) -> list[Entry]:
        return [entry for of_file in self.imports for entry in of_file]


def copy(
    runs: Sequence[Path], output: Path, *, keep: Collection[str] = (), hide: Collection[str] = ()
) -> tuple[list[Path], Names]:
    """Into an empty folder. One run's copy is `output` itself; several are in folders below it."""
    stored = list(map(_read, runs))
    targets = {target.name for run in stored for target in run.targets}
    targets |= {entry["labels"].get("target") for run in stored for entry in run.entries}
    private = (name for run in stored for name in (*_hosts(run), *_people(run)))
    names = Names(private=private, targets=targets, keep=keep, hide=hide)
    copies = [output]
    if len(runs) > 1:
        chosen = (names.chosen("run", run.resolve().name) for run in runs)
        copies = [output / "runs" / f"{at}-{name}" for at, name in enumerate(chosen, start=1)]
    for run, place in zip(stored, copies, strict=True):
        _write_copy(run, place, names)
    return copies, names


def _read(run: Path) -> _Stored:
    damaged: list[DamagedFile] = []
    latest, by_key = plan.latest(run, damaged.append), records.read_run(run, damaged.append)
    of_files = imports.read_run(run, damaged.append)
    endings.read_run(run, damaged.append)  # they are free text, and only their damage counts
    if damaged and not (latest or by_key or of_files):
        raise InputError("\n".join([f"{run} has no sound record:", *map(str, damaged)]))
    if not (latest or by_key or of_files):
        raise InputError(f"{run} has no records/; name a run's folder, such as results/NAME")
    attempts = [record for of_key in by_key.values() for record in of_key]
    return _Stored(run, latest, attempts, of_files, len(damaged))


def _hosts(run: _Stored) -> set[str]:
    hosts = {name for record in run.records for name in (record.host, *record.nodes)}
    hosts |= {name for target in run.targets for name in target.nodelist}
    hosts |= {name for job in (run.plan.jobs.values() if run.plan else ()) for name in job.hosts}
    rows = (row for entry in run.entries for row in entry["rows"])
    return forms_of_hosts(hosts | {row.get(k) or "" for row in rows for k in ("host", "host_list")})


def _people(run: _Stored) -> set[str]:
    """Accounts, the run's owner, and whoever its paths and addresses name."""
    people = {target.account for target in run.targets if target.account}
    with suppress(KeyError, OSError):  # in a container, a user may have no name
        people.add(getpass.getuser())
    with suppress(KeyError):
        people.add(pwd.getpwuid((run.folder / "records").stat().st_uid).pw_name)
    parts = [(r.target, r.case, r.message, r.dataset) for r in run.records]
    texts = set(_texts([run.folder.resolve(), run.plan, parts, run.imports]))
    return people | {home or user for text in texts for home, user in _PERSON.findall(text)}


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str | Path):
        yield str(value)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _texts(item)
    elif isinstance(value, dict):  # a job's name, which has name@node, is no address
        yield from _texts([item for key, item in value.items() if key != "jobs"])
    elif is_dataclass(value):
        yield from _texts(vars(value))


def _write_copy(run: _Stored, place: Path, names: Names) -> None:
    if run.plan:
        plan.store(planned.plan(run.plan, names), place)
    for record in run.records:
        records.write(measured.record(record, names), place)
    pairs = zip(run.imports, imported.files(run.imports, names), strict=True)
    for number, (private, entries) in enumerate(pairs, start=1):
        imports.write(place, number, WITHHELD, entries, names.chosen("run", private[0]["run"]))
    for number in range(1, run.damaged + 1):  # or a gate would pass the copy of a damaged run
        said = "A damaged file of the private run was left out.\n"
        files.write_text(place / "records" / "targets" / f"damaged-{number}.json", said)
