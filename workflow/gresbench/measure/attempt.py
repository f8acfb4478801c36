"""One attempt at one case, from opening its devices to writing its record."""

import os
import traceback
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gresbench import files, records
from gresbench.case import short_hash
from gresbench.data.shards import open_split
from gresbench.data.sources import Dataset
from gresbench.engine import load_tensorflow
from gresbench.errors import CaseError, GresbenchError, gist
from gresbench.records import Record
from gresbench.slurm import allocation

if TYPE_CHECKING:
    from gresbench.engine.devices import Devices
    from gresbench.engine.run import Run


def attempt(
    run: Path, started: Record, dataset: Dataset | None, hands: list[list[int]] | None
) -> None:
    facts: dict[str, Any] = {}  # what is known by the time the attempt ends, however it ends
    measured = None
    try:
        measured = _measure(started, dataset, hands, facts)
        ended = started.ending("ok", **facts)
    except CaseError as error:
        ended = started.ending(error.status, str(error), **facts)
    except GresbenchError as error:
        ended = started.ending("failed", str(error), **facts)
    except Exception as error:
        traceback.print_exc()
        ended = started.ending("failed", f"{type(error).__name__}: {gist(error)}", **facts)
    records.write(ended, run)
    if measured and started.case.train_dir:  # after the record, which a full disk must not cost
        from gresbench.engine import checkpoints

        print(f"saved {checkpoints.save(measured.replicas, ended.case, _train_dir(ended))}")


def _measure(
    record: Record, dataset: Dataset | None, hands: list[list[int]] | None, facts: dict[str, Any]
) -> "Run":
    if record.target.partition:
        allocation.require_partition(record.target.partition)
    if record.case.train_dir:
        files.make_writable_folder(_train_dir(record), "train_dir")
    devices = _open_devices(record, hands)
    facts["environment"] = devices.environment()
    facts["environment_id"] = short_hash(facts["environment"])
    split = None
    if dataset:
        split = open_split(dataset.shards, "train")
        facts["dataset"] = split.description() | {"source": dataset.source}

    from gresbench.engine.run import Run
    from gresbench.engine.timer import Listener

    run = Run(record.case, devices, split)
    facts["observed"] = run.observed() | {"cpus": len(os.sched_getaffinity(0))}
    facts["result"] = run.result(run.measure(Listener()))
    return run


def _open_devices(record: Record, hands: list[list[int]] | None) -> "Devices":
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
        return devices.open_cpus(hands)
    opened = devices.open_gpus(count, exactly=shared_out_by_slurm)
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
