"""How to run and time a case. TensorFlow reads these settings as it is imported."""

import ctypes
import gc
import importlib
import os
import sys
from contextlib import suppress
from importlib import metadata

from gresbench.core.case import Case
from gresbench.core.step_options import StepOptions
from gresbench.suites.aibenchmark.catalog import SUITE as AI_BENCHMARK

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
# glibc's mallopt: no mmap for a block, and freed memory stays, so its pages do not fault again.
_KEEP_FREED_MEMORY = {"M_TRIM_THRESHOLD": (-1, -1), "M_TOP_PAD": (-2, 2**26), "M_MMAP_MAX": (-4, 0)}
# By default Python looks for garbage every 700 objects, and importing and tracing make millions.
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def load_tensorflow(case: Case | None = None) -> None:
    """Import TensorFlow without the libraries that Keras loads whenever they are installed.

    No measurement uses them, and they are a third of the time that each case takes to start.
    """
    if not (case and case.suite == AI_BENCHMARK):  # whose scores come from an untuned TensorFlow
        for name, value in _TUNED.items():
            os.environ.setdefault(name, value)
        if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
            for setting in _KEEP_FREED_MEMORY.values():
                mallopt(*setting)
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    if case and case.suite == "rnn":
        _speed_up_small_products()
    if case and _must_avoid_onednn(case):
        os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
    hidden = [name for name in ("matplotlib", "pandas", "scipy") if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]  # None makes it fail
    try:
        importlib.import_module("tensorflow")
        importlib.import_module("keras")
    finally:
        for name in hidden:
            del sys.modules[name]
    gc.freeze()


def _speed_up_small_products() -> None:
    """By YNNPACK's kernels, in XLA for CPUs. A version that lacked the flag would abort on it."""
    with suppress(metadata.PackageNotFoundError):
        given = os.environ.get("XLA_FLAGS", "")
        if metadata.version("tensorflow").startswith("2.22.") and "_ynn_" not in given:
            os.environ["XLA_FLAGS"] = f"{given} --xla_cpu_experimental_ynn_fusion_type=dot".strip()


def _must_avoid_onednn(case: Case) -> bool:
    """For a single image TensorFlow gets oneDNN's reference convolution, 100 times slower."""
    if case.suite == AI_BENCHMARK:  # some of its tests have one, and a score has one environment
        return True
    return (
        case.suite not in ("rnn", "transformer", "hardware")
        and case.batch_size == 1
        and not StepOptions.of(case).xla
    )
