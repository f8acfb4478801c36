"""The transformer suite's config keys, and the cases that they stand for."""

from typing import Annotated, Literal

from gresbench.core.case import Case
from gresbench.core.step_options import StepOptions
from gresbench.keys.benchmark import Optimizer, TunedStepBenchmark
from gresbench.keys.section import Many
from gresbench.keys.values import one_of
from gresbench.suites import tuned_step
from gresbench.suites.planning import Planning, Settings, case_from
from gresbench.suites.transformer import catalog

TransformerModel = Annotated[str, one_of(catalog.MODELS)]


class TransformerBenchmark(TunedStepBenchmark):
    """GPT-2, BERT and ViT on the tuned step. A batch counts sequences, or images."""

    suite: Literal["transformer"]
    model: Many[TransformerModel] = ["gpt2_124m", "gpt2_355m", "bert_base", "vit_b16"]
    """The network."""
    xla: Many[bool] = [True]
    """In TensorFlow, compile the whole pass with XLA. If false, only attention may be compiled. See
    docs/transformer.md#attention."""
    optimizer: Many[Optimizer] = ["adam"]
    """The update rule."""


def _without_effect(settings: Settings) -> dict[str, str]:
    needs = tuned_step.without_effect(settings)
    if not catalog.MODELS[settings["model"]].takes_images:
        needs["data"] = "model: vit_b16"
    return needs


def _case(settings: Settings, devices: int) -> Case:
    tuned_step.require_offered(settings)
    model = catalog.MODELS[settings["model"]]
    implied: Settings = (
        {"weight_decay": 0.0} if settings["mode"] == "training" else {"optimizer": None}
    )
    if settings["framework"] != "tensorflow":
        implied["xla"] = False
    return case_from(
        settings | implied,
        devices,
        StepOptions,
        version=catalog.VERSION,
        unit=model.unit,
        batch=model.batch_size,
    )


PLANNING = Planning(
    TransformerBenchmark,
    _case,
    without_effect=_without_effect,
    one_node_only=tuned_step.one_node_only,
)
