"""One attempt at one case, from opening its devices to writing its record."""

import os
import traceback
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gresbench import files, records
from gresbench.case import AI_BENCHMARK, short_hash
from gresbench.data.sources import Dataset
from gresbench.engine import load_tensorflow
from gresbench.errors import CaseError, GresbenchError, gist
from gresbench.measure import runners
from gresbench.measure.lockstep import Agree, in_lockstep
from gresbench.records import Record
from gresbench.slurm import allocation

if TYPE_CHECKING:
    from gresbench.engine.devices import Devices

Hands = list[list[int]] | None  # each device's CPUs
Facts = dict[str, Any]  # what is known by the time an attempt ends, however it ends


def attempt(run: Path, started: Record, dataset: Dataset | None, hands: Hands) -> None:
    if started.case.suite == AI_BENCHMARK:
        records.write(each_device_alone(started, hands), run)
        return
    ended, runner = _ending(started, lambda facts: _measure(started, dataset, hands, facts))
    records.write(ended, run)
    if runner and started.case.train_dir:  # after the record, which a full disk must not cost
        from gresbench.engine import checkpoints

        print(f"saved {checkpoints.save(runner.replicas, ended.case, _train_dir(ended))}")


def each_device_alone(started: Record, hands: Hands) -> Record:
    """Measure every device in a process of its own, all at once. This one stays as it is."""

    def on_one_device(index: int, agree: Agree) -> Record:
        ended, _ = _ending(started, lambda own: _measure(started, None, hands, own, index, agree))
        return ended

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
    observed = (each[0].observed or {}) | {"devices": len(each)}
    return replace(each[0], result=results[0] | together, observed=observed)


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
        return started.ending("failed", f"{type(error).__name__}: {gist(error)}", **facts), None
    return started.ending("ok", **facts), returned


def _measure(
    record: Record,
    dataset: Dataset | None,
    hands: Hands,
    facts: Facts,
    only: int | None = None,
    agree: Agree = bool,
) -> runners.Runner:
    if record.target.partition:
        allocation.require_partition(record.target.partition)
    if record.case.train_dir:
        files.make_writable_folder(_train_dir(record), "train_dir")
    devices = _open_devices(record, hands, only)
    facts["environment"] = devices.environment()
    facts["environment_id"] = short_hash(facts["environment"])
    data = None
    if dataset:
        data, description = runners.open_data(dataset)
        facts["dataset"] = description | {"source": dataset.source}

    from gresbench.engine.outcomes import outcomes

    with outcomes():
        runner = runners.build(record.case, devices, data, agree)
        facts["observed"] = runner.observed() | {"cpus": len(os.sched_getaffinity(0))}
        facts["result"] = runner.timed()
    return runner


def _open_devices(record: Record, hands: Hands, only: int | None) -> "Devices":
    """All of the case's devices, or `only` one of them."""
    target, count = record.target, record.case.devices
    shared_out_by_slurm = target.partition is not None and target.device_kind == "gpu"
    if not shared_out_by_slurm:
        _require_cpus(record)
    if hands:
        os.sched_setaffinity(0, [cpu for hand in hands for cpu in hand])

    load_tensorflow(record.case)
    from gresbench.engine import devices

    if target.device_kind == "cpu":
        assert hands is not None
        return devices.open_cpus(hands if only is None else [hands[only]])
    opened = devices.open_gpus(count, exactly=shared_out_by_slurm, only=only)
    _require_cpus(record)  # last, since missing GPUs are the greater fault
    return opened


def _require_cpus(record: Record) -> None:
    count, share = record.case.devices, record.target.cpus_per_device or 0
    if (usable := len(os.sched_getaffinity(0))) < count * share:
        raise CaseError(
            "wrong_device",
            f"asked for {count} x {share} CPUs, but only {usable} can be used; "
            "lower `cpus_per_device` or `devices_per_node`",
        )


def _train_dir(record: Record) -> Path:
    own = f"{record.case.model}-{record.case.id}-r{record.repeat}"
    return Path(record.case.train_dir or "", record.run, record.target.name, own)
