"""Command lines for several processes. `tf-cnn` is always one, so this says what to run instead."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

UPDATES = ("horovod", "distributed_replicated", "distributed_all_reduce", "collective_all_reduce")

# What each launcher calls the number of ranks, and of those on this node. SLURM comes last, since
# mpirun starts its daemons with srun. SLURM_NTASKS is no sign: a batch script has it too.
_SIZES = {
    "HOROVOD_SIZE": "HOROVOD_LOCAL_SIZE",
    "OMPI_COMM_WORLD_SIZE": "OMPI_COMM_WORLD_LOCAL_SIZE",
    "MV2_COMM_WORLD_SIZE": "MV2_COMM_WORLD_LOCAL_SIZE",
    "PMI_SIZE": "MPI_LOCALNRANKS",
    "SLURM_STEP_NUM_TASKS": "",
}


@dataclass(frozen=True)
class Launch:
    ranks: int = 1
    nodes: int | None = None  # None if the launcher does not say


def detect(environment: Mapping[str, str]) -> Launch:
    def count(name: str) -> int:
        value = environment.get(name, "")
        return int(value) if value.isdecimal() else 0

    for total, local in _SIZES.items():
        if ranks := count(total):
            nodes = ranks // count(local) if count(local) else count("SLURM_STEP_NUM_NODES")
            return Launch(ranks, nodes or None)
    return Launch()


def remarks(launch: Launch) -> list[str]:
    if launch.ranks == 1:
        return []
    return [
        f"this is one of {launch.ranks} processes that exchange nothing, so their figures do not "
        "add up to one result, and those on one node may be sharing devices. To measure devices "
        "together, start one process with --num_gpus"
    ]


def instead(values: Any, launch: Launch) -> str:
    """The same training, with the gradients summed by NCCL: as flags, and as a config."""
    if values.variable_update.lower() == "horovod":  # a rank for each device
        nodes = launch.nodes
        devices = launch.ranks // nodes if nodes and launch.ranks > 1 else None
    else:
        nodes, devices = len(values.worker_hosts.strip(",").split(",")), values.num_gpus
    count = devices or "N"
    without = "--job_name" if values.job_name else "mpirun, horovodrun or several srun tasks"
    lines = [
        "gresbench tf-cnn is one process, and cannot join others. For one node, run it once, "
        f"without {without}, and add:",
        f"    --variable_update=replicated --all_reduce_spec=nccl --num_gpus={count}",
    ]
    if not (values.forward_only or values.eval):
        target = {"partition": "PARTITION", "nodes": nodes if nodes and nodes > 1 else "NODES"}
        target |= {"devices_per_node": count, "device_kind": values.device}
        lines += [
            "  For several nodes, run `gresbench run --profile slurm` with this config.yaml:",
            f"    targets: {{cluster: {_flow(target)}}}",
            f"    benchmarks: [{_flow(_benchmark(values))}]",
        ]
        if values.data_dir:
            lines.append(f"    datasets: {{imagenet: {{source: {json.dumps(values.data_dir)}}}}}")
    if not devices:
        lines.append("  N is the number of devices in a node.")
    return "\n".join(lines)


def _benchmark(values: Any) -> dict[str, object]:
    is_scale_fixed = values.use_fp16 and not values.fp16_enable_auto_loss_scale
    keys = {
        "model": values.model.lower(),
        "precision": "fp16" if values.use_fp16 else "tf32",
        "batch_size": values.batch_size,
        "optimizer": values.optimizer,
        "data_format": values.data_format,
        "xla": (values.xla or values.xla_compile) and "true",
        "gradient_repacking": values.gradient_repacking,
        "loss_scale": is_scale_fixed and (values.fp16_loss_scale or 128),
        "weight_decay": values["weight_decay"].present and str(values.weight_decay),
        "data": values.data_dir and "imagenet",
        "distortions": values.data_dir and values.distortions and "true",
        "steps": values.num_batches,
    }
    return {key: value for key, value in keys.items() if value}


def _flow(keys: Mapping[str, object]) -> str:
    return "{" + ", ".join(f"{key}: {value}" for key, value in keys.items()) + "}"
