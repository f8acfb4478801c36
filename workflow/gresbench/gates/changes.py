"""What differs between two runs of a target, besides its speed."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from gresbench.core.case import NO_FRAMEWORK, SYNTHETIC, UNKNOWN
from gresbench.gates.runs import ok, target_and_case
from gresbench.results.measurement import Measurement
from gresbench.results.pooling import grouped
from gresbench.slurm import hostlist

_FIELDS = {
    "tool": "tool",
    "host_list": "hosts",
    "device_name": "device model",
    "driver": "driver",
    "framework": "framework",
    "transport": "transport",
    "shared_node": "shared node",
    "partition": "partition",
    "switches": "switches",
    "computed_precision": "computed precision",
}
_HOST = {
    "cpu_model": "CPU",
    "threads": "CPU threads",
    "governor": "CPU governor",
    "memory_bytes": "host memory",
    "kernel": "kernel",
    "os": "OS",
    "python": "Python",
    "rdma_ports": "RDMA ports",
}
_GPU = {
    "uuid": "GPU UUIDs",
    "memory_bytes": "GPU memory",
    "cuda_driver": "CUDA driver",
    "power_limit_watts": "power limit (W)",
    "mig": "MIG",
    "max_pcie_generation": "highest PCIe generation",
    "max_pcie_width": "highest PCIe width",
}
_LINK = {"pcie_generation": "PCIe generation", "pcie_width": "PCIe width"}
_LISTS = ("library", "loaded library", "package", "variable", "target setting")
_ABSENT, _UNKNOWN, _WITHHELD = "(none)", "(unknown)", "(withheld)"
_VALUES_SHOWN = 4
_LARGEST = "largest batch of "


@dataclass(frozen=True)
class Change:
    target: str
    what: str
    before: list[str]
    after: list[str]
    framework: str | None = None  # if it concerns only one of the target's frameworks


def between(
    before: list[Measurement], after: list[Measurement]
) -> tuple[list[Change], list[Change]]:
    """What changed, and what cannot be told, over the cases that both runs measured."""
    shared = set.intersection(*(set(map(target_and_case, ok(side))) for side in (before, after)))
    old, new = (
        grouped((m for m in ok(side) if target_and_case(m) in shared), lambda m: m.target)
        for side in (before, after)
    )
    changed, unknown = [], []
    for target in old:
        # Each framework has libraries of its own, so it is held only against itself.
        was, now = (grouped(side[target], lambda m: m.case.framework) for side in (old, new))
        found = {name: _differences(target, was[name], now[name]) for name in was}
        changed += _merged({name: each for name, (each, _) in found.items()})
        unknown += _merged({name: each for name, (_, each) in found.items()})
    return changed, unknown


def described(change: Change, case_names: Mapping[str, str] | None = None) -> str:
    """Such as "driver: 550.54 -> 560.28". The values that differ come first."""

    def some(values: list[str], others: list[str]) -> str:
        shown = sorted(values, key=lambda value: value in others)[:_VALUES_SHOWN]
        hidden = len(values) - len(shown)
        return ", ".join(shown) + (f" and {hidden} more" if hidden else "")

    was, now = some(change.before, change.after), some(change.after, change.before)
    if change.what == _FIELDS["host_list"] and _UNKNOWN not in (*change.before, *change.after):
        old, new = ({*",".join(side).split(",")} for side in (change.before, change.after))
        if old != new:  # otherwise the same nodes were grouped in another way
            was, now = hostlist.compress(old), hostlist.compress(new)
    what, case = change.what, change.what.removeprefix(_LARGEST)
    if case_names and case in case_names:
        what = _LARGEST + case_names[case]
    return f"{what}: {was} -> {now}"


def _differences(
    target: str, before: list[Measurement], after: list[Measurement]
) -> tuple[list[Change], list[Change]]:
    changed, unknown = [], []
    was, now = _facts(before), _facts(after)
    for name in dict.fromkeys([*was, *now]):
        one, other = _values(was, name), _values(now, name)
        change = Change(target, name, sorted(one), sorted(other))
        known = one - {_UNKNOWN}, other - {_UNKNOWN}
        if all(known) and known[0] != known[1]:
            changed.append(change)
        elif {_UNKNOWN, _WITHHELD} & (one | other) and (": " not in name or all(known)):
            unknown.append(change)
    return changed, unknown


def _merged(by_framework: dict[str, list[Change]]) -> list[Change]:
    """A change that all frameworks share, such as the driver's, is listed once."""
    first, *others = by_framework.values()
    shared = [change for change in first if all(change in changes for changes in others)]
    return shared + [
        replace(change, framework=None if name == NO_FRAMEWORK else name)
        for name, changes in by_framework.items()
        for change in changes
        if change not in shared
    ]


def _values(facts: dict[str, set[str]], name: str) -> set[str]:
    """An entry that a known list lacks was absent. Of an unknown list, nothing can be said."""
    is_listed = facts.get(name.partition(": ")[0], {_UNKNOWN}) != {_UNKNOWN}
    return facts.get(name) or {_ABSENT if is_listed else _UNKNOWN}


def _facts(measurements: list[Measurement]) -> dict[str, set[str]]:
    facts = defaultdict(set)
    counts: Counter[str] = Counter()
    for measurement in measurements:
        for name, value in _of_one(measurement):
            facts[name].add(_UNKNOWN if value is None else str(value))
            counts[name] += value is not None
    for name, values in facts.items():  # a variable may be set on some nodes only
        if counts[name] < counts[name.partition(": ")[0]]:
            values.add(_ABSENT)
    return dict(facts)


def _of_one(measurement: Measurement) -> Iterator[tuple[str, object]]:
    record, case, is_gpu = measurement.record, measurement.case, measurement.device_kind != "cpu"
    applies = {"driver": is_gpu, "transport": case.nodes > 1}
    for field, name in _FIELDS.items():
        if applies.get(field, True):
            yield name, getattr(measurement, field)
    if case.data != SYNTHETIC and (measurement.data_fingerprint or not record):
        yield (
            f"data {_UNKNOWN if case.data == UNKNOWN else case.data}",
            measurement.data_fingerprint,
        )
    if record:
        yield f"method of the {case.suite} suite", record.method
    if record and record.case.largest_batch:
        yield _LARGEST + record.case.name, record.case.batch_size
    yield "gresbench version", record and record.gresbench_version
    if not record:
        yield "environment", measurement.environment_id
    nodes = (record and record.hardware) or [{}]
    yield from ((name, node.get(key)) for node in nodes for key, name in _HOST.items())
    if is_gpu:
        cards = [gpu for node in nodes for gpu in node.get("gpus") or [{}]]
        links = (record and record.telemetry) or [{}]
        yield from ((name, gpu.get(key)) for gpu in cards for key, name in _GPU.items())
        yield from ((name, gpu.get(key)) for gpu in links for key, name in _LINK.items())
    environment: Mapping[str, Any] = (record and record.environment) or {}
    software: Mapping[str, Any] = (record and record.software) or {}
    if environment.get("modules"):
        yield "modules", environment["modules"]
    target = asdict(record.target.for_framework(case.framework)) if record else {}
    lists = (
        environment.get("libraries"),
        software.get("libraries"),
        software.get("packages"),
        nodes[0].get("variables"),
        {key: _ABSENT if value is None else value for key, value in target.items()} or None,
    )
    for kind, entries in zip(_LISTS, lists, strict=True):
        yield kind, None if entries is None else "recorded"
        for key, value in (entries or {}).items():
            yield f"{kind}: {key}", _WITHHELD if value is None else value
