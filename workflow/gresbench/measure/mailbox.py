"""The folder through which a job and its workers talk: one task, and a report from each rank."""

import json
import socket
import time
from dataclasses import asdict, dataclass
from pathlib import Path

from gresbench.core import files
from gresbench.core.errors import CaseError
from gresbench.core.interfaces import DeviceCpus
from gresbench.core.program import Surroundings
from gresbench.core.record import Record
from gresbench.data.sources import Dataset
from gresbench.results import records

# An event is the removal of a file, which works on a full disk.
RECORDED, SAVED = "until-recorded", "until-saved"
POLL_SECONDS = 0.2
_MEETING_SECONDS = 600


@dataclass(frozen=True)
class Task:
    started: Record
    dataset: Dataset | None
    device_cpus: DeviceCpus | None
    granted: int  # devices that the job holds on a node; more than the case's with `each_device`
    caches: str | None = None  # the folder for compiled code
    only_looks: bool = False  # at who holds the case's GPUs, and runs nothing
    surroundings: Surroundings | None = None  # of a case that runs a program


def write_task(task: Task, folder: Path) -> None:
    records.write_file(task.started, folder / "started.json")
    files.write_json(folder / "task.json", asdict(task) | {"started": None})
    for event in (RECORDED, SAVED):
        (folder / event).touch()


def read_task(folder: Path) -> Task:
    stored = json.loads((folder / "task.json").read_bytes())
    dataset = stored["dataset"] and Dataset(**stored["dataset"])
    started = records.read_file(folder / "started.json")
    surroundings = stored.get("surroundings") and Surroundings(**stored["surroundings"])
    return Task(**stored | {"started": started, "dataset": dataset, "surroundings": surroundings})


def report(record: Record, rank: int, folder: Path) -> None:
    records.write_file(record, folder / f"rank-{rank}.json")


def reports(folder: Path) -> dict[int, Record]:
    return {rank: records.read_file(path) for rank, path in _by_rank(folder, "rank").items()}


def report_held(held: list[str], rank: int, folder: Path) -> None:
    files.write_json(folder / f"held-{rank}.json", held)


def held(folder: Path) -> list[str] | None:
    """What the ranks said of GPUs that were not free. None if none of them could look."""
    found = [json.loads(path.read_bytes()) for path in _by_rank(folder, "held").values()]
    return [sentence for of_rank in found for sentence in of_rank] if found else None


def why_not_started(folder: Path) -> str | None:
    """The exception that boot.py met. A rank that srun ended may have left an empty file."""
    said = (path.read_text("utf-8", "replace") for path in folder.glob("unstarted-*"))
    return min(filter(None, said), default=None)


def announce(event: str, folder: Path) -> None:
    (folder / event).unlink()


def wait_for(event: str, folder: Path) -> None:
    while any(path.name == event for path in folder.iterdir()):
        time.sleep(POLL_SECONDS)


def meet(folder: Path, rank: int, ranks: int) -> list[str]:
    """Every rank's host:port. Each picks a free port: a fixed one could be another job's."""
    with socket.socket() as reserved:
        reserved.bind(("", 0))
        address = f"{socket.gethostname()}:{reserved.getsockname()[1]}"
        files.write_json(folder / f"address-{rank}.json", address)
        deadline = time.monotonic() + _MEETING_SECONDS
        while len(found := _by_rank(folder, "address")) < ranks:
            if time.monotonic() > deadline:
                raise CaseError("failed", f"only {len(found)} of {ranks} ranks came")
            time.sleep(POLL_SECONDS)
    return [json.loads(path.read_bytes()) for path in found.values()]


def _by_rank(folder: Path, kind: str) -> dict[int, Path]:
    """By listing the folder. NFS remembers for a minute that a name was not there."""
    found = {int(path.stem.partition("-")[2]): path for path in folder.glob(f"{kind}-*.json")}
    return dict(sorted(found.items()))
