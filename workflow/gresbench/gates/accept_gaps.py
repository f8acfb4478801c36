"""What `accept` says of measurements that gave no figure: their cause, and the log to read."""

from collections.abc import Iterable
from pathlib import Path

from gresbench.analysis.acceptance import Unit, unit_of
from gresbench.analysis.wording import status_in_words
from gresbench.core.plurals import counted
from gresbench.core.record import TOO_LARGE
from gresbench.gates import runs
from gresbench.gates.accept_findings import Acceptance
from gresbench.gates.units import Verdict
from gresbench.results.measurement import Measurement
from gresbench.results.pooling import groups
from gresbench.suites.naming import readable_names


def unplaced(found: Acceptance, *, with_too_large: bool = False) -> list[tuple[str, Path | None]]:
    """Those of no one node, each with its log. Cases that failed for one cause are one."""
    names, told = readable_names(found.run.measurements), []
    shown = (gap for gap in found.gaps if not gap.ok)
    by_case = groups(shown, lambda gap: (gap.target, gap.case.name, gap.status))
    for cases in groups(by_case, lambda own: (own[0].target, own[0].status, _cause_of(own))):
        alike = [gap for own in cases for gap in own]
        first = alike[0]
        if first.status == TOO_LARGE and not with_too_large:
            continue
        others = f" and {counted(len(cases) - 1, 'other case')}" * (len(cases) > 1)
        said = f"{counted(len(alike), 'measurement')} {status_in_words(first.status)}"
        said += runs.detail(alike) * have_failed(alike)
        log = log_of(alike, found)
        told.append((f"{names[first.case.name]}{others} on {first.target}: {said}", log))
    return told


def _cause_of(of_case: list[Measurement]) -> object:
    messages = frozenset(gap.message for gap in of_case)
    has_cause = have_failed(of_case) and None not in messages
    return messages if has_cause else of_case[0].case.name


def of_units(verdicts: Iterable[Verdict], found: Acceptance) -> list[Measurement]:
    """The gaps of these nodes or GPUs, and then those of the pairs that such a node is in."""
    units = {verdict.unit for verdict in verdicts}
    gaps = [m for m in found.run.measurements if not m.ok]
    return [m for m in gaps if unit_of(m) in units] + [
        m for m in gaps if m.on_pair and any(Unit(m.target, h, None) in units for h in m.hosts)
    ]


def next_step(unmeasured: Iterable[Measurement]) -> str:
    if have_failed(unmeasured):
        return "read the log, fix the cause, and then start the run again"
    return "start the run again"


def have_failed(gaps: Iterable[Measurement]) -> bool:
    """Whether a new start would meet the same cause again."""
    return any(gap.status in ("failed", "wrong_device", "timeout", "diverged") for gap in gaps)


def log_of(gaps: Iterable[Measurement], found: Acceptance) -> Path | None:
    """A public copy has no logs, and a job that never started leaves none worth reading."""
    logs = (found.folder / gap.log for gap in gaps if gap.log and have_failed([gap]))
    return next(filter(Path.is_file, logs), None)
