"""The suite's cases in words."""

from dataclasses import replace

from gresbench.core.case import Case
from gresbench.suites.rnn.catalog import TITLES, Shape
from gresbench.suites.rnn.options import RnnOptions
from gresbench.views.labels import Label, label_of


def label(case: Case) -> Label:
    title = TITLES.get(case.model)
    if "tool" in case.options or not RnnOptions.of(case).shape:  # a typed table can hold any shape
        return label_of(case, title)
    shape, plain = Shape.of(case), label_of(case.without("shape"), title)
    sizes = [f"length {shape.steps}", f"width {shape.hidden}"]
    sizes += [f"input width {shape.input}"] * (shape.input != shape.hidden)
    return replace(plain, options=[*sizes, *plain.options])
