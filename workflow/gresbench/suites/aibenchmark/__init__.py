"""AI-Benchmark 0.1.2, by Andrey Ignatov: its tests, its score, and its files read as data."""

from gresbench.core.interfaces import Layout
from gresbench.suites.suite import Suite

SUITE = Suite(
    method=1,
    layout=Layout.INDEPENDENT,
    # Published scores come from an untuned TensorFlow. Some tests have a batch of one, which oneDNN
    # runs 100 times slower, and all tests of a score must share one environment.
    settings={"tensorflow": {"tuned": False, "onednn": False}},
    times_itself=True,
)
