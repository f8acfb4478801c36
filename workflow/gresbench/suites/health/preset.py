"""The presets `acceptance` and `weekly`. On CPU devices, both are smoke tests."""

from typing import Any

from gresbench.core.jobs import Target
from gresbench.suites.health import catalog
from gresbench.suites.planning import Hardware

Entry = dict[str, Any]  # of `benchmarks`

_RESNET = {"suite": "cnn", "model": "resnet50", "precision": "fp16"}

# A repeat has about nine minutes. One burn is long, so that a fall in its rate can show.
_ACCEPTANCE: dict[str, list[Entry]] = {
    "gpu": [
        {"model": "burn", "precision": "fp16", "seconds": 90},
        {"model": "burn", "precision": ["fp32", "bf16", "fp8"], "seconds": 5},
        {"model": "links", "seconds": 3},
        {"model": "storage", "test": ["read", "checkpoint"], "data_size": "2G", "seconds": 5},
        _RESNET | {"batch_size": 128},  # it fits 16 GB
    ],
    "cpu": [
        {"model": "burn", "precision": "fp32", "seconds": 2},
        {"model": "links", "test": ["all_reduce", "node_pair"], "seconds": 1},
        {"model": "storage", "test": "read", "data_size": "8M", "streams": 2, "seconds": 1},
        _RESNET | {"precision": "fp32", "batch_size": 2, "warmup_steps": 0, "steps": 2},
    ],
}
# One job for each node, and none that needs two nodes to be free at once.
_WEEKLY: dict[str, list[Entry]] = {
    "gpu": [
        {"model": "burn", "precision": "fp16", "seconds": 60},
        {"model": "burn", "precision": "fp32", "seconds": 5},
        {"model": "links", "test": ["host_to_device", "all_reduce"], "seconds": 3},
        {"model": "storage", "test": "read", "data_size": "1G", "seconds": 5},
    ],
    "cpu": [
        {"model": "burn", "precision": "fp32", "seconds": 2},
        {"model": "storage", "test": "read", "data_size": "8M", "streams": 2, "seconds": 1},
    ],
}


def acceptance(hardware: list[Hardware]) -> list[Entry]:
    return _on_each_target(_ACCEPTANCE, hardware)


def weekly(hardware: list[Hardware]) -> list[Entry]:
    return _on_each_target(_WEEKLY, hardware)


def _on_each_target(entries: dict[str, list[Entry]], hardware: list[Hardware]) -> list[Entry]:
    by_target = {
        each.target.name: [_fitted(e, each.target) for e in entries[each.target.device_kind]]
        for each in hardware
    }
    first, *others = by_target.values()
    if all(other == first for other in others):
        return first
    return [e | {"only_targets": [name]} for name, fitted in by_target.items() for e in fitted]


def _fitted(entry: Entry, target: Target) -> Entry:
    counts = {max(target.devices_per_node)}
    if entry["model"] not in catalog.TESTS:  # training may also take one device, or several nodes
        counts |= {n for n, nodes in target.sizes if nodes > 1 or (n == 1 and target.each_device)}
    fitted = {"suite": catalog.SUITE, "framework": "pytorch", "devices": sorted(counts)} | entry
    if entry["model"] == "storage" and target.stage_to:
        fitted["folder"] = target.stage_to
    return fitted
