"""Every other flag that tf_cnn_benchmarks or absl has had, and what becomes of it.

A flag at its default is accepted in silence. A default's type is the flag's type.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from absl import flags


class Verdict(StrEnum):
    IGNORED = "ignored"  # it cannot change the figure
    REPLACED = "replaced"  # it tunes how the original does the same work; gresbench has its own way
    REFUSED = "refused"  # it asks for another algorithm, or for other work


@dataclass(frozen=True)
class Condition:
    """When a flag has any effect in the original."""

    needs: str
    holds: Callable[[Any], object]  # takes the flags' values


def _trains(values: Any) -> bool:
    return not (values.forward_only or values.eval)


ALWAYS = Condition("", lambda _: True)
REAL_DATA = Condition("--data_dir", lambda values: values.data_dir)
FP16 = Condition("--use_fp16", lambda values: values.use_fp16)
EVAL = Condition("--eval", lambda values: values.eval)
REPLICATED = Condition(
    "--variable_update=replicated", lambda values: values.variable_update.lower() == "replicated"
)
EXCHANGE = Condition(
    "training on several devices with --variable_update=replicated",
    lambda values: REPLICATED.holds(values) and values.num_gpus > 1 and _trains(values),
)
_COPIED = Condition(
    f"{EXCHANGE.needs}, and no --all_reduce_spec",
    lambda values: EXCHANGE.holds(values) and not values.all_reduce_spec,
)


@dataclass(frozen=True)
class Group:
    verdict: Verdict
    reason: str  # what gresbench does; if it refuses, also what to use instead
    defaults: Mapping[str, bool | float | str]
    condition: Condition = ALWAYS


def _ignored(reason: str, **defaults: bool | float | str) -> Group:
    return Group(Verdict.IGNORED, reason, defaults)


def _replaced(reason: str, when: Condition = ALWAYS, **defaults: bool | float | str) -> Group:
    return Group(Verdict.REPLACED, reason, defaults, when)


def _refused(reason: str, when: Condition = ALWAYS, **defaults: bool | float | str) -> Group:
    return Group(Verdict.REFUSED, reason, defaults, when)


# Its refusal depends on the command line, and launchers.py words it.
JOB_NAME = _refused("for several nodes, use `nodes` in a config", job_name="")

GROUPS = (
    _ignored("gresbench always prints each line at once", flush_stdout=False),
    _ignored(
        "gresbench writes no result files here; pass this log to `gresbench import`",
        benchmark_log_dir="",
        benchmark_test_id="",
        result_storage="",
        eval_dir="/tmp/tf_cnn_benchmarks/eval",
    ),
    _ignored("gresbench writes no graph", graph_file="", partitioned_graph_file_prefix=""),
    _ignored("gresbench writes no trace", trace_file="", use_chrome_trace_format=True),
    _ignored("each step's line gives the plain mean so far", display_perf_ewma=0),
    _ignored("gresbench saves once and deletes nothing", max_ckpts_to_keep=5),
    _ignored("the loss scale doubles after 1000 good steps", fp16_inc_loss_scale_every_n=1000),
    _ignored("gresbench always uses resource variables", use_resource_vars=False),
    _ignored("the networks are the same either way", use_tf_layers=True),
    _ignored(
        "it is for models that gresbench does not have",
        sparse_to_dense_grads=False,
        collect_eval_results_async=False,
    ),
    _ignored("gresbench does not use TensorRT", trt_max_workspace_size_bytes=4 << 30),
    _ignored("only --hierarchical_copy uses it", network_topology="dgx1"),
    _ignored(
        "there is only one process",
        ps_hosts="",
        worker_hosts="",
        controller_host="",
        task_index=0,
        server_protocol="grpc",
        cross_replica_sync=True,
        horovod_device="",
    ),
    _ignored(
        "gresbench prints to standard output, and its remarks to standard error",
        logtostderr=False,
        alsologtostderr=False,
        log_dir="",
        v="-1",
        verbosity="-1",
        logger_levels="",
        stderrthreshold="fatal",
        showprefixforinfo=True,
        kmp_settings=1,
    ),
    _ignored(
        "gresbench starts no Python debugger", run_with_pdb=False, pdb=False, pdb_post_mortem=False
    ),
    _replaced(
        "gresbench computes the learning rate beside the weights, outside the XLA-compiled pass",
        compute_lr_on_cpu=False,
    ),
    _replaced("gresbench adds the L2 gradient in each weight's update", single_l2_loss_op=False),
    _replaced(
        "gresbench writes no TensorBoard summaries", summary_verbosity=0, save_summaries_steps=0
    ),
    _replaced(
        "gresbench runs no profiler and writes no profile",
        tfprof_file="",
        run_with_profiling=False,
        profile_file="",
        use_cprofile_for_profiling=True,
    ),
    _replaced(
        "gresbench uses oneDNN, the successor of MKL-DNN, without being asked, and binds its "
        "threads to CPUs itself",
        mkl=False,
        kmp_blocktime=0,
        kmp_affinity="granularity=fine,verbose,compact,1,0",
        use_numa_affinity=False,
    ),
    _replaced("gresbench stops the clock once the devices have finished", sync_on_finish=False),
    _replaced(
        "gresbench leaves the choice of kernels and layouts to TensorFlow",
        winograd_nonfused=True,
        enable_layout_optimizer=False,
    ),
    _replaced(
        "gresbench keeps the weights as variables in inference",
        Condition("--forward_only", lambda values: values.forward_only),
        freeze_when_forward_only=False,
    ),
    _replaced(
        "gresbench uses TensorFlow's allocator as it comes; to share a GPU, pass --allow_growth",
        force_gpu_compatible=False,
        gpu_memory_frac_for_testing=0,
        timestamped_allocator=False,
        gpu_pending_cap=0,
        gpu_kt_max_interval=0,
        gpu_kt_max_bytes=0,
        gpu_kt_max_pending=0,
    ),
    _replaced(
        "it only orders a ring, which gresbench leaves to NCCL; to choose GPUs, set "
        "CUDA_VISIBLE_DEVICES",
        gpu_indices="",
    ),
    _replaced(
        "gresbench groups gradients in its own way, or as --gradient_repacking says",
        EXCHANGE,
        agg_small_grads_max_bytes=0,
        agg_small_grads_max_group=10,
        allreduce_merge_scope=1,
    ),
    _replaced(
        "gresbench reads 10 shards at once with tf.data, decodes only the crop, and keeps about "
        "two steps ready",
        REAL_DATA,
        use_datasets=True,
        use_data_sets=False,
        use_multi_device_iterator=True,
        use_python32_barrier=False,
        batch_group_size=1,
        fuse_decode_and_crop=True,
        datasets_use_prefetch=True,
        datasets_prefetch_buffer_size=1,
        datasets_prefetch_threadpool_size=1,
        datasets_parallel_interleave_cycle_length=0,
        datasets_parallel_interleave_prefetch=0,
        datasets_sloppy_parallel_interleave=False,
        multi_device_iterator_max_buffer_size=1,
    ),
    _replaced(
        "gresbench jitters colours in HSV",
        Condition(
            "--data_dir and --distortions", lambda values: values.data_dir and values.distortions
        ),
        distort_color_in_yiq=False,  # as the original needs it on TensorFlow 2
    ),
    JOB_NAME,
    _refused(
        "gresbench has no hierarchical copy; use --all_reduce_spec=nccl, which follows the links "
        "between the GPUs",
        _COPIED,
        hierarchical_copy=False,
    ),
    _refused(
        "gresbench does not stage weights, which makes them a step old; remove it to time "
        "synchronous steps",
        staged_vars=False,
    ),
    _refused(
        "gresbench applies gradients in their own step, never a step later; use "
        "--variable_consistency=strong",
        Condition(
            f"training with {REPLICATED.needs}",
            lambda values: REPLICATED.holds(values) and _trains(values),
        ),
        variable_consistency="strong",
    ),
    _refused(
        "gresbench exchanges gradients as float16 whenever it computes in float16; remove it, or "
        "remove --use_fp16 to exchange float32",
        Condition(
            f"--use_fp16 and {EXCHANGE.needs}",
            lambda values: values.use_fp16 and EXCHANGE.holds(values),
        ),
        compact_gradient_transfer=True,
    ),
    _refused(
        "gresbench writes no checkpoints during the timed steps; use --train_dir alone, which "
        "saves once at the end",
        Condition("training with --train_dir", lambda values: values.train_dir and _trains(values)),
        save_model_secs=0,
        save_model_steps=0,
    ),
    _refused("gresbench keeps float32 master weights; use --use_fp16 alone", FP16, fp16_vars=False),
    _refused(
        "gresbench does not clip gradients; remove it to time the step without clipping",
        Condition("training", _trains),
        gradient_clip="",
    ),
    _refused(
        "gresbench does not evaluate during training; train with --train_dir, then run it again "
        "with --eval",
        eval_during_training_every_n_steps=0,
        eval_during_training_every_n_epochs=0,
        eval_during_training_at_specified_steps="",
        eval_during_training_at_specified_epochs="",
        stop_at_top_1_accuracy=0,
    ),
    _refused(
        "gresbench evaluates once; run it again for each new checkpoint", EVAL, eval_interval_secs=0
    ),
    _refused(
        "gresbench always reads the shards; to leave storage out, copy them to /dev/shm, or "
        "remove --data_dir for synthetic input",
        REAL_DATA,
        datasets_use_caching=False,
        datasets_repeat_cached_sample=False,
        cache_data=False,
    ),
    _refused(
        "gresbench has only the original's default preprocessing, with a bilinear resize; remove "
        "it to use that",
        REAL_DATA,
        resize_method="bilinear",
        input_preprocessor="default",
    ),
    _refused(
        "gresbench does not follow MLPerf's rules; remove it to time the ordinary step",
        ml_perf=False,
        ml_perf_compliance_logging=False,
    ),
    _refused(
        "gresbench does not use TensorRT; use --forward_only with --use_fp16 and --xla",
        trt_mode="",
    ),
    _refused(
        "gresbench runs TensorFlow's default graph optimizers; remove it, and use --use_fp16 for "
        "mixed precision or --xla to compile",
        enable_optimizations=True,
        rewriter_config="",
    ),
    _refused(
        "gresbench uses only the GPU's own memory; choose a --batch_size that fits",
        use_unified_memory=False,
    ),
    _refused(
        "gresbench reads only its own checkpoints; give their folder as --train_dir",
        pretrain_dir="",
        backbone_model_path="",
    ),
    _refused("gresbench does not run under TensorFlow 1's debugger; remove it", debugger=""),
)


def define(values: Any) -> None:
    """Add them to absl's `FlagValues`."""
    for group in GROUPS:
        for name, default in group.defaults.items():
            if isinstance(default, bool):
                flags.DEFINE_boolean(name, default, "", flag_values=values)
            elif isinstance(default, str):
                flags.DEFINE_string(name, default, "", flag_values=values)
            else:
                flags.DEFINE_float(name, default, "", flag_values=values)
