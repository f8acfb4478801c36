"""fp8 for inference, by torchao: weights are stored in it, and inputs are converted at each use."""

from collections.abc import Callable
from functools import partial

from torch import Tensor, nn

from gresbench.core.errors import CaseError
from gresbench.frameworks.pytorch.session import Session
from gresbench.suites.llm.catalog import Shape
from gresbench.suites.llm.pytorch import fp8
from gresbench.suites.llm.pytorch.inference_split import Split

_MULTIPLE = 16  # torchao would leave a matrix of another size in bf16, without an error


def to_fp8(shape: Shape, split: Split, session: Session) -> Callable[[nn.Module], None]:
    """What converts a linear layer that is in bf16. Each row gets a scale of its own."""
    fp8.require_hardware(session)
    divided = (shape.qkv_width, shape.heads * shape.head_size, shape.ffn)
    if shape.width % _MULTIPLE or any(size % (_MULTIPLE * split.count) for size in divided):
        raise CaseError(
            "unsupported", f"fp8 needs matrices whose sides are multiples of {_MULTIPLE}; use bf16"
        )
    fp8.require_torchao()
    from torchao import quantization
    from torchao.quantization.quantize_.common import KernelPreference

    config = quantization.Float8DynamicActivationFloat8WeightConfig(
        granularity=quantization.PerRow(),
        kernel_preference=KernelPreference.TORCH,  # the same kernels, whatever else is installed
        set_inductor_config=False,
    )
    return partial(quantization.quantize_, config=config)


def bytes_of(weight: Tensor) -> int:
    """torchao's tensors give the size that they had before."""
    parts = (weight.qdata, weight.scale) if hasattr(weight, "qdata") else (weight,)
    return sum(part.nbytes for part in parts)
