"""One attempt at one case on one node, from opening its devices to the record of how it ended."""

import os
import sys
import traceback
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gresbench.core import files
from gresbench.core.case import short_hash
from gresbench.core.errors import CaseError, GresbenchError, gist
from gresbench.core.record import Record
from gresbench.data import local
from gresbench.data.sources import Dataset
from gresbench.frameworks.tensorflow import load_tensorflow
from gresbench.machine import cpus, host, monitor, network, software
from gresbench.measure import caches, order, runners
from gresbench.measure.lockstep import Agree, in_lockstep
from gresbench.measure.order import Hands
from gresbench.suites.aibenchmark.catalog import SUITE as AI_BENCHMARK

if TYPE_CHECKING:
    from gresbench.frameworks.tensorflow.devices import Devices

Facts = dict[str, Any]  # what is known by the time an attempt ends, however it ends


@dataclass(frozen=True)
class Seat:
    """This process's part in the attempt."""

    hands: Hands
    granted: int  # the devices that the job holds on this node
    rank: int = 0
    folder: Path = Path()  # where ranks meet
    only: int | None = None  # the one of the case's devices that it drives, if not all
    agree: Agree = bool  # with the processes that drive the others
    caches: str | None = None  # the folder for compiled code


def attempt(started: Record, dataset: Dataset | None, seat: Seat) -> tuple[Record, Any]:
    """The record, and the runner if the case ran to its end in this process."""
    if started.case.suite == AI_BENCHMARK:
        return each_device_alone(started, seat), None
    return _ending(started, lambda facts: _measure(started, dataset, seat, facts))


def each_device_alone(started: Record, seat: Seat) -> Record:
    """Measure every device in a process of its own, all at once. This one stays as it is."""

    def on_one_device(index: int, agree: Agree) -> Record:
        own = replace(seat, only=index, agree=agree)
        return _ending(started, lambda facts: _measure(started, None, own, facts))[0]

    try:
        each = in_lockstep(started.case.devices, on_one_device)
    except CaseError as error:
        return started.ending(error.status, str(error))
    if failed := [record for record in each if record.result is None]:
        return failed[0]
    results = [record.result for record in each if record.result]
    device_seconds = [result["step_seconds"] for result in results]
    slowest = [max(step) for step in zip(*device_seconds, strict=True)]
    together = {
        "samples": sum(result["samples"] for result in results),
        "step_seconds": slowest,
        "elapsed_seconds": sum(slowest),
        "device_step_seconds": device_seconds,
    }
    nodes = [node for record in each for node in record.hardware or ()]
    return replace(
        each[0],
        result=results[0] | together,
        observed=(each[0].observed or {}) | {"devices": len(each)},
        hardware=[nodes[0] | {"gpus": [gpu for node in nodes for gpu in node["gpus"]]}],
        telemetry=[gpu for record in each for gpu in record.telemetry or ()],
    )


def _ending(started: Record, measure: Callable[[Facts], Any]) -> tuple[Record, Any]:
    """The record of however `measure` ends, and what it returned."""
    facts: Facts = {}
    try:
        returned = measure(facts)
    except CaseError as error:
        return started.ending(error.status, str(error), **facts), None
    except GresbenchError as error:
        return started.ending("failed", str(error), **facts), None
    except Exception as error:
        traceback.print_exc()
        where = f" in {sys.executable}" if isinstance(error, ImportError) else ""
        message = f"{type(error).__name__}: {gist(error)}{where}"
        return started.ending("failed", message, **facts), None
    return started.ending("ok", **facts), returned


