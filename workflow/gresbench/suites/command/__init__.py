"""Any program, with metrics read from its output."""

from gresbench.core.case import NO_FRAMEWORK
from gresbench.suites.suite import Suite

SUITE = Suite(
    method=1,
    frameworks=(NO_FRAMEWORK, "pytorch", "tensorflow"),
    times_itself=True,
    runs_programs=True,
)
