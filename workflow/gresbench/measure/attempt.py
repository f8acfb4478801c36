"""One process's attempt at a case, from opening its devices to the record of how it ended."""

import os
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, cast

from gresbench import frameworks, suites
from gresbench.core import files
from gresbench.core.case import short_hash
from gresbench.core.errors import CaseError, GresbenchError, gist
from gresbench.core.interfaces import (
    Benchmark,
    DeviceCpus,
    DeviceRequest,
    Layout,
    Mean,
    Peers,
    Session,
)
from gresbench.core.jobs import Target
from gresbench.core.record import DataFacts, Record
from gresbench.data import arrays, local, text
from gresbench.data.shards import open_split
from gresbench.data.sources import Dataset
from gresbench.machine import cpus, host, monitor, network, software
from gresbench.machine.counters import Reading
from gresbench.measure import caches, mailbox, ranks
from gresbench.measure.harness import Harness


@dataclass(frozen=True)
class Placement:
    """This process's part in the attempt."""

    device_cpus: DeviceCpus | None  # of the devices that the job holds on this node, if divided
    granted: int  # how many those devices are
    rank: int = 0
    folder: Path = Path()  # where ranks meet
    caches: str | None = None  # the folder for compiled code
    only: int | None = None  # the one of the case's devices on this node that it drives, if not all
    mean: Mean | None = None  # over independent processes
    report_held: Callable[[list[str]], None] | None = None  # gets the GPUs that were not free


class Input(NamedTuple):
    data: Any = None  # as a suite's `build` takes it. None is synthetic input
    facts: DataFacts | None = None


@contextmanager
def open_input(dataset: Dataset | None, target: Target) -> Iterator[Input]:
    """Enter it once on each node, and before the framework is loaded."""
    if dataset is None:
        yield Input()
        return
    is_staged = bool(target.stage_to) and dataset.kind == "images"
    data: Any
    with ExitStack() as stack:
        if dataset.kind == "arrays":
            data, facts = arrays.read(dataset.arrays), arrays.describe(dataset.arrays)
        elif dataset.kind == "text":
            data = text.read_words(dataset.originals)
            facts = {"kind": "real", "fingerprint": text.fingerprint(data), "images": len(data)}
        else:
            data = open_split(dataset.shards, "train")
            facts = data.description()
        if is_staged:
            data = stack.enter_context(local.staged(data, target.stage_to or ""))
        yield Input(data, cast(DataFacts, {**facts, "source": dataset.source, "staged": is_staged}))


def attempt(
    started: Record, placement: Placement, source: AbstractContextManager[Input]
) -> tuple[Record, Benchmark | None]:
    """This process's record, and the benchmark if it ran to its end."""
    running = _Attempt(started, placement)
    try:
        return running.measure(source)
    except Exception as error:
        return failure(running.record, error), None


def failure(record: Record, error: Exception) -> Record:
    """The record of an attempt that this error ended. Call it while handling the error."""
    if isinstance(error, GresbenchError):
        return record.ending(error.status if isinstance(error, CaseError) else "failed", str(error))
    traceback.print_exc()
    where = f" in {sys.executable}" if isinstance(error, ImportError) else ""
    return record.ending("failed", f"{type(error).__name__}: {gist(error)}{where}")


def watching(started: Record, only: int | None = None) -> AbstractContextManager[monitor.Monitor]:
    first = started.on_device or 0
    ordinals = range(first, first + started.case.devices_per_node)
    return monitor.watching(started.target.device_kind, ordinals, only)


def train_dir(record: Record) -> Path:
    place = [str(part) for part in (record.on_node, record.on_device) if part is not None]
    name = "@".join([f"{record.case.model}-{record.case.id}-r{record.repeat}", *place])
    return Path(record.case.train_dir or "", record.run, record.target.name, name)


