"""The options of this suite's cases. docs/configuration.md explains each."""

from dataclasses import dataclass

from gresbench.core.case import Options


@dataclass(frozen=True)
class RnnOptions(Options):
    shape: str | None = None
    layers: int = 1
    bidirectional: bool = False
    dropout: float = 0.0
    fused: bool = True
    epochs: int | None = None
    learning_rate: float | None = None
