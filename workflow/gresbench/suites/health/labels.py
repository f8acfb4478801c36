"""The suite's cases in words."""

from gresbench.core.case import Case
from gresbench.suites.health import catalog
from gresbench.views.labels import Label, label_of


def label(case: Case) -> Label:
    if case.model not in catalog.TESTS:  # a typed table can name any model
        return label_of(case)
    found: Label = catalog.part(case.model, "labels").label(case)
    return found