def _measure(record: Record, dataset: Dataset | None, seat: Seat, facts: Facts) -> runners.Runner:
    case, target = record.case, record.target
    if case.train_dir:
        files.make_writable_folder(train_dir(record), "train_dir")
    first = record.on_device or 0
    ordinals = (
        range(first, first + case.devices_per_node) if seat.only is None else [first + seat.only]
    )
    with ExitStack() as stack:  # all that forks comes before TensorFlow is loaded
        gpus = stack.enter_context(monitor.watching(target.device_kind, ordinals))
        facts["hardware"] = [host.describe() | {"gpus": gpus.gpus()}]
        facts["software"] = {"packages": software.installed_versions()}
        data = None
        if dataset:
            data, description = runners.open_data(dataset)
            is_staged = bool(target.stage_to) and dataset.kind == "images"
            facts["dataset"] = description | {"source": dataset.source, "staged": is_staged}
            if is_staged:
                data = stack.enter_context(local.staged(data, target.stage_to or ""))
        uses_nccl = case.nodes > 1 and target.device_kind == "gpu"
        transport = stack.enter_context(network.watching_nccl(seat.folder)) if uses_nccl else None

        compiling = stack.enter_context(ExitStack())
        if seat.caches:
            node, packages = facts["hardware"][0], facts["software"]["packages"]
            compiling.enter_context(caches.kept(Path(seat.caches), case, node, packages))
        devices = _open_devices(record, seat)
        facts["environment"] = devices.environment()
        if target.modules:  # pip knows nothing of their libraries, and a default version can move
            facts["environment"]["modules"] = os.environ.get("LOADEDMODULES")
        facts["environment_id"] = short_hash(facts["environment"])

        from gresbench.frameworks.tensorflow.outcomes import outcomes

        with outcomes():
            runner = runners.build(case, devices, data, seat.agree)
            facts["observed"] = runner.observed() | {"cpus": len(os.sched_getaffinity(0))}
            result = runner.timed()
        compiling.close()
        facts["telemetry"] = gpus.summary(result.pop("windows"))
        facts["hardware"] = [host.describe() | {"gpus": gpus.gpus()}]  # now with our own settings
        facts["software"]["libraries"] = software.loaded_libraries()
        if case.nodes > 1:  # CPU devices exchange by gRPC
            facts["observed"]["transport"] = transport() if transport else "TCP"
    facts["result"] = result
    return runner


def _open_devices(record: Record, seat: Seat) -> "Devices":
    target, case = record.target, record.case
    shared_out_by_slurm = target.partition is not None and target.device_kind == "gpu"
    if not shared_out_by_slurm:
        _require_cpus(record, seat)
    if hands := _hands(record, seat):
        os.sched_setaffinity(0, [cpu for hand in hands for cpu in hand])

    load_tensorflow(case)
    from gresbench.frameworks.tensorflow import devices
    from gresbench.frameworks.tensorflow import multi_worker as workers

    peers = None
    if case.nodes > 1:
        peers = workers.Peers(seat.rank, order.meet(seat.folder, seat.rank, case.nodes))
    if target.device_kind == "cpu":
        assert hands is not None
        return devices.open_cpus(hands if seat.only is None else [hands[seat.only]], peers)
    opened = devices.open_gpus(
        case.devices_per_node,
        # With the whole node, a job is given all of its GPUs, whatever it asks for.
        exactly=shared_out_by_slurm and not target.exclusive,
        only=seat.only,
        first=record.on_device or 0,
        granted=seat.granted,
        peers=peers,
    )
    if shared_out_by_slurm and not hands:
        _require_cpus(record, seat)  # last, since missing GPUs are the greater fault
    return opened


def _hands(record: Record, seat: Seat) -> Hands:
    """The CPUs of the case's devices. None for GPUs that may use all of the job's."""
    hands, share = seat.hands, record.target.cpus_per_device
    must_divide = record.target.device_kind == "cpu" or record.on_device is not None
    if hands is None and share and must_divide:
        hands = cpus.deal(cpus.usable_cores(), seat.granted, share)
    return hands if hands is None or record.on_device is None else [hands[record.on_device]]


def _require_cpus(record: Record, seat: Seat) -> None:
    count, share = seat.granted, record.target.cpus_per_device or 0
    if (usable := len(os.sched_getaffinity(0))) < count * share:
        raise CaseError(
            "wrong_device",
            f"asked for {count} x {share} CPUs, but only {usable} can be used; "
            "lower `cpus_per_device` or `devices_per_node`",
        )


def train_dir(record: Record) -> Path:
    place = [str(part) for part in (record.on_node, record.on_device) if part is not None]
    own = "@".join([f"{record.case.model}-{record.case.id}-r{record.repeat}", *place])
    return Path(record.case.train_dir or "", record.run, record.target.name, own)
