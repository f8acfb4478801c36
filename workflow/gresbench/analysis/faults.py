"""A fault that a suite reads from its own measurements, beyond what their headlines show."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from gresbench.results.measurement import WRONG_RESULTS, Measurement

WORST_FIRST = ("failed", "slow", "undecided")
FAULT, POSSIBLE_FAULT = "fault", "possible_fault"  # as kinds of the report's findings


@dataclass(frozen=True)
class Fault:
    """`accept` gives its verdict to the node or GPU, and the report lists it among the findings."""

    verdict: Literal["failed", "slow", "undecided"]
    kind: str  # such as wrong_results or slow_path. One cause is one fault, over all its cases
    sentence: str  # the evidence, with its figures. It does not name the place
    remedy: str
    target: str
    hosts: tuple[str, ...]  # several for a path between nodes, which blames none of them
    cases: tuple[str, ...]  # the names of those that show it
    device: int | None = None  # its place in the `gpus` of these cases' records

    @property
    def is_of_a_path(self) -> bool:
        return len(self.hosts) > 1

    @property
    def is_certain(self) -> bool:
        return self.verdict != "undecided"

    def shows_in(self, measurement: Measurement) -> bool:
        return (
            measurement.target == self.target
            and measurement.case.name in self.cases
            and set(self.hosts) <= {measurement.on_node, *measurement.hosts}
            and (
                None in (self.device, measurement.on_device) or self.device == measurement.on_device
            )
        )

    def gpu_in(self, measurement: Measurement) -> int | None:
        """The place of its GPU in this record's `gpus`, if it is there."""
        if self.device is None or not measurement.record or not self.shows_in(measurement):
            return None
        at = self.device if measurement.on_device is None else 0
        if (failed := measurement.record.failed_device) is not None:
            return 0 if at == failed and measurement.record.gpus else None
        return at if at < len(measurement.record.gpus) else None


def name_wrong_results(faults: Iterable[Fault], measurement: Measurement) -> bool:
    """Whether one of them already fails the run for this measurement's wrong values."""
    return measurement.has_wrong_results and any(
        (fault.kind, fault.verdict) == (WRONG_RESULTS, "failed") and fault.shows_in(measurement)
        for fault in faults
    )


def explain_speed(of_node: Iterable[Fault], worst_case: str, verdict: str) -> bool:
    """Whether a node's faults are the cause of its verdict against peers or a baseline.

    A slow GPU holds back every case that the whole node runs.
    """
    return any(
        (worst_case in fault.cases or (fault.verdict == "slow" and fault.device is not None))
        and (fault.is_certain or verdict != "slow")
        for fault in of_node
    )
