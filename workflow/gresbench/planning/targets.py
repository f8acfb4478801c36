"""Decides what the targets are, and fills in their defaults."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from gresbench.config.load import Loaded, validate
from gresbench.config.models import TargetConfig
from gresbench.config.presets import PRESETS
from gresbench.core.errors import InputError, suggestion
from gresbench.core.jobs import SOURCE_KEYS, Target, overridden
from gresbench.keys.section import Section
from gresbench.machine import cpus, gpus
from gresbench.planning import rerun, rerun_targets, whole_nodes
from gresbench.slurm import commands
from gresbench.slurm.cluster import Survey
from gresbench.slurm.discovery import device_series

_SLURM_CPUS_PER_DEVICE = {"gpu": 4, "cpu": 1}
_SLURM_MEGABYTES_PER_DEVICE = 16000

Settings = dict[str, Any]


def given_keys(section: Section | None) -> Settings:
    return section.model_dump(exclude_none=True) if section else {}


def resolve_targets(
    loaded: Loaded, discovered: Settings, *, on_slurm: bool, survey: Survey | None = None
) -> dict[str, Target]:
    """With `survey`, a preset that tests every node gets all of a node's GPUs."""
    chosen = _chosen(loaded, discovered)
    remote = [name for name, target in chosen.items() if "partition" in target]
    if remote and not on_slurm:
        raise InputError(
            f"targets.{remote[0]} has a partition, so its jobs must go through SLURM; "
            "add `--profile slurm`"
        )
    if on_slurm and not remote:
        raise InputError(
            "under SLURM, name at least one target with a partition, or leave `targets` out; "
            "`gresbench discover` lists the cluster's"
        )
    if loaded.config.deadline and not remote:
        raise InputError("`deadline` is for jobs that wait in SLURM's queue, and there are none")
    for name in remote:
        if loaded.site and loaded.site.needs_account and "account" not in chosen[name]:
            raise InputError(
                f"targets.{name}: this site charges every job to an account; "
                "add `target_defaults: {account: YOURS}`"
            )
    clusters = {chosen[name].get("cluster", "the local one") for name in remote}
    if len(clusters) > 1:
        raise InputError(
            f"a run uses one `cluster`, and its targets have {' and '.join(sorted(clusters))}; "
            "make a run for each, and join them with `gresbench report`"
        )
    targets = {name: _with_defaults(name, given) for name, given in chosen.items()}
    if survey and remote and loaded.preset and PRESETS[loaded.preset].tests_every_node:
        commands.use_cluster(targets[remote[0]].cluster)
        for name in remote:
            if "devices_per_node" not in chosen[name]:
                targets[name] = whole_nodes.with_all_gpus(targets[name], survey)
    return targets


def _chosen(loaded: Loaded, discovered: Settings) -> dict[str, Settings]:
    """The user's keys override the site's, and those the preset's.

    Within each, a target's keys override the defaults.
    """
    config, site = loaded.config, loaded.site
    targets = (
        config.targets
        or (site and site.targets)
        or validate({"targets": discovered}, "sinfo").config.targets
        or {"local": TargetConfig()}
    )
    for name in config.only_targets or ():
        if name not in targets:
            raise InputError(f"only_targets: no target '{name}'; {suggestion(name, targets)}")
    for number, benchmark in enumerate(config.benchmarks, start=1):
        if unknown := sorted(set(benchmark.only_targets or ()) - targets.keys()):
            raise InputError(
                f"benchmarks[{number}].only_targets: no target '{unknown[0]}'; "
                f"{suggestion(unknown[0], targets)}"
            )
    if config.reference_target and config.reference_target not in targets:
        hint = suggestion(config.reference_target, targets)
        raise InputError(f"reference_target: no target '{config.reference_target}'; {hint}")
    user_defaults = given_keys(config.target_defaults)
    site_defaults = given_keys(site.target_defaults if site else None)
    preset_defaults = PRESETS[loaded.preset].target_defaults if loaded.preset else {}
    if chosen_cluster := os.environ.get("SLURM_CLUSTERS"):  # kept, for a shell that lacks it
        site_defaults = {"cluster": chosen_cluster} | site_defaults
    if user_defaults and not any(target.partition for target in targets.values()):
        raise InputError("`target_defaults` is for targets with a partition, and there is none")

    originals = rerun.read(Path(config.rerun_of)).targets if config.rerun_of else {}

    def repeated(name: str, target: TargetConfig) -> Settings:
        given = settings(target)
        if not originals:
            return given
        typed = given_keys(target) if config.targets else {}
        typed |= user_defaults if target.partition else {}
        known = given | {"device_kind": _kind_of(given)}
        original = originals[rerun_targets.original_of(name, known, originals)]
        return given | rerun_targets.inherited(original, known, typed)

    def settings(target: TargetConfig) -> Settings:
        keys = given_keys(target)
        if target.partition is None:
            return keys
        lower, higher = (user_defaults, keys) if config.targets else (keys, user_defaults)
        return _layered(preset_defaults, site_defaults, lower, higher)

    wanted = set(config.only_targets or targets)
    return {name: repeated(name, target) for name, target in targets.items() if name in wanted}


