"""Multiplies one entry of `benchmarks` out into cases."""

import itertools
from collections.abc import Iterator

from gresbench.case import Case
from gresbench.config.benchmarks import Benchmark
from gresbench.errors import InputError
from gresbench.planner.suites import SUITES
from gresbench.planner.suites.suite import Settings, Skipped


def expand(benchmark: Benchmark, device_counts: list[int]) -> tuple[list[Case], list[str]]:
    """The entry's cases on a target with these device counts, and what had to be skipped."""
    suite = SUITES[benchmark.suite]
    usable = device_counts if benchmark.devices else suite.device_counts(device_counts)
    counts = [count for count in usable if count in (benchmark.devices or usable)]
    skipped = [
        f"skips {count} devices, which is not in devices_per_node"
        if benchmark.devices
        else f"skips {count} devices, unless `devices` asks for them"
        for count in benchmark.devices or device_counts
        if count not in usable
    ]
    cases = []
    for settings, devices in itertools.product(_effective_settings(benchmark), counts):
        try:
            cases.append(suite.case(settings, devices))
        except Skipped as reason:
            skipped.append(f"skips {reason}")
    return cases, list(dict.fromkeys(skipped))


def _combinations(benchmark: Benchmark) -> Iterator[Settings]:
    given = benchmark.model_dump(exclude={"devices"})
    lists = [value if isinstance(value, list) else [value] for value in given.values()]
    return (dict(zip(given, chosen, strict=True)) for chosen in itertools.product(*lists))


def _effective_settings(benchmark: Benchmark) -> list[Settings]:
    """Every combination, with meaningless keys at their defaults so that twins fall together."""
    suite = SUITES[benchmark.suite]
    defaults = {
        key: field.default[0] if isinstance(field.default, list) else field.default
        for key, field in type(benchmark).model_fields.items()
    }
    effective, used = [], set()
    wasted: dict[str, str] = {}
    for given in _combinations(benchmark):
        # Zero, false and omitted are all none of a thing.
        changed = {key for key in given if (given[key] or None) != (defaults[key] or None)}
        for settings in suite.spell_out(given):
            needs = suite.without_effect(settings)
            used |= changed - needs.keys()
            wasted |= {key: needs[key] for key in needs if key in changed}
            effective.append(settings | {key: defaults[key] for key in needs})
    if not effective:
        raise InputError("its keys rule each other out, and leave no case")
    for key, need in wasted.items():
        if key not in used:
            raise InputError(f"`{key}` would do nothing here; it needs {need}")
    return effective
