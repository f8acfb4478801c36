"""Runs with other settings are never pooled, however a shell spells them, and ranks count once."""

import pytest
from test_import_inputs import column, load, rows_of, tf
from test_import_launches import MPIRUN, SCRIPT, rank
from test_import_nccl import FOOT, MIB, log, outcomes

from gresbench import cli
from gresbench.importers import detect
from gresbench.importers.reading import NotUnderstood

AMP = "TF_ENABLE_AUTO_MIXED_PRECISION"
PERF = "mpirun -np 4 ./all_reduce_perf -b 8"
# What is echoed above each of two runs, and whether the variable is set for each.
SPELLINGS = [
    ("$ export {v}=1; {c}", "$ {c}", (True, True)),
    ("$ {c}; export {v}=1", "$ {c}", (False, True)),
    ("$ export {v}=1\n$ {c}", "$ unset A {v} && {c}", (True, False)),
    ("$ export {v}=1\n$ {c}", "$ env -u {v} {c}", (True, False)),
    ("$ export {v}=1\n$ {c}", "$ bash -c 'unset {v}; {c}'", (True, False)),
    ("$ {v}=1 make && {c}", "$ {v}=1 {c}", (False, True)),
    ("$ {v}=1 ./run.sh\n+ {c}", "$ ./run.sh\n+ {c}", (True, False)),
    ("% setenv {v} 1\n% {c}", "% unsetenv {v}\n% {c}", (True, False)),
    ("+run.sh:3: {c}", "+run.sh:4: export {v}=1\n+run.sh:5: {c}", (False, True)),
    ("+[09:00:01] {v}=1\n+[09:00:01] {c}", "+[09:00:09] {c}", (True, False)),
    ("+ 09:00:01 {c}", "+ 09:00:09 {v}=1\n+ 09:00:09 {c}", (False, True)),
    ("PS C:\\b> {c}", "PS C:\\b> $env:{v} = '1'\nPS C:\\b> {c}", (False, True)),
    ("$ {c}", "$ export APPTAINERENV_{v}=1\n$ {c}", (False, True)),
    ("$ {c}", "$ srun \\\n --export=ALL,{v}=1,A=2 \\\n {c}", (False, True)),
    ("$ {c}", "$ export A=2 \\\n {v}=1\n$ echo ${v}\n$ {c}", (False, True)),
    ("#!/bin/sh\n#SBATCH --export=ALL,{v}=1\n{c}", "{c}", (True, True)),
    ("$ {v}=0 {c}", "$ {c}", (False, False)),
]


def two_runs(first, second, variable, command, outputs):
    above = (text.format(v=variable, c=command) for text in (first, second))
    return "".join(f"{text}\n{output}" for text, output in zip(above, outputs, strict=True))


def largest(text):
    return [row for row in rows_of(text) if row["size_bytes"] == 2 * MIB]


def remarks(text):
    return " ".join(remark for run in detect.readings(text.encode()) for remark in run.remarks)


@pytest.mark.parametrize(("first", "second", "is_set"), SPELLINGS)
def test_a_variable_holds_for_the_runs_that_the_shell_gave_it_to(first, second, is_set):
    rows = rows_of(two_runs(first, second, AMP, SCRIPT, [tf(), tf(400)]))
    assert [row["precision"] for row in rows] == ["fp16" if on else "fp32" for on in is_set]
    rows = largest(two_runs(first, second, "NCCL_IB_DISABLE", PERF, [log(), log(pid=9)]))
    assert tuple("ib_disable" in row["options"] for row in rows) == is_set


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ("$ {c}", "== now with {v} on ==\n$ {c}", "not clear what this line does"),
        ("$ export {v}=1\n$ {c}", "$ export -n {v}\n$ {c}", "not clear what this line does"),
        ("+ {v}=0\n+ ./run.sh", "+ {v}=1\n+ ./run.sh", "not clear what this line does"),
        ("$ {c} && {v}=1 {c}", "", "either command in line 1"),
        ("$ {v}=1 {c}; {c}", "", "either command in line 1"),
        ("$ bash -c '{c}; {v}=1 {c}'", "", "starts several runs"),
        ("for on in 0 1; do\n export {v}=$on\n {c}\ndone", "", "is a variable"),
    ],
)
def test_runs_whose_settings_are_not_clear_are_refused(first, second, cause):
    for tool in ((AMP, SCRIPT, [tf(), tf(400)]), ("NCCL_ALGO", PERF, [log(), log(pid=9)])):
        with pytest.raises(NotUnderstood, match=cause):
            rows_of(two_runs(first, second, *tool))


def test_two_commands_on_a_line_need_headers_that_tell_them_apart():
    with pytest.raises(NotUnderstood, match="either command"):
        rows_of(f"$ {SCRIPT} || {SCRIPT} --use_fp16\n{tf()}")
    other = f"{SCRIPT} --use_fp16\n".replace("vgg16", "alexnet")
    rows = rows_of(f"$ {SCRIPT} && \\\n {other}{tf()}{tf(400).replace('vgg16', 'alexnet')}")
    assert [row["precision"] for row in rows] == ["fp32", "fp16"]


@pytest.mark.parametrize("line", [f"{AMP}: on", f"export {AMP}=$MIXED"])
def test_a_variable_that_may_be_set_leaves_the_precision_open(line):
    rows = rows_of(f"{line}\n$ {SCRIPT}\n{tf()}$ {SCRIPT}\n{tf(201)}")
    assert [row.get("precision") for row in rows] == [None, None]


