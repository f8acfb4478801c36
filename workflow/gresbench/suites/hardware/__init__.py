"""The ceilings: what the hardware can do at best."""

from gresbench.suites.suite import Suite

SUITE = Suite(method=1, data_kind="images")
