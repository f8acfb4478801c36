"""Runs the programs that build an environment. None of them outlives gresbench."""

import functools
import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from gresbench.core import processes
from gresbench.core.errors import GresbenchError


def run(what: str, *command: str | Path, variables: Mapping[str, str] | None = None) -> None:
    """The program's output goes to the user, as its progress. `what` names it in an error."""
    done = subprocess.run(
        command,
        env={**os.environ, **(variables or {})},
        stdin=subprocess.DEVNULL,
        preexec_fn=functools.partial(processes.follow, os.getpid()),
        check=False,
    )
    if done.returncode < 0:
        raise GresbenchError(f"{what} was killed by signal {-done.returncode}")
    if done.returncode:
        raise GresbenchError(f"{what} failed; its own message is above")
