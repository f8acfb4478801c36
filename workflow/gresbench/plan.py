"""A plan: the targets, cases and jobs of one invocation. Jobs read it instead of the config."""

import secrets
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from gresbench import files
from gresbench.case import Case
from gresbench.data.sources import Dataset

FORMAT_VERSION = 2  # adds keys to version 1, each with a default that reads it as it was meant
SETUP_MINUTES = MINUTES_PER_CASE = 10  # the default time limit is made of these


@dataclass(frozen=True)
class Target:
    name: str
    device_kind: str
    devices_per_node: list[int]
    partition: str | None = None  # None is this machine
    gpu_type: str | None = None
    cpus_per_device: int | None = None  # None, for this machine's GPUs, is all of its CPUs
    mem_per_device: int | None = None  # MB
    time_limit: int | None = None  # minutes
    account: str | None = None
    qos: str | None = None
    constraint: str | None = None
    reservation: str | None = None

    def hardware(self) -> dict[str, Any]:
        """The settings that decide what is being measured."""
        keys = ("partition", "device_kind", "gpu_type", "constraint", "cpus_per_device")
        return {key: getattr(self, key) for key in keys}


@dataclass(frozen=True)
class Job:
    target: str
    name: str  # unique on its target
    repeat: int  # from 1
    devices: int
    case_ids: list[str]
    minutes_per_case: int = MINUTES_PER_CASE


@dataclass(frozen=True)
class Plan:
    run: str
    preset: str | None
    targets: dict[str, Target]
    datasets: dict[str, Dataset]
    cases: dict[str, Case]
    jobs: dict[str, Job]  # by target/name
    notes: list[str]
    config: dict[str, Any]  # with presets and this machine's devices spelled out
    # Two invocations that intend the same have equal plans.
    id: str = field(default="", compare=False)
    packages: dict[str, str] = field(default_factory=dict, compare=False)

    def job(self, target: str, name: str) -> Job:
        return self.jobs[f"{target}/{name}"]

    def dataset_of(self, case: Case) -> Dataset | None:
        return self.datasets[case.dataset] if case.dataset else None

    def time_limit(self, job: Job) -> int | None:
        """In minutes. A job on this machine has none unless its target sets one."""
        target = self.targets[job.target]
        if target.time_limit is None and target.partition is not None:
            return SETUP_MINUTES + job.minutes_per_case * len(job.case_ids)
        return target.time_limit

    def following(self, previous: "Plan | None") -> "Plan":
        """This plan, with an id that sorts after the previous one's and is never used twice."""
        number = _number(previous.id) + 1 if previous else 1
        return replace(self, id=f"{number:03d}-{secrets.token_hex(2)}")


def log_of(plan_id: str, target: str, job_name: str) -> str:
    """Where benchmark.smk keeps a job's log, within the run's folder."""
    return f"logs/{plan_id}/{target}/{job_name}.log"


def _number(plan_id: str) -> int:
    return int(plan_id.partition("-")[0])


def _path(run: Path, plan_id: str) -> Path:
    return run / "records" / "plans" / f"{plan_id}.json"


def store(plan: Plan, run: Path) -> None:
    if not _path(run, plan.id).exists():
        stored = {"format_version": FORMAT_VERSION, **asdict(plan)}
        files.write_json(_path(run, plan.id), stored, overwrite=False)


def load(run: Path, plan_id: str) -> Plan:
    path = _path(run, plan_id)
    stored = files.read_stored(path, FORMAT_VERSION)
    try:
        parts: dict[str, Any] = {
            "targets": {key: Target(**value) for key, value in stored["targets"].items()},
            "datasets": {key: Dataset(**value) for key, value in stored["datasets"].items()},
            "cases": {key: Case.from_stored(value) for key, value in stored["cases"].items()},
            "jobs": {key: Job(**value) for key, value in stored["jobs"].items()},
        }
        return Plan(**stored | parts)
    except (KeyError, TypeError, AttributeError) as error:
        raise files.damaged(path, error) from None


def latest(run: Path) -> Plan | None:
    ids = [path.stem for path in (run / "records" / "plans").glob("[0-9]*-????.json")]
    return load(run, max(ids, key=_number)) if ids else None
