"""A record: one attempt at one case, with its outcome, raw timings and provenance.

Its parts are typed dictionaries, because they are stored as JSON: keys that another release has
added pass through unharmed. Older formats lack some keys, so those are `NotRequired`.
"""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, NotRequired, TypedDict

from gresbench.core.case import Case
from gresbench.core.jobs import Key, Target
from gresbench.core.metric import Metric

FINAL = frozenset({"ok", "oom", "diverged", "unsupported"})  # the rest are tried again
TOO_LARGE = "too_large"  # the plan did not queue the case, so there is no record
STATUSES = FINAL | {"wrong_device", "timeout", "failed", "incomplete", "missing", TOO_LARGE}


class Environment(TypedDict):
    """What the measuring process saw before it built the case."""

    device_kind: str
    device_name: str
    driver: str | None
    framework: str
    libraries: dict[str, str]
    modules: NotRequired[str | None]


class Software(TypedDict):
    packages: dict[str, str]
    libraries: NotRequired[dict[str, str]]  # the GPU libraries that the case really loaded


class DataFacts(TypedDict):
    kind: str  # real or generated
    fingerprint: str | None
    images: int  # or examples, or words
    source: str
    bytes: NotRequired[int]
    staged: NotRequired[bool]


class AllocationFacts(TypedDict):
    nodes: list[str]
    queue_wait_seconds: NotRequired[float | None]
    shared: NotRequired[bool | None]  # whether other jobs ran on these nodes
    partition: NotRequired[str]  # that it ran in, which a submit filter may have chosen
    switches: NotRequired[list[str] | None]  # the leaf switch of each node, if SLURM knows them
    oversubscribed: NotRequired[bool]  # whether SLURM was free to put other jobs on its CPUs


class BatchTry(TypedDict):
    batch_size: int
    status: str
    message: str | None
    on_host: bool  # it was the host's memory that ran out


class Result(TypedDict):
    """Raw timings. A suite may store more keys beside these, for its own tables."""

    samples: float  # in the case's unit, times seconds
    elapsed_seconds: float
    step_seconds: list[float]
    warmup_seconds: list[float]
    build_seconds: float
    compile_seconds: float | None
    steady: bool | None
    skipped_steps: int
    first_loss: float | None
    last_loss: float | None
    steps: NotRequired[int]  # if a timed step is not a training step, but an epoch, say
    flops_per_sample: NotRequired[float | None]
    top_1_accuracy: NotRequired[float | None]
    top_5_accuracy: NotRequired[float | None]
    input_wait_share: NotRequired[float]  # of the window, in which a device waited for its input
    input_bound: NotRequired[bool]
    weights_digest: NotRequired[str]
    rank_weights_digests: NotRequired[list[str | None]]
    rank_elapsed_seconds: NotRequired[list[float]]
    device_step_seconds: NotRequired[list[list[float]]]  # of each independent process


# docs/hardware.md lists their keys. Any value may be None, if the device does not offer it.
NodeFacts = dict[str, Any]
GpuFacts = dict[str, Any]
GpuTelemetry = dict[str, Any]


@dataclass(frozen=True)
class Record:
    run: str
    plan: str
    preset: str | None
    job: str
    target: Target
    case: Case
    repeat: int
    attempt: str  # sorts by starting time
    host: str
    gresbench_version: str
    started: str
    ended: str | None = None
    status: str = "incomplete"
    message: str | None = None
    method: int = 1  # the version of the suite's method
    slurm_job_id: str | None = None
    environment: Environment | None = None
    environment_id: str | None = None  # a hash of `environment`
    observed: Mapping[str, Any] | None = None  # precision, layout and exchange, as they ran
    dataset: DataFacts | None = None
    result: Result | None = None  # only if the status is ok
    # The suite's, with the case's headline first. Throughput follows from `result`, and is the
    # headline if this is empty; it is listed only to say where it stands among the others.
    metrics: list[Metric] = field(default_factory=list)
    on_node: str | None = None
    on_device: int | None = None
    on_pair: str | None = None
    allocation: AllocationFacts | None = None
    hardware: list[NodeFacts] | None = None  # each node, with the GPUs that were used
    software: Software | None = None  # of the process that measured
    telemetry: list[GpuTelemetry] | None = None  # each GPU, over the timed window
    batch_search: list[BatchTry] | None = None
    job_seconds: float | None = None  # since the job's previous record, or else its start
    measuring_share: float | None = None  # of those seconds

    @property
    def key(self) -> Key:
        place = self.on_node, self.on_device, self.on_pair
        return Key(self.target.name, self.case.id, self.repeat, *place)

    @property
    def nodes(self) -> list[str]:
        """By SLURM's names, which are usually the short host names."""
        granted = self.allocation.get("nodes") if self.allocation else None
        return granted or [self.host.partition(".")[0]]

    @property
    def partition(self) -> str | None:
        """That it ran in. Earlier releases gave a figure only in the target's own."""
        granted = self.allocation.get("partition") if self.allocation else None
        return granted or (self.target.partition if self.result else None)

    @property
    def switches(self) -> list[str]:
        """The leaf switches of its nodes, each once. Empty if they are not known."""
        return sorted(set((self.allocation.get("switches") if self.allocation else None) or ()))

    @property
    def gpus(self) -> list[GpuFacts]:
        return [gpu for node in self.hardware or () for gpu in node["gpus"]]

    @property
    def failed_device(self) -> int | None:
        """The GPU whose independent process failed first. `gpus` then holds no other."""
        return (self.observed or {}).get("failed_device")

    @property
    def throughput(self) -> float | None:
        if self.result is None:
            return None
        return self.result["samples"] / self.result["elapsed_seconds"]

    def ending(self, status: str, message: str | None = None, **more: Any) -> "Record":
        return replace(self, status=status, message=message, ended=timestamp(), **more)


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def new_attempt() -> str:
    return f"{datetime.now(UTC):%Y%m%dT%H%M%S%f}-{secrets.token_hex(2)}"
