"""What becomes of each of tf_cnn_benchmarks' flags."""

import fnmatch
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import yaml

from gresbench import cli
from gresbench.compat.tfcnn import command, flags, honoured, launchers, others, usage
from gresbench.compat.tfcnn.launchers import Launch
from gresbench.compat.tfcnn.others import Verdict
from gresbench.config.load import validate
from gresbench.core.errors import InputError
from gresbench.data.shards import open_split
from gresbench.suites.cnn.options import CnnOptions
from helpers import cases_of, run, table

# Every name that a commit of any branch of tensorflow/benchmarks defines, up to 8fb7907.
ORIGINAL = """
    adam_beta1 adam_beta2 adam_epsilon agg_small_grads_max_bytes agg_small_grads_max_group
    all_reduce_spec allow_growth allreduce_merge_scope autotune_threshold backbone_model_path
    batch_group_size batch_size batchnorm_persistent benchmark_log_dir benchmark_test_id cache_data
    collect_eval_results_async compact_gradient_transfer compute_lr_on_cpu controller_host
    cross_replica_sync data_dir data_format data_name datasets_num_private_threads
    datasets_parallel_interleave_cycle_length datasets_parallel_interleave_prefetch
    datasets_prefetch_buffer_size datasets_prefetch_threadpool_size datasets_repeat_cached_sample
    datasets_sloppy_parallel_interleave datasets_use_caching datasets_use_prefetch debugger device
    display_every display_perf_ewma distort_color_in_yiq distortions enable_layout_optimizer
    enable_optimizations eval eval_batch_size eval_dir eval_during_training_at_specified_epochs
    eval_during_training_at_specified_steps eval_during_training_every_n_epochs
    eval_during_training_every_n_steps eval_interval_secs flush_stdout force_gpu_compatible
    forward_only fp16_enable_auto_loss_scale fp16_inc_loss_scale_every_n fp16_loss_scale fp16_vars
    freeze_when_forward_only fuse_decode_and_crop gpu_indices gpu_kt_max_bytes gpu_kt_max_interval
    gpu_kt_max_pending gpu_memory_frac_for_testing gpu_pending_cap gpu_thread_mode gradient_clip
    gradient_repacking graph_file hierarchical_copy horovod_device init_learning_rate
    input_preprocessor job_name kmp_affinity kmp_blocktime kmp_settings learning_rate
    learning_rate_decay_factor local_parameter_device loss_type_to_report max_ckpts_to_keep
    minimum_learning_rate mkl ml_perf ml_perf_compliance_logging model momentum
    multi_device_iterator_max_buffer_size network_topology num_batches num_epochs
    num_epochs_per_decay num_eval_batches num_eval_epochs num_gpus num_inter_threads
    num_intra_threads num_learning_rate_warmup_epochs num_warmup_batches optimizer
    partitioned_graph_file_prefix per_gpu_thread_count piecewise_learning_rate_schedule pretrain_dir
    print_training_accuracy ps_hosts resize_method resnet_base_lr result_storage rewriter_config
    rmsprop_decay rmsprop_epsilon rmsprop_momentum save_model_secs save_model_steps
    save_summaries_steps server_protocol single_l2_loss_op sparse_to_dense_grads staged_vars
    stop_at_top_1_accuracy summary_verbosity sync_on_finish task_index tf_random_seed tfprof_file
    timestamped_allocator trace_file train_dir trt_max_workspace_size_bytes trt_mode
    use_chrome_trace_format use_data_sets use_datasets use_fp16 use_multi_device_iterator use_nccl
    use_numa_affinity use_python32_barrier use_resource_vars use_tf_layers use_unified_memory
    variable_consistency variable_update weight_decay winograd_nonfused worker_hosts xla xla_compile
"""
OF_ABSL = """
    alsologtostderr log_dir logger_levels logtostderr only_check_args pdb pdb_post_mortem
    profile_file run_with_pdb run_with_profiling showprefixforinfo stderrthreshold
    use_cprofile_for_profiling v verbosity
"""
OTHERS = [(name, group) for group in others.GROUPS for name in group.defaults]
# Between them, these meet the condition under which each flag has an effect.
SETTINGS = (
    "--data_dir=d --distortions --use_fp16 --variable_update=replicated --num_gpus=2",
    "--forward_only",
    "--eval --data_dir=d --train_dir=t",
    "--train_dir=t",
)


