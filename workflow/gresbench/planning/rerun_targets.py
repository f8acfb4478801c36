"""Gives the targets of a rerun the shape of the original's: devices, nodes, CPUs and placement."""

from collections.abc import Iterator, Mapping
from typing import Any

from gresbench.analysis.wording import listed
from gresbench.core.jobs import Target

Settings = Mapping[str, Any]

_COUNTS = ("devices_per_node", "nodes")
_SHARES = ("cpus_per_device", "mem_per_device")
_PLACEMENT = ("exclusive", "share_nodes", "each_node", "each_device", "one_switch")
_ON_THIS_MACHINE = ("devices_per_node", "cpus_per_device", "each_device")
_SHAPE = (*_COUNTS, *_SHARES, *_PLACEMENT)
_STAGING = "stage_to"  # it changes the figures too, but a path holds only at its own site


def shape_of(target: Target) -> dict[str, Any]:
    """As a config holds it, with the keys by which the target is found again."""
    keys = ("partition", "gpu_type", "device_kind", *_SHAPE, _STAGING)
    return {key: value for key in keys if (value := getattr(target, key))}


def original_of(name: str, target: Settings, originals: Mapping[str, Settings]) -> str:
    """The one of its name, or on its hardware. Otherwise the first with its kind of device."""

    def distance(other: str) -> tuple[bool, ...]:
        original = originals[other]
        is_same = {
            key: original.get(key) == target.get(key)
            for key in ("partition", "gpu_type", "device_kind")
        }
        is_same_type = is_same["gpu_type"] and "gpu_type" in target
        return (
            other != name,
            not all(is_same.values()),
            not is_same_type,
            not is_same["device_kind"],
        )

    return min(originals, key=distance)


def inherited(original: Settings, target: Settings, typed: Settings) -> dict[str, Any]:
    """The original's settings, but for the keys that the user `typed`.

    Discovery and site profiles give what a node has, so their amounts are not exceeded.
    """
    keys = set(_SHAPE if "partition" in target else _ON_THIS_MACHINE) - typed.keys()
    if original.get("device_kind") != target["device_kind"]:
        keys &= set(_COUNTS)  # a CPU device's cores are not a GPU's
    if "site" in (original.get("mem_per_device"), target.get("mem_per_device")):
        keys.discard("mem_per_device")
    if target.get("gpus_by_node"):
        keys.discard("share_nodes")
    taken = {key: original[key] for key in _SHAPE if key in keys and key in original}
    if not (offered := target.get("devices_per_node")):
        return taken
    if "devices_per_node" in taken:
        fitting = [count for count in taken["devices_per_node"] if count <= max(offered)]
        if fitting != list(taken["devices_per_node"]):
            taken["devices_per_node"] = sorted({*fitting, max(offered)})
    most = max(taken.get("devices_per_node") or offered)
    for key in _SHARES:
        if key in taken and key in target:
            taken[key] = min(taken[key], target[key] * max(offered) // most)
    return taken


def notes(run: str, originals: Mapping[str, Settings], target: Target) -> Iterator[str]:
    now = shape_of(target)
    name = original_of(target.name, now, originals)
    was, whose = originals[name], f"'{name}' in '{run}'"
    keys = [*_SHAPE, _STAGING, "device_kind"]
    if not (target.partition and "partition" in was):  # only SLURM has these
        keys = [key for key in keys if key not in ("mem_per_device", "exclusive", "share_nodes")]
    changed = [key for key in keys if was.get(key) != now.get(key)]
    kept = [_setting(key, now) for key in (*_COUNTS, *_SHARES) if key in now and key not in changed]
    if name != target.name and kept:
        yield f"{target.name} repeats {whose}, with {listed(kept)}"
    if changed:
        said = "; ".join(f"{_setting(key, now)}, not {_value(key, was)}" for key in changed)
        yield (
            f"{target.name} is not measured as {whose} was: it has {said}. Its figures may differ "
            "for that reason. If the hardware allows it, set the old values on the target"
        )


def _setting(key: str, settings: Settings) -> str:
    return f"{key} {_value(key, settings)}"


def _value(key: str, settings: Settings) -> str:
    if key in _PLACEMENT:
        return "true" if settings.get(key) else "false"
    value = settings.get(key, "unset")
    if key == "mem_per_device" and isinstance(value, int):
        return f"{value}M" if value % 1024 else f"{value // 1024}G"
    return str(value)
