"""What is wrong with a command line's values, and what the user should know of the rest."""

import difflib
import math
from collections.abc import Iterator
from typing import Any

from gresbench.compat.tfcnn import honoured, launchers, others, schedule
from gresbench.compat.tfcnn.others import Condition, Group, Verdict
from gresbench.suites.cnn import catalog

_CUSTOM = "a config's `suite: custom` measures a model of your own"
_ABOVE_ZERO = (
    "num_epochs",
    "num_eval_epochs",
    "fp16_loss_scale",
    "init_learning_rate",
    "learning_rate",
)
_RATE = Condition(
    "--init_learning_rate or --piecewise_learning_rate_schedule",
    lambda values: first_rate(values) or values.piecewise_learning_rate_schedule,
)
_DECAY = Condition("--num_epochs_per_decay", lambda values: values.num_epochs_per_decay)
# Honoured flags that the original passes over unless the condition holds.
_CONDITIONS = {
    "all_reduce_spec": others.REPLICATED,
    "use_nccl": others.REPLICATED,
    "gradient_repacking": others.REPLICATED,
    "fp16_loss_scale": others.FP16,
    "fp16_enable_auto_loss_scale": others.FP16,
    "eval_batch_size": others.EVAL,
    "num_eval_batches": others.EVAL,
    "num_eval_epochs": others.EVAL,
    "datasets_num_private_threads": others.REAL_DATA,
    "num_learning_rate_warmup_epochs": _RATE,
    "learning_rate_decay_factor": _DECAY,
    "minimum_learning_rate": _DECAY,
}


def first_rate(values: Any) -> float | None:
    rate: float | None = values.init_learning_rate or values.learning_rate
    return rate


def problems(values: Any, launch: launchers.Launch) -> Iterator[str]:
    yield from _bad_values(values)
    yield from _contradictions(values)
    for group, names in _groups_given(values):
        is_refused = group.verdict is Verdict.REFUSED and group.condition.holds(values)
        if is_refused and group is not others.JOB_NAME:
            yield f"{names}: {group.reason}"
    if values.job_name:
        yield f"--job_name={values.job_name}: {launchers.instead(values, launch)}"
    elif values.variable_update.lower() in launchers.UPDATES:
        yield f"--variable_update={values.variable_update}: {launchers.instead(values, launch)}"


def remarks(values: Any) -> Iterator[str]:
    """Of a command line that has no problems."""
    for name, condition in _CONDITIONS.items():
        if values[name].value and not condition.holds(values):
            yield _without_effect(f"--{name}", condition)
    if _is_another_spec(values) and others.REPLICATED.holds(values):
        yield _without_effect("--all_reduce_spec", others.EXCHANGE)
    if values.use_fp16 and values.fp16_loss_scale and values.fp16_enable_auto_loss_scale:
        yield "ignored --fp16_loss_scale: an automatic loss scale starts at 128"
    for group, names in _groups_given(values):
        if not group.condition.holds(values):
            yield _without_effect(names, group.condition)
        elif group.verdict is Verdict.IGNORED:
            yield f"ignored {names}, which cannot change the figure: {group.reason}"
        else:
            yield f"did not apply {names}, which may change the original's figure: {group.reason}"


def _without_effect(names: str, condition: Condition) -> str:
    return f"ignored {names}, as the original does without {condition.needs}"


def _groups_given(values: Any) -> Iterator[tuple[Group, str]]:
    for group in others.GROUPS:
        names = [name for name, default in group.defaults.items() if values[name].value != default]
        if names:
            yield group, ", ".join(_spelled(name, values[name].value) for name in names)


def _spelled(name: str, value: object) -> str:
    return f"--no{name}" if value is False else f"--{name}"


def _is_another_spec(values: Any) -> bool:
    return values.all_reduce_spec not in (None, "", "nccl")


def _bad_values(values: Any) -> Iterator[str]:
    if values.model.lower() not in catalog.MODELS:
        near = difflib.get_close_matches(values.model.lower(), catalog.MODELS, n=3)
        choices = ", ".join(near or catalog.MODELS)
        yield f"--model={values.model}: gresbench does not have it. Try {choices}; or {_CUSTOM}"
    if (values.data_name or "imagenet").lower() != "imagenet":
        yield (
            f"--data_name={values.data_name}: these models take only ImageNet's shapes. Use "
            f"--data_name=imagenet; or {_CUSTOM}"
        )
    if values.variable_update.lower() not in (*honoured.VARIABLE_UPDATES, *launchers.UPDATES):
        choices = ", ".join(honoured.VARIABLE_UPDATES)
        yield f"--variable_update={values.variable_update}: choose from {choices}"
    if _is_another_spec(values) and others.EXCHANGE.holds(values):
        yield (
            f"--all_reduce_spec={values.all_reduce_spec}: gresbench does not have it. Use "
            "--all_reduce_spec=nccl, or remove it to sum by copying to --local_parameter_device"
        )
    if values.data_dir == "":
        yield "--data_dir is empty; is its shell variable set? For synthetic input, remove it"
    if values.tf_random_seed >= 2**31:
        yield "--tf_random_seed must be below 2^31"
    if text := values.piecewise_learning_rate_schedule:
        try:
            schedule.read_pieces(text)
        except ValueError:
            yield (
                f"--piecewise_learning_rate_schedule={text}: give rates with rising whole epochs "
                "between them, in quotes, such as '0.1;30;0.01'"
            )
    for name in values:
        value = values[name].value
        if name in _ABOVE_ZERO and value is not None and not 0 < value < math.inf:
            yield f"--{name} must be above 0"
        elif isinstance(value, float) and not math.isfinite(value):
            yield f"--{name} must be finite"


def _contradictions(values: Any) -> Iterator[str]:
    for one, other in (
        ("num_batches", "num_epochs"),
        ("num_eval_batches", "num_eval_epochs"),
        ("eval", "forward_only"),
        ("init_learning_rate", "learning_rate"),
        ("init_learning_rate", "piecewise_learning_rate_schedule"),
        ("learning_rate", "piecewise_learning_rate_schedule"),
    ):
        if values[one].value and values[other].value:
            yield f"give --{one} or --{other}, not both"
    if values.use_nccl is False and values.all_reduce_spec == "nccl":
        yield "give --nouse_nccl or --all_reduce_spec=nccl, not both"
    if values.eval and not (values.train_dir and values.data_dir):
        yield "--eval needs --train_dir and --data_dir; to time inference, use --forward_only"
    if values.num_epochs_per_decay and not (
        first_rate(values) and values.learning_rate_decay_factor
    ):
        yield "--num_epochs_per_decay needs --init_learning_rate and --learning_rate_decay_factor"
    if values.per_gpu_thread_count and values.gpu_thread_mode == "global":
        yield "--per_gpu_thread_count needs a --gpu_thread_mode other than global"
