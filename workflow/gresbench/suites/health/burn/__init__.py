"""All of a node's devices multiply matrices at once, and every product is checked."""

from gresbench.core.case import Case
from gresbench.core.interfaces import Layout

PRECISIONS = ("fp32", "tf32", "fp16", "bf16", "fp8")
UNIT = "GFLOP/s"
_DEFAULT_SECONDS = 180


def layout(case: Case) -> Layout:
    """So each device has its own clock, and none waits for another."""
    return Layout.INDEPENDENT


def seconds_of(case: Case) -> int:
    return int(case.options.get("seconds") or _DEFAULT_SECONDS)
