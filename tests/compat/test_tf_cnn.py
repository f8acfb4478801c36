import re
import shlex

import pytest

from gresbench import cli
from gresbench.compat.tfcnn import command, flags, log
from gresbench.core.errors import InputError
from gresbench.data.shards import open_split
from gresbench.suites.cnn.options import CnnOptions
from helpers import plan_of, run

ISC18 = shlex.split(
    """--data_format=NCHW --batch_size=64 --model=vgg16 --optimizer=momentum
    --variable_update=replicated --nodistortions --gradient_repacking=8 --num_gpus=2
    --num_epochs=10 --weight_decay=1e-4 --data_dir=/imagenet-data --use_fp16
    --train_dir=/imagenet-train --print_training_accuracy=true"""
)


def test_the_isc18_command_is_the_isc18_preset(sample_tars):
    plan = plan_of(
        benchmarks="isc18",
        targets={"gpus": {"device_kind": "gpu", "devices_per_node": [1, 2, 4]}},
        datasets={"imagenet": {"source": str(sample_tars)}},
    )
    assert [case.name for case in plan.cases.values()] == [flags.parse(ISC18).case.name]
    assert "six hours" in plan.notes[0]


@pytest.mark.slow
def test_the_isc18_command_prints_the_original_log(sample_shards, tmp_path):
    smaller = ["--device=cpu", "--model=lenet", "--batch_size=8", "--num_epochs=1"]
    places = [f"--data_dir={sample_shards}", "--train_dir=train dir"]
    output = run(tmp_path, "gresbench", "tf-cnn", *ISC18, *smaller, *places)
    ours = re.sub(r"(?m)^([EWI]0000|WARNING|===.*Trace|external/|gresbench:|$).*\n", "", output)
    step = r"\timages/sec: \d+\.\d \+/- \d+\.\d \(jitter = \d+\.\d\)(\t\d\.\d{3}){3}\n"
    expected = re.escape("""\
Model:       lenet
Dataset:     imagenet (generated)
Mode:        training
SingleSess:  False
Batch size:  16 global
             8 per device
Num batches: 20
Num epochs:  1.00
Devices:     ['/cpu:0', '/cpu:1']
Data format: NHWC
Layout optimizer: False
Optimizer:   momentum
Variables:   replicated
AllReduce:   None
==========
Generating model
Running warm up
Done warm up
Step\tImg/sec\ttotal_loss\ttop_1_accuracy\ttop_5_accuracy
""")
    expected += rf"1{step}10{step}20{step}-{{64}}\ntotal images/sec: \d+\.\d\d\n-{{64}}\n"
    assert re.fullmatch(r"TensorFlow:  2\.\d+\n" + expected, ours), output
    assert (tmp_path / "train dir" / "ckpt-30.index").exists()


@pytest.mark.slow
def test_training_resumes_and_eval_scores_the_checkpoint(
    two_devices, sample_shards, tmp_path, capsys
):
    common = ["--model=lenet", "--num_gpus=2", "--batch_size=4", "--num_warmup_batches=1"]
    common += [f"--data_dir={sample_shards}", f"--train_dir={tmp_path}"]

    def benchmark(split, *more):
        request = flags.parse([*common, *more])
        command.benchmark(request, two_devices, open_split(sample_shards, split))
        return capsys.readouterr()

    with pytest.raises(InputError, match="needs a checkpoint"):
        benchmark("validation", "--eval")
    assert "ckpt-3" in benchmark("train", "--num_batches=2").err
    assert "ckpt-6" in benchmark("train", "--num_batches=2").err
    assert (
        "Mode:        forward only" in benchmark("train", "--forward_only", "--num_batches=1").out
    )
    scored = benchmark("validation", "--eval", "--num_epochs=1").out
    assert re.search(r"Accuracy @ 1 = [\d.]+ Accuracy @ 5 = [\d.]+ \[80 examples\]", scored)


@pytest.mark.slow
def test_without_gpus_it_fails_rather_than_measure_the_cpu(tmp_path):
    output = run(tmp_path, "gresbench", "tf-cnn", "--num_gpus=2", expect=1)
    assert "asked for 2 GPUs but TensorFlow sees 0" in output
    assert "images/sec" not in output
    assert "Traceback" not in output


def test_the_statistics_are_the_originals():
    # Rates of 100, 50, 200 and 25: the mean is 400 / 7.5, their deviation 67.02, their MAD 37.5.
    assert log.speed([1, 2, 0.5, 4], 100) == "images/sec: 53.3 +/- 33.5 (jitter = 55.6)"
    one_seen_late = [1] * 7 + [2, 1e-6]
    assert "100.0 +/- 15.7 (jitter = 0.0)" in log.speed(one_seen_late, 100, queued=True)


def test_the_defaults_are_the_originals():
    case = flags.parse([]).case
    assert (case.model, case.batch_size, case.precision, case.data) == (
        "trivial",
        32,
        "tf32",
        "synthetic",
    )
    options = CnnOptions.of(case)
    assert (options.optimizer, options.variable_update) == ("sgd", "parameter_server")
    assert (options.warmup_steps + 1, options.steps, options.data_format) == (10, 100, "NCHW")


@pytest.mark.parametrize(
    "line",
    [
        "--use_fp16 --batch_size=8 --noxla",
        "--use_fp16=true --batch_size 8 --xla=False",
        "-use_fp16=1 -batch_size=8 --xla --noxla",
        "--use_fp16 --batch_size=8 --nofp16_vars --momentum=0.90 --num_intra_threads=0",
        "--use_fp16 --batch_size=8 --allow_growth",
    ],
)
def test_absls_spellings_and_harmless_flags(line):
    assert flags.parse(line.split()).case == flags.parse(["--use_fp16", "--batch_size=8"]).case


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--use_fp16 --fp16_vars", "--fp16_vars: gresbench keeps float32"),
        ("--noenable_optimizations", "--noenable_optimizations: "),
        ("--variable_update=horovod", "--variable_update=horovod"),
        ("--variable_update=replicated --num_gpus=2 --all_reduce_spec=xring", "spec=xring: "),
        ("--data_name=cifar10", "--data_name=cifar10"),
        ("--batchsize=8", "did you mean 'batch_size'"),
        ("--use_fp16 false", "'false' is not a flag"),
        ("--num_gpus=0", "--num_gpus=0"),
        ("--num_epochs=nan", "--num_epochs must be above 0"),
        ("--num_epochs=1 --num_batches=1", "not both"),
        ("--model=resnet152_v2", "resnet152, "),
        ("--variable_update=mirrored", "choose from parameter_server"),
        ("--noxla=true", "does not take an argument"),
        ("--train_dir --use_fp16", "Missing value for flag --train_dir"),
        ("--momentum=inf", "--momentum must be finite"),
        ("--nouse_nccl --all_reduce_spec=nccl", "not both"),
        ("--piecewise_learning_rate_schedule=0.1;30", "give rates with"),
        ("--num_epochs_per_decay=2 --learning_rate=0.1", "--learning_rate_decay_factor"),
        ("--flagfile=/no/such/file", "--flagfile needs a text file"),
        ("--data_dir=", "is empty"),
        ("--data_dir=/no/such/folder", "gresbench convert"),
    ],
)
def test_refusals_name_the_flag(line, message, capsys):
    assert cli.main(["tf-cnn", *line.split()]) == 2
    assert message in capsys.readouterr().err
