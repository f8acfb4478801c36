"""Activation checkpointing: a block keeps less for the backward pass, and computes it again."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.utils.checkpoint import (
    CheckpointPolicy,
    checkpoint,
    create_selective_checkpoint_contexts,
)

_aten = torch.ops.aten
_PRODUCTS = (_aten.mm.default, _aten._scaled_mm.default)
# A block's products are qkv, out, gate, up and down. Every other one is kept, as in torchtitan,
# but the backward pass has no use for what `down` gives.
_KEPT_PRODUCTS = (0, 2)
_ALWAYS_KEPT = (
    _aten._scaled_dot_product_cudnn_attention.default,
    _aten._scaled_dot_product_efficient_attention.default,
    _aten._scaled_dot_product_flash_attention.default,
    _aten._scaled_dot_product_flash_attention_for_cpu.default,
    _aten.max.default,  # one number, from which fp8 takes a tensor's scale
    torch.ops._c10d_functional.reduce_scatter_tensor.default,
)


def _plainly(block: Callable[..., Tensor], *inputs: Any) -> Tensor:
    return block(*inputs)


def _fully(block: Callable[..., Tensor], *inputs: Any) -> Tensor:
    return checkpoint(block, *inputs, use_reentrant=False, preserve_rng_state=False)


def _selectively(block: Callable[..., Tensor], *inputs: Any) -> Tensor:
    return checkpoint(
        block, *inputs, use_reentrant=False, preserve_rng_state=False, context_fn=_selection
    )


def _selection() -> Any:
    products: Counter[bool] = Counter()  # so far, in the first pass and in the second

    def policy(context: Any, operator: Any, *_arguments: Any, **_keywords: Any) -> CheckpointPolicy:
        is_kept = operator in _ALWAYS_KEPT
        if operator in _PRODUCTS:
            is_kept = products[context.is_recompute] in _KEPT_PRODUCTS
            products[context.is_recompute] += 1
        return CheckpointPolicy.MUST_SAVE if is_kept else CheckpointPolicy.PREFER_RECOMPUTE

    return create_selective_checkpoint_contexts(policy)


# By the option `activation_checkpointing`. Each takes a block and its inputs.
RUNNERS: dict[str, Callable[..., Tensor]] = {
    "none": _plainly,
    "selective": _selectively,
    "full": _fully,
}
