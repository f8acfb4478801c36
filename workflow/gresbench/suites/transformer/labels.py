"""The suite's cases in words."""

from gresbench.core.case import Case
from gresbench.suites.transformer.catalog import TITLES
from gresbench.views.labels import Label, label_of


def label(case: Case) -> Label:
    return label_of(case, TITLES.get(case.model))
