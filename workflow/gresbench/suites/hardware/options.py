"""The options of this suite's cases. docs/configuration.md explains each."""

from dataclasses import dataclass

from gresbench.core.case import Options


@dataclass(frozen=True)
class HardwareOptions(Options):
    size: str | None = None  # of the array or message
