"""fp8 training through torchao, with one scale for each tensor: its fastest recipe."""

import importlib

import torch
from torch import nn

from gresbench.core.errors import CaseError, gist
from gresbench.frameworks.pytorch.session import Session

_ADA = (8, 9)  # the first NVIDIA generation with fp8
_AMD = ("gfx942", "gfx950")  # MI300 and MI350
_ALIGNMENT = 16  # of every side of an fp8 product


def require_hardware(session: Session) -> None:
    if session.kind == "cpu":
        has_fp8 = False
    elif capability := session.compute_capability:
        has_fp8 = capability >= _ADA
    else:
        has_fp8 = torch.cuda.get_device_properties(session.device).gcnArchName.startswith(_AMD)
    if not has_fp8:
        raise CaseError(
            "unsupported",
            f"{session.model} has no fp8 arithmetic, which needs compute capability 8.9 "
            "or an AMD MI300 or later; use bf16",
        )


def require_torchao() -> None:
    try:
        importlib.import_module("torchao.float8")
    except (ImportError, AttributeError) as error:  # the second, if it is for another PyTorch
        raise CaseError(
            "unsupported",
            f"fp8 needs torchao, which does not load beside PyTorch {torch.__version__} "
            f"({gist(error)}); `gresbench install` builds an environment that has it",
        ) from None


def convert(blocks: nn.Module, tokens: int, shards: int, session: Session) -> None:
    """Replaces every linear layer. A CPU emulates the products, which is only of use to tests."""
    from torchao import float8

    weights = [layer.weight for layer in blocks.modules() if isinstance(layer, nn.Linear)]
    sides = {tokens, *(side for weight in weights for side in weight.shape)}
    if unaligned := sorted(side for side in sides if side % _ALIGNMENT):
        raise CaseError(
            "unsupported",
            "fp8 needs a batch's tokens, and each layer's widths on one device, to be multiples "
            f"of {_ALIGNMENT}, but {unaligned[0]} is not; "
            "change sequence_length or tensor_parallel",
        )
    config = float8.Float8LinearConfig(
        # It halves what is gathered, but torchao cannot pad a shard.
        enable_fsdp_float8_all_gather=shards > 1 and all(len(w) % shards == 0 for w in weights),
        emulate=session.kind == "cpu",
    )
    float8.convert_to_float8_training(blocks, config=config)


def update_scales(model: nn.Module) -> None:
    """After each update. One exchange serves all the weights that are gathered in fp8."""
    from torchao import float8

    float8.precompute_float8_dynamic_scale_for_fsdp(model)
