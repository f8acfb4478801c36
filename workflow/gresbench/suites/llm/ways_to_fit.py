"""Finds what to change in a case that is too large for a target's devices."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

from gresbench.core.capacity import Capacity
from gresbench.core.case import Case
from gresbench.core.jobs import Target
from gresbench.suites.llm import memory
from gresbench.suites.llm.options import LlmOptions, shape_of

_STATE_BYTES = 16  # for a parameter in training: its weight, its gradient and two moments
_SHORTER = {"sequence_length": 2048, "prompt_tokens": 1024, "output_tokens": 128}

Change = dict[str, Any]  # by config key


def way_to_fit(case: Case, target: Target, capacity: Capacity) -> str:
    """The fewest changes with which it is expected to fit."""
    kinds = list(_kinds_of_change(case, target))
    for count in range(1, len(kinds) + 1):
        for chosen in itertools.combinations(kinds, count):
            for parts in itertools.product(*chosen):
                change = {key: value for part in parts for key, value in part.items()}
                other = _changed(case, change, target)
                if other and memory.bytes_per_device(other) <= capacity.for_case(other).at_most:
                    keys = (f"`{key}: {value}`" for key, value in change.items())
                    return f"it should fit with {' and '.join(keys)}"
    if case.training:
        state = _STATE_BYTES * shape_of(case).parameters
        fewest = max(math.ceil(state / capacity.for_case(case).at_most), max(target.sizes)[0] + 1)
        return (
            f"choose a smaller model, or shard it over {fewest} or more such devices "
            "(`devices_per_node`, `nodes`)"
        )
    if max(target.devices_per_node) < shape_of(case).kv_heads:
        return "choose a smaller model, or more `devices_per_node` with `tensor_parallel`"
    return "choose a smaller model"


def _kinds_of_change(case: Case, target: Target) -> Iterator[list[Change]]:
    """Each kind's choices, from the mildest."""
    options, shape = LlmOptions.of(case), shape_of(case)
    if case.training and options.sharding != "full":
        yield [{"sharding": "full"}]
    if case.batch_size > 1 and not case.largest_batch:
        halves = range(1, case.batch_size.bit_length())
        yield [{"batch_size": case.batch_size >> times} for times in halves]
    if case.training and options.activation_checkpointing != "full":
        yield [{"activation_checkpointing": kind} for kind in ("selective", "full")]
    yield [{"devices": devices} for devices, _ in target.sizes if devices > case.devices]
    wider = range(options.tensor_parallel + 1, max(target.devices_per_node) + 1)
    yield [{"tensor_parallel": split} for split in wider if shape.splits_by(split)]
    if shorter := {key: n for key, n in _SHORTER.items() if getattr(options, key) > n}:
        yield [shorter]
    if not case.training and case.precision in ("fp32", "tf32"):
        yield [{"precision": "fp16" if target.device_kind == "gpu" else "bf16"}]


def _changed(case: Case, change: Change, target: Target) -> Case | None:
    """None if the devices of a node do not make whole replicas."""
    now = {"batch_size": 1 if case.largest_batch else case.batch_size, **case.options}
    settings: dict[str, Any] = {
        "devices": case.devices,
        "precision": case.precision,
        **now,
        **change,
    }
    fields = {key: settings.pop(key) for key in ("devices", "precision", "batch_size")}
    other = case.varied(**fields, nodes=dict(target.sizes)[fields["devices"]], options=settings)
    return None if other.devices_per_node % LlmOptions.of(other).tensor_parallel else other
