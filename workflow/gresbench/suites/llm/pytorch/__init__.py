"""The llm suite in PyTorch."""

from gresbench.core.case import Case
from gresbench.core.interfaces import Benchmark
from gresbench.frameworks.pytorch.session import Session


def build(case: Case, session: Session, _data: None) -> Benchmark:
    if case.training:
        from gresbench.suites.llm.pytorch.training import Training

        return Training(case, session)
    from gresbench.suites.llm.pytorch.generation import Generation

    return Generation(case, session)
