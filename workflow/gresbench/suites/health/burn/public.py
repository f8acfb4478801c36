"""What `report --public` may show of a burn."""

from gresbench.results.measurement import WRONG_RESULTS
from gresbench.suites.health.burn.devices import COUNTS, RATES
from gresbench.suites.health.burn.join import SLOWEST_DEVICE
from gresbench.suites.vocabulary import Vocabulary, matching

VOCABULARY = Vocabulary(
    models=["burn"],
    metrics=[WRONG_RESULTS, SLOWEST_DEVICE],
    numbers=[*RATES, *COUNTS, "span_seconds", "disputed_results"],
    kernels=matching(r"\d{1,6}x\d{1,6}x\d{1,6}"),
)
