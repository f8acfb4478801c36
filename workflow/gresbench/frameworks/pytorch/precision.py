"""Number formats: what was asked for, and what the device computes in."""

from contextlib import AbstractContextManager
from typing import Any

import torch
from torch.nn import functional

from gresbench.core.errors import CaseError
from gresbench.frameworks.pytorch.session import Session

DTYPES = {
    "fp32": torch.float32,
    "tf32": torch.float32,
    "fp16": torch.float16,
    "bf16": torch.bfloat16,
}
_AMPERE = (8, 0)  # the first NVIDIA generation with bfloat16
_NEEDS_FLOAT32 = 1 + 2**-13  # TF32 keeps 10 bits after the point, and so makes this 1


def activate(precision: str, session: Session) -> str:
    """Sets the TF32 switches for `precision`. Returns what matrix products will be computed in."""
    capability = session.compute_capability
    if precision == "bf16" and capability is not None and capability < _AMPERE:
        # PyTorch would emulate it in silence.
        raise CaseError("unsupported", f"{session.model} has no bfloat16 arithmetic")
    # Not the newer `fp32_precision`: parts of PyTorch read these two, and fail if both are used.
    torch.backends.cuda.matmul.allow_tf32 = precision != "fp32"
    torch.backends.cudnn.allow_tf32 = precision != "fp32"
    return computed(precision, session)


def autocast(precision: str, session: Session) -> AbstractContextManager[Any]:
    """Around a forward pass. Weights stay in float32."""
    dtype = DTYPES[precision]
    is_mixed = dtype != torch.float32
    mixed: AbstractContextManager[Any] = torch.autocast(
        session.device.type, dtype if is_mixed else None, enabled=is_mixed
    )
    return mixed


def computed(precision: str, session: Session, *, convolutions: bool = False) -> str:
    """What matrix products, or else convolutions, are computed in as things stand.

    For float32 it is tried, since the card, the build and environment variables all have a say.
    The two can differ: an MI300 has TF32 for products only.
    """
    if DTYPES[precision] != torch.float32:
        return precision
    if session.kind == "cpu":
        return "fp32"
    values = torch.full((4096, 1024), _NEEDS_FLOAT32, device=session.device)
    identity = torch.eye(1024, device=session.device)
    if convolutions:
        images = values.view(4, 32, 32, 1024).permute(0, 3, 1, 2)
        result = functional.conv2d(images, identity[:, :, None, None])
    else:
        result = values @ identity
    return "tf32" if (result == 1).any() else "fp32"
