"""Each quirk of each tool's log."""

import pytest
from test_import_inputs import (
    AI,
    AI_END,
    MXNET,
    NO_GPU,
    OOM,
    column,
    load,
    outcomes,
    rows_of,
    tf,
    untotalled,
)

from gresbench.compat import aibenchmark
from gresbench.compat.tfcnn import log
from gresbench.measure.timer import Step, Timing
from gresbench.report import tables
from gresbench.suites.aibenchmark import catalog, scores
from helpers import a_case


@pytest.fixture
def run(tmp_path):
    return tmp_path / "run"


HOROVOD = tf(horovod=True)
HEADER = tf(None).removesuffix("Running warm up\n")
BOTH = untotalled(tf(mode="BenchmarkMode.TRAIN_AND_EVAL"))
TF_QUIRKS = {
    "a memory warning": ("ran out of memory\n" + tf(), [("ok", 200)]),
    "a nan loss": (tf(loss="nan"), [("diverged", None)]),
    "no memory": (tf(None) + OOM, [("oom", None)]),
    "an error": (tf(None) + "errors_impl.InternalError: nccl\n", [("failed", None)]),
    "a time limit": (tf(None) + "*** JOB 1 CANCELLED AT 9 DUE TO TIME LIMIT", [("timeout", None)]),
    "a stop in the warm-up": (tf(None), [("incomplete", None)]),
    "a total cut short": (tf()[:-5], [("incomplete", None)]),
    "no GPU registered": (NO_GPU + tf(name=None), [("wrong_device", None)]),
    "too few GPUs registered": (tf().replace("GPU:1", "GPU:0"), [("wrong_device", None)]),
    "no header": (tf().partition("==========")[2], [("incomplete", None)]),
    "a crash on import": (
        'Traceback (most recent call last):\nFile "tf_cnn_benchmarks.py"\nImportError: no\n',
        [("failed", None)],
    ),
    "a total from each rank": (HOROVOD + "total images/sec: 200.01\n", [("ok", 200)]),
    "merged headers": (
        tf(None, horovod=True) + HOROVOD.replace("vgg16\n", "vgg16Model:   vgg16\n"),
        [("ok", 200)],
    ),
    "one rank's total": (untotalled(HOROVOD) + "total images/sec: 100.00", [("failed", None)]),
    "independent ranks": (HEADER + tf() + "total images/sec: 190.00", [("ok", 200), ("ok", 190)]),
    "different runs mixed": (
        HEADER + tf(model="alexnet") + "total images/sec: 190.00",
        [("failed", None)] * 2,
    ),
    "several runs": (tf(None) + OOM + tf() + tf(210), [("oom", None), ("ok", 200), ("ok", 210)]),
    "a mode with no total": (BOTH + "Accuracy @ 1 = 0.1 Accuracy @ 5 = 0.2", [("ok", 200)]),
    "that mode cut short": (BOTH, [("incomplete", None)]),
}


@pytest.mark.parametrize("quirk", TF_QUIRKS)
def test_a_tf_cnn_log_gives_a_throughput_only_if_it_earned_one(quirk):
    content, expected = TF_QUIRKS[quirk]
    assert outcomes(content) == expected


@pytest.mark.parametrize("mode", ["forward only", "forward-only", "evaluation"])
def test_every_spelling_of_inference_is_read(mode):
    assert rows_of(tf(mode=mode))[0]["mode"] == "inference"


def test_each_run_in_a_file_has_the_gpu_that_it_used():
    unused = "Created device /device:GPU:1 with 1 MB memory:  -> device: 1, name: Small, pci\n"
    rows = rows_of(unused + tf(gpus=1) + tf(210, name="Acme G2") + tf(220, name=None))
    assert [row.get("device_name") for row in rows] == ["Acme G1", "Acme G2", None]


def test_a_series_shares_its_names_and_a_twin_differs_only_in_its_data():
    one, two, real = rows_of(tf(gpus=1) + tf() + tf(data="imagenet"))
    assert all(one[key] == two[key] for key in ("target", "environment_id", "series"))
    assert real["series"] == two["series"].replace("synthetic", "imagenet")
    assert two["case"] == (
        "cnn/vgg16/training/unknown/synthetic/b32/2dev/"
        "tool=tf_cnn_benchmarks,variable_update=replicated"
    )


