"""A case in words, for people."""

from collections.abc import Iterable
from dataclasses import dataclass

from gresbench.analysis.wording import framework_title
from gresbench.core.case import DEFAULT_FRAMEWORK, NO_FRAMEWORK, UNKNOWN, Case
from gresbench.core.plurals import counted
from gresbench.results.measurement import Measurement
from gresbench.views.option_words import option_in_words


@dataclass(frozen=True)
class Label:
    """The phrases that describe a case. One that says nothing of it is empty."""

    work: str  # ResNet-50 training
    precision: str
    data: str
    batch: str
    size: str  # 8 devices on 2 nodes
    options: list[str]
    framework: str = ""  # PyTorch; a report fills it in if its run has several
    runs_in: str = ""  # the framework, shown or not, for searching


def frameworks_of(measurements: Iterable[Measurement]) -> list[str]:
    """Those that gresbench measured with, or planned to. The default comes first."""
    names = {m.case.framework for m in measurements if not m.imported} - {NO_FRAMEWORK}
    return sorted(names, key=lambda name: (name != DEFAULT_FRAMEWORK, name))


def size_of(case: Case, device_kind: str | None = None) -> str:
    noun = {"gpu": "GPU", "cpu": "CPU device"}.get(device_kind or "", "device")
    size = counted(case.devices, noun) if case.devices else f"{noun} count not stated"
    return size + (f" on {case.nodes} nodes" if case.nodes > 1 else "")


def label_of(case: Case, title: str | None = None) -> Label:
    """`title` is the model's, if its suite knows one."""
    if case.largest_batch:
        batch = "largest batch"
    elif case.fixed_global_batch:
        batch = f"global batch {case.global_batch_size}"
    else:
        batch = f"batch {case.batch_size or 'not stated'}"
    keys = sorted(case.options, key=lambda key: (key == "tool", key))
    options = [option_in_words(key, case.options[key]) for key in keys]
    return Label(
        work=(title or case.model) + ("" if case.mode == UNKNOWN else f" {case.mode}"),
        precision="precision not stated" if case.precision == UNKNOWN else case.precision,
        data="data not stated" if case.data == UNKNOWN else case.data,
        batch=batch,
        size=size_of(case),
        options=options + [f"version {case.version}"] * (case.version > 1),
        runs_in="" if case.framework == NO_FRAMEWORK else framework_title(case.framework),
    )
