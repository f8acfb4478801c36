"""The transformer suite in the report."""

from gresbench.analysis import rates
from gresbench.suites.transformer.catalog import TITLES
from gresbench.views.labels import label_of
from gresbench.views.sections import Sections

SECTIONS = Sections(label=lambda case: label_of(case, TITLES.get(case.model)), rates=rates.of_model)
