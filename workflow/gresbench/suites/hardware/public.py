"""What `report --public` may show of this suite."""

from gresbench.suites.hardware.catalog import CEILINGS
from gresbench.suites.vocabulary import Vocabulary, matching

# Of nccl-tests, whose logs are imported into this suite.
_COLLECTIVES = (
    *("all_gather", "reduce_scatter", "broadcast", "reduce", "alltoall", "gather", "scatter"),
    *("sendrecv", "hypercube"),
)

VOCABULARY = Vocabulary(
    models=[*CEILINGS, *_COLLECTIVES],
    options={"size": matching(r"\d{1,7}[KMG]")},
    metrics=[
        *("bus_bandwidth", "bus_bandwidth_out_of_place", "bus_bandwidth_in_place"),
        *("time_us", "wrong_results"),
    ],
    kernels=matching(r"\d{1,6}x\d{1,6}x\d{1,6}"),
)
