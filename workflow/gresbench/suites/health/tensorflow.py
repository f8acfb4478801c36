"""The health suite in TensorFlow."""

from gresbench.core.case import Case
from gresbench.core.interfaces import Benchmark, Session
from gresbench.suites.health import catalog


def build(case: Case, session: Session, _data: None) -> Benchmark:
    benchmark: Benchmark = catalog.part(case.model, "tensorflow").build(case, session)
    return benchmark
