"""Where to measure, and the jobs that do it."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

RESULTS = Path("results")  # holds a folder for each run
SETUP_MINUTES = MINUTES_PER_CASE = 10  # the default time limit is made of these
SOURCE_KEYS = ("python", "container", "build")  # each says where a framework comes from


@dataclass(frozen=True)
class Target:
    name: str
    device_kind: str
    devices_per_node: list[int]
    partition: str | None = None  # None is this machine
    gpu_type: str | None = None
    cpus_per_device: int | None = None  # None lets this machine's GPUs use all of its CPUs
    mem_per_device: int | Literal["site"] | None = None  # MB
    time_limit: int | None = None  # minutes
    account: str | None = None
    qos: str | None = None
    constraint: str | None = None
    reservation: str | None = None
    nodes: list[int] = field(default_factory=lambda: [1])
    nodelist: list[str] = field(default_factory=list)  # empty is the whole partition
    exclusive: bool = False
    share_nodes: bool = False
    each_node: bool = False
    each_device: bool = False
    max_wait: int | None = None  # minutes
    cost_per_device_hour: float | None = None
    modules: list[str] = field(default_factory=list)
    python: str | None = None
    container: str | None = None
    stage_to: str | None = None
    frameworks: dict[str, dict[str, Any]] = field(default_factory=dict)  # keys for just one
    build: str | None = None  # only `for_framework` sets it
    cluster: str | None = None
    one_switch: bool = False
    gpus_by_node: bool = False  # SLURM does not count them, and a job gets all those of its nodes
    device_memory: int | None = None  # MB, if the config gives it

    @property
    def megabytes_per_device(self) -> int | None:
        """None if no amount is asked for."""
        return None if self.mem_per_device == "site" else self.mem_per_device

    @property
    def sizes(self) -> list[tuple[int, int]]:
        """The devices over all nodes, and the nodes, of each job that it allows."""
        sizes = [(count, 1) for count in self.devices_per_node] if 1 in self.nodes else []
        return sizes + [(n * max(self.devices_per_node), n) for n in self.nodes if n > 1]

    def for_framework(self, framework: str) -> "Target":
        """The target as that framework's jobs see it."""
        keys = overridden(self.frameworks.get(framework, {}))
        return replace(self, frameworks={}, **keys)

    def defining_settings(self) -> dict[str, Any]:
        """The settings that decide what is being measured."""
        keys = (
            *("partition", "device_kind", "gpu_type", "constraint", "cpus_per_device"),
            *("exclusive", "each_node", "each_device", "modules", "python", "container"),
            *("build", "stage_to", "cluster", "one_switch"),
        )
        return {key: getattr(self, key) for key in keys}


def overridden(keys: dict[str, Any]) -> dict[str, Any]:
    """The keys, with None for those that they cancel: one source replaces every other source."""
    return dict.fromkeys(SOURCE_KEYS if keys.keys() & SOURCE_KEYS else ()) | keys


@dataclass(frozen=True)
class EnvironmentChoice:
    """Where a target's jobs find one framework."""

    target: str
    framework: str
    kind: Literal["given", "own", "venv", "conda", "image"]  # own is Snakemake's Python
    reason: str
    build: str | None = None
    path: str | None = None  # of the virtual environment, conda's file or the image
    warning: str | None = None  # why it will not be able to use the GPUs
    passed_over: bool = False  # it was not built, so jobs try Snakemake's Python


@dataclass(frozen=True)
class TooLarge:
    """A case that is in none of a target's jobs, since it cannot fit a device's memory."""

    target: str
    case_id: str
    message: str


class Key(NamedTuple):
    """One row of measurements.csv. Only `each_node` and `each_device` fill in the last three."""

    target: str
    case_id: str
    repeat: int
    on_node: str | None = None
    on_device: int | None = None
    on_pair: str | None = None


@dataclass(frozen=True)
class Job:
    target: str
    name: str  # unique on its target
    repeat: int  # from 1
    devices: int  # allocated, over all its nodes
    case_ids: list[str]
    minutes_per_case: int = MINUTES_PER_CASE
    nodes: int = 1
    hosts: list[str] = field(default_factory=list)  # the nodes that it must run on, if any
    on_node: str | None = None  # with `each_node`, the node that this job measures
    each_device: bool = False  # its cases take one device, and run on each in turn
    on_pair: str | None = None  # with `each_node`, as "a,b". Its `repeat` is then the round

    @property
    def id(self) -> str:
        return f"{self.target}/{self.name}"

    @property
    def devices_per_node(self) -> int:
        return self.devices // self.nodes

    @property
    def keys(self) -> list[Key]:
        """What it measures, in order."""
        devices = range(self.devices) if self.each_device else [None]
        return [
            Key(self.target, case_id, self.repeat, self.on_node, device, self.on_pair)
            for case_id in self.case_ids
            for device in devices
        ]


def log_of(plan_id: str, target: str, job_name: str) -> str:
    """Where benchmark.smk keeps a job's log, within the run's folder."""
    return f"logs/{plan_id}/{target}/{job_name}.log"
