"""The probes in the report."""

from dataclasses import replace

from gresbench.core.case import Case
from gresbench.suites.selftest.catalog import TITLES
from gresbench.views.labels import Label, label_of
from gresbench.views.sections import Sections


def _label(case: Case) -> Label:
    return replace(label_of(case), work=TITLES.get(case.model, case.model), data="", batch="")


SECTIONS = Sections(label=_label)
