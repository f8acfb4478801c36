"""Number formats and tensor layouts: what was asked for, and what the devices can do."""

import os

import keras
import tensorflow as tf

from gresbench.core.errors import CaseError
from gresbench.frameworks.tensorflow.devices import Devices

_POLICIES = {
    "fp32": "float32",
    "tf32": "float32",
    "fp16": "mixed_float16",
    "bf16": "mixed_bfloat16",
}
_AMPERE = (8, 0)  # the first NVIDIA generation with TF32 and bfloat16


def activate(precision: str, devices: Devices) -> str:
    """Make models built from now on use `precision`. Returns what they will compute in."""
    capability = devices.compute_capability
    if precision == "bf16" and capability is not None and capability < _AMPERE:
        # TensorFlow would go on in silence, casting or moving operations to the CPU.
        raise CaseError("unsupported", f"{devices.model} has no bfloat16 arithmetic")
    tf.config.experimental.enable_tensor_float_32_execution(precision != "fp32")
    keras.config.set_dtype_policy(_POLICIES[precision])
    return of_float32(devices) if precision == "tf32" else precision


def of_float32(devices: Devices) -> str:
    """What float32 products are computed in, as things stand."""
    allowed = tf.config.experimental.tensor_float_32_execution_enabled()
    return "tf32" if allowed and _has_tf32(devices) else "fp32"


def _has_tf32(devices: Devices) -> bool:
    capability = devices.compute_capability
    overridden = os.environ.get("NVIDIA_TF32_OVERRIDE") == "0"
    return capability is not None and capability >= _AMPERE and not overridden


def usable_data_format(data_format: str, devices: Devices, *, xla: bool) -> str:
    """TensorFlow's own CPU kernels are NHWC only."""
    return "NHWC" if devices.kind == "cpu" and not xla else data_format
