"""The options of the tuned step: the training step that a framework offers to any suite."""

from dataclasses import dataclass

from gresbench.core.case import Options


@dataclass(frozen=True)
class StepOptions(Options):
    """docs/configuration.md explains each."""

    variable_update: str = "replicated"
    all_reduce: str = "nccl"
    gradient_repacking: int = 0
    local_parameter_device: str = "gpu"
    xla: bool = False
    optimizer: str = "momentum"
    learning_rate: float | None = None
    weight_decay: float = 4e-5
    loss_scale: float | None = None
    accuracy: bool = False

    @property
    def independent_devices(self) -> bool:
        return self.variable_update == "independent"
