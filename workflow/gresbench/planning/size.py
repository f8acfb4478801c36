"""Counts what a config asks for, and refuses too much before any of it is built."""

from collections import Counter
from collections.abc import Iterable

from gresbench.config.load import Loaded
from gresbench.config.models import Config
from gresbench.core.errors import InputError
from gresbench.core.jobs import Target
from gresbench.core.plurals import counted
from gresbench.keys import limits
from gresbench.planning import cases
from gresbench.planning.jobs import DevicesByNode
from gresbench.planning.targets import resolve_targets

_FEWER = "lower `repeats`, use fewer cases or a shorter `nodelist`, or make several runs"


def check_before_planning(loaded: Loaded) -> None:
    """What can be counted without asking SLURM, or looking at this machine's devices."""
    named = loaded.config.targets or (loaded.site and loaded.site.targets) or {}
    on_slurm = bool(named) and all(target.partition for target in named.values())
    targets = resolve_targets(loaded, {}, on_slurm=True) if on_slurm else {}
    try:
        check_cases(loaded.config, targets.values(), {name: {} for name in targets})
    except limits.LimitError as error:
        raise limits.LimitError(f"{loaded.origin}: {error}") from None


def check_cases(
    config: Config, targets: Iterable[Target], pinned: dict[str, DevicesByNode]
) -> None:
    """Cases count even if they are skipped later, or `only` drops them: each takes time to plan."""
    settings = _settings_by_entry(config)
    count, measurements = 0, Counter[str]()
    for target in targets:
        nodes = pinned[target.name]
        places = max(len(nodes), 1)
        places_of_one_device = sum(nodes.values()) if target.each_device else places
        for number, benchmark in enumerate(config.benchmarks, start=1):
            if not benchmark.is_for(target.name):
                continue
            sizes = cases.sizes_of(benchmark, target)
            count += settings[number] * max(len(sizes), 1)
            limits.check(
                count,
                limits.CASES,
                f"benchmarks[{number}] on {target.name}: "
                f"{counted(settings[number], 'combination')} at "
                f"{counted(len(sizes), 'device count')} would bring the run to {{}} cases",
                "shorten the lists, use fewer targets or device counts, or make several runs",
            )
            each = sum(
                1 if node_count > 1 else places_of_one_device if devices == 1 else places
                for devices, node_count in sizes
            )
            measurements[target.name] += settings[number] * each * config.repeats
    _check_total(measurements, limits.MEASUREMENTS, "measurements", config.repeats)


def check_jobs(jobs_by_target: dict[str, int], repeats: int) -> None:
    _check_total(Counter(jobs_by_target), limits.JOBS, "jobs", repeats)


def _check_total(by_target: Counter[str], limit: int, unit: str, repeats: int) -> None:
    for name, most in by_target.most_common(1):
        what = f"with `repeats: {repeats}` the run has {{}} {unit} ({most:,} on {name})"
        limits.check(by_target.total(), limit, what, _FEWER)


def _settings_by_entry(config: Config) -> dict[int, int]:
    """A suite may turn one combination into many, so these are counted one by one."""
    counts, total = {}, 0
    for number, benchmark in enumerate(config.benchmarks, start=1):
        try:
            counts[number] = cases.count_settings(benchmark, stop_at=limits.CASES - total + 1)
        except InputError as error:
            raise InputError(f"benchmarks[{number}]: {error}") from None
        if (total := total + counts[number]) > limits.CASES:
            raise limits.LimitError(
                f"benchmarks[{number}]: with the keys that the {benchmark.suite} suite fills in, "
                f"the run has over {limits.CASES:,} cases, which is the limit; shorten the lists, "
                "or make several runs"
            )
    return counts
