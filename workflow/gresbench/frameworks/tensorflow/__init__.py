"""TensorFlow, behind the interfaces of core/interfaces.py. Importing this does not load it."""

import gc
import importlib
import os
import sys
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING

from gresbench.core.case import Case, short_hash
from gresbench.core.interfaces import DeviceRequest
from gresbench.core.step_options import StepOptions
from gresbench.frameworks.tensorflow import cuda_wheels
from gresbench.machine import memory

if TYPE_CHECKING:
    from gresbench.frameworks.tensorflow.devices import Devices

# TensorFlow reads these as it is imported.
os.environ["KERAS_BACKEND"] = "tensorflow"
os.environ["NO_GCE_CHECK"] = "true"  # or TensorFlow looks for Google's metadata server
os.environ["TF_OVERRIDE_GLOBAL_THREADPOOL"] = "1"  # a thread pool for each CPU device
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "1")

# Defaults, which the user's environment overrides.
_TUNED = {
    "TF_ENABLE_ONEDNN_OPTS": "1",  # off by default on some processors
    "TF_GPU_THREAD_MODE": "gpu_private",  # JPEG decoding cannot delay launches
    "TF_USE_CUDNN_BATCHNORM_SPATIAL_PERSISTENT": "1",  # as tf_cnn_benchmarks
}
# By default Python looks for garbage every 700 objects, and importing and tracing make millions.
_OBJECTS_BETWEEN_COLLECTIONS = 200_000
_XLA_CACHE = "--tf_xla_persistent_cache_directory"


def cache_variables(folder: Path) -> dict[str, str]:
    given = os.environ.get("TF_XLA_FLAGS", "")
    if _XLA_CACHE in given:
        return {}
    flags = short_hash([os.environ.get("XLA_FLAGS", ""), given])  # they change the code too
    return {"TF_XLA_FLAGS": f"{given} {_XLA_CACHE}={folder}-{flags}".strip()}


def open_session(
    case: Case, request: DeviceRequest, *, intra: int = 0, inter: int = 0
) -> "Devices":
    """`intra` and `inter` are the sizes of TensorFlow's thread pools, if the user chose them."""
    load_tensorflow(case, **request.settings)
    from gresbench.frameworks.tensorflow import devices, first_kernel

    if request.kind == "cpu":
        return devices.open_cpus(request.cpus, request.peers, intra=intra, inter=inter)
    if intra or inter:
        devices.set_threads(intra, inter)
    cuda_wheels.use_compilers()
    gpus = devices.open_gpus(request)
    first_kernel.require_it_runs(gpus)
    return gpus


def load_tensorflow(
    case: Case | None = None,
    *,
    tuned: bool = True,
    onednn: bool = True,
    convolutions: bool = False,
    small_products: bool = False,
) -> None:
    """Import TensorFlow. The keywords are what a suite may give in its `settings`:

    tuned: False leaves TensorFlow's and glibc's defaults alone.
    onednn: False turns oneDNN off, whatever the user's environment says.
    convolutions: the models may have them, so oneDNN is off for a batch of one without XLA.
        TensorFlow would get oneDNN's reference convolution there, which is 100 times slower.
    small_products: XLA for CPUs uses YNNPACK's kernels, which are faster for small matrices.
    """
    if tuned:
        for name, value in _TUNED.items():
            os.environ.setdefault(name, value)
        memory.keep_freed_memory()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    if small_products:
        _use_ynnpack()
    is_single_image = case and case.batch_size == 1 and not StepOptions.of(case).xla
    if not onednn or (convolutions and is_single_image):
        os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
    # Keras loads these whenever they are installed. No measurement uses them, and they are a third
    # of the time that each case takes to start.
    hidden = [name for name in ("matplotlib", "pandas", "scipy") if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]  # None makes it fail
    try:
        importlib.import_module("tensorflow")
        importlib.import_module("keras")
    finally:
        for name in hidden:
            del sys.modules[name]
    gc.freeze()


def _use_ynnpack() -> None:
    """Only in the version that is known to have the flag, since any other could abort on it."""
    with suppress(metadata.PackageNotFoundError):
        given = os.environ.get("XLA_FLAGS", "")
        if metadata.version("tensorflow").startswith("2.22.") and "_ynn_" not in given:
            os.environ["XLA_FLAGS"] = f"{given} --xla_cpu_experimental_ynn_fusion_type=dot".strip()