def _layered(*layers: Settings) -> Settings:
    """Later keys override earlier ones, also those under `frameworks`."""
    merged: Settings = {}
    frameworks: dict[str, Settings] = {}
    for layer in layers:
        merged |= layer
        cancelled = overridden({key: None for key in ("modules", *SOURCE_KEYS) if key in layer})
        frameworks = {name: _without(keys, cancelled) for name, keys in frameworks.items()}
        for name, keys in layer.get("frameworks", {}).items():
            frameworks[name] = _without(frameworks.get(name, {}), overridden(keys)) | keys
    return merged | {"frameworks": frameworks}


def _without(keys: Settings, unwanted: Settings) -> Settings:
    return {key: value for key, value in keys.items() if key not in unwanted}


def _with_defaults(name: str, given: Settings) -> Target:
    filled = _in_partition(given) if "partition" in given else _on_this_machine(given)
    for counts in ("devices_per_node", "nodes"):
        filled[counts] = sorted(set(filled.get(counts, [1])))
    if "partition" in given and given.get("each_device"):
        filled["each_node"] = True
    if given.get("gpus_by_node"):
        filled |= _by_node(name, given)
    for keys in (filled, *filled.get("frameworks", {}).values()):
        if image := keys.get("container"):
            keys["container"] = str(Path(image).absolute())
            if not os.access(image, os.R_OK):
                raise InputError(
                    f"targets.{name}: the image {image} does not exist or cannot be read; make it "
                    "with `apptainer build`, or leave `container` out and use `--sdm apptainer`"
                )
    return Target(name=name, **filled)


def _by_node(name: str, given: Settings) -> Settings:
    """Nothing but holding the whole node keeps other jobs off GPUs that SLURM does not count."""
    if given.get("device_kind") == "cpu":  # the key may be from `target_defaults`
        return {"gpus_by_node": False}
    if given.get("share_nodes"):
        raise InputError(
            f"targets.{name}: with `gpus_by_node`, jobs on one node would use the same GPUs; "
            "remove `share_nodes`"
        )
    if given.get("each_device") and "devices_per_node" not in given:
        raise InputError(
            f"targets.{name}: with `gpus_by_node`, SLURM cannot tell `each_device` how many GPUs "
            "a node has; give the count in `devices_per_node`, such as [1, 4]"
        )
    return {"exclusive": True}


def _kind_of(given: Settings) -> str:
    return given.get("device_kind") or ("gpu" if "partition" in given or gpus.count() else "cpu")


def _in_partition(given: Settings) -> Settings:
    kind = _kind_of(given)
    return {
        "device_kind": kind,
        "cpus_per_device": _SLURM_CPUS_PER_DEVICE[kind],
        "mem_per_device": _SLURM_MEGABYTES_PER_DEVICE,
    } | given


def _on_this_machine(given: Settings) -> Settings:
    kind = _kind_of(given)
    share, counts = given.get("cpus_per_device"), given.get("devices_per_node")
    if kind == "gpu":
        counts = counts or device_series(max(gpus.count(), 1))
    else:
        cores = cpus.usable_cores()
        counts = counts or ([1, 2] if cpus.deal(cores, 2, share or 1) else [1])
        # The same share at every count, or two devices would be one device cut in half.
        share = share or cpus.fair_share(cores, max(counts))
    return given | {"device_kind": kind, "devices_per_node": counts, "cpus_per_device": share}


def shortfalls(targets: Iterable[Target]) -> Iterator[str]:
    """Warnings for targets that ask more of this machine than it has."""
    for target in (target for target in targets if target.partition is None):
        most = max(target.devices_per_node)
        needs = {"CPUs": (most * (target.cpus_per_device or 0), sum(map(len, cpus.usable_cores())))}
        if target.device_kind == "gpu":
            needs["GPUs"] = (most, gpus.count())
        for kind, (wanted, present) in needs.items():
            if wanted > present:
                yield f"targets.{target.name} needs {wanted} {kind}, and this machine has {present}"
