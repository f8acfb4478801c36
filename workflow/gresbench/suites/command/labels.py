"""The suite's cases in words."""

from dataclasses import replace

from gresbench.core.case import Case
from gresbench.suites.command.options import ANY_PRECISION
from gresbench.views.labels import Label, label_of


def label(case: Case) -> Label:
    plain = label_of(case)
    return replace(
        plain,
        work=case.model,
        precision="" if case.precision == ANY_PRECISION else plain.precision,
        data="",
        batch=plain.batch if case.batch_size else "",
    )
