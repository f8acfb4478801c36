"""What every parser gives: a reading for each run that it finds in a file."""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gresbench.core.case import short_hash
from gresbench.core.errors import InputError

PRECISIONS = ("fp32", "tf32", "fp16", "bf16")
MOST_ROWS = 50_000  # of results, in one file of tables or of nccl-tests


class NotUnderstood(InputError):
    """One file cannot be imported. The message leaves out its name, which the command adds."""


class Spelling(NamedTuple):
    """A name, and the text in the file that it was made from."""

    kind: str  # for messages, such as target or model
    name: str
    written: str


@dataclass
class Measurement:
    columns: dict[str, Any]  # of measurements.csv
    options: dict[str, Any] = field(default_factory=dict)  # what else sets its case apart
    notes: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)  # what else keeps it from pooling
    timing: dict[str, Any] | None = None  # of an AI-Benchmark test that can enter a score
    spellings: list[Spelling] = field(default_factory=list)  # of every name made by `safe_name`


@dataclass
class Reading:
    tool: str
    line: int  # where it starts
    # What was read, without the lines around it. Readings with equal evidence are the same run.
    evidence: list[Any]
    measurements: list[Measurement]
    version: str | None = None  # of the framework, and of the tool if it is a fork
    printed: dict[str, Any] = field(default_factory=dict)  # figures kept, but not relied on
    grows: bool = False  # whether a copy of the log, taken mid-run, holds some of the results
    remarks: list[str] = field(default_factory=list)  # for the user: what was left out, and why

    @property
    def id(self) -> str:
        return self._ids()[-1]

    @property
    def earlier_ids(self) -> list[str]:
        """The ids that this run had while its log was still being written."""
        return self._ids()[1:-1] if self.grows else []

    @property
    def spellings(self) -> list[Spelling]:
        return [spelling for measured in self.measurements for spelling in measured.spellings]

    def _ids(self) -> list[str]:
        ids = [self.tool]
        for item in self.evidence:
            ids.append(short_hash([ids[-1], item]))
        return ids


def safe_name(text: str) -> str:
    """Safe in a path and in a case's name. Two texts can give one name: record a `Spelling`."""
    return re.sub(r"[^\w.+-]+", "-", text).strip("-._+")[:100]
