"""tf_cnn_benchmarks' flags, parsed by absl as the original's are, and turned into a case."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from absl import flags

from gresbench.compat.tfcnn.unsupported import IGNORED, UNSUPPORTED
from gresbench.core.case import SYNTHETIC, Case, make_case
from gresbench.core.errors import InputError, suggestion
from gresbench.suites.cnn import catalog
from gresbench.suites.cnn.options import CnnOptions


@dataclass(frozen=True)
class Request:
    case: Case
    device_kind: str
    data_dir: Path | None
    evaluate: bool
    display_every: int
    ignored: list[str]  # flags that were given and cannot change the result


def _supported_flags() -> Any:
    values = flags.FlagValues()

    def switch(name: str, text: str) -> None:
        flags.DEFINE_boolean(name, False, text, flag_values=values)

    def choice(name: str, choices: list[str], text: str) -> None:
        flags.DEFINE_enum(name, choices[0], choices, text, flag_values=values, case_sensitive=False)

    def integer(name: str, default: int | None, least: int, text: str) -> None:
        flags.DEFINE_integer(name, default, text, lower_bound=least, flag_values=values)

    def number(name: str, default: float | None, text: str) -> None:
        flags.DEFINE_float(name, default, text, lower_bound=0, flag_values=values)

    def string(name: str, text: str) -> None:
        flags.DEFINE_string(name, None, text, flag_values=values)

    choice("model", list(catalog.MODELS), "The network.")
    integer("batch_size", 0, 0, "Images per device and step; 0 is the model's default.")
    choice("device", ["gpu", "cpu"], "With cpu, the cores are divided among --num_gpus devices.")
    integer("num_gpus", 1, 1, "Devices to use.")
    integer("num_batches", None, 1, "Timed steps; 100 unless --num_epochs is given.")
    number("num_epochs", None, "Timed passes over the data.")
    integer("num_warmup_batches", 10, 0, "Untimed steps. The first, which compiles, always is.")
    integer("display_every", 10, 1, "Steps between lines of the log.")
    switch("forward_only", "Inference instead of training.")
    switch("eval", "Score the checkpoint in --train_dir on the validation images.")
    switch("print_training_accuracy", "Print each batch's top-1 and top-5 accuracy.")
    string("data_dir", "A folder of TFRecords. Without it the input is synthetic.")
    choice("data_name", ["imagenet"], "The data set.")
    switch("distortions", "Add colour jitter to the random crop and flip.")
    choice("data_format", ["NCHW", "NHWC"], "The layout of activations.")
    switch("use_fp16", "Compute in float16, with float32 master weights.")
    number("fp16_loss_scale", None, "A fixed loss scale; 128 unless given.")
    switch("fp16_enable_auto_loss_scale", "Adjust the loss scale, and skip steps that overflow.")
    switch("xla", "Compile the forward and backward pass with XLA.")
    switch("xla_compile", "The same as --xla.")
    choice("optimizer", ["sgd", "momentum", "rmsprop", "adam"], "The update rule.")
    number("init_learning_rate", None, "A constant rate instead of the model's schedule.")
    number("weight_decay", 4e-5, "The weight of the L2 loss.")
    choice(
        "variable_update", ["parameter_server", "replicated", "independent"], "Where weights live."
    )
    string("all_reduce_spec", "nccl; without it, replicated gradients are summed by copying.")
    integer("gradient_repacking", 0, 0, "Exchange replicated gradients as this many equal pieces.")
    choice("local_parameter_device", ["gpu", "cpu"], "Where master weights and sums are kept.")
    string("train_dir", "Restore the latest checkpoint from here, and save one at the end.")
    integer("tf_random_seed", 1234, 0, "Seeds the weights and the order of the input.")
    return values


def help_text() -> str:
    values = _supported_flags()
    return "\n".join(
        f"  --{flag.name} (default: {flag.default})\n      {flag.help}"
        for flag in map(values.__getitem__, values)
    )


def parse(arguments: list[str]) -> Request:
    values = _supported_flags()
    for name, default in (UNSUPPORTED | IGNORED).items():
        if isinstance(default, bool):
            flags.DEFINE_boolean(name, default, "", flag_values=values)
        elif isinstance(default, int | float):
            flags.DEFINE_float(name, default, "", flag_values=values)
        else:
            flags.DEFINE_string(name, default, "", flag_values=values)
    try:
        _, *positional = values(["tf-cnn", *arguments])
    except flags.UnrecognizedFlagError as error:
        advice = suggestion(error.flagname, list(values))
        advice = advice if advice.startswith("did") else "see `gresbench tf-cnn --help`"
        raise InputError(f"unknown flag --{error.flagname}; {advice}") from None
    except flags.Error as error:
        raise InputError(re.sub(r"^flag ", "", str(error))) from None
    if positional:
        raise InputError(
            f"'{positional[0]}' is not a flag; write a switch as --name, --noname or --name=true"
        )
    _refuse_unsupported(values)
    _refuse_contradictions(values)
    return Request(
        case=_case(values),
        device_kind=values.device,
        data_dir=Path(values.data_dir) if values.data_dir else None,
        evaluate=values.eval,
        display_every=values.display_every,
        ignored=[name for name in IGNORED if values[name].present],
    )


def _refuse_unsupported(values: Any) -> None:
    refused = [
        f"--{name}"
        for name, default in UNSUPPORTED.items()
        if values[name].present and values[name].value != default
    ]
    if values.all_reduce_spec not in (None, "", "nccl"):
        refused.append(f"--all_reduce_spec={values.all_reduce_spec}")
    if refused:
        raise InputError(
            f"not supported, and ignoring it could change the result: {', '.join(refused)}"
        )


def _refuse_contradictions(values: Any) -> None:
    replicated = values.variable_update == "replicated"
    fixed_scale, dynamic_scale = values.fp16_loss_scale, values.fp16_enable_auto_loss_scale
    problems = {
        "give --num_batches or --num_epochs, not both": values.num_batches and values.num_epochs,
        "give --eval or --forward_only, not both": values.eval and values.forward_only,
        "--eval needs --train_dir and --data_dir": (
            values.eval and not (values.train_dir and values.data_dir)
        ),
        "--data_dir is empty; is its shell variable set?": values.data_dir == "",
        "--gradient_repacking needs --variable_update=replicated": (
            values.gradient_repacking and not replicated
        ),
        "--all_reduce_spec needs --variable_update=replicated": (
            values.all_reduce_spec and not replicated
        ),
        "--fp16_loss_scale and --fp16_enable_auto_loss_scale need --use_fp16": (
            (fixed_scale or dynamic_scale) and not values.use_fp16
        ),
        "give --fp16_loss_scale or --fp16_enable_auto_loss_scale, not both": (
            fixed_scale and dynamic_scale
        ),
        "--weight_decay must be finite": not math.isfinite(values.weight_decay),
        "--tf_random_seed must be below 2^31": values.tf_random_seed >= 2**31,
    }
    for name in ("num_epochs", "fp16_loss_scale", "init_learning_rate"):
        value = values[name].value
        problems[f"--{name} must be above 0"] = value is not None and not 0 < value < math.inf
    for message, found in problems.items():
        if found:
            raise InputError(message)


def _case(values: Any) -> Case:
    inference = values.forward_only or values.eval
    options = CnnOptions(
        variable_update=values.variable_update,
        all_reduce=values.all_reduce_spec or "copy",
        gradient_repacking=values.gradient_repacking,
        local_parameter_device=values.local_parameter_device,
        xla=values.xla or values.xla_compile,
        data_format=values.data_format,
        optimizer=values.optimizer,
        learning_rate=values.init_learning_rate,
        weight_decay=values.weight_decay,
        loss_scale=None if values.fp16_enable_auto_loss_scale else values.fp16_loss_scale or 128,
        distortions=values.distortions,
        accuracy=values.print_training_accuracy or inference,
        seed=values.tf_random_seed,
        warmup_steps=max(values.num_warmup_batches - 1, 0),  # the original counts the first step
        steps=None if values.num_epochs else values.num_batches or 100,
        epochs=values.num_epochs,
    )
    return make_case(
        suite=catalog.SUITE,
        version=catalog.VERSION,
        unit=catalog.UNIT,
        model=values.model,
        mode="inference" if inference else "training",
        precision="fp16" if values.use_fp16 else "tf32",  # the original leaves TF32 on
        data="imagenet" if values.data_dir else SYNTHETIC,
        batch_size=values.batch_size or catalog.MODELS[values.model].batch_size,
        devices=values.num_gpus,
        options=options,
        train_dir=values.train_dir or None,
    )
