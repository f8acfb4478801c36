"""The transformer suite in the report."""

from gresbench.analysis import rates
from gresbench.views.sections import Sections

SECTIONS = Sections(rates=rates.of_model)
