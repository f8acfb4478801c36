"""Any program, with metrics read from its output."""

from gresbench.suites.suite import Suite

SUITE = Suite(method=1)
