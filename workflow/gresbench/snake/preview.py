"""`gresbench plan`: what the workflow would submit, what it could cost, and what is in its way."""

import functools
import shlex
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from rich import box
from rich.console import Console
from rich.filesize import decimal
from rich.table import Table

from gresbench.config.load import Loaded
from gresbench.core.jobs import RESULTS, Job, Target
from gresbench.data.space import bytes_needed
from gresbench.environments import messages
from gresbench.planning import make_plan, pending_jobs
from gresbench.planning.estimate import Part, Source, expected_times
from gresbench.planning.space import lack_of_space
from gresbench.results import records
from gresbench.results.plan import Plan
from gresbench.slurm import cluster, preflight, resources
from gresbench.slurm.cluster import Node
from gresbench.snake import earlier_methods, memory_preview, node_time_preview
from gresbench.snake.invocation import config_of
from gresbench.snake.request import Request, read_request

_WIDTH = 100
_SOURCES: dict[Source, str] = {
    "records": "{hours} device-hours from the records of {details}",
    "estimate": "{hours} device-hours by a rough estimate for {details}, not measured",
    "time limit": "{hours} device-hours at the time limit, for jobs that may reach it",
}


def show(options: list[str]) -> int:
    """`options` are those that the workflow would get. Returns 1 if there is a problem."""
    request = read_request(options)
    loaded, survey = config_of(request), functools.cache(cluster.survey)
    on_slurm = is_for_slurm(request, loaded)
    plan = make_plan(loaded, on_slurm=on_slurm, deployment=request.deployment, survey=survey)
    attempts = records.read_run(RESULTS / plan.run)
    pending = pending_jobs(plan, attempts)
    has_slurm = shutil.which("sinfo") is not None
    nodes = survey() if on_slurm and has_slurm else []

    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    console.width = min(console.width, _WIDTH) if console.is_terminal else _WIDTH
    console.print(f"Run {plan.run}: {len(pending)} of {len(plan.jobs)} jobs to run.")
    needed = plan.environments_for(pending)
    notes = [*plan.notes, *messages.notes(needed, request.install_command)]
    for note in (*notes, *earlier_methods.notes(plan, attempts)):
        console.print(f"Note: {note}")
    expected = expected_times(plan, pending, attempts, RESULTS, survey if nodes else None)
    by_target: dict[str, list[Job]] = {name: [] for name in plan.targets}
    for job in pending:
        by_target[job.target].append(job)
    hours = {name: _hours(plan, name, jobs, expected, nodes) for name, jobs in by_target.items()}
    for line in memory_preview.lines(plan, survey):
        console.print(line)
    console.print("", _costs(plan, hours), "", *_sources(hours), sep="\n")
    for line in node_time_preview.lines(plan, pending, expected, request.max_jobs):
        console.print(line)
    environments = (f"Environment: {messages.describe(chosen)}" for chosen in needed)
    console.print(*environments, *_disk(plan), *_sbatch_lines(plan, pending), "", sep="\n")

    problems = messages.problems(needed, request.install_command) + lack_of_space(plan, pending)
    if on_slurm and has_slurm:
        problems += preflight.summarise(preflight.obstacles(plan, pending, nodes))
    for problem in problems:
        console.print(f"Problem: {problem}")
    if on_slurm and not has_slurm:
        console.print("Nothing was checked against a cluster, since sinfo is not installed here.")
    elif not problems:
        console.print("No problems found.")
    if has_slurm and not on_slurm:
        console.print("This plan is for this machine. For the cluster's, add `--profile slurm`.")
    return 1 if problems else 0


def is_for_slurm(request: Request, loaded: Loaded) -> bool:
    """A command that submits nothing does not insist on `--profile slurm`."""
    named = any(target.partition for target in (loaded.config.targets or {}).values())
    return request.on_slurm or named or loaded.site is not None


@dataclass(frozen=True)
class _Hours:
    """The device-hours of a target's jobs. None is unknown."""

    jobs: int
    at_most: float | None  # a job that ends early is charged less than its time limit
    expected: dict[Source, float | None]
    details: dict[Source, set[str]]


