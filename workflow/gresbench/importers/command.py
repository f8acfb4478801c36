"""`gresbench import`: reads each file, stores the runs that are new, and says what it did."""

import os
import re
import sys
from pathlib import Path

from gresbench.core import files
from gresbench.core.errors import InputError, suggestion, tell
from gresbench.importers import detect, limits, naming, spellings, storing, tfcnn, tfcnn_flags
from gresbench.importers.naming import Labels
from gresbench.importers.reading import PRECISIONS, NotUnderstood, Reading
from gresbench.importers.storing import Source
from gresbench.results import imports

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
    known_names = spellings.of_stored(storing.stored_entries(into))
    found = []
    for path in sources:
        try:
            findings = detect.in_file(path)
            readings = findings.readings
            labels = _labels(path, pattern, target, precision)
            used = (spelling[:2] for reading in readings for spelling in reading.spellings)
            earlier = {key: known_names[key] for key in used if key in known_names}
            known_names |= spellings.extended(earlier, str(path), readings)
            _settle_precision(readings, labels)
            entries = naming.entries(readings, str(path), labels)
            for entry, reading in zip(entries, readings, strict=True):
                entry["spellings"] = reading.spellings
            found.append(Source(str(path), entries, findings))
        except NotUnderstood as error:
            tell(_printable(f"{path}: not imported: {error}"))
    if not found:
        raise InputError("no file was understood, so nothing was imported")
    files.make_writable_folder(imports.folder(into), "--into")
    with files.sole_writer(imports.folder(into)):
        store = storing.Store(into)
        # A run may be both in a log and in its benchmark_log_dir. The log says more.
        found.sort(key=lambda source: "log_dir" in source.entries[0]["printed"])
        whole = [_add(source, store) for source in found]
    return 0 if sum(whole) == len(sources) else 1


def _add(source: Source, store: storing.Store) -> bool:
    """Whether the run now holds all of the file's figures."""
    try:
        print(_printable(f"{source.path}: {'; '.join(store.add(source))}"), flush=True)
    except NotUnderstood as error:
        tell(_printable(f"{source.path}: not imported: {error}"))
        return False
    remarks = (remark for reading in source.findings.readings for remark in reading.remarks)
    for remark in dict.fromkeys(remarks):
        print(_printable(f"{source.path}: {remark}"), flush=True)
    for loss in source.findings.losses():
        tell(_printable(f"{source.path}: not imported: {loss}"))
    return not source.findings.left_out


def _settle_precision(readings: list[Reading], labels: Labels) -> None:
    """The file's word wins, with a remark."""
    for reading in readings if labels.precision else ():
        for measurement in reading.measurements:
            stated = measurement.columns.get("precision")
            # Where the GPU has TF32, TensorFlow uses it for fp32 with no flag.
            allows_tf32 = reading.tool == tfcnn.TOOL and stated == "fp32"
            allows_tf32 &= measurement.options.get(tfcnn_flags.NO_TF32) != "0"
            if allows_tf32 and labels.precision == "tf32":
                measurement.columns["precision"] = "tf32"
            elif stated and stated != labels.precision:
                reading.remarks.append(
                    f"where the file says {stated}, that is used and not {labels.precision}"
                )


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
        if name not in storing.LABELS:
            raise InputError(
                f"--path-pattern: no group '{name}'; {suggestion(name, storing.LABELS)}"
            )
    return pattern


def _sources(paths: list[Path], into: Path) -> list[Path]:
    sources: list[Path] = []
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist; name a log, a table or a folder of them")
        sources += _files_below(path, into) if path.is_dir() else [path]
        _check_count(len(sources), path)
    if not sources:
        raise InputError(f"{paths[0]} holds no files")
    return list(dict.fromkeys(sources))


def _check_count(count: int, path: Path) -> None:
    if count > limits.FILES:
        raise InputError(
            f"{path} brings this import past the limit of {limits.FILES:,} files; "
            "import a few folders at a time"
        )


def _files_below(top: Path, into: Path) -> list[Path]:
    """All but hidden files and the run's own output."""
    outputs = {into.resolve() / name for name in ("records", "tables", "figures", "report.html")}

    def wanted(path: Path) -> bool:
        return path.resolve() not in outputs

    def keep_unreadable(error: OSError) -> None:
        unreadable.append(Path(error.filename))  # reading it will fail, and the user is told

    unreadable: list[Path] = []
    found: list[tuple[str, str]] = []
    for folder, folders, names in os.walk(top, onerror=keep_unreadable):
        found += [(folder, name) for name in names if not name.startswith(".")]
        _check_count(len(found), top)
        if len(Path(folder).parts) - len(top.parts) > limits.FOLDER_DEPTH:
            raise InputError(
                f"{top} has folders past the limit of {limits.FOLDER_DEPTH} levels; "
                "name the folder that holds the logs"
            )
        visible = (name for name in folders if not name.startswith("."))
        folders[:] = [name for name in visible if wanted(Path(folder, name))]
    paths = (Path(*parts) for parts in found)
    # A link that leads nowhere is kept too, so that the user is told.
    kept = [path for path in paths if not path.exists() or (path.is_file() and wanted(path))]
    return sorted(unreadable + kept)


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


def _printable(message: str) -> str:
    """Paths and cells may hold control characters, or bytes of another encoding."""
    plain = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in message)
    encoding = sys.stdout.encoding or "utf-8"
    return plain.encode(encoding, "backslashreplace").decode(encoding)
