"""`gresbench import`: reads each file, stores the runs that are new, and says what it did."""

import os
import re
import sys
from collections import Counter
from pathlib import Path

from gresbench.core import files
from gresbench.core.errors import InputError, suggestion, tell
from gresbench.importers import detect, naming, text
from gresbench.importers.naming import Labels
from gresbench.importers.reading import PRECISIONS, NotUnderstood
from gresbench.results import imports as stored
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
    if problem := _problem(target, precision):
        raise InputError(f"--{problem}")
    pattern = _compiled(path_pattern)
    sources = _sources(paths, into)
    found = []
    for path in sources:
        try:
            readings = detect.readings(text.read(path))
            labels = _labels(path, pattern, target, precision)
            found.append((str(path), naming.entries(readings, str(path), labels)))
        except NotUnderstood as error:
            tell(_printable(f"{path}: not imported: {error}"))
    if not found:
        raise InputError("no file was understood, so nothing was imported")
    files.make_writable_folder(stored.folder(into), "--into")
    with files.sole_writer(stored.folder(into)):
        _store(found, into)
    return 0 if len(found) == len(sources) else 1


def _problem(target: str | None, precision: str | None) -> str | None:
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
        sources += _within(path, into) if path.is_dir() else [path]
    if not sources:
        raise InputError(f"{paths[0]} holds no files")
    return list(dict.fromkeys(sources))


def _within(top: Path, into: Path) -> list[Path]:
    """All but hidden files and what we write ourselves."""
    ours = {into.resolve() / name for name in ("records", "tables", "figures", "report.html")}

    def wanted(path: Path) -> bool:
        return not path.name.startswith(".") and path.resolve() not in ours

    def keep_to_report(error: OSError) -> None:
        found.append(Path(error.filename))

    found: list[Path] = []
    for folder, folders, names in os.walk(top, onerror=keep_to_report):
        folders[:] = [name for name in folders if wanted(Path(folder, name))]
        found.extend(own for name in names if (own := Path(folder, name)).is_file() and wanted(own))
    return sorted(found)


def _labels(
    path: Path, pattern: re.Pattern[str] | None, target: str | None, precision: str | None
) -> Labels:
    match = pattern.search(str(path)) if pattern else None
    if pattern and not match:
        tell(_printable(f"{path}: --path-pattern does not match this path"))
    groups = match.groupdict() if match else {}
    target, precision = groups.get("target") or target, groups.get("precision") or precision
    if problem := _problem(target, precision):
        raise NotUnderstood(f"by --path-pattern, its {problem}")
    return Labels(target, precision and precision.lower(), groups.get("host") or None)


def _store(found: list[tuple[str, list[Entry]]], into: Path) -> None:
    known: dict[str, Entry] = {}
    tables: dict[str, list[Entry]] = {}
    for entry in (own for path in stored.paths(into) for own in stored.read(path)):
        known |= dict.fromkeys([*entry["earlier_ids"], entry["id"]], entry)
        if entry["tool"] == "table":
            tables.setdefault(entry["source"], []).append(entry)
    number = stored.next_number(into)
    for source, entries in found:
        new = {own["id"]: own for own in entries if own["id"] not in known}
        old = [(own, known[own["id"]]) for own in entries if own["id"] in known]
        news = [_added(list(new.values()))] if new else []
        if any(key in known for own in new.values() for key in own["earlier_ids"]):
            news.append("it replaces a shorter copy that was imported before")
        news += _kept(old)
        ids = {own["id"] for own in entries}
        if gone := [own for own in tables.get(source, ()) if own["id"] not in ids]:
            news.append(
                f"{_count(len(gone), 'row')} that it no longer holds will still count; "
                f"if that is wrong, remove {gone[0]['file']} and import it again"
            )
        if new:
            path = stored.write(into, number, source, list(new.values()))
            number += 1
            for own in new.values():
                known |= dict.fromkeys([*own["earlier_ids"], own["id"]], own | {"file": path})
        print(_printable(f"{source}: {'; '.join(news)}"), flush=True)


def _added(entries: list[Entry]) -> str:
    rows = [row for entry in entries for row in entry["rows"]]
    statuses = Counter(row["status"] for row in rows)
    tools = ", ".join(dict.fromkeys(entry["tool"] for entry in entries))
    targets = ", ".join(dict.fromkeys(row["target"] for row in rows))
    counts = ", ".join(f"{count} {status}" for status, count in statuses.items())
    is_unsaid = any(row["status"] == "ok" and "precision" not in row for row in rows)
    caveat = ", precision not known" if is_unsaid else ""
    return f"imported {_count(len(rows), 'row')} ({counts}) from {tools} as {targets}{caveat}"


def _kept(old: list[tuple[Entry, Entry]]) -> list[str]:
    """What to say of runs that were imported before, each given as read now and as stored."""
    if not old:
        return []
    news = [f"{_count(len(old), 'run')} already imported from {old[0][1]['imported_from']}"]
    for now, then in old:
        asked, kept = now["rows"][0], then["rows"][0]
        if keys := [key for key in _GROUPS if now["labels"][key] and asked[key] != kept.get(key)]:
            values = ", ".join(f"{key} {kept.get(key, naming.UNKNOWN)}" for key in keys)
            return [*news, f"kept with {values}; to change that, remove {then['file']} and retry"]
    return news


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _printable(message: str) -> str:
    """Paths and cells may hold control characters, or bytes of another encoding."""
    plain = "".join(own if own.isprintable() else ascii(own)[1:-1] for own in message)
    encoding = sys.stdout.encoding or "utf-8"
    return plain.encode(encoding, "backslashreplace").decode(encoding)
