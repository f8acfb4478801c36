"""The suite's cases in words."""

from dataclasses import replace

from gresbench.core.case import SYNTHETIC, Case
from gresbench.suites.hardware.catalog import ANY_PRECISION, CEILINGS
from gresbench.views.labels import Label, label_of


def label(case: Case) -> Label:
    if case.model not in CEILINGS:  # a typed table can name any model
        return label_of(case)
    return replace(
        label_of(case),
        work=CEILINGS[case.model].title,
        precision="" if case.precision == ANY_PRECISION else case.precision,
        data="" if case.data == SYNTHETIC else case.data,
        batch="",
    )