class _Attempt:
    """`record` holds what is known so far, so that a failed attempt keeps its provenance."""

    def __init__(self, started: Record, placement: Placement) -> None:
        self.record, self._placement = started, placement
        self._case, self._target = started.case, started.target
        self._layout = ranks.layout_of(started.case)
        self._counters_before: list[Reading] = []

    def measure(self, source: AbstractContextManager[Input]) -> tuple[Record, Benchmark]:
        case, target, placement = self._case, self._target, self._placement
        framework = frameworks.get(case.framework)
        if case.train_dir:
            files.make_writable_folder(train_dir(self.record), "train_dir")
        with ExitStack() as stack:  # all that forks comes before the framework is loaded
            gpus = stack.enter_context(watching(self.record, placement.only))
            node, packages = host.describe() | {"gpus": gpus.gpus()}, software.installed_versions()
            self.record = replace(self.record, hardware=[node], software={"packages": packages})
            data, data_facts = stack.enter_context(source)
            self.record = replace(self.record, dataset=data_facts)
            # Before the ranks meet, so none of them has opened a GPU yet.
            if placement.report_held and (held := gpus.held_by_others()) is not None:
                placement.report_held(held)
            transport = None
            if case.nodes > 1 and target.device_kind == "gpu":
                transport = stack.enter_context(network.watching_nccl(placement.folder))

            with (
                self._keeping_counters(gpus),
                caches.kept(placement.caches, framework, case, node, packages),
            ):
                session, node_cpus = self._open_session()
                self._note_environment(session)
                harness = Harness(case, session, data)
                # A rank for each device may be bound to its share, but the record is of them all.
                used_cpus = node_cpus if self._layout is Layout.PER_DEVICE else _usable_cpus()
                observed = harness.benchmark.observed() | {"cpus": used_cpus}
                self.record = replace(self.record, observed=observed)
                if harness.benchmark.reads_counters:
                    self._counters_before = gpus.counters()
                figures = harness.run(placement.mean)

            telemetry = gpus.summary(figures.windows)
            if self._counters_before:
                self._add_counters(telemetry, gpus)
            if case.nodes > 1:
                observed = observed | {"transport": transport() if transport else "TCP"}
            self.record = replace(
                self.record,
                observed=observed,
                telemetry=telemetry,
                hardware=[host.describe() | {"gpus": gpus.gpus()}],  # with the framework's settings
                software={"packages": packages, "libraries": software.loaded_libraries()},
            )
        ended = self.record.ending("ok", result=figures.result, metrics=figures.metrics)
        return ended, harness.benchmark

    def _add_counters(self, telemetry: list[dict[str, Any]], gpus: monitor.Monitor) -> None:
        before = self._counters_before or [{} for _ in telemetry]
        for gpu, first, last in zip(telemetry, before, gpus.counters(), strict=True):
            gpu["counters"] = {"before": first, "after": last}

    @contextmanager
    def _keeping_counters(self, gpus: monitor.Monitor) -> Iterator[None]:
        """If a process that has one GPU to itself crashes, they may say why."""
        try:
            yield
        except Exception as error:
            is_crash = not isinstance(error, CaseError) or error.status == "failed"
            if is_crash and self._layout is Layout.INDEPENDENT and (telemetry := gpus.summary([])):
                self._add_counters(telemetry, gpus)
                self.record = replace(self.record, telemetry=telemetry)
            raise

    def _note_environment(self, session: Session) -> None:
        environment = session.environment()
        if self._target.modules:  # pip knows nothing of their libraries, and a default can move
            environment["modules"] = os.environ.get("LOADEDMODULES")
        self.record = replace(
            self.record, environment=environment, environment_id=short_hash(environment)
        )

    def _open_session(self) -> tuple[Session, int]:
        """Also gives the number of CPUs that the case has on this node."""
        case, target, placement = self._case, self._target, self._placement
        has_slurm_gpus = target.partition is not None and target.device_kind == "gpu"
        if not has_slurm_gpus:
            require_cpus(target, placement)
        if device_cpus := cpus_of_devices(self.record, placement):
            os.sched_setaffinity(0, [cpu for share in device_cpus for cpu in share])
        node_cpus = _usable_cpus()
        peers = None
        if self._layout is not Layout.INDEPENDENT and (count := ranks.count(case)) > 1:
            peers = Peers(placement.rank, mailbox.meet(placement.folder, placement.rank, count))
        driven = device_cpus if target.device_kind == "cpu" else []
        request = DeviceRequest(
            target.device_kind,
            case.devices_per_node,
            first=self.record.on_device or 0,
            only=placement.only,
            granted=placement.granted,
            exactly=must_see_no_more_gpus(self.record),
            cpus=[driven[placement.only]] if driven and placement.only is not None else driven,
            peers=peers,
            settings=suites.get(case.suite).settings.get(case.framework, {}),
        )
        session = frameworks.get(case.framework).open_session(case, request)
        if has_slurm_gpus and not device_cpus:
            require_cpus(
                target, placement, node_cpus
            )  # last, since missing GPUs are the greater fault
        return session, node_cpus


def cpus_of_devices(record: Record, placement: Placement) -> DeviceCpus:
    """Of the case's devices on this node. Empty for GPUs that may use all of the job's CPUs."""
    shares, size, on_device = placement.device_cpus, record.target.cpus_per_device, record.on_device
    if shares is None and size and (record.target.device_kind == "cpu" or on_device is not None):
        shares = cpus.deal(cpus.usable_cores(), placement.granted, size)
    if shares is None:
        return []
    return shares if on_device is None else [shares[on_device]]


def require_cpus(target: Target, placement: Placement, usable: int | None = None) -> None:
    count, share = placement.granted, target.cpus_per_device or 0
    if (usable := usable or _usable_cpus()) < count * share:
        raise CaseError(
            "wrong_device",
            f"asked for {count} x {share} CPUs, but only {usable} can be used; "
            "lower `cpus_per_device` or `devices_per_node`",
        )


def must_see_no_more_gpus(record: Record) -> bool:
    """With the whole node, a job is given all of its GPUs, whatever it asks for.

    But if `each_device` was told of too few, the others would pass for measured.
    """
    target = record.target
    count_is_stated = target.gpus_by_node and record.on_device is not None
    has_slurm_gpus = target.partition is not None and target.device_kind == "gpu"
    return has_slurm_gpus and (count_is_stated or not target.exclusive)


def _usable_cpus() -> int:
    return len(os.sched_getaffinity(0))
