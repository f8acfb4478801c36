"""The burn's cases in words."""

from dataclasses import replace

from gresbench.core.case import Case
from gresbench.views.labels import Label, label_of


def label(case: Case) -> Label:
    return replace(label_of(case), work="burn", data="", batch="")
