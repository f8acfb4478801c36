"""The Llama architecture. Parallelism, precision and the KV cache are all applied from outside."""

import zlib
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from gresbench.suites.llm.catalog import Shape

ROPE_BASE, NORM_EPSILON = 500_000.0, 1e-5
_WEIGHT_DEVIATION = 0.02

Rotation = tuple[Tensor, Tensor]  # cosines and sines, as [position, half a head]
# Takes queries, keys and values as [batch, head, position, head size].
Attend = Callable[[Tensor, Tensor, Tensor], Tensor]


def causal_attention(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    return functional.scaled_dot_product_attention(
        queries, keys, values, is_causal=True, enable_gqa=True
    )


def rotation_of(positions: Tensor, head_size: int) -> Rotation:
    pairs = torch.arange(0, head_size, 2, device=positions.device, dtype=torch.float32)
    angles = positions[:, None].float() * ROPE_BASE ** (-pairs / head_size)
    return angles.cos(), angles.sin()


def _rotated(heads: Tensor, rotation: Rotation) -> Tensor:
    cos, sin = (part.to(heads.dtype) for part in rotation)
    first, second = heads.chunk(2, dim=-1)
    return torch.cat((first * cos - second * sin, second * cos + first * sin), dim=-1)


class Attention(nn.Module):
    """The rows of `qkv` are in groups: a KV head's queries, its key, and its value.

    So any equal split of those rows gives each device whole heads, which it counts for itself.
    """

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.group, self.head_size = shape.heads // shape.kv_heads, shape.head_size
        self.qkv = nn.Linear(shape.width, shape.qkv_width, bias=False)
        self.out = nn.Linear(shape.heads * shape.head_size, shape.width, bias=False)

    def forward(self, x: Tensor, rotation: Rotation, attend: Attend) -> Tensor:
        groups = self.qkv(x).unflatten(-1, (-1, self.group + 2, self.head_size))
        parts = groups.split((self.group, 1, 1), dim=-2)
        queries, keys, values = (part.flatten(2, 3).transpose(1, 2) for part in parts)
        attended = attend(_rotated(queries, rotation), _rotated(keys, rotation), values)
        return self.out(attended.transpose(1, 2).flatten(2))


class FeedForward(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.gate = nn.Linear(shape.width, shape.ffn, bias=False)
        self.up = nn.Linear(shape.width, shape.ffn, bias=False)
        self.down = nn.Linear(shape.ffn, shape.width, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return self.down(functional.silu(self.gate(x)) * self.up(x))


class Block(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.attention_norm = nn.RMSNorm(shape.width, NORM_EPSILON)
        self.attention = Attention(shape)
        self.feed_forward_norm = nn.RMSNorm(shape.width, NORM_EPSILON)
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
        self.norm = nn.RMSNorm(shape.width, NORM_EPSILON)
        self.head = nn.Linear(shape.width, shape.vocabulary, bias=False)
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
