"""How a training case's devices are arranged: replicas of shards of tensor-parallel groups."""

from dataclasses import dataclass
from typing import Self

from torch import Tensor, distributed
from torch.distributed.device_mesh import DeviceMesh, init_device_mesh
from torch.distributed.tensor import DTensor

from gresbench.core.case import Case
from gresbench.frameworks.pytorch.distributed import extend_timeout
from gresbench.frameworks.pytorch.session import Session
from gresbench.suites.llm.options import LlmOptions, shards_of
from gresbench.suites.llm.pytorch.tensor_parallel import TensorGroup


@dataclass(frozen=True)
class Mesh:
    """Neighbouring ranks, which share a node, make a tensor group, and then a set of shards."""

    copies: int = 1  # of the sharded state
    shards: int = 1
    tensor: TensorGroup = TensorGroup()  # noqa: RUF009 (it is frozen)
    data_rank: int = 0  # which part of the global batch this device takes
    devices: DeviceMesh | None = None  # None on one device

    @classmethod
    def join(cls, case: Case, session: Session) -> Self:
        """Every rank must call it."""
        if session.total == 1:
            return cls()
        split = LlmOptions.of(case).tensor_parallel
        shards = shards_of(case)
        copies = session.total // (shards * split)
        # Each process group takes some GPU memory, so there is none that is not needed.
        sizes = {"copy": copies} if copies > 1 else {}
        sizes |= {"shard": shards} if copies * shards > 1 else {}
        sizes |= {"tensor": split} if split > 1 else {}
        devices = init_device_mesh(
            session.device.type, tuple(sizes.values()), mesh_dim_names=tuple(sizes)
        )
        for group in devices.get_all_groups():
            extend_timeout(group)
        tensor = TensorGroup()
        if split > 1:
            name = devices.get_group("tensor").group_name
            tensor = TensorGroup(split, devices.get_local_rank("tensor"), name)
        return cls(copies, shards, tensor, session.rank // split, devices)

    @property
    def data_parallel(self) -> int:
        return self.copies * self.shards

    @property
    def for_fsdp(self) -> DeviceMesh | None:
        if self.devices is None or self.data_parallel == 1:
            return None
        return self.devices["copy", "shard"] if self.copies > 1 else self.devices["shard"]

    def sum_over(self, axis: str, values: Tensor) -> Tensor:
        """In place, over the devices along `shard` or `tensor`."""
        if (
            self.devices is not None
            and {"shard": self.shards, "tensor": self.tensor.size}[axis] > 1
        ):
            distributed.all_reduce(values, group=self.devices.get_group(axis))
        return values

    def take_from_first_copy(self, values: Tensor) -> None:
        if self.devices is not None and self.copies > 1:
            distributed.broadcast(values, group=self.devices.get_group("copy"), group_src=0)

    def sum_over_all(self, values: Tensor) -> Tensor:
        """In place."""
        if self.devices is not None:
            distributed.all_reduce(values)
        return values

    def shard_of(self, weight: Tensor) -> Tensor:
        """The rows that FSDP gives this device. The last shards may be short, or empty."""
        rows = -(-len(weight) // self.shards)
        first = self.data_rank % self.shards * rows
        return weight[first : first + rows]


def local(tensor: Tensor) -> Tensor:
    """What this device holds of a weight or a gradient."""
    return tensor.to_local() if isinstance(tensor, DTensor) else tensor
