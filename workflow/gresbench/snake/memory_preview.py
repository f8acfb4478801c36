"""What `gresbench plan` says of memory, for the suites that can estimate it."""

from collections.abc import Iterator

from rich import box
from rich.table import Table

from gresbench.core.capacity import GIB, Capacity, MemoryNeed, in_gib
from gresbench.core.case import Case
from gresbench.core.jobs import RESULTS
from gresbench.planning import capacity
from gresbench.planning.memory import need_of
from gresbench.results.plan import Plan
from gresbench.slurm.cluster import Survey

_SHOWN = 40  # cases of a target, in each of the two lists
_SMALLEST_PART = 0.05 * GIB


def sections(plan: Plan, survey: Survey) -> Iterator[str | Table]:
    queued: dict[str, dict[str, Case]] = {name: {} for name in plan.targets}
    for job in plan.jobs.values():
        queued[job.target] |= {case_id: plan.cases[case_id] for case_id in job.case_ids}
    for name, target in plan.targets.items():
        needs = [(case, need) for case in queued[name].values() if (need := need_of(case))]
        if needs:
            room = capacity.of_target(target, survey, RESULTS)
            yield f"\nMemory on {name}, estimated in GiB for each device:"
            yield _estimates(needs[:_SHOWN], room)
            yield from _more(len(needs))
        if refused := [each for each in plan.too_large if each.target == name]:
            yield f"\nToo large for {name}, and not queued:"
            for each in refused[:_SHOWN]:
                yield f"  {plan.cases[each.case_id].name}\n    {each.message}"
            yield from _more(len(refused))


def _more(count: int) -> list[str]:
    return [f"  and {count - _SHOWN:,} more; `only` picks cases by name"] * (count > _SHOWN)


def _estimates(needs: list[tuple[Case, MemoryNeed]], room: Capacity | None) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column("case", overflow="fold")
    table.add_column("needs", justify="right", no_wrap=True)
    table.add_column("has", justify="right", no_wrap=True)
    table.add_column("fits", no_wrap=True)
    table.add_column("made of")
    for case, need in needs:
        has, fits = "unknown", "maybe"
        if room:
            share = room.for_case(case)
            has = " to ".join(dict.fromkeys(map(in_gib, (share.at_least, share.at_most))))
            if need.expected <= share.at_least:
                fits = "yes"
            elif need.expected > share.at_most:
                fits = "unlikely"
        parts = (f"{part} {in_gib(n)}" for part, n in need.parts.items() if n >= _SMALLEST_PART)
        table.add_row(case.name, in_gib(need.expected), has, fits, ", ".join(parts))
    return table
