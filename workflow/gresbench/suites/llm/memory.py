"""The memory that a case needs on each device, worked out without loading a framework."""

from gresbench.core.case import Case
from gresbench.suites.llm.options import LlmOptions, shape_of


def bytes_per_device(case: Case) -> int:
    split = LlmOptions.of(case).tensor_parallel
    if case.training:
        return 16 * shape_of(case).parameters // case.devices
    return 2 * shape_of(case).parameters // split
