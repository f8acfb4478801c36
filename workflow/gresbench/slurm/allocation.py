"""The allocation that this process runs in."""

import os
import subprocess

from gresbench.errors import CaseError


def job_id() -> str | None:
    return os.environ.get("SLURM_JOB_ID")


def require_partition(wanted: str) -> None:
    """Sites' submit filters can move a job, and its figures would then carry the wrong name."""
    job = job_id()
    if job is None:
        raise CaseError("wrong_device", f"asked for partition {wanted}, but this is no SLURM job")
    found = os.environ.get("SLURM_JOB_PARTITION") or _ask_for_partition(job)
    if found != wanted:
        raise CaseError(
            "wrong_device",
            f"asked for partition {wanted}, but job {job} is in {found or 'an unknown one'}",
        )


def _ask_for_partition(job: str) -> str:
    """The SLURM plugin strips most SLURM_ variables before it starts a step."""
    command = ["squeue", "--noheader", f"--jobs={job}", "--format=%P"]
    answer = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    return answer.stdout.strip()
