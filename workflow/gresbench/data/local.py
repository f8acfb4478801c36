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

from gresbench.core import locks
from gresbench.core.errors import GresbenchError
from gresbench.data.external_shards import TFDS_FEATURES, TFDS_INFO
from gresbench.data.shards import MANIFEST, Split

_PREFIX = "gresbench-staged-"
_LOCK, _HOST, _DATA = "lock", "host", "data"  # what a copy's folder holds
_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)\})?")
_FILES_AT_ONCE = 4
_FIX = "set the target's `stage_to` to a writable folder on the node's own disk, or remove it"


@contextmanager
def staged(split: Split, folder: str) -> Iterator[Split]:
    """The same split, in a private folder under `folder`.

    Enter it before TensorFlow is loaded, which does not survive a fork.
    """
    parent = expand(folder, "stage_to", _FIX)
    if parent.resolve().is_relative_to(split.folder.resolve()):
        raise GresbenchError(f"stage_to: {parent} is inside the data set; {_FIX}")
    with ExitStack() as stack:
        try:
            private = stack.enter_context(_private_folder(parent))
            _remove_stale_copies(private)
            metadata = [split.folder / name for name in (MANIFEST, TFDS_INFO, TFDS_FEATURES)]
            _copy_all([*split.shards, *filter(Path.is_file, metadata)], private / _DATA)
        except OSError as error:
            raise GresbenchError(
                f"stage_to: cannot copy the shards to {parent} on {socket.gethostname()} "
                f"({error}); {_FIX}"
            ) from None
        copies = [private / _DATA / shard.name for shard in split.shards]
        yield replace(split, folder=private / _DATA, shards=copies)


def expand(folder: str, key: str, fix: str) -> Path:
    """The folder that a config's `key` names, with this job's variables filled in."""

    def value(variable: re.Match[str]) -> str:
        if not (name := variable[1] or variable[2]):
            raise GresbenchError(f"{key}: in '{folder}', write a variable as $NAME or ${{NAME}}")
        if not os.environ.get(name):
            raise GresbenchError(
                f"{key}: ${name} is not set in the job on {socket.gethostname()}; {fix}"
            )
        return os.environ[name]

    path = Path(_VARIABLE.sub(value, folder))
    with suppress(RuntimeError):  # no such user
        path = path.expanduser()
    if not path.is_absolute():  # it would be in the working folder, which is on shared storage
        raise GresbenchError(f"{key}: '{path}' is not an absolute path; {fix}")
    return path


@contextmanager
def _private_folder(parent: Path) -> Iterator[Path]:
    parent.mkdir(parents=True, exist_ok=True)
    private = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
    with ExitStack() as stack:
        try:
            stack.enter_context(_cleanup_process(private))
            held = locks.acquire(private / _LOCK, wait=True)
            assert held is not None
            with held:
                # Written after locking: an unlocked folder with this file counts as a stale copy.
                (private / _HOST).write_text(socket.gethostname())
                yield private
        finally:
            _remove(private)


@contextmanager
def _cleanup_process(private: Path) -> Iterator[None]:
    """A process that removes the folder if this one is killed."""
    read_end, write_end = os.pipe()
    if (child := os.fork()) == 0:
        _remove_once_closed(read_end, private)
    os.close(read_end)
    try:
        yield
    finally:
        os.kill(child, signal.SIGKILL)  # another child may still hold the pipe open
        os.waitpid(child, 0)
        os.close(write_end)


def _remove_once_closed(pipe: int, private: Path) -> NoReturn:
    try:
        os.setsid()
        for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)  # SLURM signals every process of a job
        # Close the parent's files: they include pipes that others wait on.
        os.dup2(pipe, 0)
        os.closerange(1, os.sysconf("SC_OPEN_MAX"))
        os.read(0, 1)
        _remove(private)
    finally:
        os._exit(0)


def _remove(private: Path) -> None:
    """The data goes first, so that an interrupted removal still leaves a recognisable copy."""
    shutil.rmtree(private / _DATA, ignore_errors=True)
    shutil.rmtree(private, ignore_errors=True)


def _remove_stale_copies(private: Path) -> None:
    """The copies beside `private` that this user made on this host, and that no process holds."""
    for other in private.parent.glob(f"{_PREFIX}*"):
        with suppress(OSError, UnicodeError):
            is_ours = not other.is_symlink() and other.stat().st_uid == os.getuid()
            # It can take a minute to see that another host's process has died.
            is_ours = is_ours and (other / _HOST).read_text() == socket.gethostname()
            if is_ours and locks.holder(other / _LOCK) is None:
                _remove(other)


def _copy_all(originals: list[Path], folder: Path) -> None:
    folder.mkdir()
    needed, free = sum(path.stat().st_size for path in originals), shutil.disk_usage(folder).free
    if needed > free:
        raise GresbenchError(
            f"stage_to: the shards need {needed / 1e6:,.0f} MB, and {folder.parents[1]} on "
            f"{socket.gethostname()} has {free / 1e6:,.0f} MB free; "
            "set the target's `stage_to` to a larger disk, or remove it"
        )
    with ThreadPoolExecutor(_FILES_AT_ONCE) as pool:  # after an error, `map` cancels the rest
        list(pool.map(_copy, originals, [folder / path.name for path in originals]))


def _copy(original: Path, copy: Path) -> None:
    shutil.copyfile(original, copy)
    # Otherwise the case would read from memory, and be timed while the disk is still writing.
    with copy.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
