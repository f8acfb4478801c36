"""The allocation that this process runs in."""

import os
import subprocess
import time

from gresbench.errors import CaseError


def job_id() -> str | None:
    return os.environ.get("SLURM_JOB_ID")


def require_partition(wanted: str) -> None:
    """Sites' submit filters can move a job, and its figures would then carry the wrong name."""
    job = job_id()
    if job is None:
        raise CaseError("wrong_device", f"asked for partition {wanted}, but this is no SLURM job")
    found = os.environ.get("SLURM_JOB_PARTITION") or _ask(job, "%P")
    if found != wanted:
        raise CaseError(
            "wrong_device",
            f"asked for partition {wanted}, but job {job} is in {found or 'an unknown one'}",
        )


def seconds_left() -> float | None:
    """Until SLURM ends the job. Its clock started before ours, and a site may cut the limit."""
    job = job_id()
    end = _ask(job, "%e") if job else ""
    return int(end) - time.time() if end.isdecimal() else None


def _ask(job: str, field: str) -> str:
    """The SLURM plugin strips most SLURM_ variables before it starts a step. Empty if unknown."""
    command = ["squeue", "--noheader", f"--jobs={job}", f"--format={field}"]
    environment = {k: v for k, v in os.environ.items() if not k.startswith("SQUEUE_")}
    environment["SLURM_TIME_FORMAT"] = "%s"
    try:
        return subprocess.check_output(command, env=environment, text=True, timeout=120).strip()
    except (OSError, subprocess.SubprocessError):
        return ""