def _hours(
    plan: Plan, target: str, jobs: list[Job], expected: dict[str, list[Part]], nodes: list[Node]
) -> _Hours:
    limits: list[float | None] = []
    parts: dict[Source, list[float | None]] = defaultdict(list)
    details: dict[Source, set[str]] = defaultdict(set)
    whole_node = _whole_node(plan.targets[target], nodes)
    for job in jobs:
        devices, minutes = job.nodes * whole_node or job.devices, plan.time_limit(job)
        limits.append(minutes and devices * minutes / 60)
        for part in expected[job.id]:
            parts[part.source].append(part.seconds and devices * part.seconds / 3600)
            details[part.source].add(part.detail)
    sums = {source: _sum(hours) for source, hours in parts.items()}
    return _Hours(len(limits), _sum(limits), sums, details)


def _costs(plan: Plan, hours: dict[str, _Hours]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column("target", overflow="fold")
    table.add_column("where", overflow="fold")
    table.add_column("jobs", justify="right")
    for kind in ("at most", "expected"):
        for unit in ("device-hours", plan.config.get("cost_unit") or "cost"):
            longest = max(map(len, (*unit.split(), kind)))  # a narrow terminal must not split it
            table.add_column(f"{unit}\n{kind}", justify="right", min_width=longest)
    rows = []
    for name, target in plan.targets.items():
        price, row = target.cost_per_device_hour, []
        for amount in (hours[name].at_most, _sum(list(hours[name].expected.values()))):
            row += [amount, None if amount is None or price is None else amount * price]
        rows.append(row)
        where = f"{target.partition or 'this machine'}: {target.gpu_type or target.device_kind}"
        table.add_row(name, where, str(hours[name].jobs), *map(_amount, row))
    if len(rows) > 1:
        sums = (_sum(list(column)) for column in zip(*rows, strict=True))
        table.add_row("all", "", str(sum(h.jobs for h in hours.values())), *map(_amount, sums))
    return table


def _sources(hours: dict[str, _Hours]) -> Iterator[str]:
    for name, target_hours in hours.items():
        phrases = []
        for source, phrase in _SOURCES.items():
            if source in target_hours.expected:
                details = ", ".join(sorted(target_hours.details[source]))
                amount = target_hours.expected[source]
                phrases.append(phrase.format(hours=_amount(amount), details=details))
        if phrases:
            yield f"Expected on {name}: {'; '.join(phrases)}"


def _whole_node(target: Target, nodes: list[Node]) -> int:
    """With `exclusive`, a job keeps all of a node's devices from others. Otherwise 0."""
    if not ((target.exclusive or target.gpus_by_node) and target.device_kind == "gpu"):
        return 0
    similar = (n for n in nodes if n.partition == target.partition and n.count(target.gpu_type))
    return max([*target.devices_per_node, *(node.count(None) for node in similar)])


def _sum(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) if len(known) == len(values) else None


def _amount(value: float | None) -> str:
    if value is None:
        return "unknown"
    return "<0.1" if 0 < value < 0.05 else f"{value:,.1f}"


def _disk(plan: Plan) -> Iterator[str]:
    for name, dataset in plan.datasets.items():
        needed = bytes_needed(dataset)
        amount = "an unknown amount" if needed is None else decimal(needed)
        yield f"Disk: {name} " + (
            f"needs {amount} in {dataset.folder}" if needed != 0 else "is ready"
        )
    if not plan.datasets:
        yield "Disk: no data set is needed"


def _sbatch_lines(plan: Plan, pending: list[Job]) -> Iterator[str]:
    lines = Counter(
        (job_id.partition("/")[0], shlex.join(request.options()))
        for job_id, request in resources.of_jobs(plan, pending).items()
    )
    if lines:
        yield "\nAt submission each also gets a name, a log, and --exclude to keep our jobs apart:"
    for (name, options), count in lines.items():
        yield f"  {name}, {count} x: sbatch {options}"
