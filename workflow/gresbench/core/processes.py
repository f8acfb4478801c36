"""Child processes that a kill cannot leave behind."""

import ctypes
import os
import signal

_PR_SET_PDEATHSIG = 1


def follow(parent: int) -> None:
    """Call first in a forked child. It then leaves Ctrl-C to its parent, and dies with it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:  # it has died already
        os._exit(1)


def death(exit_code: int) -> str:
    """Says how a process ended, for one that left no result."""
    if exit_code >= 0:
        return f"the process exited with status {exit_code} and no result"
    hint = ", perhaps for lack of host memory" if exit_code == -signal.SIGKILL else ""
    return f"the process was killed by {signal.Signals(-exit_code).name}{hint}"
