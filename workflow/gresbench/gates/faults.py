"""The faults that suites find, as the gates tell them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from gresbench.analysis.faults import Fault
from gresbench.gates import runs
from gresbench.gates.decision import Check, Outcome
from gresbench.results.measurement import Measurement
from gresbench.results.pooling import groups
from gresbench.slurm import hostlist
from gresbench.suites import reporting
from gresbench.views.common_faults import cause_of
from gresbench.views.faults import gpu_of, place_of


@dataclass(frozen=True)
class Judged:
    """A fault of the newest run, in `compare` or `trend`."""

    fault: Fault
    outcome: Outcome
    place: str
    gpu: dict[str, str]

    @property
    def message(self) -> str:
        known = " An earlier run had it too, so it does not change the verdict." * (
            self.outcome == "skipped"
        )
        return f"{self.place}: {self.fault.sentence}{known}"

    @property
    def check(self) -> Check:
        said = f"{self.message} {self.fault.remedy}"
        return Check(self.fault.target, self.outcome, said, labels(self.fault) | self.gpu)

    @property
    def described(self) -> dict[str, Any]:
        return asdict(self.fault) | {"outcome": self.outcome, "gpu": self.gpu}


def as_one(found: Iterable[Judged]) -> Iterator[tuple[Judged, list[Judged]]]:
    """Those that can be told as one, each after one that has the place of them all."""
    for alike in groups(found, lambda judged: (cause_of(judged.fault), judged.outcome)):
        hosts = hostlist.compress(host for judged in alike for host in judged.fault.hosts)
        yield replace(alike[0], place=hosts) if alike[1:] else alike[0], alike


def lines(found: Iterable[Judged]) -> Iterator[str]:
    for judged, _ in as_one(found):
        yield from (f"{judged.fault.target}, {judged.message}", f"  {judged.fault.remedy}")


def labels(fault: Fault) -> dict[str, str]:
    device = {} if fault.device is None else {"device": str(fault.device)}
    return {"host": hostlist.compress(fault.hosts), **device, "fault": fault.kind}


def since(
    before: Sequence[Measurement], now: Sequence[Measurement], margin: float
) -> Iterator[Judged]:
    """A hard fault fails, even if it is old. Any other is measured against peers, and not against
    the past, so it cannot show a regression. But one slow GPU hardly moves its node's total, so a
    new one must not pass either.
    """
    known = {_identity(fault) for fault in reporting.faults(before, margin)}
    fresh = runs.not_in(now, before)
    for fault in reporting.faults(fresh, margin):
        outcome: Outcome = "skipped" if _identity(fault) in known else "undecided"
        outcome = "fail" if fault.verdict == "failed" else outcome
        yield Judged(fault, outcome, place_of(fault, fresh), gpu_of(fault, fresh))


def _identity(fault: Fault) -> tuple[object, ...]:
    return fault.verdict, fault.kind, fault.target, fault.hosts, fault.device
