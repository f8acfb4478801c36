"""Multiplies one entry of `benchmarks` out into cases."""

import itertools
from collections.abc import Iterable, Iterator

from gresbench import frameworks, suites
from gresbench.core.case import LARGEST, Case
from gresbench.core.errors import InputError, suggestion
from gresbench.core.jobs import Target
from gresbench.keys.benchmark import WHERE_KEYS, Benchmark
from gresbench.suites.planning import NotApplicable, Settings, Skipped, planning_of


def sizes_of(benchmark: Benchmark, target: Target) -> list[tuple[int, int]]:
    """The devices over all nodes, and the nodes, at which the entry is measured."""
    if wanted := set(benchmark.devices or ()):
        return [(count, nodes) for count, nodes in target.sizes if count in wanted]
    usable = set(planning_of(benchmark.suite).device_counts(target.devices_per_node))
    return [(count, nodes) for count, nodes in target.sizes if count in usable or nodes > 1]


def count_settings(benchmark: Benchmark, stop_at: int) -> int:
    """The entry's cases at one size, including those that are skipped or equal."""
    spelled_out = map(planning_of(benchmark.suite).spell_out, _combinations(benchmark))
    return sum(1 for _ in itertools.islice(itertools.chain.from_iterable(spelled_out), stop_at))


def expand(benchmark: Benchmark, target: Target) -> tuple[list[Case], list[str]]:
    """The entry's cases on a target, and what had to be skipped."""
    suite, sizes = planning_of(benchmark.suite), sizes_of(benchmark, target)
    if benchmark.devices:
        measured = dict(sizes)
        skipped = [
            f"skips {count} devices, which is not in devices_per_node"
            for count in benchmark.devices
            if count not in measured
        ]
    else:
        usable = set(suite.device_counts(target.devices_per_node))
        unused = (count for count in target.devices_per_node if count not in usable)
        skipped = [f"skips {count} devices, unless `devices` asks for them" for count in unused]
    cases = []
    for settings in _effective_settings(benchmark):
        reasons = []
        for devices, nodes in sizes:
            place = {
                "nodes": nodes,
                "device_kind": target.device_kind,
                "each_node": target.each_node,
            }
            try:
                if nodes > 1 and (why := suite.one_node_only(settings)):
                    raise Skipped(f"{nodes} nodes, since {why}")
                cases.append(suite.case(settings | place, devices))
            except Skipped as reason:
                reasons.append(reason)
        # NotApplicable is mentioned only if every size was skipped, and then only once.
        notable = [reason for reason in reasons if not isinstance(reason, NotApplicable)]
        skipped += [f"skips {reason}" for reason in notable or reasons[len(sizes) - 1 :]]
    return cases, list(dict.fromkeys(skipped))


def precision_notes(cases: Iterable[Case]) -> list[str]:
    """A program's precision is only its user's word, and like a ceiling it has no `compile`."""
    ours = (case for case in cases if not (case.program or case.is_ceiling))
    if any(case.precision == "fp8" and not case.options.get("compile") for case in ours):
        return ["fp8 is not compiled, and so may be slower than bf16; set `compile: true`"]
    return []


def _frameworks(benchmark: Benchmark) -> list[str]:
    offered = suites.get(benchmark.suite).frameworks
    for name in benchmark.framework or ():
        if name not in frameworks.FOLDERS:
            raise InputError(f"framework: there is no '{name}'; {suggestion(name, offered)}")
        if name not in offered:
            only = " or ".join(offered)
            raise InputError(f"framework: the {benchmark.suite} suite runs only in {only}")
    return benchmark.framework or [offered[0]]


def _combinations(benchmark: Benchmark) -> Iterator[Settings]:
    given = benchmark.model_dump(exclude=WHERE_KEYS)
    given["framework"] = _frameworks(benchmark)
    if given.get("batch_size") == [LARGEST]:  # targets are compared at a common batch too
        given["batch_size"].insert(0, None)
    lists = [value if isinstance(value, list) else [value] for value in given.values()]
    return (dict(zip(given, chosen, strict=True)) for chosen in itertools.product(*lists))


def _effective_settings(benchmark: Benchmark) -> list[Settings]:
    """Every combination. Keys without effect get their defaults, so that equal cases get one id."""
    suite = planning_of(benchmark.suite)
    defaults = {
        key: field.default[0] if isinstance(field.default, list) else field.default
        for key, field in type(benchmark).model_fields.items()
    }
    effective, used = [], set()
    ignored: dict[str, str] = {}
    for given in _combinations(benchmark):
        # Zero, false and omitted count as the same value.
        changed = {key for key in given if (given[key] or None) != (defaults[key] or None)}
        for settings in suite.spell_out(given):
            needs = suite.without_effect(settings)
            used |= changed - needs.keys()
            ignored |= {key: needs[key] for key in needs if key in changed}
            effective.append(settings | {key: defaults[key] for key in needs})
    if not effective:
        raise InputError("its keys rule each other out, and leave no case")
    for key, need in ignored.items():
        if key not in used:
            raise InputError(f"`{key}` would do nothing here; it needs {need}")
    return effective
