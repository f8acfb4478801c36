"""A case in words, for people."""

from dataclasses import dataclass

from gresbench.analysis.wording import counted
from gresbench.core.case import UNKNOWN, Case


@dataclass(frozen=True)
class Label:
    """The phrases that describe a case. One that says nothing of it is empty."""

    work: str  # resnet50 training
    precision: str
    data: str
    batch: str
    size: str  # 8 devices on 2 nodes
    options: list[str]


def label_of(case: Case) -> Label:
    if case.largest_batch:
        batch = "largest batch"
    elif case.fixed_global_batch:
        batch = f"global batch {case.global_batch_size}"
    else:
        batch = f"batch {case.batch_size or UNKNOWN}"
    size = counted(case.devices, "device") if case.devices else f"devices {UNKNOWN}"
    tool = case.options.get("tool")
    options = case.without("tool").spelled_options() if tool else case.spelled_options()
    return Label(
        work=f"{case.model} {case.mode}",
        precision=f"precision {UNKNOWN}" if case.precision == UNKNOWN else case.precision,
        data=case.data,
        batch=batch,
        size=size + (f" on {case.nodes} nodes" if case.nodes > 1 else ""),
        options=[*options, f"imported from {tool}"] if tool else options,
    )
