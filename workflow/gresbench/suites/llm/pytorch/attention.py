"""Causal attention with grouped queries, on a fused kernel wherever PyTorch has one.

Flash attention and cuDNN take fewer KV heads than query heads, but need 16 bits and Ampere. The
efficient kernel serves float32 and older cards, but only with a KV head for every query head.
Given fewer, PyTorch falls back in silence to plain products, which store every score.
"""

import functools

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend


def causal_attention(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    keys, values = _as_the_kernel_needs(queries, keys), _as_the_kernel_needs(queries, values)
    return functional.scaled_dot_product_attention(
        queries, keys, values, is_causal=True, enable_gqa=keys.size(1) != queries.size(1)
    )


def kernel_for(queries: Tensor, keys: Tensor) -> str:
    """That `causal_attention` uses on such tensors, such as flash_attention."""
    return str(_choice(queries, _as_the_kernel_needs(queries, keys)).name).lower()


def _as_the_kernel_needs(queries: Tensor, kv_heads: Tensor) -> Tensor:
    group = queries.size(1) // kv_heads.size(1)
    if group == 1 or _fuses_groups(queries.device, queries.dtype, queries.size(3)):
        return kv_heads
    by_position = kv_heads.transpose(1, 2)[:, :, :, None]
    return by_position.expand(-1, -1, -1, group, -1).flatten(2, 3).transpose(1, 2)


@torch.compiler.assume_constant_result
def _fuses_groups(device: torch.device, dtype: torch.dtype, head_size: int) -> bool:
    return bool(_choice_for_groups(device, dtype, head_size) != SDPBackend.MATH)


@functools.cache
def _choice_for_groups(device: torch.device, dtype: torch.dtype, head_size: int) -> SDPBackend:
    queries, keys = (
        torch.empty((1, heads, 128, head_size), dtype=dtype, device=device, requires_grad=True)
        for heads in (4, 2)
    )
    return _choice(queries, keys)


def _choice(queries: Tensor, keys: Tensor) -> SDPBackend:
    grouped = keys.size(1) != queries.size(1)
    choice = torch._fused_sdp_choice(queries, keys, keys, is_causal=True, enable_gqa=grouped)
    return SDPBackend(choice)
