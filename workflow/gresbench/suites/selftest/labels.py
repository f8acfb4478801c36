"""The suite's cases in words."""

from dataclasses import replace

from gresbench.core.case import Case
from gresbench.suites.selftest.catalog import TITLES
from gresbench.views.labels import Label, label_of


def label(case: Case) -> Label:
    return replace(label_of(case), work=TITLES.get(case.model, case.model), data="", batch="")
