"""The options of this suite's cases. docs/configuration.md explains each."""

from dataclasses import dataclass

from gresbench.core.case import Options


@dataclass(frozen=True)
class KerasOptions(Options):
    distribution: str | None = None  # None is off on one device, and mirrored on several
    xla: bool = False
    epochs: int | None = None
