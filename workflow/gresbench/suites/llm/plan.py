"""The llm suite's config keys, and the cases that they stand for."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator

from gresbench.core.case import Case
from gresbench.core.errors import InputError, suggestion
from gresbench.keys import values
from gresbench.keys.benchmark import BatchedBenchmark, Mode
from gresbench.keys.limits import shortened
from gresbench.keys.section import Many
from gresbench.keys.values import Count, CountOrZero
from gresbench.suites.llm import catalog, duration, hugging_face, memory
from gresbench.suites.llm.options import LlmOptions, shape_of
from gresbench.suites.llm.ways_to_fit import way_to_fit
from gresbench.suites.planning import NotApplicable, Planning, Settings, Skipped, case_from

_OF_TRAINING = ("sequence_length", "sharding", "activation_checkpointing", "gradient_accumulation")
_OF_INFERENCE = ("prompt_tokens", "output_tokens")
_LENGTHS = {"sequence_length": 4096, "prompt_tokens": 1024, "output_tokens": 128}
_TINY_LENGTHS = {"sequence_length": 128, "prompt_tokens": 32, "output_tokens": 16}


def _as_word(value: Any) -> Any:
    """YAML reads off and no as false, on and yes as true, and null as nothing."""
    if value is True:
        return "full"
    return "none" if value is None or value is False or value == "None" else value


def _at_least_two(tokens: int) -> int:
    if tokens < 2:
        raise ValueError("must be at least 2, since decoding starts with the second token")
    return tokens


_Sharding = Literal["none", "node", "full"]
_Checkpointing = Literal["none", "selective", "full"]
Sharding = Annotated[
    _Sharding, BeforeValidator(_as_word, json_schema_input_type=_Sharding | bool | None)
]
Checkpointing = Annotated[
    _Checkpointing, BeforeValidator(_as_word, json_schema_input_type=_Checkpointing | bool | None)
]


class LlmBenchmark(BatchedBenchmark):
    """Llama models with random weights, in PyTorch. A batch counts the sequences of one replica."""

    suite: Literal["llm"]
    batch_size: Many[values.BatchSize] | None = None
    """The sequences of one replica, or max: the largest that fits. Omitted: 1."""
    model: Many[values.PathText] = ["llama_1b"]
    """llama_tiny, llama_1b, llama_3b, llama_8b, llama_70b, or the path of a Hugging Face
    config.json or of its folder."""
    mode: Many[Mode] = ["training"]
    """Inference generates text for a fixed batch: prefill, and then decoding."""
    precision: Many[Literal["fp32", "tf32", "fp16", "bf16", "fp8"]] = ["bf16"]  # type: ignore[assignment]
    """Training keeps its weights in float32. fp8 is for the layers' matrix products."""
    tensor_parallel: Many[values.DeviceCount] = [LlmOptions.tensor_parallel]
    """How many devices of one node split each layer, and so make one replica. It must divide the KV
    heads, the feed-forward width and the devices of a node."""
    compile: Many[bool] | None = None
    """Use `torch.compile`. The nodes need a compiler. See docs/pytorch.md#compile-true. Omitted:
    true for decoding, false for training."""
    sequence_length: Many[Count] | None = None
    """Tokens in a training sequence. Omitted: 4096, or 128 for llama_tiny."""
    sharding: Many[Sharding] = ["full"]
    """In training, split weights, gradients and optimizer state over all devices (full), over the
    devices of a node, or not at all."""
    activation_checkpointing: Many[Checkpointing] = ["none"]
    """In training, save memory by computing part of each layer again (selective), or all of it."""
    gradient_accumulation: Many[Count] = [LlmOptions.gradient_accumulation]
    """In training, how many batches each replica takes for one update."""
    prompt_tokens: Many[Count] | None = None
    """In inference, the tokens in each prompt. Omitted: 1024, or 32 for llama_tiny."""
    output_tokens: Many[Annotated[Count, AfterValidator(_at_least_two)]] | None = None
    """In inference, the tokens generated for each prompt; at least 2. Omitted: 128, or 16 for
    llama_tiny."""
    seed: CountOrZero = LlmOptions.seed
    """Seeds the weights and the tokens."""


