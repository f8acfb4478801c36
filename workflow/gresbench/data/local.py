"""Copies a split to a node's own disk for the length of one case, and leaves nothing behind."""

import os
import re
import shutil
import signal
import socket
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

from gresbench.core import files
from gresbench.core.errors import GresbenchError
from gresbench.data.foreign import TFDS_FEATURES, TFDS_INFO
from gresbench.data.shards import MANIFEST, Split

_PREFIX = "gresbench-staged-"
_LOCK, _HOST, _DATA = "lock", "host", "data"  # what a copy's folder holds
_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)\})?")
_FILES_AT_ONCE = 4
_MEND = "set the target's `stage_to` to a writable folder on the node's own disk, or remove it"


@contextmanager
def staged(split: Split, folder: str) -> Iterator[Split]:
    """The same split, in a private folder under `folder`.

    Enter it before TensorFlow is loaded, which does not survive a fork.
    """
    parent = _expand(folder)
    if parent.resolve().is_relative_to(split.folder.resolve()):
        raise GresbenchError(f"stage_to: {parent} is inside the data set; {_MEND}")
    with ExitStack() as stack:
        try:
            home = stack.enter_context(_private_folder(parent))
            _remove_stale_copies(home)
            metadata = [split.folder / name for name in (MANIFEST, TFDS_INFO, TFDS_FEATURES)]
            _copy_all([*split.shards, *filter(Path.is_file, metadata)], home / _DATA)
        except OSError as error:
            raise GresbenchError(
                f"stage_to: cannot copy the shards to {parent} on {socket.gethostname()} "
                f"({error}); {_MEND}"
            ) from None
        copies = [home / _DATA / shard.name for shard in split.shards]
        yield replace(split, folder=home / _DATA, shards=copies)


def _expand(folder: str) -> Path:
    def value(variable: re.Match[str]) -> str:
        if not (name := variable[1] or variable[2]):
            raise GresbenchError(f"stage_to: in '{folder}', write a variable as $NAME or ${{NAME}}")
        if not os.environ.get(name):
            raise GresbenchError(
                f"stage_to: ${name} is not set in the job on {socket.gethostname()}; {_MEND}"
            )
        return os.environ[name]

    path = Path(_VARIABLE.sub(value, folder))
    with suppress(RuntimeError):  # no such user
        path = path.expanduser()
    if not path.is_absolute():  # it would be in the working folder, which is on shared storage
        raise GresbenchError(f"stage_to: '{path}' is not an absolute path; {_MEND}")
    return path


@contextmanager
def _private_folder(parent: Path) -> Iterator[Path]:
    parent.mkdir(parents=True, exist_ok=True)
    home = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
    with ExitStack() as stack:
        try:
            stack.enter_context(_janitor(home))
            held = files.lock(home / _LOCK, wait=True)
            assert held is not None
            stack.enter_context(held)
            # Only now can another process take it for a copy, and by now it is locked.
            (home / _HOST).write_text(socket.gethostname())
            yield home
        finally:
            _remove(home)


@contextmanager
def _janitor(home: Path) -> Iterator[None]:
    """A process that removes `home` if this one is killed."""
    watched, held = os.pipe()
    if (janitor := os.fork()) == 0:
        _remove_once_closed(watched, home)
    os.close(watched)
    try:
        yield
    finally:
        os.kill(janitor, signal.SIGKILL)  # another child may still hold the pipe open
        os.waitpid(janitor, 0)
        os.close(held)


def _remove_once_closed(pipe: int, home: Path) -> NoReturn:
    try:
        os.setsid()
        for ending in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
            signal.signal(ending, signal.SIG_IGN)  # SLURM signals every process of a job
        # Or it would hold its parent's locks, and the pipes whose closing others wait for.
        os.dup2(pipe, 0)
        os.closerange(1, os.sysconf("SC_OPEN_MAX"))
        os.read(0, 1)
        _remove(home)
    finally:
        os._exit(0)


def _remove(home: Path) -> None:
    """The data goes first, so that what an interrupted removal leaves is still known as a copy."""
    shutil.rmtree(home / _DATA, ignore_errors=True)
    shutil.rmtree(home, ignore_errors=True)


def _remove_stale_copies(home: Path) -> None:
    """Those beside `home` that this user made on this host, and that no process holds."""
    if _is_unlocked(home):
        return  # the file system has no locks, so a live copy looks like a stale one
    for other in home.parent.glob(f"{_PREFIX}*"):
        with suppress(OSError, UnicodeError):
            is_ours = not other.is_symlink() and other.stat().st_uid == os.getuid()
            # A shared file system may keep each host's locks apart.
            is_ours = is_ours and (other / _HOST).read_text() == socket.gethostname()
            if is_ours and _is_unlocked(other):
                _remove(other)


def _is_unlocked(home: Path) -> bool:
    if held := files.lock(home / _LOCK, wait=False):
        held.close()
    return held is not None


def _copy_all(originals: list[Path], folder: Path) -> None:
    folder.mkdir()
    needed, free = sum(path.stat().st_size for path in originals), shutil.disk_usage(folder).free
    if needed > free:
        raise GresbenchError(
            f"stage_to: the shards need {needed / 1e6:,.0f} MB, and {folder.parents[1]} on "
            f"{socket.gethostname()} has {free / 1e6:,.0f} MB free; "
            "set the target's `stage_to` to a larger disk, or remove it"
        )
    pool = ThreadPoolExecutor(_FILES_AT_ONCE)
    try:
        list(pool.map(_copy, originals, [folder / path.name for path in originals]))
    finally:
        pool.shutdown(cancel_futures=True)


def _copy(original: Path, copy: Path) -> None:
    shutil.copyfile(original, copy)
    # Or the case would read memory, not the disk, and be timed while the disk is still writing.
    with copy.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
