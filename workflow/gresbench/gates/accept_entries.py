"""Gathers the nodes and GPUs of which `accept` has the same to say."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gresbench.analysis.wording import listed
from gresbench.core.plurals import plural
from gresbench.gates import accept_gaps
from gresbench.gates.accept_findings import Acceptance
from gresbench.gates.units import FAILING, Verdict
from gresbench.results.measurement import Measurement
from gresbench.results.pooling import groups
from gresbench.slurm import hostlist

_JOB_NUMBER = re.compile(r"(?<=SLURM job )\d+")
_WORD = re.compile(r"[\w-]+")


@dataclass(frozen=True)
class Entry:
    """Nodes, or the same GPUs of each. The first speaks for all."""

    units: Sequence[Verdict]

    @property
    def first(self) -> Verdict:
        return self.units[0]

    @property
    def hosts(self) -> str:
        hosts = {unit.host for unit in self.units}
        return hostlist.compress(hosts) if len(hosts) > 1 else self.first.host

    @property
    def devices(self) -> str:
        """Such as "devices 0 and 1". Empty for whole nodes."""
        numbers = sorted({unit.device for unit in self.units if unit.device is not None})
        return f"{plural(len(numbers), 'device')} {listed([*map(str, numbers)])}" if numbers else ""

    @property
    def example(self) -> str:
        """Names the first, if the others' words differ in a host's name or a job's number."""
        is_same = all(unit.reasons == self.first.reasons for unit in self.units)
        return "" if is_same else f", such as {self.first.host}"


def entries(units: Iterable[Verdict], found: Acceptance) -> list[Entry]:
    hosts = {unit.host for unit in found.verdicts}
    by_device = groups(units, lambda unit: (unit.device, _cause(unit, hosts)))
    alike = groups(
        by_device,
        lambda own: (own[0].device is None, _cause(own[0], hosts), *(unit.host for unit in own)),
    )
    return [Entry([unit for own in each for unit in own]) for each in alike]


def suspects(unit: Verdict) -> list[dict[str, Any]]:
    """The GPUs that ran a case in which it failed."""
    return [gpu for gpu in unit.gpus if gpu["in_failed_case"]]


def shows_evidence(unit: Verdict) -> bool:
    return unit.verdict in FAILING or bool(unit.faults)


def shared_node(unit: Verdict) -> bool | None:
    """None if other jobs cannot explain its verdict."""
    return unit.shared_node if shows_evidence(unit) and unit.verdict != "unmeasured" else None


def _cause(unit: Verdict, hosts: set[str]) -> tuple[object, ...]:
    reasons = unit.reasons
    if unit.verdict == "unmeasured":
        reasons = [
            _WORD.sub(lambda word: "" if word[0] in hosts else word[0], _JOB_NUMBER.sub("", reason))
            for reason in reasons
        ]
    apart = unit.unit if shows_evidence(unit) and suspects(unit) else None  # to name its GPUs
    faults = tuple((fault.sentence, fault.remedy) for fault in unit.faults)
    return unit.target, unit.verdict, unit.imported, apart, shared_node(unit), faults, *reasons


def _gaps_of(unit: Verdict, found: Acceptance) -> list[Measurement]:
    """Its measurements that gave no figure. Those whose message its reasons quote come first."""
    own = accept_gaps.of_units([unit], found)
    return sorted(own, key=lambda m: not any(f"({m.message})" in said for said in unit.reasons))


def log_of_entry(entry: Entry, found: Acceptance) -> Path | None:
    if entry.first.verdict not in ("unmeasured", "failed"):
        return None
    return accept_gaps.log_of(_gaps_of(entry.first, found), found)
