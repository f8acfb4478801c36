"""AI-Benchmark 0.1.2, by Andrey Ignatov: its tests, its score, and its files read as data."""

from gresbench.suites.suite import Suite

SUITE = Suite(method=1)
