"""Keeps the cases that are certain not to fit a target's devices out of its jobs."""

from collections.abc import Callable, Iterator

from gresbench.core.capacity import Capacity, MemoryNeed, in_gib
from gresbench.core.case import Case
from gresbench.core.jobs import Target, TooLarge
from gresbench.core.plurals import counted
from gresbench.suites.planning import planning_of

CapacityOf = Callable[[str], Capacity | None]  # by a target's name. It may ask SLURM or the GPUs


def need_of(case: Case) -> MemoryNeed | None:
    """None if its suite cannot tell. A search for the largest batch may end at 1."""
    judged = case.varied(batch_size=1) if case.largest_batch else case
    return planning_of(case.suite).memory(judged)


def too_large(target: Target, cases: list[Case], capacity_of: CapacityOf) -> Iterator[TooLarge]:
    for case in cases:
        if (need := need_of(case)) and (capacity := capacity_of(target.name)):
            room = capacity.for_case(case)
            if need.at_least > room.at_most:
                way_out = planning_of(case.suite).way_to_fit(case, target, capacity)
                yield TooLarge(target.name, case.id, f"{_shortage(need, room)}; {way_out}")


def _shortage(need: MemoryNeed, room: Capacity) -> str:
    least, expected = in_gib(need.at_least), in_gib(need.expected)
    amount = f"{least} GiB" if least == expected else f"about {expected} GiB (at least {least})"
    bound = "at most " if room.at_least < room.at_most else ""
    return (
        f"it needs {amount} on each device, and a device has {bound}{in_gib(room.at_most)} GiB "
        f"{room.source}"
    )


def notes(target: Target, cases: list[Case], refused: int, capacity_of: CapacityOf) -> list[str]:
    if refused:
        return [
            f"targets.{target.name}: {counted(refused, 'case')} cannot fit a device's memory, "
            "and will get the status too_large without being queued"
        ]
    if any(need_of(case) for case in cases) and capacity_of(target.name) is None:
        return [
            f"targets.{target.name}: nothing tells how much memory its devices have, so every "
            "case is queued; give `device_memory`, such as 80G"
        ]
    return []
