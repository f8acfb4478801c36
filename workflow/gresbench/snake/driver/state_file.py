"""What the driver and its followers tell each other, in files that every login node can see.

Only the run's lock says whether the driver is alive. What is measured, only the records say.
"""

from dataclasses import asdict, dataclass, field
from pathlib import Path

from gresbench.core import files
from gresbench.slurm.job_states import JobState

FORMAT_VERSION = 1


@dataclass(frozen=True)
class DriverState:
    plan: str
    host: str
    pid: int
    user: str
    command: str  # that goes on with the run
    log: str | None  # within the run's folder, if its output goes there
    started: str
    stopped: str | None = None  # when it was told to stop
    ended: str | None = None  # None after a kill
    jobs: dict[str, JobState] = field(default_factory=dict)  # those for SLURM, by id


def lock_of(run: Path) -> Path:
    return run / ".work" / "lock"


def stop_request_of(run: Path) -> Path:
    return run / ".work" / "stop"


def _path(run: Path) -> Path:
    return run / ".work" / "driver.state"


def write(state: DriverState, run: Path) -> None:
    files.write_json(_path(run), {"format_version": FORMAT_VERSION, **asdict(state)})


def read(run: Path) -> DriverState | None:
    """Of the latest driver. Runs of earlier releases have none."""
    try:
        stored = files.read_stored(_path(run), FORMAT_VERSION)
        stored["jobs"] = {job_id: JobState(**state) for job_id, state in stored["jobs"].items()}
        return DriverState(**stored)
    except FileNotFoundError:
        return None
    except (KeyError, TypeError, AttributeError) as error:
        raise files.damaged(_path(run), error) from None
