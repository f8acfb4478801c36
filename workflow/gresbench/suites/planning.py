"""What the planner must know of a suite, as `PLANNING` in its folder's plan.py."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gresbench import suites
from gresbench.core.capacity import Capacity, MemoryNeed
from gresbench.core.case import LARGEST, SYNTHETIC, Case, Options, make_case
from gresbench.core.jobs import MINUTES_PER_CASE, Target
from gresbench.keys.benchmark import Benchmark

# One value for each of a suite's keys, and for `nodes`, `device_kind` and `each_node`.
Settings = dict[str, Any]


class Skipped(Exception):
    """A combination that cannot be measured. The message follows the word 'skips'."""


class NotApplicable(Skipped):
    """A skip that the plan mentions only if no other device count can be measured either."""


@dataclass(frozen=True)
class Hardware:
    """What a preset can know of a target's devices."""

    target: Target
    capacity: Capacity | None
    has_bf16: bool  # false also if that is not known
    can_compile: bool  # true also if that is not known


@dataclass(frozen=True)
class Planning:
    # The keys of its entries under `benchmarks`.
    keys: type[Benchmark]
    # Makes the case for one combination of settings and a device count. May raise Skipped.
    case: Callable[[Settings, int], Case]
    # Fills in omitted keys, which can turn one combination into several.
    spell_out: Callable[[Settings], Iterable[Settings]] = lambda settings: [settings]
    # The keys that have no effect on a combination, each with the setting that it needs.
    without_effect: Callable[[Settings], dict[str, str]] = lambda _settings: {}
    # Those of a target's device counts that are measured when the config names none.
    device_counts: Callable[[list[int]], list[int]] = lambda counts: counts
    # Why a combination cannot run on several nodes, or None if it can.
    one_node_only: Callable[[Settings], str | None] = lambda _settings: "this suite uses one node"
    # Cases share a job if they have the same group, precision and device count.
    group: Callable[[Case], str] = lambda case: case.model
    # Whether they share it even if their precisions differ.
    precisions_share_a_job: bool = False
    # Whether, with `each_node`, a case on two nodes runs on pairs that cover every node.
    between_pairs: Callable[[Case], bool] = lambda _case: False
    # A case's share of the default time limit. None if only the user can know.
    minutes: Callable[[Case], int | None] = lambda _case: MINUTES_PER_CASE
    # Given a data set's size and source, raises InputError if the case needs more.
    require_data: Callable[[Case, int, str], None] = lambda _case, _size, _source: None
    # Makes the paths in a config entry start at this folder. Returns what the user must fix.
    relocate: Callable[[Settings, Path], list[str]] = lambda _entry, _folder: []
    # What a case needs on each device. None if only running it tells.
    memory: Callable[[Case], MemoryNeed | None] = lambda _case: None
    # What to change in a case that is too large for a target's devices.
    way_to_fit: Callable[[Case, Target, Capacity], str] = lambda *_: "make the case smaller"
    # For a suite that knows its work: a case's expected seconds on a target whose GPUs are so many
    # times slower than a V100. The time limit grows beyond `minutes` if this calls for it.
    seconds: Callable[[Case, Target, float], float | None] = lambda *_: None


def planning_of(suite: str) -> Planning:
    planning: Planning = suites.part(suite, "plan").PLANNING
    return planning


def case_from(
    settings: Settings,
    devices: int,
    options: type[Options],
    *,
    unit: str,
    version: int = 1,
    batch: int = 1,
    batches: int | None = None,
) -> Case:
    """The case that these settings spell out. `batch` is the model's default.

    `batches` is how many of them a step takes, if that is not one for each device.
    """
    total, largest = settings.get("global_batch_size"), settings.get("batch_size") == LARGEST
    if settings.get("batch_size") and not largest:
        batch = settings["batch_size"]
    parts = batches or devices
    if total and total % parts:
        those = f"{devices} devices" if parts == devices else f"{parts} batches in a step"
        raise Skipped(f"{those}, which do not divide a global batch of {total}")
    return make_case(
        suite=settings["suite"],
        framework=settings["framework"],
        version=version,
        unit=unit,
        model=settings["model"],
        mode=settings["mode"],
        precision=settings["precision"],
        data=settings.get("data", SYNTHETIC),
        batch_size=total // parts if total else batch,
        largest_batch=largest,
        fixed_global_batch=bool(total),
        devices=devices,
        batches=batches,
        nodes=settings.get("nodes", 1),
        options=options.among(settings),
        train_dir=settings.get("train_dir"),
        definition=settings.get("definition"),
    )
