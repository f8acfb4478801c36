"""Writes that a kill cannot leave half done."""

import errno
import hashlib
import json
import os
import secrets
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from gresbench.core import locks
from gresbench.core.errors import DamagedFile, InputError

_BUFFER_BYTES = 2**20
_PROBE_BYTES = 2**16
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_OF_CONTENT = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)


@contextmanager
def atomic(path: Path, *, overwrite: bool = True) -> Iterator[IO[bytes]]:
    """A file that appears at `path` only when whole. Until then its name starts with a dot."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        with partial.open("wb", buffering=_BUFFER_BYTES) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        locks.confirm()
        if overwrite:
            partial.replace(path)
        else:
            _publish(partial, path)
    except OSError as error:
        if error.filename == str(partial) or (not error.filename and error.errno in _NO_ROOM):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        with suppress(OSError):  # on a read-only disk, even if it does not exist
            partial.unlink()


def _publish(partial: Path, path: Path) -> None:
    try:
        os.link(partial, path)  # unlike a rename, this refuses to overwrite
    except OSError as error:
        if path.exists():
            raise FileExistsError(errno.EEXIST, "will not overwrite", str(path)) from error
        partial.rename(path)  # a file system without hard links


def remove_partial_files(folder: Path) -> None:
    """Remove what `atomic` was writing when it was killed. Hold the folder's lock."""
    for partial in folder.glob(".*.partial"):
        partial.unlink()


def write_text(path: Path, text: str, *, overwrite: bool = True) -> None:
    with atomic(path, overwrite=overwrite) as file:
        file.write(text.encode(errors="backslashreplace"))


def write_json(path: Path, value: Any, *, overwrite: bool = True) -> None:
    write_text(path, json.dumps(value, indent=1, allow_nan=False) + "\n", overwrite=overwrite)


def make_writable_folder(folder: Path, key: str) -> None:
    """Fails now, not after hours of training. `key` is the setting that named the folder."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{key}: {folder} cannot be made: {error.strerror}") from None
    if not os.access(folder, os.W_OK):
        raise InputError(f"{key}: {folder} is not writable")


def is_full(folder: Path) -> bool:
    """Whether its disk or its quota is full. Only a write can show the quota."""
    try:
        with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
            for _ in range(2):  # on a full disk, the first write may be cut short without an error
                probe.write(os.urandom(_PROBE_BYTES))
            os.fsync(probe.fileno())
    except OSError as error:
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    return False


def decode(data: bytes, errors: str = "strict") -> str:
    """Text as people save it: UTF-8, with or without a byte-order mark, or UTF-16 with one."""
    # Three bytes hold the mark. Given more, it takes a log that starts with NUL for UTF-32.
    return data.decode(json.detect_encoding(data[:3]), errors)


def write_stored(
    path: Path, version: int, content: Mapping[str, Any], *, overwrite: bool = True
) -> None:
    """One of our JSON files, with its `format_version` and a `checksum`."""
    stored = {"format_version": version, **content}
    write_json(path, stored | {"checksum": _checksum(stored)}, overwrite=overwrite)


def _checksum(stored: Mapping[str, Any]) -> str:
    """Of the values and their order, so that indentation and line ends do not matter."""
    return hashlib.sha256(json.dumps(stored).encode()).hexdigest()


def read_stored(path: Path, newest_version: int) -> dict[str, Any]:
    """Read one of our JSON files, and return it without its `format_version` and `checksum`."""
    return read_versioned(path, newest_version)[0]


def read_versioned(
    path: Path, newest_version: int, first_with_checksum: int | None = None
) -> tuple[dict[str, Any], int]:
    with reading(path):
        if path.exists() and not path.is_file():  # to read a pipe is to wait for ever
            raise ValueError("it is not a file")
        stored = json.loads(path.read_bytes())
        version = stored.get("format_version") if isinstance(stored, dict) else None
        if type(version) is not int or version < 1:
            raise ValueError("it has no format_version")
        if version > newest_version:
            raise InputError(
                f"{path} was written by a newer gresbench, going by its format_version; "
                "upgrade to read it, or move it away if it is damaged"
            )
        if "checksum" in stored:
            if stored.pop("checksum") != _checksum(stored):
                raise ValueError("its content does not match its checksum")
        elif first_with_checksum and version >= first_with_checksum:
            raise KeyError("checksum")
    del stored["format_version"]
    return stored, version


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Blames the file for what goes wrong while it is turned into values."""
    try:
        yield
    except OSError as error:
        if isinstance(error, FileNotFoundError) and not path.is_symlink():
            raise
        raise damaged(path, error) from None
    except _OF_CONTENT as error:
        raise damaged(path, error) from None


def damaged(path: Path, error: Exception) -> DamagedFile:
    match error:
        case FileNotFoundError() if path.is_symlink():
            cause = "it is a link to nothing"
        case OSError():
            cause = f"it cannot be read: {error.strerror}"
        case json.JSONDecodeError() | UnicodeError() | RecursionError():
            cause = "it is cut short, or is not JSON"
        case KeyError():
            cause = f"it lacks {error}"
        case ValueError():
            cause = str(error)
        case _:
            cause = f"{type(error).__name__}: {error}"
    return DamagedFile(path, cause)


@contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """Create `folder`, and wait until no other process is writing to it."""
    folder.mkdir(parents=True, exist_ok=True)
    held = locks.acquire(folder / ".lock", wait=False)
    if held is None:
        print(f"waiting for another process that is writing to {folder}", flush=True)
        held = locks.acquire(folder / ".lock", wait=True)
    assert held is not None
    with held:
        remove_partial_files(folder)
        yield
