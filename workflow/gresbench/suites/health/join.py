"""Lets a test make one result from those of its processes, in its own join.py."""

from collections.abc import Sequence

from gresbench import suites
from gresbench.core.case import Case
from gresbench.core.interfaces import Joined
from gresbench.core.record import Result
from gresbench.suites.health import catalog


def join(case: Case, merged: Result, results: Sequence[Result]) -> Joined | None:
    if not suites.has_part(catalog.SUITE, f"{case.model}.join"):
        return None
    joined: Joined | None = catalog.part(case.model, "join").join(case, merged, results)
    return joined
