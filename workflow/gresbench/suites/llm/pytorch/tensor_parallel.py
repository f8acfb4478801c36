"""Tensor parallelism for training, as Megatron does it, with sequence parallelism.

A device has some of each layer's heads, of its feed-forward width, and of the vocabulary. Between
the layers it has some of the tokens. The parts are plain tensors, which FSDP then shards as it
would a smaller model. So tied embeddings, uneven vocabularies and fp8 need no cases of their own.
"""

from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from gresbench.suites.llm.catalog import Shape, span
from gresbench.suites.llm.pytorch.model import Llama

# The operators that the compiler knows. Their Python wrappers change names between releases.
_collectives = torch.ops._c10d_functional


@dataclass(frozen=True)
class TensorGroup:
    """The devices that make one replica, and this one's place among them."""

    size: int = 1
    rank: int = 0
    name: str = ""  # of the process group

    def span(self, length: int) -> slice:
        return span(length, self.rank, self.size)

    def part_of(self, shape: Shape) -> Shape:
        rows = self.span(shape.vocabulary)
        return replace(
            shape,
            heads=shape.heads // self.size,
            kv_heads=shape.kv_heads // self.size,
            ffn=shape.ffn // self.size,
            vocabulary=rows.stop - rows.start,
        )

    def cut(self, whole: Tensor, size: torch.Size) -> Tensor:
        """This device's part of a weight, given the size of that part."""
        for axis, (length, kept) in enumerate(zip(whole.shape, size, strict=True)):
            if kept != length:
                return whole.narrow(axis, self.span(length).start, kept)
        return whole

    def gather(self, rows: Tensor) -> Tensor:
        """Every device's rows, in order."""
        return _Gather.apply(rows, self.size, self.name) if self.size > 1 else rows

    def gather_tokens(self, rows: Tensor, count: int) -> Tensor:
        """Undoes the split of `scatter_tokens`."""
        gathered = self.gather(rows)
        return gathered if len(gathered) == count else gathered[:count]

    def scatter_tokens(self, partial: Tensor) -> Tensor:
        """Sums [batch, position, width] over the devices, and gives each an equal part as rows."""
        rows = partial.flatten(0, 1)
        if padding := -len(rows) % self.size:
            rows = functional.pad(rows, (0, 0, 0, padding))
        return _Scatter.apply(rows, self.size, self.name)


def _all_gather(rows: Tensor, size: int, name: str) -> Tensor:
    gathered = _collectives.all_gather_into_tensor(rows.contiguous(), size, name)
    return _collectives.wait_tensor(gathered)  # on a GPU it is the stream that waits


def _reduce_scatter(rows: Tensor, size: int, name: str) -> Tensor:
    reduced = _collectives.reduce_scatter_tensor(rows.contiguous(), "sum", size, name)
    return _collectives.wait_tensor(reduced)


class _Gather(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, size: int, name: str) -> Tensor:
        context.group = size, name
        return _all_gather(rows, size, name)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return _reduce_scatter(gradient, *context.group), None, None


class _Scatter(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, size: int, name: str) -> Tensor:
        context.group = size, name
        return _reduce_scatter(rows, size, name)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return _all_gather(gradient, *context.group), None, None


class _OnAllTokens(nn.Module):
    """Gives a layer's part the tokens of all devices, and keeps this device's of the result."""

    def __init__(self, layer: nn.Module, group: TensorGroup, batch: int, length: int) -> None:
        super().__init__()
        self.layer, self.group, self.batch, self.length = layer, group, batch, length

    def forward(self, rows: Tensor, *more: Any) -> Tensor:
        x = self.group.gather_tokens(rows, self.batch * self.length)
        return self.group.scatter_tokens(self.layer(x.view(self.batch, self.length, -1), *more))


class Embedding(nn.Module):
    """This device's span of the vocabulary. It sets the format that all later layers compute in."""

    def __init__(self, weight: Tensor, group: TensorGroup, first: int, dtype: torch.dtype) -> None:
        super().__init__()
        self.weight, self.group, self.first, self.dtype = weight, group, first, dtype

    def forward(self, tokens: Tensor) -> Tensor:
        if self.group.size == 1:
            return functional.embedding(tokens, self.weight).to(self.dtype)
        rows = tokens - self.first
        wrapped = rows % len(self.weight)  # on one row, the others' tokens would slow the backward
        found = functional.embedding(wrapped, self.weight).to(self.dtype)
        return self.group.scatter_tokens(found * (rows == wrapped)[..., None])


def connect_blocks(part: Llama, group: TensorGroup, batch: int, length: int) -> None:
    """`part` was built from `group.part_of` the shape."""
    if group.size == 1:
        return
    for block in part.blocks:
        block.attention = _OnAllTokens(block.attention, group, batch, length)
        block.feed_forward = _OnAllTokens(block.feed_forward, group, batch, length)
