"""What a process is told of its place: its placeholders' values, and its environment variables."""

import re
from collections.abc import Mapping
from typing import Any

from gresbench.core.case import Case
from gresbench.core.program import Node
from gresbench.suites.command import placeholders

_OF_THE_RANK = ("RANK", "LOCAL_RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE", "NODE_RANK")
_GPU_MASKS = ("HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES")
# Snakemake and the job's script have replaced the user's values, for gresbench's own processes.
_THREADS = re.compile(r"(OMP|GOTO|OPENBLAS|MKL|NUMEXPR)_NUM_THREADS|VECLIB_MAXIMUM_THREADS")
# These describe the worker's step. They would mislead MPI, Lightning, and the program's own srun.
_OF_THE_STEP = re.compile(
    r"SLURM_(STEP_?ID|STEP_(NODELIST|NUM_\w+|TASKS_PER_NODE|LAUNCHER_PORT|RESV_PORTS)|SRUN_COMM_\w+"
    r"|PROCID|LOCALID|GTIDS|TASK_PID|CPU_BIND\w*|MPI_TYPE|LABELIO|KILL_BAD_EXIT|DISTRIBUTION"
    r"|TRES_PER_TASK|LAUNCH_NODE_IPADDR)"
)


def inherited(environment: Mapping[str, str]) -> dict[str, str]:
    return {
        name: value
        for name, value in environment.items()
        if not (_THREADS.fullmatch(name) or _OF_THE_STEP.fullmatch(name))
    }


def places(case: Case, launch: str, node: Node) -> list[dict[str, Any]]:
    """The placeholders' values for each of this node's processes."""
    per_node = case.devices_per_node if launch == "per_device" else 1
    nodes = 1 if launch == "once" else case.nodes
    address, _, port = node.master.rpartition(":")
    shared = {
        **{key: getattr(case, key) for key in ("devices", "nodes", "devices_per_node")},
        **{key: getattr(case, key) for key in ("precision", "batch_size", "global_batch_size")},
        "cpus_per_device": node.cpus_per_device,
        "device_kind": node.device_kind,
        "hosts": ",".join(node.hosts),
        "node_rank": node.rank,
        "world_size": nodes * per_node,
        "local_world_size": per_node,
        "master_addr": address,
        "master_port": port,
    }
    return [
        {
            **shared,
            "rank": node.rank * per_node + index,
            "local_rank": index,
            "gpu_ids": ",".join(node.gpu_ids[index::per_node]),
        }
        for index in range(per_node if node.rank < nodes else 0)
    ]


def of_process(place: Mapping[str, Any], launch: str, node: Node) -> dict[str, str]:
    found = {name: place[name.lower()] for name in (*_OF_THE_RANK, "MASTER_ADDR", "MASTER_PORT")}
    # Each process sees all of the case's GPUs on its node, or NCCL could not use NVLink.
    masks = node.gpu_masks or ["CUDA_VISIBLE_DEVICES"]
    found |= dict.fromkeys(masks, ",".join(node.gpu_ids))
    found["PYTHONUNBUFFERED"] = 1  # so that the log is up to date, also after a kill
    if launch == "per_device":
        found["OMP_NUM_THREADS"] = node.cpus_per_device
    if node.on_slurm:
        found |= _slurm(place, launch)
    return {name: str(value) for name, value in found.items()}


def of_entry(
    given: Mapping[str, str | None], place: Mapping[str, Any], node: Node
) -> dict[str, str | None]:
    """What `env` changes. None unsets a variable."""
    found = {name: text and placeholders.filled(text, place) for name, text in given.items()}
    # Or the mask that gresbench has set would win, as HIP's does over CUDA's on AMD's cards.
    if mask := next((name for name in _GPU_MASKS if name in found), None):
        return dict.fromkeys(node.gpu_masks, found[mask]) | found
    return found


def _slurm(place: Mapping[str, Any], launch: str) -> dict[str, Any]:
    """As if srun had started these processes. With `once`, srun and mpirun start one a device."""
    per_node = 1 if launch == "per_node" else place["devices_per_node"]
    tasks = per_node * place["nodes"]
    cpus = place["cpus_per_device"] * place["devices_per_node"] // per_node
    found = {
        **dict.fromkeys(("SLURM_NTASKS", "SLURM_NPROCS"), tasks),
        **dict.fromkeys(("SLURM_CPUS_PER_TASK", "SRUN_CPUS_PER_TASK"), cpus),
        "SLURM_NTASKS_PER_NODE": per_node,
        "SLURM_TASKS_PER_NODE": f"{per_node}(x{place['nodes']})",
        "SLURM_OVERLAP": 1,  # the worker's step holds all of the job's CPUs and GPUs
    }
    if launch != "once":
        found |= {"SLURM_PROCID": place["rank"], "SLURM_LOCALID": place["local_rank"]}
    return found
