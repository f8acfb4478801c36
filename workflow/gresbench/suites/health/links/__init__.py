from gresbench.core.case import Case
from gresbench.core.interfaces import Layout


def layout(case: Case) -> Layout:
    return Layout.PER_NODE
