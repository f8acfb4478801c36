"""Finds the files of records/ that cannot be believed, so that readers can go on without them."""

import errno
import functools
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from gresbench.core import files
from gresbench.core.errors import DamagedFile, tell

T = TypeVar("T")
OnDamage = Callable[[DamagedFile], None]
_tell_once = functools.cache(tell)


def warn(error: DamagedFile) -> None:
    _tell_once(f"left out: {error}")


def misnamed(path: Path) -> DamagedFile:
    return DamagedFile(path, "its name does not fit its content; it may be a stray copy")


def stored_files(folder: Path, on_damage: OnDamage) -> list[Path]:
    """The JSON files at any depth. A glob would pass over folders that it cannot enter."""

    def unreadable(error: OSError) -> None:
        path = Path(error.filename)
        if error.errno != errno.ENOENT or path.is_symlink():
            on_damage(files.damaged(path, error))

    found, seen = [], set()
    for parent, folders, names in os.walk(folder, onerror=unreadable, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:  # a link that leads back
            folders.clear()
            continue
        seen.add(real)
        found += [Path(parent, name) for name in folders if name.endswith(".json")]
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for path in (Path(parent, name) for name in names if not name.startswith(".")):
            if path.suffix == ".json" or (path.is_symlink() and not path.exists()):
                found.append(path)
    return sorted(found)


def read_each(paths: Iterable[Path], read: Callable[[Path], T], on_damage: OnDamage) -> Iterator[T]:
    for path in paths:
        try:
            yield read(path)
        except DamagedFile as error:
            on_damage(error)
