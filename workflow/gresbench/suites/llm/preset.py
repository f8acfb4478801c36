"""The `llm` preset: each size that a target can train and serve, in cases that others share.

For each size, a target gets its own cheapest layout, and the one that fits the most targets.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

from gresbench.core.capacity import GIB, Capacity
from gresbench.suites.llm import catalog, memory
from gresbench.suites.llm.plan import case_of
from gresbench.suites.planning import Hardware

Entry = dict[str, Any]  # of `benchmarks`

_MODELS = [name for name in catalog.MODELS if name != catalog.TINY]
_WORKLOADS = (("training", 1), ("inference", 1), ("inference", 32))  # with their batch sizes
_CHECKPOINTING = ("none", "selective", "full")
_UNKNOWN = Capacity(15 * GIB, 80 * GIB, "as a guess")
_FAR_APART = 1.5
_FULLEST = 0.85  # of a device: the estimate is rough, and leaves out NCCL's buffers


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

    def need(self, workload: Entry) -> int:
        return memory.bytes_per_device(case_of(self.applied_to(workload), self.devices, self.nodes))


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
    shared["compile"] = all(each.can_compile for each in gpus)
    for mode, batch in _WORKLOADS:
        left = gpus
        for model in _MODELS:
            workload = shared | {"model": model, "mode": mode, "batch_size": batch}
            offers = [_Offer.of(each, workload) for each in left]
            for layout, names in _chosen(offers, find_the_limit=batch == 1).items():
                yield layout.applied_to(workload) | {"only_targets": names}
            left = [each for each, offer in zip(left, offers, strict=True) if offer.may_fit]


@dataclass(frozen=True)
class _Offer:
    """The ways in which one target can run one workload."""

    target: str
    capacity: Capacity
    needs: dict[_Layout, int]  # from the cheapest layout

    @classmethod
    def of(cls, hardware: Hardware, workload: Entry) -> Self:
        shape, is_training = catalog.MODELS[workload["model"]], workload["mode"] == "training"
        layouts = sorted(
            _Layout(nodes, checkpointing, split, devices)
            for devices, nodes in hardware.target.sizes
            for checkpointing in range(len(_CHECKPOINTING) if is_training else 1)
            for split in range(1, shape.kv_heads + 1)
            if shape.splits_by(split) and devices // nodes % split == 0
        )
        needs = {layout: layout.need(workload) for layout in layouts}
        return cls(hardware.target.name, hardware.capacity or _UNKNOWN, needs)

    @property
    def leanest(self) -> _Layout:
        return min(self.needs, key=self.needs.__getitem__)

    def within(self, size: int) -> list[_Layout]:
        """Those that leave room on a device of this size, or else the leanest, if that fits."""
        roomy = [layout for layout, need in self.needs.items() if need <= _FULLEST * size]
        return roomy or [self.leanest] * (self.needs[self.leanest] <= size)

    @property
    def fitting(self) -> list[_Layout]:
        return self.within(self.capacity.at_least)

    @property
    def may_fit(self) -> bool:
        return bool(self.within(self.capacity.at_most))

    def own_choices(self, *, find_the_limit: bool) -> list[_Layout]:
        """If nothing fits, the leanest is tried or is listed as too large, to show the limit."""
        choices = self.fitting[:1]
        if not choices and find_the_limit:
            choices.append(self.leanest)
        if self.capacity.at_most > _FAR_APART * self.capacity.at_least:  # as for 40 or 80 GB
            choices += self.within(self.capacity.at_most)[:1]
        return choices


def _chosen(offers: list[_Offer], *, find_the_limit: bool) -> dict[_Layout, list[str]]:
    """The targets that run each layout."""
    chosen = {offer.target: offer.own_choices(find_the_limit=find_the_limit) for offer in offers}
    if takers := Counter(layout for offer in offers for layout in offer.fitting):
        common = min(takers, key=lambda layout: (-takers[layout], layout))
        for offer in offers:
            chosen[offer.target] += [common] * (common in offer.fitting)
    return {
        layout: [name for name in chosen if layout in chosen[name]]
        for layout in sorted({layout for layouts in chosen.values() for layout in layouts})
    }
