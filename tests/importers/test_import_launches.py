"""Logs as launchers, shells and wrappers leave them: ranks, labels, commands and stray totals."""

import itertools
import re

import pytest
from test_import_inputs import AI, AI_END, MXNET, OOM, TABLE, column, load, outcomes, rows_of, tf

from gresbench.core.errors import InputError
from gresbench.importers import detect
from gresbench.importers.reading import NotUnderstood

SCRIPT = "python tf_cnn_benchmarks.py --model=vgg16 --batch_size=32"
MPIRUN = f"+ mpirun -np 2 {SCRIPT} --variable_update=horovod\n"
LABELS = [
    "{}: ",
    " {}: ",
    "[1,{}]<stdout>:",
    "Tue Mar  3 10:00:01 2020[{}]<stdout>:",
    "[prterun-n1-77@1,{}]<stdout>: ",
    "[{}] ",
    "gpu0{}: ",
    "gpu0{}: 0: ",
    "[pod/bench-{}/main] ",
    "bench_{}  | ",
    "logs/run{}.log:",
    "2024-05-01T10:00:00.123Z {}: ",
]


@pytest.fixture
def run(tmp_path):
    return tmp_path / "run"


def rank(total, at=None):
    """One of two. `at` is the time of day at which it created its device."""
    log = tf(total, horovod=True)
    return log.replace("Created", f"2020-01-02 {at}.000001: I a.cc:1] Created") if at else log


def labelled(label, *logs):
    rows = itertools.zip_longest(*(log.splitlines() for log in logs))
    lines = ((n, line) for row in rows for n, line in enumerate(row) if line is not None)
    return "".join(f"{label.format(n)}{line}\n" for n, line in lines)


def steps(total=200.0, **header):
    return tf(total, **header).partition("==========\n")[2]


def rates(content):
    return [rate for _, rate in outcomes(content)]


def losses(content):
    return detect.findings(content.encode()).losses()


def settings(row):
    usual = ("tool", "variable_update", "data_format", "optimizer")
    return row.get("precision"), {k: v for k, v in row["options"].items() if k not in usual}


EVALUATES = tf(horovod=True, mode="BenchmarkMode.TRAIN_AND_EVAL").replace(
    "total images/sec: 200.00", "Accuracy @ 1 = 0.1 Accuracy @ 5 = 0.2"
)
RANKS = {
    "blocks": (rank(200.02) + rank(200), [200]),
    "blocks of one launch": (MPIRUN + rank(201) + rank(200), [200]),
    "blocks that ran at once": (rank(200.4, "10:00:00") + rank(200, "10:00:01"), [200]),
    "blocks that each echo": ("".join(f"+ {SCRIPT}\n{rank(t)}" for t in (200, 200.02)), [200]),
    "blocks of two launches": (
        rank(200) + rank(200.01) + rank(200.02) + rank(200.03),
        [200, 200.02],
    ),
    "blocks with no header": (MPIRUN + steps(horovod=True) + steps(200.02, horovod=True), [200]),
    "blocks that evaluate": (EVALUATES + EVALUATES.replace("7.100", "7.200"), [200]),
    "repeats that differ": (rank(200) + rank(201), [200, 201]),
    "repeats launched apart": (MPIRUN + rank(200) + MPIRUN + rank(200.02), [200, 200.02]),
    "repeats minutes apart": (rank(200, "10:00:00") + rank(200.02, "10:04:00"), [200, 200.02]),
    "repeats of one process": (tf(200) + tf(200.02), [200, 200.02]),
    "labelled repeats": (
        labelled("{}: ", rank(200) + rank(200.06), rank(200.02) + rank(200.04)),
        [200, 200.04],
    ),
    "a rank with no total": (labelled("{}: ", rank(None), rank(200)), [200]),
    "ranks that all crash": (labelled("{}: ", rank(None) + OOM, rank(None) + OOM), [None]),
}


@pytest.mark.parametrize("form", RANKS)
def test_ranks_are_one_run_and_repeats_are_several(form):
    content, expected = RANKS[form]
    assert rates(content) == expected
    assert not losses(content)


@pytest.mark.parametrize("label", LABELS)
def test_labels_join_ranks_and_keep_other_processes_apart(label):
    assert rates(labelled(label, rank(200), rank(200.5))) == [200]
    rows = rows_of(f"+ srun {SCRIPT} --use_fp16\n" + labelled(label, tf(), tf(90, name="Acme G2")))
    assert [(row["device_name"], row["throughput"], row["precision"]) for row in rows] == [
        ("Acme G1", 200, "fp16"),
        ("Acme G2", 90, "fp16"),
    ]


def test_labels_keep_other_tools_apart_too():
    rows = rows_of(labelled("{}: ", AI + AI_END, AI.replace("G1", "G2").replace("125", "500")))
    assert [(row["device_name"], row.get("throughput")) for row in rows[::2]] == [
        ("Acme G1", 400),
        ("Acme G2", 100),
        ("Acme G2", None),
    ]
    rows = rows_of(labelled("n{}: ", MXNET, MXNET.replace("gru", "lstm")))
    assert [row["model"] for row in rows] == ["gru", "lstm"] * 2


