"""The options of this suite's cases. docs/configuration.md explains each."""

from dataclasses import dataclass

from gresbench.core.case import Options


@dataclass(frozen=True)
class CustomOptions(Options):
    xla: bool = False
    compile: bool = False
    source: str | None = None  # a hash of the model's code
