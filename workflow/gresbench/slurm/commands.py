"""Runs SLURM's commands: with no shell, a time limit, and none of the user's display settings."""

import os
import re
import subprocess

from gresbench.core.errors import GresbenchError

SECONDS = 120
_DISPLAY_SETTINGS = ("SINFO_", "SQUEUE_", "SCANCEL_", "SCONTROL_")


class SlurmError(GresbenchError):
    """A command failed. The message is its error output."""


def run(*command: str, seconds: int = SECONDS) -> str:
    environment = {k: v for k, v in os.environ.items() if not k.startswith(_DISPLAY_SETTINGS)}
    try:
        done = subprocess.run(
            command,
            env=environment | {"SLURM_TIME_FORMAT": "%s"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=seconds,
        )
    except OSError as error:
        raise SlurmError(f"{command[0]} cannot be run: {error.strerror}") from None
    except subprocess.TimeoutExpired:
        raise SlurmError(f"{command[0]} gave no answer in {seconds} s") from None
    if done.returncode:
        raise SlurmError(one_line(done.stderr or done.stdout) or f"{command[0]} failed")
    return done.stdout


def one_line(output: str) -> str:
    """A command's error on one line, without prefixes such as `sbatch: error:`."""
    prefix = r"^\s*(s\w+: )?(error: )?(Batch job submission failed: |allocation failure: )?"
    lines = (re.sub(prefix, "", line).strip() for line in output.splitlines())
    return "; ".join(dict.fromkeys(filter(None, lines)))


def is_temporary(error: str) -> bool:
    """Whether sbatch may accept the same job later: the user's queue is full, or SLURM is busy."""
    pattern = r"Submit\w*Limit|Unable to contact slurm|timed out|no answer|temporarily unavailable"
    return re.search(pattern, error) is not None