def test_a_line_that_every_run_has_is_only_named():
    text = "".join(f"threads (OMP_NUM_THREADS): 4\n$ {SCRIPT}\n{tf(n)}" for n in (200, 201))
    assert [row["precision"] for row in rows_of(text)] == ["fp32", "fp32"]
    assert "line 1: it is not clear what this line does to OMP_NUM_THREADS" in remarks(text)


def test_a_launchers_command_ends_at_the_next_command():
    rows = rows_of(f"$ srun {SCRIPT} --use_fp16\n{tf(400)}me@n1:~$ ./run.sh\n{tf()}")
    assert [row.get("precision") for row in rows] == ["fp16", None]


def test_each_setting_of_nccl_tests_is_a_case():
    above = {
        PERF + " -R 0 -n 50": {},
        PERF + " \\\n -R2": {"local_register": "2"},
        PERF + " --average=3": {"average": "3"},
        f"NCCL_ALGO=Tree {PERF}\n== all_reduce_perf ==": {"algo": "tree"},
        f"NCCL_ALGO=^Tree {PERF}": {"algo": "not-tree"},
        f"NCCL_PROTO=LL,Simple NCCL_P2P_LEVEL=NVL {PERF}": {
            "proto": "ll-simple",
            "p2p_level": "nvl",
        },
        "Running all_reduce_perf with NCCL_NET=Socket": {"net": "socket"},
    }
    rows = largest("".join(f"{text}\n{log(pid=pid)}" for pid, text in enumerate(above)))
    usual = {"size": "2M", "tool": "nccl-tests"}
    assert [row["options"] for row in rows] == [usual | options for options in above.values()]


def test_other_networks_are_one_case_but_are_not_pooled():
    def saying(message):
        return log().replace("NCCL version", f"7n0:70:70 [0] NCCL INFO {message}\nNCCL version")

    logs = [saying(f"Using network {name}") for name in ("IB", "Socket")]
    logs += [saying("NCCL_IB_HCA set by environment to mlx5_0"), f"NCCL_IB_HCA=mlx5_1\n{log()}"]
    rows = largest("".join(logs))
    assert len({row["case"] for row in rows}) == 1
    assert len({row["environment_id"] for row in rows}) == 4


@pytest.mark.parametrize(
    ("text", "losses"),
    [
        (log().replace("2  float", "2  fp4_e2m1"), 1),
        (log().replace("2  float  sum", "2  float  xor"), 1),
        (log() + "# Avg bus bandwidth : 3.5\n", 1),
        ("# Avg bus bandwidth : 3.5\n" + log(), 1),
        (log() + "a.log:# Avg bus bandwidth    : 9.1\n", 0),
    ],
    ids=range(5),
)
def test_a_figure_of_nccl_tests_that_is_left_out_is_named(text, losses):
    assert len(detect.findings(text.encode()).losses()) == losses


@pytest.mark.slow
def test_a_test_below_its_own_limit_does_not_pass(tmp_path):
    failed = FOOT.replace("9.1", "9.1 FAILED")
    assert outcomes(log().replace(FOOT, failed))[-2:] == [
        (2 * MIB, "ok", 39.32),
        (2 * MIB, "failed", None),
    ]
    for name, first, foot in (("old", 0, FOOT), ("good", 10, FOOT), ("bad", 20, failed)):
        logs = (log(pid=first + n).replace("39.32", f"39.3{n}") for n in range(4))
        load(tmp_path / name, "".join(logs).replace(FOOT, foot))
    old = str(tmp_path / "old")
    assert [cli.main(["compare", old, str(tmp_path / new)]) for new in ("good", "bad")] == [0, 1]


def test_outputs_minutes_apart_are_not_one_launch():
    rows = rows_of(MPIRUN + rank(201, "10:00:00") + rank(200, "10:16:00"))
    assert [(row["throughput"], row.get("precision")) for row in rows] == [
        (201, "fp32"),
        (200, None),
    ]
    assert len(rows_of(MPIRUN + rank(200, "10:00:00") + rank(200, "11:00:00"))) == 1


def test_outputs_that_may_be_ranks_or_repeats_are_named(tmp_path, capsys):
    assert "may be another rank of the run in line 3" in remarks(rank(200) + rank(201))
    assert not remarks(rank(200, "10:00:00") + rank(201, "10:04:00") + rank(220))
    load(tmp_path / "run", rank(200), rank(203))
    assert "may be another rank" in capsys.readouterr().out


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
@pytest.mark.parametrize(
    ("other", "key", "value"),
    [
        (rank(200.01).replace("7.100", "nan"), "status", "diverged"),
        (rank(200.01).replace("Acme G1", "Acme G2"), "target", "acme-g1-acme-g2"),
        (MPIRUN.replace("\n", " --use_fp16\n") + rank(200.01), "precision", "fp16"),
    ],
    ids=["diverged", "device", "command"],
)
def test_a_run_has_what_any_ranks_file_says(tmp_path, order, other, key, value):
    run, files = tmp_path / "run", [rank(200), other]
    for _ in range(2):
        assert load(run, *(files[at] for at in order)) == 0
        assert column(run, key) == [value]


def test_a_rank_that_replaced_the_run_fills_it_for_later_imports(tmp_path):
    load(run := tmp_path / "run", rank(200), rank(200.01).replace("7.100", "nan"))
    load(run, rank(200.02), name="repeat")
    assert column(run, "status") == ["diverged", "ok"]
