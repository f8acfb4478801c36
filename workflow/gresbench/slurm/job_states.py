"""What the dispatcher tells others of a job."""

from dataclasses import dataclass
from typing import Literal

SILENCE = "SLURM stopped answering"  # a job that is given up for this may still be in its queue


@dataclass(frozen=True)
class Outcome:
    failure: str | None  # None if all went well
    slurm_id: str | None = None


@dataclass(frozen=True)
class JobState:
    """For a person who follows the run."""

    state: Literal["left", "queued", "running", "done", "failed"]
    slurm_id: str | None = None
    detail: str = ""  # why it waits or failed, or the nodes that it runs on
