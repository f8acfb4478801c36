"""Joins the ranks of a case: by NCCL (RCCL on AMD) for GPUs, and by gloo for CPU devices."""

import itertools
import statistics
from datetime import timedelta

import torch
from torch import distributed

from gresbench.core.interfaces import Mean, Peers

# Ranks wait this long for one that is still compiling. The job notices a dead one at once.
_TIMEOUT = timedelta(minutes=30)


def join(peers: Peers, device: torch.device) -> Mean:
    """Starts the default process group. Returns the mean over the ranks."""
    host, _, port = peers.addresses[0].rpartition(":")
    rank, count = peers.rank, len(peers.addresses)
    store = distributed.TCPStore(host, int(port), count, is_master=rank == 0, timeout=_TIMEOUT)
    on_gpu = device.type != "cpu"
    distributed.init_process_group(
        "nccl" if on_gpu else "gloo",
        store=store,
        rank=rank,
        world_size=count,
        timeout=_TIMEOUT,
        device_id=device if on_gpu else None,
    )
    turns = itertools.count()

    def mean(value: float) -> float:
        """Through the store, since a collective on the GPU would wait for the queued steps."""
        key = f"gresbench/mean/{next(turns)}"
        store.set(f"{key}/{rank}", repr(value))
        if rank == 0:
            values = store.multi_get([f"{key}/{other}" for other in range(count)])
            store.set(key, repr(statistics.fmean(map(float, values))))
        return float(store.get(key))

    return mean


def extend_timeout(group: distributed.ProcessGroup) -> None:
    """A new group does not get the default group's. With NCCL it would give up after 10 minutes."""
    distributed.distributed_c10d._set_pg_timeout(_TIMEOUT, group)  # as torchtitan does


def backend() -> str:
    return str(distributed.get_backend())