def test_line_numbers_are_no_labels():
    lines = enumerate(tf().splitlines(keepends=True))
    assert rates("".join(f"{number}: {line}" for number, line in lines)) == [200]


def test_a_time_limit_ends_every_labelled_task():
    ended = "slurmstepd: error: *** STEP 7.0 CANCELLED AT 9 DUE TO TIME LIMIT ***\n"
    assert outcomes(labelled("{}: ", tf(None), tf(None)) + ended) == [("timeout", None)] * 2


def test_a_file_for_each_rank_is_one_run_however_often_it_is_imported(run, capsys):
    for _ in range(2):
        assert load(run, rank(200), rank(200.03), rank(204), rank(204.01)) == 0
        assert column(run, "throughput") == [200, 204]
    assert "file1: it is another rank of the run in" in capsys.readouterr().out
    load(run, rank(200.03), name="later")
    assert column(run, "throughput") == [200, 204]


def test_files_of_other_launches_or_other_hosts_are_repeats(run):
    load(run, MPIRUN + rank(200), MPIRUN + rank(200.03))
    load(run, rank(300), rank(300.1), name="n", path_pattern=r"/(?P<host>n\d)$")
    assert column(run, "throughput") == [200, 200.03, 300, 300.1]


AMP = ("fp16", {"auto_mixed_precision": True})
JIT = ("fp32", {"tf_xla_flags": "tf_xla_auto_jit-2"})
PADDED = f"{SCRIPT} --train_dir=/scratch/somebody/runs"
COMMANDS = {
    f"+ {SCRIPT}": ("fp32", {}),
    f"me@n1:~$ {SCRIPT} --use_fp16 2>&1 | tee --append log": ("fp16", {}),
    f"# {SCRIPT} -use_fp16=1": ("fp16", {}),
    f"{SCRIPT} --use_fp16 --nouse_fp16 --xla=false": ("fp32", {}),
    f"{SCRIPT} --use_fp16 False": ("fp16", {}),
    f"{SCRIPT} --use_fp16=f --xla_compile=TRUE": ("fp32", {"xla_compile": True}),
    f"{SCRIPT} --gradient_repacking 2 --momentum 0.5": ("fp32", {"gradient_repacking": "2"}),
    f"{SCRIPT} --distortions --local_parameter_device=gpu": ("fp32", {}),
    f"$ {SCRIPT} \\\n> --xla \\\n>   --use_fp16": ("fp16", {"xla": True}),
    f"{SCRIPT}\n  --use_fp16": ("fp16", {}),
    f"{PADDED} --use_f\np16": ("fp16", {}),
    f"{PADDED} --use_fp16=Tr\nue --xla": ("fp16", {"xla": True}),
    f"{PADDED} --xla\nLoading modules": ("fp32", {"xla": True}),
    f"docker run image bash -c '{SCRIPT} --use_fp16'": ("fp16", {}),
    "gresbench tf-cnn --use_fp16": ("fp16", {}),
    f"{SCRIPT} $FLAGS": (None, {}),
    f"{SCRIPT} --use_fp16=$HALF": (None, {}),
    f"{SCRIPT} --flagfile=flags.txt": (None, {}),
    f"{SCRIPT} --use_fp": (None, {}),
    f"{SCRIPT} --amp": (None, {"amp": True}),
    f"{SCRIPT} --data_dir=$DATA": ("fp32", {}),
    f"{SCRIPT.replace('vgg16', 'alexnet')} --use_fp16": (None, {}),
    f"job.sh: line 3: 77 Killed {SCRIPT} --use_fp16": (None, {}),
    f"#!/bin/bash\n{SCRIPT}\n# {SCRIPT} --use_fp16": ("fp32", {}),
    f"TF_ENABLE_AUTO_MIXED_PRECISION=1 {SCRIPT}": AMP,
    f"+ TF_ENABLE_AUTO_MIXED_PRECISION=1\n+ A=2\n+ {SCRIPT}": AMP,
    f"mpirun -x TF_ENABLE_AUTO_MIXED_PRECISION=1 \\\n {SCRIPT}": AMP,
    "export TF_ENABLE_AUTO_MIXED_PRECISION=true": AMP,
    f"{SCRIPT}\nI a.cc:1] Converted 9/90 nodes to float16 precision using 2 cast(s)": AMP,
    f"+ export 'TF_XLA_FLAGS=--tf_xla_auto_jit=2 --dump=/home/me'\n+ cd x\n+ {SCRIPT}": JIT,
    f'$ TF_XLA_FLAGS="--tf_xla_auto_jit=2" {SCRIPT}': JIT,
    f"+ export TF_XLA_FLAGS=--a\n+ unset TF_XLA_FLAGS\n+ {SCRIPT}": ("fp32", {}),
    f"{SCRIPT}\nW a.cc:1] Not using XLA:CPU since TF_XLA_FLAGS=--a was not set": ("fp32", {}),
}


