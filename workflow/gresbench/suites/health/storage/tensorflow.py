"""The storage test in TensorFlow's environment. It computes nothing on a device."""

from gresbench.suites.health.storage.benchmark import build

__all__ = ["build"]
