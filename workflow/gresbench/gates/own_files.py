"""Removes and writes a gate's files. A file that cannot be written changes no verdict."""

import errno
import os
from pathlib import Path

from gresbench.core import files
from gresbench.core.errors import tell


def is_plain(path: Path) -> bool:
    """Whether it is a regular file, or would be. /dev/stdout is not, even if it leads to one."""
    whole = path.absolute()
    if any(map(whole.is_relative_to, ("/dev", "/proc"))) and not whole.is_relative_to("/dev/shm"):
        return False
    # Unlike those of Path, these raise nothing in a folder that cannot be read.
    return os.path.isfile(path) or not os.path.exists(path)  # noqa: PTH110, PTH113


def beside(json_file: Path | None, suffix: str) -> Path | None:
    if json_file is None or not is_plain(json_file):
        return None
    name = json_file.name if json_file.suffix == suffix else json_file.stem
    return json_file.parent / f"{name}{suffix}"


def remove(path: Path, marks: tuple[bytes, ...]) -> None:
    """Only if one of `marks` shows it to be ours."""
    try:
        earlier = path.read_bytes() if is_plain(path) and path.exists() else b""
        if any(mark in earlier for mark in marks):
            path.unlink()
    except OSError as error:
        tell(f"{path} cannot be removed ({error.strerror}), and may hold an earlier verdict")


def write(path: Path, content: str | bytes, advice: str, *, replace: bool = False) -> bool:
    """Without `replace`, it leaves any file there that is not empty."""
    try:
        if not is_plain(path):  # a rename would replace a device or a pipe
            raise OSError(errno.EINVAL, "it is not a plain file")
        if not replace and path.exists() and path.stat().st_size:
            raise OSError(errno.EEXIST, "another file has that name")
        with files.atomic(path) as file:
            file.write(
                content.encode(errors="backslashreplace") if isinstance(content, str) else content
            )
    except OSError as error:
        tell(f"{path} was not written ({error.strerror}); {advice}")
        return False
    return True
