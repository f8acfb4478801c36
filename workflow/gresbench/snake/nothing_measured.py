"""What an invocation says last if the run already had every measurement."""

import re
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

from gresbench.config.run_name import DATE
from gresbench.core.plurals import counted
from gresbench.core.record import Record
from gresbench.results.plan import Plan


def message(plan: Plan, folder: Path, shown: Iterable[Record], *, is_dated: bool) -> str:
    """`shown` are the records that the report counts."""
    times = sorted(_local(record.ended or record.started) for record in shown)
    if not times:
        return f"nothing was measured now: run '{plan.run}' has no job that can run."
    if is_dated:
        new_run = f"{DATE} gives one run a day, so choose another `name` for a second one today"
    else:
        dated, count = re.subn(r"\d{4}-\d\d-\d\d", DATE, plan.run)  # an earlier day's, by its name
        name = dated if count else f"{plan.run}-{DATE}"
        name = f'"{name}"' if name.startswith(DATE) else name  # or YAML would read a mapping
        new_run = f"set `name: {name}` for a new run each day"
    return (
        f"nothing was measured now: run '{plan.run}' was already complete.\n"
        f"  The figures in {folder} were measured {_span(times[0], times[-1])}.\n"
        f"  To measure again: {new_run},\n"
        f"  or raise `repeats` above {plan.config['repeats']} to add to this run."
    )


def _local(timestamp: str) -> datetime:
    return datetime.fromisoformat(timestamp).astimezone()


def _span(first: datetime, last: datetime) -> str:
    days = (datetime.now().date() - last.date()).days
    age = f" ({counted(days, 'day')} ago)" if days > 0 else ""
    start, end = (f"{time:%Y-%m-%d %H:%M}" for time in (first, last))
    return f"at {end}{age}" if start == end else f"from {start} to {end}{age}"
