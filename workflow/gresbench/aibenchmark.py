"""Release 0.1.0 had these classes here, and pickled results still name this module."""

from gresbench.compat.aibenchmark import AIBenchmark, Result, Results

__all__ = ["AIBenchmark", "Result", "Results"]
