"""The public folder. A new one is built apart and then takes its place, so none is a mix."""

import json
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from gresbench.core import files, locks
from gresbench.core.case import short_hash
from gresbench.core.errors import InputError
from gresbench.report.pseudonyms import key_file

MARKER = "PUBLIC"  # after its first line, it lists the copy's files
_FIRST_LINE = "A public copy. `gresbench report --public` replaces it."
# What `gresbench report` derives. It may have been added to the copy, or be from release 0.1.0.
_DERIVED = re.compile(
    r"(runs/[^/]+/)?(report\.html|summary\.md|fingerprints\.txt"
    r"|tables/(measurements|metrics|metric_summary|summary|scaling|comparison|overall|precision"
    r"|advice|batches|frameworks|findings|hardware|gpus|ceilings|keras|rnn|rnn_ratios|convergence"
    r"|ai_benchmark|scores|damaged|normal|health|burn|links|storage"
    r"|without_slow_nodes)\.csv"
    r"|figures/(throughput|scaling|scores|ai_benchmark|convergence"
    r"|rnn_(lstm|gru|tanh|relu))\.(png|svg))"
)
_STORED = re.compile(r"(runs/[^/]+/)?records/(plans|imports|targets/[^/]+/[^/]+)/[^/]+\.json")
_SCRATCH = re.compile(r"\.[^/]+\.gresbench-(new|old)/")
_HALF_WRITTEN = re.compile(r"(.*/)?\.[^/]+\.[0-9a-f]{8}\.partial")


@contextmanager
def replacing(output: Path, runs: Sequence[Path]) -> Iterator[Path]:
    """Yields an empty folder. If all goes well, it becomes `output`."""
    place = output.resolve()  # a link to a web server's folder stays a link
    _require_ours(output, runs)
    must_stay = place.exists() and (
        place.is_mount() or place == Path.cwd() or not os.access(place.parent, os.W_OK)
    )
    scratch = place if must_stay else place.parent
    files.make_writable_folder(scratch, "--output")
    new, old = (scratch / f".{place.name}.gresbench-{name}" for name in ("new", "old"))
    # A lock names its host, so it is kept out of what is published.
    key_file().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    held = locks.acquire(key_file().with_name(f"{short_hash(str(place))}.lock"), wait=True)
    assert held is not None
    with held:
        _remove(new, old)  # what a killed command left
        try:
            new.mkdir()
            if place.exists():
                shutil.copymode(place, new)
            yield new
            files.write_text(new / MARKER, "\n".join([_FIRST_LINE, *_contents(new), ""]))
            _require_ours(output, runs)
            if must_stay:
                _exchange_contents(place, new, old)
            else:
                if place.exists():
                    place.rename(old)
                new.rename(place)
        finally:
            _remove(new, old)


def _exchange_contents(place: Path, new: Path, old: Path) -> None:
    """All that is old leaves before anything new comes, so a kill leaves no mix."""
    old.mkdir()
    for path in set(place.iterdir()) - {new, old, place / MARKER}:
        path.rename(old / path.name)
    (new / MARKER).replace(place / MARKER)
    for path in list(new.iterdir()):
        path.rename(place / path.name)


def enclosing(path: Path) -> Path | None:
    """The public copy that this is, or is inside."""
    places = (path.resolve(), *path.resolve().parents)
    return next((place for place in places if _listed(place) is not None), None)


def require_own_records(public: Path, runs: Sequence[Path]) -> None:
    """A report without --public may go into a public copy only if it is that copy's own."""
    listed = _listed(public) or set()
    if not all(run.resolve().is_relative_to(public) for run in runs):
        raise InputError(
            f"{public} is a public copy, and this report is private; "
            "add --public, or name another --output"
        )
    for name in _contents(public):
        if _STORED.fullmatch(name) and not _is_ours(public, name, listed):
            raise InputError(
                f"{public} is marked as public, but {name} was added to it and may be private; "
                f"name another --output, or remove {public / MARKER} if you will not publish it"
            )


def _remove(*folders: Path) -> None:
    for folder in folders:
        if folder.exists():
            shutil.rmtree(folder)


def _listed(folder: Path) -> set[str] | None:
    """None if it is no public copy. Empty if release 0.1.0 made it, which kept no list."""
    marker = folder / MARKER
    is_readable = os.access(marker, os.R_OK) and marker.is_file()
    lines = marker.read_text(errors="replace").splitlines() if is_readable else []
    return set(lines[1:]) if lines[:1] == [_FIRST_LINE] else None


def _contents(folder: Path) -> list[str]:
    """Files and links. What cannot be read is an error, since it could be anything."""

    def fail(error: OSError) -> None:
        raise error

    found = []
    for parent, folders, names in os.walk(folder, onerror=fail):
        links = (name for name in folders if Path(parent, name).is_symlink())
        found += [Path(parent, name).relative_to(folder).as_posix() for name in (*names, *links)]
    return sorted(name for name in found if not _SCRATCH.match(name))


def _require_ours(output: Path, runs: Sequence[Path]) -> None:
    if not output.exists():
        return
    if not output.is_dir():
        raise InputError(f"--public: {output} is a file; name a folder with --output")
    listed = _listed(output)
    if listed is None and (found := _contents(output)):
        raise InputError(
            f"--public: {output} is no public copy, and holds {found[0]}, which would be published "
            "with it; name a new or empty folder with --output"
        )
    for run in runs:
        if run.resolve().is_relative_to(output.resolve()):
            raise InputError(
                f"--public: {run} is inside {output}, and would be replaced; name another --output"
            )
    for name in _contents(output):
        if not _is_ours(output, name, listed or set()):
            raise InputError(
                f"--public: {output / name} is no part of the public copy, and would be lost; "
                "move it away, or name another --output"
            )


def _is_ours(folder: Path, name: str, listed: set[str]) -> bool:
    if (folder / name).is_symlink():
        return False
    if name in listed or name == MARKER or _DERIVED.fullmatch(name):
        return True
    if _HALF_WRITTEN.fullmatch(name):
        return True
    return not listed and bool(_STORED.fullmatch(name)) and _is_copied(folder / name)


def _is_copied(path: Path) -> bool:
    """Whether release 0.1.0 wrote this record, import or plan as a public copy."""
    try:
        stored = json.loads(path.read_bytes())
        if "host" in stored:
            return bool(re.fullmatch("node-[a-z2-7]{7}", stored["host"]))
        if "entries" in stored:
            return bool(stored["source"] == "withheld")
        return "name" not in stored["config"]
    except (ValueError, KeyError, TypeError):
        return False
