"""What the flags and variables of a tf_cnn_benchmarks command say of its run."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from gresbench.core.case import short_hash
from gresbench.importers import nccl_variables


def _defaults(text: str) -> dict[str, str]:
    return {name: default for name, _, default in (word.partition("=") for word in text.split())}


# These change the figure, so a value other than the default makes a case of its own.
_OPTIONS = _defaults(
    """xla=false xla_compile=false fp16_vars=false fp16_enable_auto_loss_scale=false trt_mode
    freeze_when_forward_only=false print_training_accuracy=false autotune_threshold
    gpu_thread_mode=gpu_private per_gpu_thread_count=0 num_intra_threads=0 num_inter_threads=0
    use_numa_affinity=false hierarchical_copy=false network_topology=dgx1 gradient_repacking=0
    compact_gradient_transfer=true variable_consistency=strong local_parameter_device=gpu
    gradient_clip gpu_memory_frac_for_testing=0 use_unified_memory=false use_tf_layers=true
    timestamped_allocator=false gpu_kt_max_interval=0 gpu_kt_max_bytes=0 gpu_kt_max_pending=0
    winograd_nonfused=true batchnorm_persistent=true sync_on_finish=false staged_vars=false
    force_gpu_compatible=false enable_optimizations=true rewriter_config single_l2_loss_op=false
    use_resource_vars=false compute_lr_on_cpu=false sparse_to_dense_grads=false mkl=false
    kmp_blocktime=0 kmp_affinity=granularity=fine,verbose,compact,1,0 ml_perf=false
    agg_small_grads_max_bytes=0 agg_small_grads_max_group=10 allreduce_merge_scope=1
    server_protocol=grpc cross_replica_sync=true horovod_device summary_verbosity=0 debugger
    loss_type_to_report=total_loss use_nccl=true"""
)
# These do so only with real data.
_INPUT_OPTIONS = _defaults(
    """distortions=false resize_method=bilinear use_datasets=true input_preprocessor=default
    batch_group_size=1 datasets_repeat_cached_sample=false datasets_use_prefetch=true
    datasets_prefetch_buffer_size=1 datasets_num_private_threads datasets_use_caching=false
    datasets_parallel_interleave_cycle_length datasets_sloppy_parallel_interleave=false
    datasets_parallel_interleave_prefetch multi_device_iterator_max_buffer_size=1
    fuse_decode_and_crop=true distort_color_in_yiq=true cache_data=false"""
)
# The header shows these, or they say only how long to run, what to learn and what to write.
_OTHERS = _defaults(
    """model batch_size num_gpus device data_format optimizer variable_update all_reduce_spec
    data_dir data_name eval=false forward_only=false use_fp16=false gpu_indices num_batches
    num_epochs num_warmup_batches num_eval_batches num_eval_epochs eval_batch_size eval_dir
    eval_interval_secs eval_during_training_every_n_steps eval_during_training_every_n_epochs
    eval_during_training_at_specified_steps eval_during_training_at_specified_epochs
    stop_at_top_1_accuracy collect_eval_results_async=false display_every display_perf_ewma
    trace_file use_chrome_trace_format=true tfprof_file graph_file partitioned_graph_file_prefix
    learning_rate init_learning_rate piecewise_learning_rate_schedule num_epochs_per_decay
    learning_rate_decay_factor num_learning_rate_warmup_epochs minimum_learning_rate
    resnet_base_lr momentum rmsprop_decay rmsprop_momentum rmsprop_epsilon adam_beta1 adam_beta2
    adam_epsilon weight_decay tf_random_seed use_python32_barrier=false allow_growth=false
    kmp_settings fp16_loss_scale fp16_inc_loss_scale_every_n job_name ps_hosts worker_hosts
    controller_host task_index save_summaries_steps save_model_secs save_model_steps train_dir
    max_ckpts_to_keep backbone_model_path trt_max_workspace_size_bytes benchmark_log_dir
    benchmark_test_id result_storage flush_stdout=false flagfile undefok log_dir verbosity
    logtostderr=false alsologtostderr=false stderrthreshold"""
)
FLAGS = _OPTIONS | _INPUT_OPTIONS | _OTHERS
VARIABLES = nccl_variables.DEFAULTS | _defaults(
    """TF_ENABLE_AUTO_MIXED_PRECISION=0 TF_ENABLE_AUTO_MIXED_PRECISION_GRAPH_REWRITE=0
    TF_XLA_FLAGS XLA_FLAGS NVIDIA_TF32_OVERRIDE TF_ENABLE_CUBLAS_TENSOR_OP_MATH_FP32=0
    TF_ENABLE_CUDNN_TENSOR_OP_MATH_FP32=0 TF_DISABLE_CUDNN_TENSOR_OP_MATH=0
    TF_DISABLE_CUBLAS_TENSOR_OP_MATH=0 TF_CUDNN_USE_AUTOTUNE=1 TF_CUDNN_DETERMINISTIC=0
    TF_DETERMINISTIC_OPS=0 TF_ENABLE_ONEDNN_OPTS TF_ROCM_FUSION_ENABLE=0 TF_GPU_ALLOCATOR
    CUDA_LAUNCH_BLOCKING=0 OMP_NUM_THREADS HOROVOD_FUSION_THRESHOLD HOROVOD_CYCLE_TIME
    HOROVOD_HIERARCHICAL_ALLREDUCE=0"""
)
AUTO_MIXED = "auto_mixed_precision"
NO_TF32 = "nvidia_tf32_override"
_BOOLEANS = dict.fromkeys(("true", "t", "1"), "true") | dict.fromkeys(("false", "f", "0"), "false")
_FLAG = re.compile(r"--?([A-Za-z][\w-]{0,60})(?:=(.*))?", re.DOTALL)
_UNEXPANDED = re.compile(r"[$`{\u2026]|^\.\.\.$|^[\u2013\u2014]")
_OF_PRECISION = re.compile(r"fp16|bf16|bfloat|half|(?:^|_)amp|precision|d(?:ata_)?type")
_LONGEST_VALUE = 60


@dataclass
class Flags:
    values: dict[str, str] = field(default_factory=dict)
    unexpanded: set[str] = field(default_factory=set)  # those whose value is a shell variable
    is_whole: bool = True  # if not, a flag that is not here may still have been given


@dataclass(frozen=True)
class Settings:
    precision: str | None = None
    options: Mapping[str, str | bool] = field(default_factory=dict)


def parse(words: list[str]) -> Flags:
    """As absl does: one dash or two, `--a=b` or `--a b`, `--a` and `--noa`; the last one wins."""
    flags = Flags()
    rest = words[::-1]
    while rest:
        if not (found := _FLAG.fullmatch(word := rest.pop())):
            flags.is_whole &= not _UNEXPANDED.search(word)
            continue
        name, value = found[1].replace("-", "_"), found[2]
        if value is None and name.startswith("no") and _is_boolean(name[2:]):
            name, value = name[2:], "false"
        elif value is None:
            # A boolean takes no word after it: `--use_fp16 False` turns fp16 on.
            has_value = not _is_boolean(name) and rest and not _FLAG.fullmatch(rest[-1])
            value = rest.pop() if has_value else "true"
        flags.unexpanded.discard(name)
        if _is_boolean(name) and value.lower() in _BOOLEANS:
            flags.values[name] = _BOOLEANS[value.lower()]
        elif _is_boolean(name) or (_UNEXPANDED.search(value) and name != "rewriter_config"):
            flags.values.pop(name, None)
            flags.unexpanded.add(name)
        elif name not in FLAGS and not rest and any(known.startswith(name) for known in FLAGS):
            flags.is_whole = False  # the line was cut in the middle of a flag
        else:
            flags.values[name] = value
    flags.is_whole &= "flagfile" not in flags.values.keys() | flags.unexpanded
    return flags


def _is_boolean(name: str) -> bool:
    return FLAGS.get(name) in ("true", "false")


def hidden(flags: Flags) -> list[str]:
    """The flags that change the figure, but whose values the command does not show."""
    return sorted(name for name in flags.unexpanded if name == "use_fp16" or name not in _OTHERS)


def is_of_precision(variable: str) -> bool:
    return "AUTO_MIXED" in variable


def settings(
    flags: Flags | None, variables: Mapping[str, str | None], is_synthetic: bool
) -> Settings:
    values = flags.values if flags else {}
    given = {
        name: value.lower()
        for name, value in values.items()
        if name not in _OTHERS and not (is_synthetic and name in _INPUT_OPTIONS)
        if value.lower() not in (FLAGS.get(name, "false"), "none")
    }
    is_open = False
    for name, text in variables.items():
        if not text or name not in VARIABLES:
            continue
        value = {"true": "1", "false": "0"}.get(text.lower(), text.lower())
        if is_of_precision(name):
            given |= {AUTO_MIXED: "true"} if value == "1" else {}
            is_open |= value not in ("0", "1")
        elif value != VARIABLES[name]:
            given[name.lower()] = value.replace("^", "not-")
    options = {name: plain for name, value in given.items() if (plain := _plain(value))}
    precision = _precision(flags, given)
    return Settings(None if is_open and precision != "fp16" else precision, options)


def _plain(value: str) -> str | bool:
    """Without paths, which differ from user to user and change no figure."""
    text = " ".join(sorted(word for word in value.split() if "/" not in word))
    if len(text) > _LONGEST_VALUE:
        return f"{text[:_LONGEST_VALUE]}-{short_hash(text)}"
    return text == "true" or text


def _precision(flags: Flags | None, given: dict[str, str]) -> str | None:
    if given.get(AUTO_MIXED) == "true" or (flags and flags.values.get("use_fp16") == "true"):
        return "fp16"
    if flags is None or "use_fp16" in flags.unexpanded:
        return None
    if "trt_mode" in given:
        return given["trt_mode"] if given["trt_mode"] in ("fp16", "fp32") else None
    # A fork's own flag, or a graph rewrite, may choose another precision.
    others = [name for name in (*given, *flags.unexpanded) if name not in FLAGS]
    if any(map(_OF_PRECISION.search, [*others, given.get("rewriter_config", "")])):
        return None
    return "fp32" if flags.is_whole or "use_fp16" in flags.values else None


def header(flags: Flags, processes: int | None) -> dict[str, str]:
    """The header that this command prints, as far as the command decides it."""
    values = {"model": "trivial", "num_gpus": "1", "device": "gpu", "data_format": "NCHW"}
    values |= {"optimizer": "sgd", "variable_update": "parameter_server"}
    values = (values if flags.is_whole else {}) | flags.values
    values = {name: value for name, value in values.items() if name not in flags.unexpanded}
    keys = ("model", "data_format", "optimizer", "variable_update")
    found = {key: values[key] for key in keys if re.fullmatch(r"\w[\w.-]*", values.get(key, ""))}
    if values.get("all_reduce_spec") and values.get("variable_update") == "replicated":
        found["all_reduce"] = values["all_reduce_spec"]
    if flags.is_whole and not flags.unexpanded & {"eval", "forward_only"}:
        modes = {"eval": "evaluation", "forward_only": "forward only"}
        found["mode"] = next((modes[key] for key in modes if values.get(key) == "true"), "training")
        is_real = values.get("data_dir") or "data_dir" in flags.unexpanded
        name = values.get("data_name", "").strip() or "imagenet"
        found["dataset"] = name if is_real else f"{name} (synthetic)"
    counts = {key: int(text) for key, text in values.items() if re.fullmatch(r"[0-9]{1,6}", text)}
    is_horovod = values.get("variable_update") == "horovod"
    devices = processes if is_horovod else counts.get("num_gpus")
    if devices and devices < 10_000 and not values.get("job_name"):
        kind = values.get("device", "gpu").lower()
        found["devices"] = str([f"{'horovod' * is_horovod}/{kind}:{n}" for n in range(devices)])
    if batch := counts.get("batch_size"):
        found["batch"] = str(batch)
        if "devices" in found and devices:
            found["global_batch"] = str(batch * devices)
    if "num_batches" in counts:
        found["batches"] = str(counts["num_batches"])
    return found
