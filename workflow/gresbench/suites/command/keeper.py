"""python keeper.py PARENT CPUS COMMAND...: runs a program, and leaves none of its children behind.

They are ended when the program exits, on SIGTERM, and when PARENT dies, even by SIGKILL. A daemon
that leaves its parent and its process group is adopted by this process, and so is found too.
It imports nothing of gresbench, to start quickly. Its exit status is as a shell would give it.
"""

import ctypes
import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_AWAITED = {signal.SIGCHLD, signal.SIGTERM}
_SECONDS_TO_FLUSH = 0.3  # for a `tee` that the program started
_SECONDS_TO_END = 3.0  # for srun and mpirun to end their ranks on other nodes
_SECONDS_TO_DIE = 10.0  # a process that is stuck in a driver outlives SIGKILL


def main(parent: int, cpus: str, command: list[str]) -> int:
    signal.pthread_sigmask(signal.SIG_BLOCK, _AWAITED)
    for ignored in (signal.SIGINT, signal.SIGTERM, signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)  # or the program would ignore them too
    libc = ctypes.CDLL(None)
    libc.prctl(_PR_SET_CHILD_SUBREAPER, 1)
    libc.prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
    if os.getppid() != parent:
        return 1
    if cpus:
        os.sched_setaffinity(0, map(int, cpus.split(",")))
    try:
        # In a group of its own, so that its `kill 0` spares this process.
        program = os.posix_spawnp(command[0], command, os.environ, setsigmask=(), setpgroup=0)
    except OSError as error:
        print(f"{command[0]}: {error.strerror}", file=sys.stderr)
        return 127
    codes: dict[int, int] = {}
    while program not in codes and signal.sigwait(_AWAITED) == signal.SIGCHLD:
        _reap(codes, program)
    code = codes.get(program, -signal.SIGTERM)
    _end_descendants(_SECONDS_TO_FLUSH if code == 0 else 0)
    return code if code >= 0 else 128 - code


def _reap(codes: dict[int, int], program: int | None = None) -> bool:
    """Returns whether any child is left."""
    try:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == program:
                codes[ended[0]] = os.waitstatus_to_exitcode(ended[1])
    except ChildProcessError:
        return False
    return True


def _end_descendants(patience: float) -> None:
    stages = ((0, patience), (signal.SIGTERM, _SECONDS_TO_END), (signal.SIGKILL, _SECONDS_TO_DIE))
    for number, seconds in stages:
        deadline, signalled = time.monotonic() + seconds, set[int]()
        while _reap({}) and time.monotonic() < deadline:
            for pid in _descendants() - signalled if number else ():
                signalled.add(pid)
                with suppress(OSError):
                    os.kill(pid, number)
            signal.sigtimedwait({signal.SIGCHLD}, 0.05)


def _descendants() -> set[int]:
    children: dict[int, list[int]] = {}
    for entry in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):
            parent = int((entry / "stat").read_bytes().rpartition(b")")[2].split()[1])
            children.setdefault(parent, []).append(int(entry.name))
    found = children.pop(os.getpid(), [])
    for pid in found:
        found += children.pop(pid, [])
    return set(found)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), sys.argv[2], sys.argv[3:]))
