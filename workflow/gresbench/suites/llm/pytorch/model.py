"""The Llama architecture. Parallelism and the KV cache are applied from outside.

Each layer computes in the format of its input, whatever format its weights are kept in.
"""

import zlib
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from gresbench.suites.llm.catalog import Shape
from gresbench.suites.llm.pytorch.attention import causal_attention as causal_attention

ROPE_BASE, NORM_EPSILON = 500_000.0, 1e-5
_WEIGHT_DEVIATION = 0.02

Rotation = tuple[Tensor, Tensor]  # cosines and signed sines, as [position, head size]
# Takes queries, keys and values as [batch, head, position, head size].
Attend = Callable[[Tensor, Tensor, Tensor], Tensor]


def rotation_of(positions: Tensor, head_size: int) -> Rotation:
    pairs = torch.arange(0, head_size, 2, device=positions.device, dtype=torch.float32)
    angles = positions[:, None].float() * ROPE_BASE ** (-pairs / head_size)
    cos, sin = angles.cos(), angles.sin()
    return torch.cat((cos, cos), dim=-1), torch.cat((-sin, sin), dim=-1)


def _rotated(heads: Tensor, rotation: Rotation) -> Tensor:
    """Of [batch, position, KV head, head in its group, head size]."""
    cos, sin = (part[:, None, None].to(heads.dtype) for part in rotation)
    halves_swapped = heads.unflatten(-1, (2, -1)).flip(-2).flatten(-2)
    return torch.addcmul(heads * cos, halves_swapped, sin)


class Linear(nn.Linear):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return functional.linear(x, self.weight.to(x.dtype))


class Norm(nn.RMSNorm):
    def __init__(self, width: int) -> None:
        super().__init__(width, NORM_EPSILON)

    def forward(self, x: Tensor) -> Tensor:
        return functional.rms_norm(x, self.normalized_shape, self.weight.to(x.dtype), self.eps)


class Attention(nn.Module):
    """The rows of `qkv` are in groups: a KV head's queries, its key, and its value.

    So any equal split of those rows gives each device whole heads, which it counts for itself.
    """

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.group, self.head_size = shape.heads // shape.kv_heads, shape.head_size
        self.qkv = Linear(shape.width, shape.qkv_width)
        self.out = Linear(shape.heads * shape.head_size, shape.width)

    def forward(self, x: Tensor, rotation: Rotation, attend: Attend) -> Tensor:
        groups = self.qkv(x).unflatten(-1, (-1, self.group + 2, self.head_size))
        queries, keys, values = groups.split((self.group, 1, 1), dim=-2)
        parts = _rotated(queries, rotation), _rotated(keys, rotation), values
        attended = attend(*(part.flatten(2, 3).transpose(1, 2) for part in parts))
        return self.out(attended.transpose(1, 2).flatten(2))


class FeedForward(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.gate = Linear(shape.width, shape.ffn)
        self.up = Linear(shape.width, shape.ffn)
        self.down = Linear(shape.ffn, shape.width)

    def forward(self, x: Tensor) -> Tensor:
        return self.down(functional.silu(self.gate(x)) * self.up(x))


class Block(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.attention_norm = Norm(shape.width)
        self.attention = Attention(shape)
        self.feed_forward_norm = Norm(shape.width)
        self.feed_forward = FeedForward(shape)

    def forward(self, x: Tensor, rotation: Rotation, attend: Attend = causal_attention) -> Tensor:
        x = x + self.attention(self.attention_norm(x), rotation, attend)
        return x + self.feed_forward(self.feed_forward_norm(x))


class Llama(nn.Module):
    """Build it on the meta device, split it, and only then give it `first_weight`s."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        self.embedding = nn.Embedding(shape.vocabulary, shape.width)
        self.blocks = nn.ModuleList(Block(shape) for _ in range(shape.layers))
        self.norm = Norm(shape.width)
        self.head = Linear(shape.width, shape.vocabulary)
        if shape.tied:
            self.head.weight = self.embedding.weight

    def forward(
        self, tokens: Tensor, positions: Tensor, attends: Sequence[Attend] | None = None
    ) -> Tensor:
        """What `head` turns into logits. `attends` gives each layer an attention of its own."""
        x, rotation = self.embedding(tokens), rotation_of(positions, self.shape.head_size)
        for number, block in enumerate(self.blocks):
            x = block(x, rotation, attends[number] if attends else causal_attention)
        return self.norm(x)


def first_weight(name: str, size: Sequence[int], seed: int, device: torch.device) -> Tensor:
    """One whole parameter, in float32. However the model is split, it starts the same."""
    if len(size) == 1:
        return torch.ones(size, device=device)
    generator = torch.Generator(device).manual_seed(zlib.crc32(f"{seed} {name}".encode()))
    return torch.empty(size, device=device).normal_(std=_WEIGHT_DEVIATION, generator=generator)
