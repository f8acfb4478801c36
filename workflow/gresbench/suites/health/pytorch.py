"""The health suite in PyTorch."""

from gresbench.core.case import Case
from gresbench.core.interfaces import Benchmark, Session
from gresbench.suites.health import catalog


def build(case: Case, session: Session, _data: None) -> Benchmark:
    benchmark: Benchmark = catalog.part(case.model, "pytorch").build(case, session)
    return benchmark
