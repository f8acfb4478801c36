"""Whether a node is sound: right answers under full load, its links, and its storage.

Each of `catalog.TESTS` has a folder. The files beside those folders only pass work on to them.
"""

from gresbench.suites.health import catalog
from gresbench.suites.suite import Suite

SUITE = Suite(
    method=1,
    frameworks=("tensorflow", "pytorch"),
    layout=catalog.layout,
    settings={"pytorch": {"per_node_is_host_work": True}},
)
