"""A suite to test the harness. A case's model sets its behaviour, and FAKE_LAYOUT the layout."""

import os

from gresbench.core.interfaces import Layout
from gresbench.suites.suite import Suite

SUITE = Suite(
    method=1,
    frameworks=("fake", "tensorflow", "pytorch"),
    layout=Layout(os.environ.get("FAKE_LAYOUT", "per_node")),
    merge_rules={"latency": max, "errors": sum},
)
