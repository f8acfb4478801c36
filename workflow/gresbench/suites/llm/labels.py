"""The suite's models and cases in words."""

from dataclasses import replace

from gresbench.core.case import Case
from gresbench.suites.llm.catalog import MODELS, TINY
from gresbench.suites.llm.options import LlmOptions, shape_of
from gresbench.views.labels import Label, label_of

_SHARDING = {"full": "fully sharded", "node": "sharded within nodes", "none": "not sharded"}
_IN_WORDS = (
    *("shape", "tensor_parallel", "compile", "sequence_length", "sharding"),
    *("activation_checkpointing", "gradient_accumulation", "prompt_tokens", "output_tokens"),
)


def parameters_of(case: Case) -> int | None:
    """None for a model that only another tool or another release knows."""
    if "tool" in case.options:
        return None
    try:
        return shape_of(case).parameters
    except (KeyError, ValueError):
        return None


def catalog_title(model: str) -> str:
    return "Llama tiny" if model == TINY else f"Llama {model.removeprefix('llama_').upper()}"


def model_title(case: Case) -> str:
    if case.model in MODELS and not LlmOptions.of(case).shape:
        return catalog_title(case.model)
    if not (count := parameters_of(case)):
        return case.model
    size = f"{count / 1e9:.1f}B" if count >= 1e9 else f"{count / 1e6:.3g}M"
    return f"{case.model} ({size})"


def label(case: Case) -> Label:
    if "tool" in case.options:
        return label_of(case)
    options = LlmOptions.of(case)
    if case.training:
        length = f"{options.sequence_length:,} tokens"
        said = [
            _SHARDING.get(options.sharding, options.sharding),
            f"{options.activation_checkpointing} checkpointing"
            * (options.activation_checkpointing != "none"),
            f"{options.gradient_accumulation} batches an update"
            * (options.gradient_accumulation > 1),
        ]
    else:
        length, said = f"{options.prompt_tokens:,} tokens in and {options.output_tokens:,} out", []
    said += [
        f"tensor parallel {options.tensor_parallel}" * (options.tensor_parallel > 1),
        "compiled" * options.compile,
    ]
    common = label_of(case.without(*_IN_WORDS))
    return replace(
        common,
        work=f"{model_title(case)} {case.mode}",
        data=length,
        options=[*filter(None, said), *common.options],
    )