def parse(line, launch=None):
    return flags.parse(shlex.split(line), launch)


def refusal(line, launch=None):
    with pytest.raises(InputError) as error:
        parse(line, launch)
    return str(error.value)


def test_every_flag_of_the_original_has_one_verdict_and_is_in_the_help():
    names = sorted(ORIGINAL.split() + OF_ABSL.split())
    assert sorted([*honoured.define(), *(name for name, _ in OTHERS)]) == names
    assert {f"--{name}" for name in names} <= set(usage.text().split())


def test_all_flags_at_their_defaults_change_nothing():
    values = honoured.define()
    defaults = {name: values[name].default for name in values}
    defaults |= {name: group.defaults[name] for name, group in OTHERS}
    request = flags.parse(
        [f"--{key}={value}" for key, value in defaults.items() if value is not None]
    )
    assert (request.case, request.remarks) == (parse("").case, [])


def test_no_flag_is_dropped_in_silence():
    plain = {setting: parse(setting).case for setting in SETTINGS}
    for name, group in OTHERS:
        default = group.defaults[name]
        value = not default if isinstance(default, bool) else 3
        setting = next(line for line in SETTINGS if group.condition.holds(_values(line)))
        line = f"{setting} --{name}={value}"
        if group.verdict is Verdict.REFUSED:
            assert re.match(rf"--(no)?{name}\b", refusal(line))
        else:
            request = parse(line)
            assert request.case == plain[setting]
            [remark] = request.remarks
            assert name in remark
            assert ("cannot change" in remark) == (group.verdict is Verdict.IGNORED)


@pytest.mark.parametrize(
    ("line", "way_out"),
    [
        ("--staged_vars", "remove it"),
        ("--variable_update=replicated --variable_consistency=relaxed", "consistency=strong"),
        (f"{SETTINGS[0]} --nocompact_gradient_transfer", "remove --use_fp16"),
        ("--train_dir=t --save_model_steps=10", "--train_dir alone"),
        ("--num_gpus=1000000", "1024"),
    ],
)
def test_another_algorithm_or_other_work_is_refused(line, way_out):
    assert way_out in refusal(line)


def _values(line):
    values = honoured.define()
    values(["tf-cnn", *line.split()])
    return values


@pytest.mark.parametrize(
    ("setting", "idle"),
    [
        ("--num_gpus=2", "--all_reduce_spec=nccl"),
        ("--num_gpus=2", "--use_nccl"),
        ("--num_gpus=2", "--gradient_repacking=4"),
        ("--num_gpus=2", "--hierarchical_copy"),
        ("--variable_update=replicated", "--all_reduce_spec=xring"),
        ("", "--fp16_vars"),
        ("--num_gpus=2", "--variable_consistency=relaxed"),
        ("--variable_update=replicated --num_gpus=2", "--nocompact_gradient_transfer"),
        ("", "--save_model_secs=60"),
        ("", "--resize_method=crop"),
        ("", "--eval_batch_size=7"),
    ],
)
def test_what_the_original_passes_over_is_passed_over(setting, idle):
    request = parse(f"{setting} {idle}")
    assert request.case == parse(setting).case
    [remark] = request.remarks
    assert f"ignored {idle.partition('=')[0]}, as the original does without" in remark


@pytest.mark.parametrize(
    ("line", "same"),
    [
        (
            "--variable_update=replicated --use_nccl",
            "--variable_update=replicated --all_reduce_spec=nccl",
        ),
        ("--variable_update=replicated --use_nccl=False", "--variable_update=replicated"),
        ("--learning_rate 0.3", "--init_learning_rate=0.3"),
        ("--autotune_threshold=2", "--num_warmup_batches=20"),
        ("--device=CPU --model=VGG16 --data_name=", "--device=cpu --model=vgg16"),
        ("--amp=1 --undefok amp,fast --nofast --xla", "--xla"),
        (
            f"{SETTINGS[2]} --num_epochs=9 --batch_size=2 --num_eval_batches=3 --eval_batch_size=5",
            f"{SETTINGS[2]} --num_batches=3 --batch_size=5",
        ),
    ],
)
def test_other_ways_to_say_the_same(line, same):
    assert parse(line).case == parse(same).case != parse("").case


