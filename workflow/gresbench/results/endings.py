"""Why a job left cases unmeasured. A job that never starts, or is killed, writes no record."""

from dataclasses import asdict, dataclass
from pathlib import Path

from gresbench.core import files

FORMAT_VERSION = 1
DISK_FULL = "the disk or quota that holds the run was full"


@dataclass(frozen=True)
class Ending:
    plan: str
    job: str  # target/name
    cause: str
    log: str  # within the run's folder
    slurm_job_id: str | None = None


def write(ending: Ending, run: Path) -> bool:
    """Returns False if there is one already: a job knows more of its own end than SLURM does."""
    path = run / "records" / "endings" / ending.plan / f"{ending.job}.json"
    try:
        files.write_json(
            path, {"format_version": FORMAT_VERSION, **asdict(ending)}, overwrite=False
        )
    except FileExistsError:
        return False
    return True


def read_run(run: Path) -> list[Ending]:
    return [_read(path) for path in sorted(run.glob("records/endings/*/*/[!.]*.json"))]


def _read(path: Path) -> Ending:
    try:
        return Ending(**files.read_stored(path, FORMAT_VERSION))
    except TypeError as error:
        raise files.damaged(path, error) from None
