"""Turns a tf_cnn_benchmarks command line into a case, and the choices that no case holds."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gresbench.compat.tfcnn import arguments, checks, honoured, launchers, others
from gresbench.compat.tfcnn.launchers import Launch
from gresbench.compat.tfcnn.schedule import RESNET_BASE_RATE, Schedule, read_pieces
from gresbench.core.case import SYNTHETIC, Case, make_case
from gresbench.core.errors import InputError
from gresbench.suites.cnn import catalog
from gresbench.suites.cnn.options import CnnOptions


@dataclass(frozen=True)
class Request:
    case: Case
    device_kind: str
    data_dir: Path | None
    evaluate: bool
    display_every: int
    loss: str  # the one to print: total_loss or base_loss
    schedule: Schedule
    optimizer_constants: dict[str, float]
    intra_threads: int  # here and in the next two, 0 leaves the choice to gresbench
    inter_threads: int
    input_threads: int
    variables: dict[str, str]  # for the environment, before TensorFlow loads
    only_check: bool
    remarks: list[str]


def parse(words: list[str], launch: Launch | None = None) -> Request:
    """Raises one error that has every problem of the command line."""
    values, launch = honoured.define(), launch or Launch()
    others.define(values)
    found = arguments.read(values, words)
    problems = [*found.problems, *checks.problems(values, launch)]
    if len(problems) > 1:
        raise InputError("\n- ".join([f"the flags have {len(problems)} problems:", *problems]))
    if problems:
        raise InputError(problems[0])
    constants = honoured.OPTIMIZER_CONSTANTS[values.optimizer]
    return Request(
        case=_case(values),
        device_kind=values.device,
        data_dir=Path(values.data_dir) if values.data_dir else None,
        evaluate=values.eval,
        display_every=values.display_every,
        loss=values.loss_type_to_report,
        schedule=_schedule(values),
        optimizer_constants={key: values[name].value for name, (key, _) in constants.items()},
        intra_threads=values.num_intra_threads,
        inter_threads=values.num_inter_threads,
        input_threads=values.datasets_num_private_threads,
        variables=_variables(values),
        only_check=values.only_check_args,
        remarks=[*found.remarks, *checks.remarks(values), *launchers.remarks(launch)],
    )


def _case(values: Any) -> Case:
    inference, model = values.forward_only or values.eval, values.model.lower()
    batch_size = (values.eval and values.eval_batch_size) or values.batch_size
    steps, epochs = values.num_batches, values.num_epochs
    if values.eval and (values.num_eval_batches or values.num_eval_epochs):
        steps, epochs = values.num_eval_batches, values.num_eval_epochs
    warmup = values.num_warmup_batches
    if warmup is None:  # long enough for the kernels to be chosen
        warmup = max(10, 5 * (values.autotune_threshold or 1) ** 2)
    replicated = others.REPLICATED.holds(values)
    nccl = replicated and (values.all_reduce_spec == "nccl" or values.use_nccl)
    options = CnnOptions(
        variable_update=values.variable_update.lower(),
        all_reduce="nccl" if nccl else "copy",
        gradient_repacking=values.gradient_repacking if replicated else 0,
        local_parameter_device=values.local_parameter_device,
        xla=values.xla or values.xla_compile,
        data_format=values.data_format,
        optimizer=values.optimizer,
        learning_rate=checks.first_rate(values),
        weight_decay=values.weight_decay,
        loss_scale=None if values.fp16_enable_auto_loss_scale else values.fp16_loss_scale or 128,
        distortions=values.distortions,
        accuracy=values.print_training_accuracy or inference,
        seed=values.tf_random_seed,
        warmup_steps=max(warmup - 1, 0),  # the original counts the first step
        steps=None if epochs else steps or 100,
        epochs=epochs,
    )
    return make_case(
        suite=catalog.SUITE,
        version=catalog.VERSION,
        unit=catalog.UNIT,
        model=model,
        mode="inference" if inference else "training",
        precision="fp16" if values.use_fp16 else "tf32",  # the original leaves TF32 on
        data="imagenet" if values.data_dir else SYNTHETIC,
        batch_size=batch_size or catalog.MODELS[model].batch_size,
        devices=values.num_gpus,
        options=options,
        train_dir=values.train_dir or None,
    )


def _schedule(values: Any) -> Schedule:
    text, rate = values.piecewise_learning_rate_schedule, checks.first_rate(values)
    return Schedule(
        pieces=read_pieces(text) if text else ((0, rate),) if rate else (),
        epochs_per_decay=values.num_epochs_per_decay,
        decay_factor=values.learning_rate_decay_factor,
        minimum=values.minimum_learning_rate,
        warmup_epochs=values.num_learning_rate_warmup_epochs,
        resnet_base_rate=values.resnet_base_lr or RESNET_BASE_RATE,
    )


def _variables(values: Any) -> dict[str, str]:
    """Only for the flags that were given, so that the user's own variables hold otherwise."""
    variables = {}
    if values["gpu_thread_mode"].present:
        variables["TF_GPU_THREAD_MODE"] = values.gpu_thread_mode
    is_shared = values.gpu_thread_mode == "gpu_shared"
    if values.per_gpu_thread_count or is_shared:  # a shared pool has the threads of all GPUs
        each = values.per_gpu_thread_count or 2
        variables["TF_GPU_THREAD_COUNT"] = str(each * (values.num_gpus if is_shared else 1))
    if values["batchnorm_persistent"].present:
        persistent = str(int(values.batchnorm_persistent))
        variables["TF_USE_CUDNN_BATCHNORM_SPATIAL_PERSISTENT"] = persistent
    if values.allow_growth:
        variables["TF_FORCE_GPU_ALLOW_GROWTH"] = "true"
    if values.autotune_threshold:
        variables["TF_AUTOTUNE_THRESHOLD"] = str(values.autotune_threshold)
    return variables