def test_a_flag_file_is_read_in_its_place(tmp_path):
    file = tmp_path / "flags"
    file.write_text("# ours\n--model=vgg11\n--batch_size=3\n")
    case = parse(f"--model lenet --flagfile {file} --batch_size 5").case
    assert (case.model, case.batch_size) == ("vgg11", 5)


def test_every_problem_is_reported_at_once():
    message = refusal("--num_gpus=two --turbo 3 stray --model=ncf --trt_mode=FP16 --eval")
    heading, *problems = message.split("\n- ")
    assert "6 problems" in heading
    causes = ("--num_gpus=two", "'stray'", "--turbo", "--model=ncf", "--eval needs", "--trt_mode")
    assert all(cause in problem for cause, problem in zip(causes, problems, strict=True))


def test_flags_become_tensorflows_variables():
    assert parse("").variables == {}
    assert parse("--num_gpus=4 --per_gpu_thread_count=3").variables == {"TF_GPU_THREAD_COUNT": "3"}
    line = "--num_gpus=4 --gpu_thread_mode=gpu_shared --allow_growth --nobatchnorm_persistent"
    assert parse(f"{line} --autotune_threshold=2").variables == {
        "TF_GPU_THREAD_MODE": "gpu_shared",
        "TF_GPU_THREAD_COUNT": "8",
        "TF_FORCE_GPU_ALLOW_GROWTH": "true",
        "TF_USE_CUDNN_BATCHNORM_SPATIAL_PERSISTENT": "0",
        "TF_AUTOTUNE_THRESHOLD": "2",
    }


@pytest.mark.parametrize(
    ("line", "rates"),
    [
        ("--init_learning_rate=0.2", {0: 0.2, 999: 0.2}),
        ("--piecewise_learning_rate_schedule='3;1;2;4;0'", {9: 3, 10: 2, 39: 2, 40: 0}),
        ("--learning_rate=4 --num_learning_rate_warmup_epochs=2", {0: 0, 5: 1, 20: 4}),
        (
            "--learning_rate=8 --num_epochs_per_decay=2 --learning_rate_decay_factor=0.5 "
            "--minimum_learning_rate=1.5",
            {19: 8, 20: 4, 40: 2, 60: 1.5},
        ),
        ("--model=resnet50 --batch_size=256 --resnet_base_lr=0.05", {50_000: 0.1}),
        ("--model=vgg16 --resnet_base_lr=0.05", {50_000: 0.005}),
    ],
)
def test_learning_rates_with_ten_steps_in_an_epoch(line, rates):
    request = parse(f"--batch_size=5 --num_gpus=2 {line}")
    found = {step: float(request.schedule.rate(request.case, 100, float(step))) for step in rates}
    assert found == pytest.approx(rates)


@pytest.mark.parametrize(
    ("environment", "launch"),
    [
        ({"SLURM_NTASKS": "8", "SLURM_JOB_NUM_NODES": "2"}, Launch()),  # a batch script
        ({"SLURM_STEP_NUM_TASKS": "8", "SLURM_STEP_NUM_NODES": "2"}, Launch(8, 2)),
        (
            {
                "OMPI_COMM_WORLD_SIZE": "12",
                "OMPI_COMM_WORLD_LOCAL_SIZE": "4",
                "SLURM_STEP_NUM_TASKS": "2",
            },
            Launch(12, 3),
        ),
        ({"PMI_SIZE": "2", "HOROVOD_SIZE": ""}, Launch(2)),
    ],
)
def test_launchers_are_recognised(environment, launch):
    assert launchers.detect(environment) == launch


def test_ranks_never_pass_for_one_result(monkeypatch, capsys):
    monkeypatch.setenv("HOROVOD_SIZE", "4")
    assert cli.main(["tf-cnn", "--variable_update=horovod"]) == 2
    assert capsys.readouterr().out == ""
    assert cli.main(["tf-cnn", "--only_check_args"]) == 0
    assert "one of 4 processes that exchange nothing" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("cluster", "launch"),
    [
        ("--variable_update=horovod --horovod_device=gpu", Launch(8, 2)),
        ("--job_name=worker --num_gpus=4 --worker_hosts=a:1,b:1 --ps_hosts=a:2", Launch()),
    ],
)
def test_the_advice_for_several_processes_gives_the_same_training(cluster, launch):
    line = "--model=vgg16 --batch_size=48 --use_fp16 --xla --weight_decay=1e-5 --num_batches=30"
    message = refusal(f"{line} {cluster}", launch)
    added, *config = re.findall(r"(?m)^    (.*)", message)
    one_node = parse(f"{line} {cluster.removeprefix('--job_name=worker')} {added}").case
    assert (one_node.devices, CnnOptions.of(one_node).all_reduce) == (4, "nccl")

    config = yaml.safe_load("\n".join(config))
    validate(config, "config.yaml")
    assert config["targets"]["cluster"].items() >= {"nodes": 2, "devices_per_node": 4}.items()
    [planned] = cases_of(*config["benchmarks"], devices=4)
    assert planned.name == one_node.without("warmup_steps").name


