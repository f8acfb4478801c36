"""The options of this suite's cases. docs/configuration.md explains each."""

from dataclasses import dataclass

from gresbench.core.case import Options


@dataclass(frozen=True)
class AiOptions(Options):
    test: str | None = None  # AI-Benchmark's number for it

    @property
    def independent_devices(self) -> bool:
        return True
