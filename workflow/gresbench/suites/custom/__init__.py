"""A site's own Keras model."""

from gresbench.suites.suite import Suite

SUITE = Suite(method=1, settings={"tensorflow": {"convolutions": True}})
