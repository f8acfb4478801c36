"""What differs between two runs of a target, besides its speed."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from gresbench.core.record import Record
from gresbench.gates.runs import Row, grouped, ok

_COLUMNS = {
    "tool": "tool",
    "host_list": "hosts",
    "device_name": "device model",
    "driver": "driver",
    "framework": "framework",
    "transport": "transport",
    "shared_node": "shared node",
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


def between(before: list[Row], after: list[Row]) -> tuple[list[Row], list[Row]]:
    """What changed, and what cannot be told, over the cases that both runs measured."""
    old, new = (grouped(ok(rows), "target", "case_id") for rows in (before, after))
    shared: dict[str, tuple[list[Row], list[Row]]] = defaultdict(lambda: ([], []))
    for key in old:
        if key in new:
            shared[key[0]][0].extend(old[key])
            shared[key[0]][1].extend(new[key])
    changed, unknown = [], []
    for target, sides in shared.items():
        was, now = map(_facts, sides)
        for name in dict.fromkeys([*was, *now]):
            one, other = _values(was, name), _values(now, name)
            entry = {"target": target, "what": name, "before": sorted(one), "after": sorted(other)}
            known = one - {_UNKNOWN}, other - {_UNKNOWN}
            if all(known) and known[0] != known[1]:
                changed.append(entry)
            elif {_UNKNOWN, _WITHHELD} & (one | other) and (": " not in name or all(known)):
                unknown.append(entry)
    return changed, unknown


def _values(facts: dict[str, set[str]], name: str) -> set[str]:
    """An entry that a known list lacks was absent. Of an unknown list, nothing can be said."""
    is_listed = facts.get(name.partition(": ")[0], {_UNKNOWN}) != {_UNKNOWN}
    return facts.get(name) or {_ABSENT if is_listed else _UNKNOWN}


def _facts(rows: list[Row]) -> dict[str, set[str]]:
    facts = defaultdict(set)
    counts: Counter[str] = Counter()
    for row in rows:
        for name, value in _of_row(row):
            facts[name].add(_UNKNOWN if value is None else str(value))
            counts[name] += value is not None
    for name, values in facts.items():  # a variable may be set on some nodes only
        if counts[name] < counts[name.partition(": ")[0]]:
            values.add(_ABSENT)
    return dict(facts)


def _of_row(row: Row) -> Iterator[tuple[str, Any]]:
    record: Record | None = row["record"]
    is_gpu = row["device_kind"] != "cpu"
    applies = {"driver": is_gpu, "transport": (row["nodes"] or 1) > 1}
    yield from ((name, row[key]) for key, name in _COLUMNS.items() if applies.get(key, True))
    if row["data"] != "synthetic" and (row["data_fingerprint"] or not record):
        yield f"data {row['data'] or _UNKNOWN}", row["data_fingerprint"]
    if record and record.case.largest_batch:
        yield f"largest batch of {record.case.name}", record.case.batch_size
    yield "gresbench version", record and record.gresbench_version
    if not record:
        yield "environment", row["environment_id"]
    nodes = (record and record.hardware) or [{}]
    yield from ((name, node.get(key)) for node in nodes for key, name in _HOST.items())
    if is_gpu:
        cards = [gpu for node in nodes for gpu in node.get("gpus") or [{}]]
        links = (record and record.telemetry) or [{}]
        yield from ((name, gpu.get(key)) for gpu in cards for key, name in _GPU.items())
        yield from ((name, gpu.get(key)) for gpu in links for key, name in _LINK.items())
    environment, software = (
        (record.environment or {}, record.software or {}) if record else ({}, {})
    )
    if environment.get("modules"):
        yield "modules", environment["modules"]
    target = asdict(record.target) if record else {}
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
