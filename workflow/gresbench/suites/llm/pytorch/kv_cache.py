"""A layer's static KV cache, and the attention that fills and reads it."""

import math
from typing import NamedTuple, Self

import torch
from torch import Tensor

from gresbench.suites.llm.catalog import CACHE_CHUNK
from gresbench.suites.llm.pytorch.attention import causal_attention


class KvCache(NamedTuple):
    """As [sequence, KV head, position, head size]. Written in place, as a CUDA graph requires."""

    keys: Tensor
    values: Tensor

    @classmethod
    def of(cls, batch: int, heads: int, positions: int, head_size: int, like: Tensor) -> Self:
        # Zeros, since a masked value is still multiplied by 0, and so must be finite.
        size = (batch, heads, math.ceil(positions / CACHE_CHUNK) * CACHE_CHUNK, head_size)
        return cls(like.new_zeros(size), like.new_zeros(size))

    def prefill(self, rows: slice, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        """Attention over the whole prompts of the sequences in `rows`."""
        self.keys[rows, :, : keys.size(2)] = keys
        self.values[rows, :, : keys.size(2)] = values
        return causal_attention(queries, keys, values)

    def decode(self, position: Tensor, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        """Attention for one token of each sequence, which reads the cache once.

        Plain products, not `scaled_dot_product_attention`. Its flash kernel takes no mask, and its
        efficient one gives a head's whole cache to one thread block, so that at a small batch most
        of a GPU idles. Here each chunk is a product of its own, as in Flash-Decoding.
        """
        self.keys[:, :, position] = keys
        self.values[:, :, position] = values
        batch, heads, capacity, head_size = self.keys.shape
        # A KV head's queries are the rows of one matrix.
        grouped = queries.reshape(batch, heads, -1, head_size) * head_size**-0.5
        is_later = torch.arange(capacity, device=position.device) > position
        scores = (grouped @ self.keys.mT).float().masked_fill(is_later, -math.inf)
        weights = scores.softmax(-1).to(values.dtype).unflatten(-1, (-1, CACHE_CHUNK))
        by_chunk = weights.transpose(2, 3) @ self.values.unflatten(2, (-1, CACHE_CHUNK))
        return by_chunk.sum(2).view(queries.shape)
