"""The options of the tuned step: the training step that a framework offers to any suite."""

from dataclasses import dataclass

from gresbench.core.case import Options

# The dynamic loss scale of fp16. A step that overflows is skipped, and halves it.
FIRST_LOSS_SCALE = 128.0
GOOD_STEPS_TO_DOUBLE = 1000

# The options that only one framework has.
COMPILER_OPTIONS = {"tensorflow": "xla", "pytorch": "compile"}
TENSORFLOW_EXCHANGE_OPTIONS = ("all_reduce", "gradient_repacking", "local_parameter_device")


@dataclass(frozen=True)
class StepOptions(Options):
    """docs/configuration.md explains each."""

    variable_update: str = "replicated"
    all_reduce: str = "nccl"
    gradient_repacking: int = 0
    local_parameter_device: str = "gpu"
    xla: bool = False
    compile: bool = False
    optimizer: str = "momentum"
    learning_rate: float | None = None
    weight_decay: float = 4e-5
    loss_scale: float | None = None
    accuracy: bool = False

    @property
    def independent_devices(self) -> bool:
        return self.variable_update == "independent"
