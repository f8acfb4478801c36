"""The options of this suite's cases. docs/configuration.md explains each."""

from dataclasses import dataclass

from gresbench.core.step_options import StepOptions


@dataclass(frozen=True)
class CnnOptions(StepOptions):
    data_format: str = "NHWC"
    distortions: bool = False
    epochs: float | None = None
