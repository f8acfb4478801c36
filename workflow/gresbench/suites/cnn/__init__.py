"""The `cnn` suite: the ImageNet classifiers that tf_cnn_benchmarks measures."""

from gresbench.suites.suite import Suite

SUITE = Suite(method=1, data_kind="images", settings={"tensorflow": {"convolutions": True}})
