"""What every parser gives: a reading for each run that it finds in a file."""

import re
from dataclasses import dataclass, field
from typing import Any

from gresbench.core.case import short_hash
from gresbench.core.errors import InputError

PRECISIONS = ("fp32", "tf32", "fp16", "bf16")


class NotUnderstood(InputError):
    """One file cannot be imported. The message leaves out its name, which the command adds."""


@dataclass
class Measurement:
    columns: dict[str, Any]  # of measurements.csv
    options: dict[str, Any] = field(default_factory=dict)  # what else sets its case apart
    notes: list[str] = field(default_factory=list)
    timing: dict[str, Any] | None = None  # of an AI-Benchmark test that can enter a score


@dataclass
class Reading:
    tool: str
    line: int  # where it starts
    # What was read, and none of the noise around it. Equal evidence is the same run.
    evidence: list[Any]
    measurements: list[Measurement]
    version: str | None = None  # of the framework, and of the tool if it is a fork
    printed: dict[str, Any] = field(default_factory=dict)  # figures kept, but not relied on
    grows: bool = False  # a copy taken while the tool ran already holds some of the results

    @property
    def id(self) -> str:
        return self._ids()[-1]

    @property
    def earlier_ids(self) -> list[str]:
        """The ids that this run had while its log was still being written."""
        return self._ids()[1:-1] if self.grows else []

    def _ids(self) -> list[str]:
        ids = [self.tool]
        for item in self.evidence:
            ids.append(short_hash([ids[-1], item]))
        return ids


def safe_name(text: str) -> str:
    """Fit for a folder, and for a part of a case's name."""
    return re.sub(r"[^\w.+-]+", "-", text).strip("-._+")[:100]
