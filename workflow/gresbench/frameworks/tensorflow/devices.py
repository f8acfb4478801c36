"""TensorFlow's session: opens the devices of a case, and refuses to go on with any others."""

import functools
import os
import time
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from gresbench.core.errors import CaseError
from gresbench.core.interfaces import DeviceCpus, DeviceRequest, Mark, Mean, Peers
from gresbench.core.plurals import counted
from gresbench.core.record import Environment
from gresbench.core.timing import Step
from gresbench.frameworks.tensorflow import errors, multi_worker
from gresbench.frameworks.tensorflow.marks import Interpret, Marks
from gresbench.machine import cpus, gpus, software

HOST = "/device:CPU:0"
_GPU_QUEUE_DEPTH = 2  # steps; with one, a mark that starts late would empty the queue


@dataclass(frozen=True)
class Devices:
    kind: str  # gpu or cpu
    names: tuple[str, ...]  # as tf.device takes them
    model: str
    compute_capability: tuple[int, int] | None = None  # the lowest, for NVIDIA GPUs
    cpus: DeviceCpus = field(default_factory=list)  # of each CPU device
    across_nodes: Any = None  # the strategy, if these are one rank's devices among several
    rank: int = 0
    queue_depth: int = 0  # on CPUs, a call returns when its work is done

    def __len__(self) -> int:
        return len(self.names)

    @property
    def strategy(self) -> Any:
        return self.across_nodes or _mirrored_strategy(self.names)

    @functools.cached_property
    def mean_over_ranks(self) -> Mean | None:
        """None on one node."""
        return multi_worker.mean_over_ranks(self.across_nodes, HOST) if self.across_nodes else None

    @functools.cached_property
    def _marks(self) -> Marks:
        return Marks(self.names, HOST, self.queue_depth)

    def mark(self) -> Mark:
        return self._marks.mark() if self.queue_depth else time.perf_counter()

    def seconds(self, start: Mark, end: Mark) -> float:
        return float(end.result() - start.result() if self.queue_depth else end - start)

    def result_of(self, vectors: Sequence[Any], interpret: Interpret) -> Step | Future[Step]:
        """What a step returns, given a float32 vector from each device. It does not wait."""
        if self.queue_depth:
            return self._marks.carry(vectors, interpret)
        return interpret(np.mean([vector.numpy() for vector in vectors], axis=0).tolist())

    def wait(self) -> None:
        if self.across_nodes is None:
            tf.test.experimental.sync_devices()
            return
        for name in self.names:  # TensorFlow's own call would try the other ranks' devices too
            with tf.device(name):
                tf.raw_ops.SyncDevice()

    @property
    def total(self) -> int:
        """On all nodes."""
        return int(self.across_nodes.num_replicas_in_sync) if self.across_nodes else len(self)

    def environment(self) -> Environment:
        libraries = {"tensorflow": tf.__version__, "keras": keras.__version__}
        if self.kind == "gpu":
            libraries |= software.cuda_libraries()
        else:
            libraries["onednn"] = "on" if _onednn_is_on() else "off"
        return {
            "device_kind": self.kind,
            "device_name": self.model,
            "driver": gpus.driver_version() if self.kind == "gpu" else None,
            "framework": "tensorflow",
            "libraries": libraries,
        }

    def outcomes(self) -> AbstractContextManager[None]:
        return errors.as_outcomes()


def _onednn_is_on() -> bool:
    return os.environ["TF_ENABLE_ONEDNN_OPTS"].lower() not in ("0", "false")


@functools.cache  # two strategies over the same devices would mix up their collectives
def _mirrored_strategy(names: tuple[str, ...]) -> Any:
    return tf.distribute.MirroredStrategy(list(names))


def open_gpus(request: DeviceRequest) -> Devices:
    visible, granted = tf.config.list_physical_devices("GPU"), request.granted or request.count
    if len(visible) < granted or (request.exactly and len(visible) > granted):
        advice = (
            "; check the driver with nvidia-smi, and install the CUDA libraries with "
            "`gresbench install` (for tf-cnn and AIBenchmark, with "
            "`make install ACCELERATOR=cuda` or the package's [cuda] extra)"
        )
        raise CaseError(
            "wrong_device",
            f"asked for {counted(granted, 'GPU')} but TensorFlow sees {len(visible)} "
            f"(CUDA_VISIBLE_DEVICES={os.environ.get('CUDA_VISIBLE_DEVICES', 'unset')})"
            + ("" if visible else advice),
        )
    chosen = visible[request.first : request.first + request.count]
    used, peers = chosen if request.only is None else [chosen[request.only]], request.peers
    tf.config.set_visible_devices(used, "GPU")
    details = [tf.config.experimental.get_device_details(gpu) for gpu in chosen]
    capabilities = [gpu["compute_capability"] for gpu in details if gpu.get("compute_capability")]
    return Devices(
        kind="gpu",
        names=tuple(f"/device:GPU:{index}" for index in range(len(used))),
        model=" + ".join(sorted({gpu.get("device_name", "unknown GPU") for gpu in details})),
        compute_capability=min(capabilities, default=None),
        across_nodes=multi_worker.join(peers, "gpu", len(used)) if peers else None,
        rank=peers.rank if peers else 0,
        queue_depth=_GPU_QUEUE_DEPTH,
    )


def gpu_bytes() -> int:
    """The memory that TensorFlow may use on the first GPU."""
    from tensorflow.python.client import device_lib

    listed = device_lib.list_local_devices()
    return next(int(device.memory_limit) for device in listed if device.device_type == "GPU")


def set_threads(intra: int, inter: int) -> None:
    """The threads for one operation, and the operations at once. With 0, TensorFlow chooses."""
    tf.config.threading.set_intra_op_parallelism_threads(intra)
    tf.config.threading.set_inter_op_parallelism_threads(inter)


def open_cpus(
    shares: DeviceCpus, peers: Peers | None = None, *, intra: int = 0, inter: int = 0
) -> Devices:
    """One logical device for each list of CPUs. Call this before TensorFlow computes anything.

    Unless `intra` and `inter` say otherwise, each kind of pool has a thread for each of its CPUs.
    """
    size = len(shares[0])
    every_cpu = [cpu for share in shares for cpu in share]
    earlier_threads = cpus.threads()
    cpus.confine(every_cpu)
    tf.config.set_visible_devices([], "GPU")
    set_threads(intra or size, inter or len(every_cpu))
    tf.config.set_logical_device_configuration(
        tf.config.list_physical_devices("CPU")[0],
        [tf.config.LogicalDeviceConfiguration() for _ in shares],
    )
    across_nodes = multi_worker.join(peers, "cpu", len(shares)) if peers else None
    tf.config.list_logical_devices()  # starts each device's pool in turn, then the shared one
    pools = [thread for thread in cpus.threads() if thread not in earlier_threads]
    # A rank's pools cannot be told from its server's threads, so they share the node's CPUs.
    homes = [share for share in shares for _ in range(intra or len(share))]
    for thread, share in zip([] if peers else pools, homes, strict=False):
        os.sched_setaffinity(thread, share)
    return Devices(
        kind="cpu",
        names=tuple(f"/device:CPU:{index}" for index in range(len(shares))),
        model=cpus.device_name(size),
        cpus=[] if peers else shares,
        across_nodes=across_nodes,
        rank=peers.rank if peers else 0,
    )
