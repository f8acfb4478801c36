"""The llm suite's config keys, and the cases that they stand for."""

from typing import Annotated, Literal

from gresbench.core.case import Case
from gresbench.keys import values
from gresbench.keys.benchmark import BatchedBenchmark, Mode
from gresbench.keys.section import Many
from gresbench.keys.values import Count, CountOrZero, one_of
from gresbench.suites.llm import catalog
from gresbench.suites.llm.options import LlmOptions
from gresbench.suites.planning import NotApplicable, Planning, Settings, Skipped, case_from

_OF_TRAINING = ("sequence_length", "sharding", "activation_checkpointing", "gradient_accumulation")
_OF_INFERENCE = ("prompt_tokens", "output_tokens")
_LENGTHS = {"sequence_length": 4096, "prompt_tokens": 1024, "output_tokens": 128}
_TINY_LENGTHS = {"sequence_length": 128, "prompt_tokens": 32, "output_tokens": 16}


class LlmBenchmark(BatchedBenchmark):
    """Llama models with random weights, in PyTorch. A batch counts the sequences of one replica."""

    suite: Literal["llm"]
    model: Many[Annotated[str, one_of(catalog.MODELS)]] = ["llama_1b"]
    """llama_tiny, llama_1b, llama_3b, llama_8b, llama_70b, or a Hugging Face config.json."""
    mode: Many[Mode] = ["training"]
    """Inference generates text for a fixed batch: prefill, and then decoding."""
    precision: Many[Literal["fp32", "tf32", "fp16", "bf16", "fp8"]] = ["bf16"]  # type: ignore[assignment]
    """Training keeps its weights in float32. fp8 is for the layers' matrix products."""
    tensor_parallel: Many[values.DeviceCount] = [LlmOptions.tensor_parallel]
    """The devices that split each layer among them, and so make one replica."""
    compile: Many[bool] | None = None
    """Use torch.compile. Omitted: for the decode step, but not for training."""
    sequence_length: Many[Count] | None = None
    """Tokens in a training sequence. Omitted: 4096, or 128 for llama_tiny."""
    sharding: Many[Literal["none", "node", "full"]] = ["full"]
    """Split weights, gradients and optimizer state over a node's devices, or over all."""
    activation_checkpointing: Many[Literal["none", "selective", "full"]] = ["none"]
    """Save memory by computing part of each layer again in the backward pass, or all of it."""
    gradient_accumulation: Many[Count] = [LlmOptions.gradient_accumulation]
    """The batches that each replica takes for one update."""
    prompt_tokens: Many[Count] | None = None
    """Of each sequence, in inference. Omitted: 1024, or 32 for llama_tiny."""
    output_tokens: Many[Count] | None = None
    """Generated for each sequence; at least 2. Omitted: 128, or 16 for llama_tiny."""
    seed: CountOrZero = LlmOptions.seed
    """Seeds the weights and the tokens."""


def _without_effect(settings: Settings) -> dict[str, str]:
    if settings["mode"] == "training":
        return dict.fromkeys(_OF_INFERENCE, "mode: inference")
    return dict.fromkeys(_OF_TRAINING, "mode: training")


def _case(settings: Settings, devices: int) -> Case:
    model, split = settings["model"], settings["tensor_parallel"]
    if not catalog.MODELS[model].splits_by(split):
        raise Skipped(f"tensor_parallel: {split}, which does not divide the KV heads of {model}")
    if devices % split:
        raise NotApplicable(f"{devices} devices, which tensor_parallel: {split} does not divide")
    is_training = settings["mode"] == "training"
    lengths = _TINY_LENGTHS if model == catalog.TINY else _LENGTHS
    implied: Settings = {
        key: settings[key] or length
        for key, length in lengths.items()
        if (key in _OF_TRAINING) == is_training
    }
    if settings["compile"] is None:
        implied["compile"] = not is_training
    return case_from(
        settings | implied,
        devices,
        LlmOptions,
        version=catalog.VERSION,
        unit=catalog.UNIT,
        batches=devices // split * settings["gradient_accumulation"],
    )


PLANNING = Planning(
    LlmBenchmark, _case, without_effect=_without_effect, one_node_only=lambda _settings: None
)
