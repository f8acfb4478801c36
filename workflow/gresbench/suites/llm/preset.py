"""The `llm` preset: each size that a target can train and serve, in cases that others share.

For each size, a target gets its own cheapest layout, and the one that fits the most targets.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from gresbench.core.capacity import GIB, Capacity, MemoryNeed
from gresbench.suites.llm import catalog, memory
from gresbench.suites.llm.plan import case_of
from gresbench.suites.planning import Hardware

Entry = dict[str, Any]  # of `benchmarks`

_MODELS = [name for name in catalog.MODELS if name != catalog.TINY]
_WORKLOADS = (("training", 1), ("inference", 1), ("inference", 32))  # with their batch sizes
_CHECKPOINTING = ("none", "selective", "full")
_UNKNOWN = Capacity(15 * GIB, 80 * GIB, "as a guess")


@dataclass(frozen=True, order=True)
class _Layout:
    """They sort from the one that costs a token least."""

    nodes: int
    checkpointing: int  # an index
    tensor_parallel: int
    devices: int

    def applied_to(self, workload: Entry) -> Entry:
        entry = workload | {"devices": self.devices, "tensor_parallel": self.tensor_parallel}
        return entry | {"activation_checkpointing": _CHECKPOINTING[self.checkpointing]}

    def need(self, workload: Entry) -> MemoryNeed:
        return memory.need(case_of(self.applied_to(workload), self.devices, self.nodes))


def benchmarks(hardware: list[Hardware]) -> list[Entry]:
    gpus = [each for each in hardware if each.target.device_kind == "gpu"]
    cpus = [each.target.name for each in hardware if each.target.device_kind == "cpu"]
    entries = list(_on_gpus(gpus))
    if cpus:  # a step of llama_1b would take a core a quarter of an hour
        tiny = {"model": catalog.TINY, "mode": ["training", "inference"], "precision": "fp32"}
        entries.append(tiny | {"compile": False, "only_targets": cpus})
    for entry in entries:
        if len(entry["only_targets"]) == len(hardware):
            del entry["only_targets"]
    return [{"suite": "llm"} | entry for entry in entries]


def _on_gpus(gpus: list[Hardware]) -> Iterator[Entry]:
    """A card that has both runs fp16 at the speed of bf16, and so loses nothing by it."""
    shared: Entry = {"precision": "bf16" if all(each.has_bf16 for each in gpus) else "fp16"}
    if not all(each.can_compile for each in gpus):
        shared["compile"] = False
    for mode, batch in _WORKLOADS:
        left = gpus
        for model in _MODELS:
            workload = shared | {"model": model, "mode": mode, "batch_size": batch}
            fitting = {each.target.name: _fitting(workload, each) for each in left}
            chosen = _chosen({name: layouts for name, layouts in fitting.items() if layouts})
            for each in left:
                # This one is tried, or is listed as too large: the limit is shown, not assumed.
                if batch == 1 and not fitting[each.target.name]:
                    leanest = min(_layouts(workload, each), key=lambda x: x.need(workload).expected)
                    chosen.setdefault(leanest, []).append(each.target.name)
            for layout, names in sorted(chosen.items()):
                yield layout.applied_to(workload) | {"only_targets": names}
            left = [each for each in left if _may_fit(workload, each)]


def _layouts(workload: Entry, hardware: Hardware) -> list[_Layout]:
    shape, is_training = catalog.MODELS[workload["model"]], workload["mode"] == "training"
    return sorted(
        _Layout(nodes, checkpointing, split, devices)
        for devices, nodes in hardware.target.sizes
        for checkpointing in range(len(_CHECKPOINTING) if is_training else 1)
        for split in range(1, shape.kv_heads + 1)
        if shape.splits_by(split) and devices // nodes % split == 0
    )


def _within(room: int, workload: Entry, hardware: Hardware) -> list[_Layout]:
    return [each for each in _layouts(workload, hardware) if each.need(workload).expected <= room]


def _may_fit(workload: Entry, hardware: Hardware) -> list[_Layout]:
    return _within((hardware.capacity or _UNKNOWN).at_most, workload, hardware)


def _fitting(workload: Entry, hardware: Hardware) -> list[_Layout]:
    """Those that fit the smallest device that it may have; failing that, the largest."""
    room = (hardware.capacity or _UNKNOWN).at_least
    return _within(room, workload, hardware) or _may_fit(workload, hardware)


def _chosen(fitting: dict[str, list[_Layout]]) -> dict[_Layout, list[str]]:
    """The targets that run each layout."""
    chosen: dict[_Layout, list[str]] = {}
    for name, layouts in fitting.items():
        chosen.setdefault(layouts[0], []).append(name)
    takers = {
        layout: [name for name in fitting if layout in fitting[name]]
        for layout in sorted({layout for layouts in fitting.values() for layout in layouts})
    }
    if takers:
        widest = max(takers, key=lambda layout: len(takers[layout]))
        chosen[widest] = takers[widest]
    return chosen
