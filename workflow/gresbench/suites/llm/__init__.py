"""Large language models of the Llama architecture, with random weights: training and generation."""

from gresbench.core.interfaces import Layout
from gresbench.suites.suite import Suite

SUITE = Suite(
    method=1,
    frameworks=("pytorch",),
    layout=Layout.PER_DEVICE,
    merge_rules={
        **dict.fromkeys(("mfu", "bandwidth_share", "tokens_per_device"), min),
        **dict.fromkeys(("ttft_ms", "tpot_ms", "peak_memory"), max),
    },
)
