"""The options of this suite's cases. docs/health.md explains each."""

from dataclasses import dataclass

from gresbench.core.case import Options


@dataclass(frozen=True)
class HealthOptions(Options):
    test: str | None = None  # which part of links or storage
    seconds: int | None = None  # that the case is timed for
    folder: str | None = None  # a name for the case's `folder`, since a path cannot be in a name
    data_size: str | None = None  # of storage, such as 64G
    streams: int | None = None  # of storage
