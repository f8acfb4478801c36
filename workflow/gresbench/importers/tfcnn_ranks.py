"""Tells the ranks of one run from repeats. Every rank prints a header and the global total."""

import re
import statistics
from dataclasses import dataclass

from gresbench.core.case import short_hash
from gresbench.importers.tfcnn_runs import Run

# How far the totals of one run's ranks may differ. They time the same steps, and each step ends
# for all at once, so they agree far better than repeats do.
IN_ONE_LAUNCH = 0.02  # where a command or the labels show that they were started together
AT_ONE_TIME = 0.003  # where TensorFlow's clock shows that they ran at once
WITH_NO_SIGN = 0.0005
_ROUNDING = 0.011
_START_UP_SECONDS = 10  # at least this lies between the timed steps of two repeats
_LAUNCH_SECONDS = 60  # how much later than the others a process of one launch may start
_OPEN_RUNS = 8  # how many earlier runs with the same header a rank is tried against

IN_DOUBT = (
    "it counts as a repeat, but may be another rank of {}, since their totals are within 2%; "
    "if it is, put both outputs below their one mpirun command, and import that instead"
)


@dataclass
class Part:
    """Some ranks of a run. It is stored with the run, since others may be in other files."""

    header: str  # a hash
    ranks: int  # of the whole run
    seen: int
    total: float | None
    seconds: float  # of the timed steps; 0 if not known
    created: float | None  # when TensorFlow created its device
    has_launcher: bool  # then this is a launcher's output, and no other launcher's is part of it


def part(run: Run) -> Part:
    total = _total(run)
    images = (run.count("batches") or 0) * (run.count("global_batch") or 0)
    return Part(
        short_hash({key: re.sub(r"task:\d+", "", run.header[key][-1]) for key in run.header}),
        run.processes,
        max(1, len(run.header.get("model", ())), 0 if run.label else len(run.totals)),
        total,
        images / total if total else 0,
        run.device_log.created,
        _has_launcher(run),
    )


def _total(run: Run) -> float | None:
    if run.printed_totals:
        return statistics.median_low(run.totals)
    # Training with evaluation prints none.
    return run.steps[-1][1] * run.processes if run.accuracy and run.steps else None


def _has_launcher(run: Run) -> bool:
    return bool(run.commands) and (run.commands[0].has_launcher or run.commands[-1].has_launcher)


def are_apart(one: Part, other: Part, margin: float = _LAUNCH_SECONDS) -> bool:
    """Whether TensorFlow's clock shows that one began after the other had ended."""
    if not (one.created and other.created and one.seconds):
        return False
    return abs(one.created - other.created) > one.seconds + margin


def are_one_run(one: Part, other: Part, tolerance: float = WITH_NO_SIGN) -> bool:
    if one.header != other.header or one.seen + other.seen > one.ranks:
        return False
    if one.total is None or other.total is None:
        return tolerance == IN_ONE_LAUNCH
    if tolerance < IN_ONE_LAUNCH and are_apart(one, other, _START_UP_SECONDS):
        return False
    if one.created and other.created and abs(one.created - other.created) < one.seconds:
        tolerance = max(tolerance, AT_ONE_TIME)
    return abs(one.total - other.total) <= max(_ROUNDING, tolerance * one.total)


def may_be_one_run(one: Part, other: Part) -> bool:
    """Whether nothing shows that they are repeats."""
    if not (one.total and other.total) or are_apart(one, other, _START_UP_SECONDS):
        return False
    return are_one_run(one, other, IN_ONE_LAUNCH)


def merged(runs: list[Run]) -> list[Run]:
    """The runs of one file, with the ranks of each in one."""
    groups: list[list[Run]] = []
    unfilled: dict[str, list[tuple[Part, list[Run], set[str]]]] = {}
    for run in runs:
        new = part(run)
        candidates = unfilled.setdefault(new.header, [])
        in_doubt = None
        for old, ranks, labels in reversed(candidates[-_OPEN_RUNS:]):
            tolerance = None if run.label in labels else _tolerance(ranks, run)
            if not tolerance or _began_later(old, new, ranks[0], run):
                continue
            if may_be_one_run(old, new):
                in_doubt = ranks[0]
            if are_one_run(old, new, tolerance):
                old.seen, old.total = old.seen + new.seen, old.total or new.total
                ranks.append(run)
                labels |= {run.label} - {""}
                break
        else:
            groups.append([run])
            if in_doubt:
                doubt = IN_DOUBT.format(f"the run in line {in_doubt.line}")
                run.remarks.append(f"line {run.line}: {doubt}")
            if run.label:  # it has gone on to another run, so the earlier ones are closed
                candidates[:] = [c for c in candidates[-_OPEN_RUNS:] if run.label not in c[2]]
            if new.seen < new.ranks:
                candidates.append((new, groups[-1], {run.label} - {""}))
    for first, *others in groups:
        if others:
            first.absorb(others)
            first.remarks.append("the ranks of one run are one repeat, and their total is global")
    return [group[0] for group in groups]


def _began_later(old: Part, new: Part, first: Run, run: Run) -> bool:
    """Mixed lines, or the very same total, show that only the nodes' clocks differ."""
    is_same = abs((old.total or 0) - (new.total or 0)) <= _ROUNDING
    return are_apart(old, new) and run.line > first.last_line and not is_same


def _tolerance(ranks: list[Run], run: Run) -> float | None:
    """None if they were started apart."""
    first = ranks[0]
    if _has_launcher(run) and run.commands is not first.commands:
        return None
    is_launched = _has_launcher(run) and not run.commands[-1].in_loop
    is_mixed = run.label and first.label and run.line < first.last_line
    if is_mixed or (is_launched and (run.label or (_total(run) and _total(first)))):
        return IN_ONE_LAUNCH
    return AT_ONE_TIME if run.label and first.label else WITH_NO_SIGN
