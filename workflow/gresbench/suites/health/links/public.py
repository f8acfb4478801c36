"""What `report --public` may show of the link tests."""

from gresbench.results.measurement import WRONG_RESULTS
from gresbench.suites.health.links.catalog import BANDWIDTH, BUS_BANDWIDTH, TESTS
from gresbench.suites.vocabulary import Vocabulary, one_of

VOCABULARY = Vocabulary(
    models=["links"],
    options={"test": one_of(*TESTS)},
    metrics=[BANDWIDTH, BUS_BANDWIDTH, WRONG_RESULTS],
    numbers=["link_bandwidth", "link_wrong_results", "message_bytes", WRONG_RESULTS],
)
