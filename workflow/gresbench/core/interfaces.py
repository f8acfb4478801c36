"""What the harness asks of a framework and of a suite.

A framework opens a `Session` on this process's devices. The suite's part for that framework has a
function `build(case, session, data)`, which returns a `Benchmark`. The harness then times it.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any, Protocol

from gresbench.core.case import Case, Options
from gresbench.core.metric import THROUGHPUT, Metric
from gresbench.core.record import Environment, Result
from gresbench.core.timing import Lengths, Step, Timing

Mark = Any  # a point in a device's queue of work, such as a CUDA event
DeviceCpus = list[list[int]]  # the CPUs of each device
# Both wait until every process of the case has called them, and give all the same answer.
Mean = Callable[[float], float]
Agree = Callable[[bool], bool]  # whether all said yes
# What a step gave. A future must be done once the device has reached the next mark. A function may
# wait for the device, so the harness calls it only while the clock is stopped.
StepResult = Step | Future[Step] | Callable[[], Step]
# What a suite's join.py makes of the results of a case's processes. The headline comes first.
Joined = tuple[Result, Sequence[Metric]]


class Layout(StrEnum):
    """How a case's processes map to its devices."""

    PER_NODE = "per_node"  # one rank drives all the devices of its node
    PER_DEVICE = "per_device"  # one rank for each device, and the ranks work as one
    INDEPENDENT = "independent"  # one process for each device of one node; they exchange nothing


@dataclass(frozen=True)
class Peers:
    """The ranks that work as one."""

    rank: int
    addresses: list[str]  # every rank's host, and a free port on it, as host:port


@dataclass(frozen=True)
class DeviceRequest:
    kind: str  # gpu or cpu
    count: int  # the case's devices on this node
    first: int = 0  # where they start among the devices that the job holds
    only: int | None = None  # the one of the `count` that this process drives, if not all
    granted: int | None = None  # the GPUs that the process must see, if more than `count`
    exactly: bool = False  # whether seeing more GPUs than that is wrong too
    cpus: DeviceCpus = field(default_factory=list)  # of the CPU devices that this process drives
    peers: Peers | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)  # the suite's, for this framework


class Session(Protocol):
    """This process's devices, as the framework has opened them."""

    @property
    def queue_depth(self) -> int:
        """How many steps may be queued and unfinished. 0 if a step returns when it has finished."""

    @property
    def mean_over_ranks(self) -> Mean | None:
        """None without peers. It must leave queued steps alone, so exchange on the host."""

    def environment(self) -> Environment:
        """What must agree before two measurements may be pooled."""

    def mark(self) -> Mark:
        """The point after all the work that has been queued. Does not wait."""

    def seconds(self, start: Mark, end: Mark) -> float:
        """The time between two marks. Waits until the device has reached `end`, and no longer."""

    def wait(self) -> None:
        """Until every queue of every device is empty."""

    def outcomes(self) -> AbstractContextManager[None]:
        """Turns the framework's errors into a CaseError where they mean `oom` or `unsupported`."""


class Framework(Protocol):
    """The __init__.py of a folder in frameworks/. Importing it must not load the framework."""

    def cache_variables(self, folder: Path) -> dict[str, str]:
        """Environment variables that keep compiled code at `folder`, unless the user chose one."""

    def open_session(self, case: Case, request: DeviceRequest) -> Session:
        """Loads the framework. Raises CaseError `wrong_device` rather than use other devices."""


class Benchmark:
    """A case, built and ready to run. A subclass needs `step`, `observed` and `samples_per_step`.

    The harness calls the methods in the order in which they stand here.
    """

    # In the case's unit times seconds. Over all ranks, or of one independent process.
    samples_per_step: float
    lengths = Lengths()
    # Whether a step returns only when it has finished. The host's clock then times it.
    waits_for_result = False
    # Whether independent processes only start together, and each then ends by its own clock.
    keeps_own_pace = False
    # Whether each GPU's telemetry gets its error counters, from before and after the steps.
    reads_counters = False

    def __init__(self, case: Case) -> None:
        self.case = case
        self.warmup_steps = Options.of(case).warmup_steps  # None warms up until steady

    def observed(self) -> dict[str, Any]:
        """What will run, which is not always what was asked for: at least precision and devices."""
        raise NotImplementedError

    def time_itself(self, agree: Agree) -> Timing:
        """Replaces `step` and `windows`, in a suite that has `times_itself`."""
        raise NotImplementedError

    def step(self) -> StepResult:
        """Queue one step, and do not wait for it."""
        raise NotImplementedError

    def windows(self) -> Iterable[int | None]:
        """The steps of each timed window, or None to follow `lengths`.

        What a generator does before, between and after its windows is not timed.
        """
        return [Options.of(self.case).steps]

    def check(self, timing: Timing) -> None:
        """Raise CaseError if the work was wrong. The harness has checked losses and skips."""

    def details(self, timing: Timing) -> dict[str, Any]:
        """More keys for the record's result. Ranks that give a `weights_digest` must agree."""
        return {}

    def metrics(self, timing: Timing) -> Sequence[Metric]:
        """The headline first. Empty if there is only the throughput."""
        return []

    def save(self, folder: Path) -> str:
        """Save a checkpoint, for a case that has a `train_dir`. Returns its path."""
        raise NotImplementedError

    def throughput(self, timing: Timing) -> Metric:
        """For `metrics` to list."""
        rate = len(timing.steps) * self.samples_per_step / timing.elapsed_seconds
        return Metric(THROUGHPUT, rate, self.case.unit, "higher")
