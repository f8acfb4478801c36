"""The link tests' cases in words."""

from dataclasses import replace

from gresbench.core.case import Case
from gresbench.suites.health.links import catalog
from gresbench.views.labels import Label, label_of

_TITLES = {
    catalog.HOST_TO_DEVICE: "copies from the host",
    catalog.DEVICE_TO_HOST: "copies to the host",
    catalog.DEVICE_TO_DEVICE: "copies between devices",
    catalog.ALL_REDUCE: "all-reduce in a node",
    catalog.NODE_PAIR: "all-reduce between two nodes",
}


def label(case: Case) -> Label:
    options = label_of(case.without("test")).options
    work = _TITLES.get(catalog.part_of(case), case.model)
    return replace(label_of(case), work=work, precision="", data="", batch="", options=options)
