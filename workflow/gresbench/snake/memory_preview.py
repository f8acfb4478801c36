"""What `gresbench plan` says of memory, for the suites that can estimate it."""

from collections.abc import Iterator

from gresbench.core.capacity import GIB, Capacity, MemoryNeed, in_gib
from gresbench.core.case import Case
from gresbench.core.jobs import RESULTS
from gresbench.planning import capacity
from gresbench.planning.memory import need_of
from gresbench.results.plan import Plan
from gresbench.slurm.cluster import Survey

_SHOWN = 40  # cases of a target, in each of the two lists
_SMALLEST_PART = 0.05 * GIB


def lines(plan: Plan, survey: Survey) -> Iterator[str]:
    queued: dict[str, dict[str, Case]] = {name: {} for name in plan.targets}
    for job in plan.jobs.values():
        queued[job.target] |= {case_id: plan.cases[case_id] for case_id in job.case_ids}
    for name, target in plan.targets.items():
        needs = [(case, need) for case in queued[name].values() if (need := need_of(case))]
        if needs:
            room = capacity.of_target(target, survey, RESULTS)
            known = f"known {room.source}" if room else "not known"
            yield f"\nEstimated memory for each device of {name}, whose size is {known}:"
            for case, need in needs[:_SHOWN]:
                yield f"  {case.name}\n    {_estimate(case, need, room)}"
            yield from _more(len(needs))
        if refused := [each for each in plan.too_large if each.target == name]:
            yield f"\nToo large for {name}, and not queued:"
            for each in refused[:_SHOWN]:
                yield f"  {plan.cases[each.case_id].name}\n    {each.message}"
            yield from _more(len(refused))


def _more(count: int) -> list[str]:
    return [f"  and {count - _SHOWN:,} more; `only` picks cases by name"] * (count > _SHOWN)


def _estimate(case: Case, need: MemoryNeed, capacity: Capacity | None) -> str:
    verdict = ""
    if capacity:
        room = capacity.for_case(case)
        has = " to ".join(dict.fromkeys(map(in_gib, (room.at_least, room.at_most))))
        fits = "may fit" if need.expected <= room.at_most else "is unlikely to fit, but is tried"
        verdict = f" of {has}, {'fits' if need.expected <= room.at_least else fits}"
    parts = [f"{name} {in_gib(n)}" for name, n in need.parts.items() if n >= _SMALLEST_PART]
    return f"{in_gib(need.expected)} GiB{verdict}: {', '.join(parts)}"