def test_the_docs_give_each_flag_its_verdict():
    page = (Path(__file__).parents[2] / "docs/tf-cnn.md").read_text()
    verdicts = dict.fromkeys(honoured.define(), "honoured")
    verdicts |= {name: group.verdict.value for name, group in OTHERS}
    listed = set()
    for verdict, cell in re.findall(r"(?m)^\| (Honoured|Ignored|Replaced|Refused) \|(.*?)\|", page):
        for pattern in re.findall(r"`--([\w*]+)`", cell):
            names = fnmatch.filter(verdicts, pattern)
            assert {verdicts[name] for name in names} == {verdict.lower()}, pattern
            listed.update(names)
    assert {name for name, verdict in verdicts.items() if verdict == "refused"} <= listed


@pytest.mark.slow
def test_the_step_follows_the_loss_and_optimizer_flags(two_devices, capsys):
    def losses(more):
        line = "--num_gpus=2 --model=lenet --batch_size=2 --num_warmup_batches=1 --num_batches=3"
        request = parse(f"{line} --display_every=1 --weight_decay=1 --optimizer=momentum {more}")
        command.benchmark(request, two_devices, None)
        return np.array(re.findall(r"\)\t([\d.]+)", capsys.readouterr().out), float)

    frozen = "--piecewise_learning_rate_schedule=0"
    l2 = losses(frozen) - losses(f"{frozen} --loss_type_to_report=base_loss")
    assert l2[0] > 1
    assert l2 == pytest.approx(l2[0], abs=0.01)  # a rate of 0 moves no weight
    # The decay shrinks the weights, and momentum makes that faster.
    with_momentum, without = (losses(f"--learning_rate=0.01 --momentum={m}")[-1] for m in (0.9, 0))
    assert with_momentum < 0.97 * without


@pytest.mark.slow
def test_the_decoding_threads_are_those_asked_for(two_devices, sample_shards):
    request = parse("--num_gpus=2 --model=lenet --data_dir=d --datasets_num_private_threads=7")
    split = open_split(sample_shards, "train")
    batches = command.build(request, two_devices, split).real_batches(split)
    assert batches.options().threading.private_threadpool_size == 7


_THREADS = """
import sys
from gresbench import cli
assert cli.main(sys.argv[1:]) == 0
from tensorflow.config import threading as pools
print("pools", pools.get_intra_op_parallelism_threads(), pools.get_inter_op_parallelism_threads())
"""


@pytest.mark.slow
def test_a_tuned_command_line_runs_and_its_log_is_imported(tmp_path):
    (tmp_path / "with_threads.py").write_text(_THREADS)
    line = """--device=cpu --num_gpus=2 --model=lenet --batch_size=4 --num_batches=10
        --variable_update=replicated --use_nccl --compute_lr_on_cpu --single_l2_loss_op --fp16_vars
        --loss_type_to_report=base_loss --num_intra_threads=3 --num_inter_threads=5 --mkl
        --flush_stdout --summary_verbosity=1 --trace_file=t --run_with_pdb"""
    output = run(tmp_path, "with_threads", "tf-cnn", *line.split())
    assert "pools 3 5" in output
    assert "Step\tImg/sec\tbase_loss\n" in output

    (tmp_path / "tuned.log").write_text(output)
    into = ["--into", str(tmp_path / "run"), "--target", "here", "--precision", "tf32"]
    assert cli.main(["import", str(tmp_path / "tuned.log"), *into]) == 0
    assert cli.main(["report", str(tmp_path / "run"), "--tables-only"]) == 0
    [row] = table(tmp_path / "run", "measurements")
    assert (row["status"], row["devices"], row["precision"]) == ("ok", "2", "tf32")
    assert "xla" not in row["case"]  # the remarks name other flags
    assert f"total images/sec: {float(row['throughput']):.2f}" in output
