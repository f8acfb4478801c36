"""Why a job left cases unmeasured. A job that never starts, or is killed, writes no record."""

from dataclasses import asdict, dataclass
from pathlib import Path

from gresbench.core import files, shapes
from gresbench.results import damage
from gresbench.results.damage import OnDamage

FORMAT_VERSION = 2
_FIRST_WITH_CHECKSUM = 2
DISK_FULL = "the disk or quota that holds the run was full"
MAKE_ROOM = "Free some space on the disk that holds the run, and start it again."


@dataclass(frozen=True)
class Ending:
    plan: str
    job: str  # target/name
    cause: str
    log: str  # within the run's folder
    slurm_job_id: str | None = None


def _path(ending: Ending, run: Path) -> Path:
    return run / "records" / "endings" / ending.plan / f"{ending.job}.json"


def write(ending: Ending, run: Path) -> bool:
    """Returns False if there is one already: a job knows more of its own end than SLURM does."""
    try:
        files.write_stored(_path(ending, run), FORMAT_VERSION, asdict(ending), overwrite=False)
    except FileExistsError:
        return False
    return True


def read_run(run: Path, on_damage: OnDamage = damage.warn) -> list[Ending]:
    def read(path: Path) -> Ending:
        stored, _ = files.read_versioned(path, FORMAT_VERSION, _FIRST_WITH_CHECKSUM)
        with files.reading(path):
            ending = Ending(**stored)
            shapes.require(ending, Ending)
        if path != _path(ending, run):
            raise damage.misnamed(path)
        return ending

    found = damage.stored_files(run / "records" / "endings", on_damage)
    return list(damage.read_each(found, read, on_damage))
