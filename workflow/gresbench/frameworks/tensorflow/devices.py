"""Opens the devices of a case, and refuses to go on with any others."""

import functools
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from gresbench.core.errors import CaseError
from gresbench.frameworks.tensorflow import multi_worker as workers
from gresbench.machine import cpus, gpus, software

HOST = "/device:CPU:0"


@dataclass(frozen=True)
class Devices:
    kind: str  # gpu or cpu
    names: tuple[str, ...]  # as tf.device takes them
    model: str
    compute_capability: tuple[int, int] | None = None  # the lowest, for NVIDIA GPUs
    cpus: list[list[int]] = field(default_factory=list)  # of each CPU device
    across_nodes: Any = None  # the strategy, if these are one rank's devices among several
    rank: int = 0

    def __len__(self) -> int:
        return len(self.names)

    @property
    def strategy(self) -> Any:
        return self.across_nodes or _mirrored_strategy(self.names)

    @functools.cached_property
    def mean_over_ranks(self) -> Callable[[float], float] | None:
        """None on one node."""
        return workers.mean_over_ranks(self.across_nodes) if self.across_nodes else None

    def wait(self) -> None:
        if self.across_nodes is None:
            wait_for_devices()
            return
        for name in self.names:  # TensorFlow's own call would try the other ranks' devices too
            with tf.device(name):
                tf.raw_ops.SyncDevice()

    @property
    def total(self) -> int:
        """On all nodes."""
        return int(self.across_nodes.num_replicas_in_sync) if self.across_nodes else len(self)

    def environment(self) -> dict[str, Any]:
        """What must agree before two measurements may be pooled."""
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


def _onednn_is_on() -> bool:
    return os.environ["TF_ENABLE_ONEDNN_OPTS"].lower() not in ("0", "false")


@functools.cache  # two strategies over the same devices would mix up their collectives
def _mirrored_strategy(names: tuple[str, ...]) -> Any:
    return tf.distribute.MirroredStrategy(list(names))


def wait_for_devices() -> None:
    tf.test.experimental.sync_devices()


def open_gpus(
    count: int,
    *,
    exactly: bool,
    only: int | None = None,
    first: int = 0,
    granted: int | None = None,
    peers: workers.Peers | None = None,
) -> Devices:
    """`count` GPUs from `first` on, or `only` one of them.

    The job must see the `granted` ones, by default `count`, and with `exactly` no more.
    """
    visible, granted = tf.config.list_physical_devices("GPU"), granted or count
    if len(visible) < granted or (exactly and len(visible) > granted):
        advice = (
            "; check the driver with nvidia-smi, and install the CUDA libraries with "
            "`make install ACCELERATOR=cuda` or the package's [cuda] extra"
        )
        raise CaseError(
            "wrong_device",
            f"asked for {granted} GPU(s) but TensorFlow sees {len(visible)} "
            f"(CUDA_VISIBLE_DEVICES={os.environ.get('CUDA_VISIBLE_DEVICES', 'unset')})"
            + ("" if visible else advice),
        )
    chosen = visible[first : first + count]
    used = chosen if only is None else [chosen[only]]
    tf.config.set_visible_devices(used, "GPU")
    details = [tf.config.experimental.get_device_details(gpu) for gpu in chosen]
    capabilities = [gpu["compute_capability"] for gpu in details if gpu.get("compute_capability")]
    return Devices(
        kind="gpu",
        names=tuple(f"/device:GPU:{index}" for index in range(len(used))),
        model=" + ".join(sorted({gpu.get("device_name", "unknown GPU") for gpu in details})),
        compute_capability=min(capabilities, default=None),
        across_nodes=workers.join(peers, "gpu", count) if peers else None,
        rank=peers.rank if peers else 0,
    )


def gpu_bytes() -> int:
    """The memory that TensorFlow may use on the first GPU."""
    from tensorflow.python.client import device_lib

    listed = device_lib.list_local_devices()
    return next(int(device.memory_limit) for device in listed if device.device_type == "GPU")


def open_cpus(hands: list[list[int]], peers: workers.Peers | None = None) -> Devices:
    """One logical device for each list of CPUs. Call this before TensorFlow computes anything."""
    share = len(hands[0])
    every_cpu = [cpu for hand in hands for cpu in hand]
    earlier_threads = _threads()
    confine(every_cpu)
    tf.config.set_visible_devices([], "GPU")
    tf.config.threading.set_intra_op_parallelism_threads(share)
    tf.config.threading.set_inter_op_parallelism_threads(len(every_cpu))
    tf.config.set_logical_device_configuration(
        tf.config.list_physical_devices("CPU")[0],
        [tf.config.LogicalDeviceConfiguration() for _ in hands],
    )
    across_nodes = workers.join(peers, "cpu", len(hands)) if peers else None
    tf.config.list_logical_devices()  # starts each device's pool in turn, then the shared one
    pools = [thread for thread in _threads() if thread not in earlier_threads]
    # A rank's pools cannot be told from its server's threads, so they share the node's CPUs.
    for thread, cpu in zip([] if peers else pools, every_cpu, strict=False):
        os.sched_setaffinity(thread, next(hand for hand in hands if cpu in hand))
    return Devices(
        kind="cpu",
        names=tuple(f"/device:CPU:{index}" for index in range(len(hands))),
        model=f"{cpus.model_name()}, {share} CPU{'s' if share > 1 else ''} per device",
        cpus=[] if peers else hands,
        across_nodes=across_nodes,
        rank=peers.rank if peers else 0,
    )


def confine(allowed: Iterable[int]) -> None:
    """Every thread of this process, and so those that they start."""
    for thread in _threads():
        with suppress(ProcessLookupError):
            os.sched_setaffinity(thread, allowed)


def _threads() -> list[int]:
    """This process's threads, oldest first."""
    return [int(task.name) for task in Path("/proc/self/task").iterdir()]
