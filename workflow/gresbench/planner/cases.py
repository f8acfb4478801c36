"""Multiplies one entry of `benchmarks` out into cases."""

import itertools
from collections.abc import Iterator
from dataclasses import fields
from typing import Any

from gresbench.case import SYNTHETIC, Case, Options, make_case
from gresbench.config.models import BenchmarkConfig
from gresbench.errors import InputError
from gresbench.workloads.cnn import catalog

_OPTIONS = [option.name for option in fields(Options)]
_TRAINING_ONLY = (
    "variable_update",
    "all_reduce",
    "gradient_repacking",
    "local_parameter_device",
    "optimizer",
    "learning_rate",
    "weight_decay",
    "loss_scale",
    "accuracy",  # inference has no trained weights to score
    "train_dir",
)


def expand(benchmark: BenchmarkConfig, device_counts: list[int]) -> tuple[list[Case], list[str]]:
    """The entry's cases on a target with these device counts, and what had to be skipped."""
    skipped = [
        f"skips {count} devices, which is not in devices_per_node"
        for count in benchmark.devices or ()
        if count not in device_counts
    ]
    counts = [count for count in device_counts if count in (benchmark.devices or device_counts)]
    cases = []
    for settings, devices in itertools.product(_effective_settings(benchmark), counts):
        total = settings["global_batch_size"]
        if total and total % devices:
            skipped.append(
                f"skips {devices} devices, which do not divide a global batch of {total}"
            )
        else:
            cases.append(_case(settings, devices))
    return cases, list(dict.fromkeys(skipped))


def _combinations(benchmark: BenchmarkConfig) -> Iterator[dict[str, Any]]:
    given = benchmark.model_dump(exclude={"devices"})
    lists = [value if isinstance(value, list) else [value] for value in given.values()]
    return (dict(zip(given, chosen, strict=True)) for chosen in itertools.product(*lists))


def _without_effect(settings: dict[str, Any]) -> dict[str, str]:
    """The keys that mean nothing to this combination, each with what it would need."""
    needs: dict[str, str] = {}
    update = settings["variable_update"]
    if update != "replicated":
        needs |= dict.fromkeys(("all_reduce", "gradient_repacking"), "variable_update: replicated")
    if update == "independent" or (update == "replicated" and settings["all_reduce"] != "copy"):
        needs["local_parameter_device"] = "variable_update: parameter_server, or all_reduce: copy"
    if settings["precision"] != "fp16":
        needs["loss_scale"] = "precision: fp16"
    if settings["data"] == SYNTHETIC:
        needs["distortions"] = "data that is not synthetic"
    if settings["mode"] != "training":
        needs |= dict.fromkeys(_TRAINING_ONLY, "mode: training")
    return needs


def _effective_settings(benchmark: BenchmarkConfig) -> list[dict[str, Any]]:
    """Every combination, with meaningless keys at their defaults so that twins fall together."""
    defaults = next(_combinations(BenchmarkConfig()))
    effective, used = [], set()
    wasted: dict[str, str] = {}
    for settings in _combinations(benchmark):
        needs = _without_effect(settings)
        changed = {key for key, value in settings.items() if value != defaults[key]}
        used |= changed - needs.keys()
        wasted |= {key: needs[key] for key in needs if key in changed}
        effective.append(settings | {key: defaults[key] for key in needs})
    for key, need in wasted.items():
        if key not in used:
            raise InputError(f"`{key}` would do nothing here; it needs {need}")
    return effective


def _case(settings: dict[str, Any], devices: int) -> Case:
    total = settings["global_batch_size"]
    own = settings["batch_size"] or catalog.MODELS[settings["model"]].batch_size
    return make_case(
        suite=catalog.SUITE,
        version=catalog.VERSION,
        unit=catalog.UNIT,
        model=settings["model"],
        mode=settings["mode"],
        precision=settings["precision"],
        data=settings["data"],
        batch_size=total // devices if total else own,
        fixed_global_batch=bool(total),
        devices=devices,
        options=Options(**{key: settings[key] for key in _OPTIONS}),
        train_dir=settings["train_dir"],
    )
