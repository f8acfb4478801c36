"""`gresbench import`: reads each file, stores the runs that are new, and says what it did."""

import os
import re
import sys
from collections import Counter
from pathlib import Path

from gresbench.core import files
from gresbench.core.errors import InputError, suggestion, tell
from gresbench.importers import detect, naming, spellings, table, text
from gresbench.importers.naming import Labels
from gresbench.importers.reading import PRECISIONS, NotUnderstood
from gresbench.results import imports
from gresbench.results.imports import Entry

_GROUPS = ("precision", "target", "host")
_TARGET = re.compile(r"[A-Za-z0-9][\w.-]{0,99}")


def main(
    paths: list[Path],
    into: Path,
    *,
    target: str | None,
    precision: str | None,
    path_pattern: str | None,
) -> int:
    if problem := _label_problem(target, precision):
        raise InputError(f"--{problem}")
    pattern = _compiled(path_pattern)
    sources = _sources(paths, into)
    known_names = spellings.of_stored(_stored_entries(into))
    found = []
    for path in sources:
        try:
            readings = detect.readings(text.read(path))
            labels = _labels(path, pattern, target, precision)
            known_names = spellings.extended(known_names, str(path), readings)
            entries = naming.entries(readings, str(path), labels)
            for entry, reading in zip(entries, readings, strict=True):
                entry["spellings"] = reading.spellings
            found.append((str(path), entries))
        except NotUnderstood as error:
            tell(_printable(f"{path}: not imported: {error}"))
    if not found:
        raise InputError("no file was understood, so nothing was imported")
    files.make_writable_folder(imports.folder(into), "--into")
    with files.sole_writer(imports.folder(into)):
        _store(found, into)
    return 0 if len(found) == len(sources) else 1


def _stored_entries(run: Path) -> list[Entry]:
    return [entry for path in imports.paths(run) for entry in imports.read(path)]


def _label_problem(target: str | None, precision: str | None) -> str | None:
    if target is not None and not _TARGET.fullmatch(target):
        return f"target '{target}' is no name; use letters, digits, '.', '_' and '-'"
    if precision is not None and precision.lower() not in PRECISIONS:
        return f"precision '{precision}' is not known; choose from: {', '.join(PRECISIONS)}"
    return None


def _compiled(path_pattern: str | None) -> re.Pattern[str] | None:
    if path_pattern is None:
        return None
    try:
        pattern = re.compile(path_pattern)
    except re.error as error:
        raise InputError(f"--path-pattern is not a regular expression: {error}") from None
    if not pattern.groupindex:
        raise InputError("--path-pattern has no named group; add one such as (?P<precision>fp16)")
    for name in pattern.groupindex:
        if name not in _GROUPS:
            raise InputError(f"--path-pattern: no group '{name}'; {suggestion(name, _GROUPS)}")
    return pattern


def _sources(paths: list[Path], into: Path) -> list[Path]:
    sources: list[Path] = []
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist; name a log, a table or a folder of them")
        sources += _files_below(path, into) if path.is_dir() else [path]
    if not sources:
        raise InputError(f"{paths[0]} holds no files")
    return list(dict.fromkeys(sources))


def _files_below(top: Path, into: Path) -> list[Path]:
    """All but hidden files and the run's own output."""
    outputs = {into.resolve() / name for name in ("records", "tables", "figures", "report.html")}

    def wanted(path: Path) -> bool:
        return not path.name.startswith(".") and path.resolve() not in outputs

    def keep_unreadable(error: OSError) -> None:
        found.append(Path(error.filename))  # reading it will fail, and the user is told

    found: list[Path] = []
    for folder, folders, names in os.walk(top, onerror=keep_unreadable):
        folders[:] = [name for name in folders if wanted(Path(folder, name))]
        paths = (Path(folder, name) for name in names)
        found.extend(path for path in paths if path.is_file() and wanted(path))
    return sorted(found)


def _labels(
    path: Path, pattern: re.Pattern[str] | None, target: str | None, precision: str | None
) -> Labels:
    match = pattern.search(str(path)) if pattern else None
    if pattern and not match:
        tell(_printable(f"{path}: --path-pattern does not match this path"))
    groups = match.groupdict() if match else {}
    target, precision = groups.get("target") or target, groups.get("precision") or precision
    if problem := _label_problem(target, precision):
        raise NotUnderstood(f"by --path-pattern, its {problem}")
    return Labels(target, precision and precision.lower(), groups.get("host") or None)


def _store(found: list[tuple[str, list[Entry]]], into: Path) -> None:
    known: dict[str, Entry] = {}
    tables: dict[str, list[Entry]] = {}
    for entry in _stored_entries(into):
        known |= dict.fromkeys([*entry["earlier_ids"], entry["id"]], entry)
        if entry["tool"] == table.TOOL:
            tables.setdefault(entry["source"], []).append(entry)
    number = imports.next_number(into)
    for source, entries in found:
        new = {entry["id"]: entry for entry in entries if entry["id"] not in known}
        old = [(entry, known[entry["id"]]) for entry in entries if entry["id"] in known]
        messages = [_describe_new(list(new.values()))] if new else []
        if any(key in known for entry in new.values() for key in entry["earlier_ids"]):
            messages.append("it replaces a shorter copy that was imported before")
        messages += _describe_known(old)
        ids = {entry["id"] for entry in entries}
        if gone := [entry for entry in tables.get(source, ()) if entry["id"] not in ids]:
            messages.append(
                f"{_count(len(gone), 'row')} that it no longer holds will still count; "
                f"if that is wrong, remove {gone[0]['file']} and import it again"
            )
        if new:
            path = imports.write(into, number, source, list(new.values()))
            number += 1
            for entry in new.values():
                known |= dict.fromkeys([*entry["earlier_ids"], entry["id"]], entry | {"file": path})
        print(_printable(f"{source}: {'; '.join(messages)}"), flush=True)


def _describe_new(entries: list[Entry]) -> str:
    rows = [row for entry in entries for row in entry["rows"]]
    statuses = Counter(row["status"] for row in rows)
    tools = ", ".join(dict.fromkeys(entry["tool"] for entry in entries))
    targets = ", ".join(dict.fromkeys(row["target"] for row in rows))
    counts = ", ".join(f"{count} {status}" for status, count in statuses.items())
    lacks_precision = any(row["status"] == "ok" and "precision" not in row for row in rows)
    caveat = ", precision not known" if lacks_precision else ""
    return f"imported {_count(len(rows), 'row')} ({counts}) from {tools} as {targets}{caveat}"


def _describe_known(old: list[tuple[Entry, Entry]]) -> list[str]:
    """What to say of runs that were imported before, each given as read now and as stored."""
    if not old:
        return []
    messages = [f"{_count(len(old), 'run')} already imported from {old[0][1]['imported_from']}"]
    for now, then in old:
        asked, kept = now["rows"][0], then["rows"][0]
        if keys := [key for key in _GROUPS if now["labels"][key] and asked[key] != kept.get(key)]:
            values = ", ".join(f"{key} {kept.get(key, naming.UNKNOWN)}" for key in keys)
            fix = f"to change that, remove {then['file']} and retry"
            return [*messages, f"kept with {values}; {fix}"]
    return messages


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _printable(message: str) -> str:
    """Paths and cells may hold control characters, or bytes of another encoding."""
    plain = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in message)
    encoding = sys.stdout.encoding or "utf-8"
    return plain.encode(encoding, "backslashreplace").decode(encoding)
