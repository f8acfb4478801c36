"""The environment variables that bear on speed, and none that may hold a secret."""

import re
from collections.abc import Mapping

_PREFIXES = (
    *("CUDA_", "CUDNN_", "CUBLAS_", "NCCL_", "TF_", "XLA_", "OMP_", "KMP_", "MKL_", "ONEDNN_"),
    *("DNNL_", "MIOPEN_", "ROCR_", "HIP_", "HSA_", "RCCL_"),
    *("TORCH_", "TORCHDYNAMO_", "TORCHINDUCTOR_", "PYTORCH_", "TRITON_", "GLOO_", "HIPBLASLT_"),
)
_NAMES = ("NVIDIA_TF32_OVERRIDE", "GPU_DEVICE_ORDINAL", "GPU_MAX_HW_QUEUES")
# No pattern tells a password from a word, so free text is kept only under these names.
_TEXT = re.compile(
    r"LOADEDMODULES|KERAS_BACKEND|CUBLAS_WORKSPACE_CONFIG|(TF_)?XLA_FLAGS"
    r"|(CUDA|NVIDIA|ROCR|HIP)_VISIBLE_DEVICES|CUDA_(DEVICE_ORDER|MODULE_LOADING)"
    r"|NCCL_(ALGO|PROTO|NET|NET_PLUGIN|IB_HCA|SOCKET_(IFNAME|FAMILY)|DEBUG(_SUBSYS)?|\w+_LEVEL)"
    r"|TF_GPU_(ALLOCATOR|THREAD_MODE)|OMP_(PLACES|PROC_BIND|SCHEDULE|WAIT_POLICY)"
    r"|KMP_(AFFINITY|HW_SUBSET)|(ONEDNN|DNNL)_(MAX_CPU_ISA|DEFAULT_FPMATH_MODE)"
    r"|MIOPEN_FIND_(MODE|ENFORCE)|PYTORCH_(CUDA_|HIP_)?ALLOC_CONF|GLOO_SOCKET_IFNAME"
)
_PLAIN = re.compile(r"(-?\d{1,12}([.,]\d{1,4})*[kmg]?|true|false|on|off|yes|no)?", re.IGNORECASE)
# Terraform also uses TF_, and keeps its inputs in TF_VAR_.
_SECRET_NAME = re.compile(
    r"^TF_VAR_|TOKEN|SECRET|(?<!BY)PASS|PWD|KEY|AUTH|CRED|CERT|COOKIE|SESSION|PRIVATE|_PIN$",
    re.IGNORECASE,
)
_SECRET_VALUE = re.compile(
    r"://|@|token|secret|passw|credential|bearer|key=|[a-z0-9+]{24}", re.IGNORECASE
)


def relevant(environment: Mapping[str, str]) -> dict[str, str | None]:
    """A value of None means that the variable is set, to something that is not safe to keep."""
    return {
        name: value if _is_safe(name, value) else None
        for name, value in sorted(environment.items())
        if (name.startswith(_PREFIXES) or name in _NAMES or _TEXT.fullmatch(name))
        and name.isprintable()
        and not _SECRET_NAME.search(name)
    }


def _is_safe(name: str, value: str) -> bool:
    if _TEXT.fullmatch(name):
        return value.isprintable() and not _SECRET_VALUE.search(value)
    return bool(_PLAIN.fullmatch(value))
