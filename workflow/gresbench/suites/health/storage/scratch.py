"""A folder of the test's own, which is removed however the test ends.

Run as a program, this file waits until its input closes and then removes such a folder. So it
imports only the standard library.
"""

import fcntl
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

PREFIX = ".gresbench-storage-"
MARKER = "made-by-gresbench"  # holds the host's name, and is locked while the folder is in use
_DATA_FILE = re.compile(r"data-\d+")
_TRIES, _SECONDS_BETWEEN_TRIES = 5, 0.2


def data_file(number: int) -> str:
    return f"data-{number}"


@contextmanager
def folder_in(parent: Path) -> Iterator[int]:
    """Gives a descriptor, so that no link that is put in the folder's place can mislead."""
    _remove_abandoned(parent)
    path = Path(tempfile.mkdtemp(prefix=PREFIX, dir=parent))
    with ExitStack() as stack:
        stack.callback(remove, path)
        stack.enter_context(_remover(path))
        folder = stack.enter_context(_opened(path, os.O_DIRECTORY))
        marker = stack.enter_context(_opened(MARKER, os.O_RDWR | os.O_CREAT | os.O_EXCL, folder))
        with suppress(OSError):  # without locks, no later test takes the folder for abandoned
            fcntl.flock(marker, fcntl.LOCK_EX)
            os.write(marker, socket.gethostname().encode())
        yield folder


def remove(path: Path) -> None:
    """Only names that the test gives. Anything else stays, and so then does the folder."""
    with suppress(OSError), _opened(path, os.O_DIRECTORY) as folder:
        for name in [*filter(_DATA_FILE.fullmatch, os.listdir(folder)), MARKER]:  # noqa: PTH208
            with suppress(FileNotFoundError):
                os.unlink(name, dir_fd=folder)
        for _ in range(_TRIES):  # NFS keeps a deleted file for a moment after it is closed
            with suppress(OSError):
                return path.rmdir()
            time.sleep(_SECONDS_BETWEEN_TRIES)
    return None


@contextmanager
def _opened(path: Path | str, flags: int, folder: int | None = None) -> Iterator[int]:
    descriptor = os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600, dir_fd=folder)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _remover(path: Path) -> subprocess.Popen[bytes]:
    """A process that outlives this one, even after SIGKILL. A framework would not survive fork."""
    return subprocess.Popen(
        [sys.executable, "-I", "-S", __file__, str(path.absolute())],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def _remove_abandoned(parent: Path) -> None:
    """What this user left on this host when the remover was killed too, or the power failed."""
    for path in parent.glob(f"{PREFIX}*"):
        with suppress(OSError):
            if _is_abandoned(path):
                remove(path)


def _is_abandoned(path: Path) -> bool:
    with _opened(path, os.O_DIRECTORY) as folder:
        if os.fstat(folder).st_uid != os.getuid():
            return False
        with _opened(MARKER, os.O_RDWR, folder) as marker:
            if os.read(marker, 256) != socket.gethostname().encode():
                return False  # a lock may not be seen from another host
            fcntl.flock(marker, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True


if __name__ == "__main__":
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)  # SLURM signals every process of a job
    sys.stdin.buffer.read()
    remove(Path(sys.argv[1]))