def test_only_logs_of_one_gpu_and_version_are_pooled(run):
    unnamed = (tf(240, name=None), tf(250, name=None))
    load(run, tf(), tf(210), tf(220, version="2.3"), tf(230, name="Acme G2"), *unnamed)
    first, second, *others = column(run, "environment_id")
    assert first == second
    assert len({first, *others}) == 5
    assert column(run, "repeat") == [1, 2, 3, 1, 1, 2]


def test_our_own_tf_cnn_output_imports_to_the_same_numbers(capsys):
    case = a_case(batch=8)
    facts = {"version": "2.22.0", "dataset": "imagenet (synthetic)", "mode": "training"}
    print(log.header(case, **facts, steps=10, epoch_size=80, device_kind="cpu", data_format="NHWC"))
    listener, timing = log.StepLog(case, 10), Timing()
    listener.measuring()
    for _ in range(10):
        timing.add(0.03, Step(2.5))
        listener.stepped(timing)
    print(log.total(timing, case.global_batch_size))
    (row,) = rows_of(capsys.readouterr().out)
    assert row["throughput"] == round(case.global_batch_size / 0.03, 2)
    assert (row["model"], row["devices"], row["loss"]) == (case.model, case.devices, 2.5)
    assert row["device_kind"] == "cpu"


def test_our_own_ai_benchmark_output_imports_to_the_same_scores(run, capsys, monkeypatch):
    def answer(kind, *case, quiet):
        if not case:
            return {"libraries": {"tensorflow": "2.22.0"}, "device_kind": kind}
        times = {"step_seconds": [0.124, 0.126], "compile_seconds": 1, "timed_compilation": False}
        return {"result": times}

    monkeypatch.setattr(aibenchmark, "_in_a_new_process", answer)
    results = aibenchmark.AIBenchmark(use_CPU=True, verbose_level=2).run()
    load(run, capsys.readouterr().out)
    tests = tables.build(run).of_suites["ai_benchmark"]
    assert list(tests["test"]) == list(catalog.TESTS)
    assert set(tests["mean_ms"]) == {125}
    assert list(scores.scores(tests)["ai_score"]) == [results.ai_score]
    assert not any("printed" in notes for notes in column(run, "notes"))


@pytest.mark.parametrize("sign", ["±", "Â±", "\ufffd", "+/-", "ms, std:"])
def test_an_ai_benchmark_time_is_read_whatever_became_of_its_sign(sign):
    assert outcomes(AI.replace("±", sign) + AI_END) == [("ok", 400), ("ok", 200)]


def test_an_ai_benchmark_log_without_a_gpu_line_is_a_cpu_run():
    assert rows_of(AI.replace("*  GPU/0: Acme G1\n", ""))[0]["device_kind"] == "cpu"
    assert rows_of(AI.replace("Acme G1", "N/A"))[0]["target"] == "unknown-gpu"


def test_an_ai_benchmark_test_is_known_by_its_name_and_not_its_number():
    assert rows_of(AI.replace("1.2 -", "1.1 -"))[1]["test"] == "1.2"


def test_a_crashed_ai_benchmark_log_keeps_its_tests_and_says_why():
    assert outcomes(AI + "Aborted\n") == [("ok", 400), ("ok", 200), ("failed", None)]
    assert outcomes(">>   AI-Benchmark-v.0.1.2\nAttributeError: no\n") == [("failed", None)]


def test_suspect_ai_benchmark_figures_are_noted_and_kept_apart():
    usual = rows_of(AI + AI_END)[1]
    assert "printed training score is 0" in usual["notes"]
    assert "is 7000, but its times give 6000" in rows_of(AI + AI_END.replace("6", "7"))[0]["notes"]
    assert rows_of(AI.replace("250 ± 3", "90000.0 ± 0.0"))[1]["case_id"] != usual["case_id"]
    fork = rows_of(AI.replace("-v.0.1.2", " - 0.1.9.x"))[1]
    assert fork["environment_id"] != usual["environment_id"]


def test_mxnet_latency_is_in_seconds_and_a_repeated_shape_is_one_repeat():
    rate, latency = rows_of(MXNET)
    assert (rate["throughput"], rate["layers"], rate["hidden_size"]) == (900.125, 2, 32)
    assert rate["series"].endswith("/b8/layers=2,shape=8x5x16x32,tool=mxnet")
    assert (latency["latency_ms"], latency["throughput"]) == (4, 250)
    assert "4.00 times" in latency["notes"]
