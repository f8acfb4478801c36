"""The llm suite's options."""

from dataclasses import dataclass

from gresbench.core.case import Case, Options
from gresbench.suites.llm.catalog import MODELS, Shape


@dataclass(frozen=True)
class LlmOptions(Options):
    shape: str | None = None  # of a model from a config.json, so that jobs need not read that
    tensor_parallel: int = 1
    compile: bool = False
    # Training. The plan always gives the length.
    sequence_length: int = 0
    sharding: str = "full"  # or node, or none
    activation_checkpointing: str = "none"  # or selective, or full
    gradient_accumulation: int = 1
    # Inference. The plan always gives both.
    prompt_tokens: int = 0
    output_tokens: int = 0


def shape_of(case: Case) -> Shape:
    text = LlmOptions.of(case).shape
    return Shape.parse(text) if text else MODELS[case.model]


def shards_of(case: Case) -> int:
    """The replicas that share one copy of the weights, gradients and optimizer state."""
    options = LlmOptions.of(case)
    devices = {"none": 1, "node": case.devices_per_node, "full": case.devices}[options.sharding]
    return max(1, devices // options.tensor_parallel)
