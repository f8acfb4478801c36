"""GPT-2, BERT and the vision transformer."""

from gresbench.suites.suite import Suite

SUITE = Suite(method=1, data_kind="images")