def _without_effect(settings: Settings) -> dict[str, str]:
    if settings["mode"] == "training":
        return dict.fromkeys(_OF_INFERENCE, "mode: inference")
    return dict.fromkeys(_OF_TRAINING, "mode: training")


def _is_a_path(model: str) -> bool:
    return model not in catalog.MODELS


def _spell_out(settings: Settings) -> list[Settings]:
    """A model from a file gets the option `shape`, so that no job needs the file."""
    if not _is_a_path(given := settings["model"]):
        return [settings]
    if not os.path.lexists(given):
        raise InputError(f"model: {_not_found(given)}")
    model = hugging_face.read(Path(given))
    return [settings | {"model": model.name, "shape": str(model.shape), "window": model.window}]


def _not_found(given: str) -> str:
    if "/" in given or given.endswith(".json"):
        return (
            f"there is no file or folder {given}; give the path of the model's config.json, "
            "which gresbench does not download"
        )
    name = shortened(given)
    return f"'{name}' is neither a known model nor a folder; {suggestion(name, catalog.MODELS)}"


def _implied(settings: Settings) -> Settings:
    """The keys whose defaults depend on the model and the mode."""
    is_training = settings["mode"] == "training"
    is_tiny = settings["model"] == catalog.TINY and "shape" not in settings
    implied: Settings = {
        key: settings[key] or length
        for key, length in (_TINY_LENGTHS if is_tiny else _LENGTHS).items()
        if (key in _OF_TRAINING) == is_training
    }
    return implied | ({"compile": not is_training} if settings["compile"] is None else {})


def _case(settings: Settings, devices: int) -> Case:
    split = settings["tensor_parallel"]
    case = case_from(
        settings | _implied(settings),
        devices,
        LlmOptions,
        version=catalog.VERSION,
        unit=catalog.UNIT,
        batches=_replicas(devices, settings["nodes"], split) * settings["gradient_accumulation"],
    )
    if not (shape := shape_of(case)).splits_by(split):
        raise Skipped(
            f"tensor_parallel: {split} for {case.model}, since it must divide the "
            f"{shape.kv_heads} KV heads and the feed-forward width of {shape.ffn}"
        )
    _refuse_window(case, settings.get("window"))
    return case


def _replicas(devices: int, nodes: int, split: int) -> int:
    per_node = devices // nodes
    if per_node < split:
        raise NotApplicable(
            f"tensor_parallel: {split}, since a replica must be on one node, and only "
            f"{per_node} of a node's devices are used; see `devices` and `devices_per_node`"
        )
    if per_node % split:
        raise NotApplicable(
            f"{per_node} devices on a node, which tensor_parallel: {split} does not divide"
        )
    return devices // split


def _refuse_window(case: Case, window: int | None) -> None:
    options = LlmOptions.of(case)
    length = options.sequence_length or options.prompt_tokens + options.output_tokens - 1
    if window and length > window:
        keys = "`sequence_length`" if case.training else "`prompt_tokens` plus `output_tokens`"
        raise InputError(
            f"model: {case.model} has a sliding window of {window} tokens, and the llm suite "
            f"would attend to all {length}; make {keys} at most {window}"
        )


def case_of(entry: Settings, devices: int, nodes: int) -> Case:
    """Of an entry of `benchmarks` that has one value for each key, and a model of the catalog."""
    given = LlmBenchmark.model_validate(entry | {"suite": "llm", "framework": "pytorch"})
    settings = {key: value[0] if isinstance(value, list) else value for key, value in given}
    return _case(settings | {"nodes": nodes}, devices)


def _relocate(entry: Settings, folder: Path) -> list[str]:
    paths = {model: folder / model for model in entry["model"] if _is_a_path(model)}
    entry["model"] = [str(paths.get(model, model)) for model in entry["model"]]
    return [
        f"{model} is not beside the run; copy the model's config.json here, keeping its name and "
        "its folder's, and fix its `model` in config.yaml"
        for model, path in paths.items()
        if not os.path.lexists(path)
    ]


PLANNING = Planning(
    LlmBenchmark,
    _case,
    _spell_out,
    _without_effect,
    one_node_only=lambda _settings: None,
    group=lambda case: f"{case.model}-{case.mode}",
    relocate=_relocate,
    memory=memory.need,
    way_to_fit=way_to_fit,
    seconds=duration.seconds,
)