@pytest.mark.parametrize("command", COMMANDS)
def test_an_echoed_command_gives_the_precision_and_the_options(command):
    (row,) = rows_of(f"{command}\n{tf()}")
    assert settings(row) == COMMANDS[command]


def test_a_command_and_a_variable_before_it_hold_for_one_run():
    once = f"+ TF_ENABLE_AUTO_MIXED_PRECISION=1\n+ {SCRIPT}\n{tf()}"
    rows = rows_of(f"{once}+ {SCRIPT}\n{tf(100)}{tf(101)}")
    assert [row.get("precision") for row in rows] == ["fp16", "fp32", None]
    rows = rows_of(f"$ for i in 1 2; do {SCRIPT} --use_fp16; done\n{tf()}{tf(201)}")
    assert [row.get("precision") for row in rows] == ["fp16", "fp16"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"{SCRIPT}\n{SCRIPT} --use_fp16\n{tf()}{tf(400)}", "or of the one in line 2"),
        (f"{tf()}{SCRIPT}\n{tf(400)}{SCRIPT} --use_fp16\n", "seem to follow their output"),
        (f"for x in 0 1; do {SCRIPT} --xla=$x; done\n{tf()}{tf(400)}", "--xla is a variable"),
        ("a.log:total images/sec: 200.00\nb.log:total images/sec: 90.00\n", "the whole logs"),
        ("Device AI Score: 6000\n", "without its tests"),
    ],
    ids=range(5),
)
def test_a_log_that_could_mean_two_things_is_refused(content, cause):
    with pytest.raises(NotUnderstood, match=cause):
        rows_of(content)


def test_the_log_wins_over_the_option_with_a_remark(run, capsys):
    load(run, f"{SCRIPT}\n{tf()}{SCRIPT} --use_fp16\n{tf(400)}", precision="tf32")
    assert column(run, "precision") == ["tf32", "fp16"]
    assert capsys.readouterr().out.count("says fp16, that is used and not tf32") == 1


def test_a_command_stands_in_for_a_header_that_was_cut():
    first = f"$ {SCRIPT} --num_gpus 4 --use_fp16\n{steps()}"
    second = "$ python tf_cnn_benchmarks.py --model alexnet --forward_only --data_dir /d\n"
    rows = rows_of(f"{first}{second}total images/sec: 900.00\n")
    keys = ("model", "mode", "data", "devices", "global_batch_size", "precision", "throughput")
    assert [tuple(map(row.get, keys)) for row in rows] == [
        ("vgg16", "training", "synthetic", 4, 128, "fp16", 200),
        ("alexnet", "inference", "imagenet", 1, None, "fp32", 900),
    ]


@pytest.mark.parametrize(
    "totals",
    [["390.000000"], ["390.00"], ["390"], ["195.00"], ["200.00", "190.00"], ["200.00", "390.0"]],
    ids=str,
)
def test_a_wrappers_list_sum_or_mean_is_no_run(totals):
    added = "".join(f"total images/sec: {total}\n" for total in totals)
    for log in (tf() + tf(190), f"+ srun {SCRIPT}\n" + labelled("{}: ", tf(), tf(190))):
        assert rates(log + added) == [200, 190]
        assert not losses(log + added)


LOSSES = {
    "a total of no run": (tf() + "total images/sec: 77.00\n", "no header or command"),
    "a total with a comma": (tf() + tf(210).replace("210.00", "210,00"), "two decimals"),
    "steps with no header": (tf() + steps(210), "header is missing"),
    "batches that do not fit the devices": (
        tf() + re.sub(r"\d+ global", "4096 global", tf(210)),
        "contradicts itself: a global batch of 4096",
    ),
    "two GPUs with no labels": (tf(7) + labelled("", tf(), tf(90, name="G2")), "srun --label"),
    "lost line ends": (tf() + " " * 4000 + "total images/sec: 77.00", "past column"),
    "a table below": (tf() + "\n" * 60 + TABLE, "a table inside a log"),
    "a table above": (TABLE + tf(), "a table inside a log"),
    "a damaged time": (AI.replace("250 ±", "2,50 ±"), "cannot be read"),
    "another run's score": (AI + AI_END + "Device AI Score: 7\n", "without its tests"),
    "a damaged rate": (MXNET.replace("900.125", "900,125"), "damaged MXNet"),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_a_figure_that_is_left_out_is_named_and_the_rest_import(loss, run, capsys):
    content, cause = LOSSES[loss]
    assert load(run, content) == 1
    assert cause in capsys.readouterr().err
    assert "ok" in column(run, "status")


def test_totals_alone_import_nothing(run):
    with pytest.raises(InputError, match="nothing was imported"):
        load(run, "total images/sec: 200.00\n" * 2)
    assert not run.exists()
