"""All that the self-test observed. The checks are functions of it alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from gresbench.core.case import Case
from gresbench.core.jobs import log_of
from gresbench.core.record import Record
from gresbench.machine.activity import Activity


class Failed(Exception):
    """The message is the cause."""


class Skipped(Exception):
    """The message is the reason."""


@dataclass(frozen=True)
class Evidence:
    records: Sequence[Record]  # in the order of their starts
    unmeasured: Sequence[Case] = ()  # planned, but never started
    # By a record's attempt: every GPU of the machine during its window, as a second monitor saw it.
    activity: Mapping[str, Sequence[Activity]] = field(default_factory=dict)
    no_telemetry: str | None = None  # why no GPU could be watched, if that is known

    def attempts(self, *models: str) -> list[Record]:
        """However they ended. Fails unless all that were planned have started."""
        found = [record for record in self.records if record.case.model in models]
        if not found or any(case.model in models for case in self.unmeasured):
            raise Failed("it was not measured, because the self-test ended early")
        return found

    def measured(self, *models: str) -> list[Record]:
        """Fails unless every one has a result."""
        found = self.attempts(*models)
        for record in found:
            result_of(record)
        return found


def result_of(record: Record) -> Mapping[str, Any]:
    """With the keys that the probe added. Fails if there is none."""
    if record.result is None:
        raise Failed(ending_of(record))
    return record.result


def ending_of(record: Record) -> str:
    case, log = record.case, log_of(record.plan, record.target.name, record.job)
    place = "" if record.on_device is None else f" on {device_of(record)}"
    return (
        f"the case {case.model} ({case.precision}){place} ended as {record.status}: "
        f"{record.message} (see {log})"
    )


def device_of(record: Record) -> str:
    kind = "GPU" if record.target.device_kind == "gpu" else "CPU device"
    return f"{kind} {record.on_device or 0}"
