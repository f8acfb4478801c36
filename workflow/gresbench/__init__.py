"""Benchmarks of deep-learning training for SLURM GPU partitions."""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"
__all__ = ["AIBenchmark"]

if TYPE_CHECKING:
    from gresbench.compat.aibenchmark import AIBenchmark


def __getattr__(name: str) -> Any:
    """Every command imports this package, and few need what it offers."""
    if name != "AIBenchmark":
        raise AttributeError(f"module 'gresbench' has no attribute '{name}'")
    return importlib.import_module("gresbench.compat.aibenchmark").AIBenchmark
