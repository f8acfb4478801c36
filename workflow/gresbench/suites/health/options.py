"""The options of this suite's cases. docs/health.md explains each."""

from dataclasses import dataclass

from gresbench.core.case import Options


@dataclass(frozen=True)
class HealthOptions(Options):
    test: str | None = None  # which part of links or storage
    seconds: int | None = None  # that the case is timed for
