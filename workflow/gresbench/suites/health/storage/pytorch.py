"""The storage test in PyTorch's environment. It computes nothing on a device."""

from gresbench.suites.health.storage.benchmark import build

__all__ = ["build"]
