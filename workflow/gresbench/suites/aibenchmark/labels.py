"""The suite's cases in words."""

from dataclasses import replace

from gresbench.core.case import Case
from gresbench.suites.aibenchmark import catalog
from gresbench.views.labels import Label, label_of


def label(case: Case) -> Label:
    titles = {section.model: section.title for section in catalog.SECTIONS}
    plain = label_of(case.without("test"), titles.get(case.model))
    number = [f"AI-Benchmark test {case.options['test']}"] if "test" in case.options else []
    return replace(plain, options=[*number, *plain.options])
