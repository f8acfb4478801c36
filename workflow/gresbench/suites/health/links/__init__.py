"""The links: between the host and each device, among a node's devices, and between nodes."""

from gresbench.core.case import Case
from gresbench.core.interfaces import Layout
from gresbench.suites.suite import DATA_PARALLEL


def layout(case: Case) -> Layout:
    return DATA_PARALLEL[case.framework]
