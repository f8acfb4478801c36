"""How the keras, rnn and ai-benchmark entries of a config become cases and jobs."""

from collections import Counter

import pytest
import yaml

from gresbench.config.load import load
from gresbench.core.errors import InputError
from gresbench.data import text
from gresbench.planning import make_plan, pending_jobs
from gresbench.results import records
from gresbench.suites.rnn.options import RnnOptions
from helpers import a_record, cases_of, plan_of

A100 = {"a100": {"partition": "gpu", "devices_per_node": [1, 2, 4]}}
WORDS = "It's a café by the sea.\n\n" * 100


def on_slurm(*benchmarks, **config):
    return plan_of(True, targets=A100, repeats=1, benchmarks=list(benchmarks), **config)


def test_full_plans_every_suite_in_a_few_jobs():
    plan = plan_of(True, targets=A100, repeats=1, benchmarks="full")
    suites = Counter(case.suite for case in plan.cases.values())
    standard = {"cnn": 18, "transformer": 24, "hardware": 14}
    assert suites == standard | {"keras": 24, "rnn": 512 + 4, "ai-benchmark": 84}
    jobs = Counter(job.name.split("-")[0] for job in plan.jobs.values())
    assert jobs == standard | {"hardware": 6, "keras": 3, "rnn": 6, "ai": 2}
    assert max(map(plan.time_limit, plan.jobs.values())) < 5 * 60


def test_the_resolved_config_gives_the_same_cases(tmp_path):
    off = {"suite": "keras", "distribution": ["off", "mirrored"], "model": "mnist_conv"}
    for benchmarks in ("full", [off, {"suite": "ai-benchmark", "test": ["1.1", "10.1"]}]):
        plan = plan_of(True, targets=A100, benchmarks=benchmarks)
        (tmp_path / "resolved.yaml").write_text(yaml.safe_dump(plan.config))
        assert make_plan(load([tmp_path / "resolved.yaml"]), on_slurm=True).cases == plan.cases


def test_only_picks_cases_of_any_suite():
    plan = plan_of(True, targets=A100, benchmarks="full", only=r"irnn.*4dev|1dev/test=8\.2|gru_lm")
    assert [case.name for case in plan.cases.values()] == [
        "keras/mnist_irnn/training/tf32/synthetic/gb1024/4dev",
        "rnn/gru_lm/training/tf32/synthetic/b32/1dev/dropout=0.5,epochs=20,layers=3,shape=32x35x800x800",
        "rnn/gru_lm/training/tf32/synthetic/b32/1dev/dropout=0.5,epochs=20,fused=false,layers=3,shape=32x35x800x800",
        "ai-benchmark/srcnn/inference/tf32/bundled/b1/1dev/test=8.2",
    ]


def test_keras_batches_are_the_published_ones_and_global():
    cases = cases_of({"suite": "keras"}, devices=2)
    assert [case.global_batch_size for case in cases] == [256, 256, 256, 1024, 512, 512, 128, 512]
    assert {case.scaling for case in cases} == {"strong"}


def test_real_data_is_each_examples_own_and_has_jobs_of_its_own():
    plan = on_slurm({"suite": "keras", "data": ["synthetic", "real"], "devices": 1})
    assert list(plan.datasets) == ["cifar10", "imdb", "mnist", "reuters"]
    assert len(plan.jobs) == 5
    assert len(cases_of({"suite": "keras", "data": "imdb"})) == 2


def test_what_a_suite_skips_is_said():
    plan = on_slurm(
        {"suite": "keras", "model": "reuters_mlp", "distribution": "off"},
        {"suite": "rnn", "model": "gru", "shape": "2x2x2x2"},
        {"suite": "ai-benchmark", "test": "1.1"},
    )
    devices = {(case.suite, case.devices) for case in plan.cases.values()}
    assert devices == {("keras", 1), ("rnn", 1), ("ai-benchmark", 1), ("ai-benchmark", 4)}
    assert (
        "benchmarks[1] on a100: skips 2 devices with distribution off, which uses one" in plan.notes
    )
    assert "benchmarks[2] on a100: skips 4 devices, since this suite measures one" in plan.notes
    assert "benchmarks[3] on a100: skips 2 devices, unless `devices` asks for them" in plan.notes


def test_the_rnn_grids():
    def shapes(grid, **more):
        cases = cases_of({"suite": "rnn", "model": "lstm", "fused": True, "shape": grid} | more)
        return [
            (
                c.mode,
                RnnOptions.of(c).shape,
                RnnOptions.of(c).layers,
                RnnOptions.of(c).bidirectional,
            )
            for c in cases
        ]

    throughput = [shape for _, shape, _, _ in shapes("throughput", mode="inference")]
    assert len(set(throughput)) == 24
    assert {"64x15x500x500", "64x50x500x500", "16x25x512x512", "128x25x4096x4096"} < {*throughput}
    latency = shapes("latency")
    assert (len(latency), {(mode, shape[:2]) for mode, shape, _, _ in latency}) == (
        12,
        {("inference", "1x")},
    )
    assert shapes("deepspeech2", mode="training") == [
        ("training", "20x300x800x800", 1, False),
        ("training", "20x300x800x800", 5, True),
    ]
    assert [layers for _, _, layers, _ in shapes("deepspeech2", mode="training", layers=2)] == [2]


def test_dropout_is_left_out_where_it_cannot_act():
    entry = {"suite": "rnn", "model": "gru", "fused": True, "shape": "2 X 3 x 4x05"}
    cases = cases_of(entry | {"layers": [1, 2], "dropout": [0, 0.5]})
    assert {RnnOptions.of(case).shape for case in cases} == {"2x3x4x5"}
    assert len(cases) == 5
    assert [(c.mode, RnnOptions.of(c).layers) for c in cases if RnnOptions.of(c).dropout] == [
        ("training", 2)
    ]


def test_a_batch_only_shrinks_a_test():
    cases = cases_of({"suite": "ai-benchmark", "model": "srcnn", "batch_size": 4})
    assert [case.batch_size for case in cases] == [4, 1, 4]
    assert cases[1] == cases_of({"suite": "ai-benchmark", "test": "8.2"})[0]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"suite": "kears"}, r"benchmarks\[1\]: no suite 'kears'; did you mean 'keras'"),
        ({"suite": ["rnn", "keras"]}, "`suite` takes one name"),
        ({"shape": "latency"}, "unknown key 'shape'; it needs `suite: rnn`"),
        ({"suite": "rnn", "layres": 2}, "did you mean 'layers'"),
        (
            {"suite": "rnn", "shape": "64x25x512"},
            r"\[1\]\.shape: '64x25x512' must be batch x steps",
        ),
        ({"suite": "rnn", "shape": [64, 25, 512, 512]}, "such as 64x25x512x512"),
        ({"suite": "rnn", "shape": "0x1x1x1"}, "must be batch x steps"),
        ({"suite": "rnn", "dropout": 1}, "must be less than 1"),
        ({"suite": "rnn", "shape": "latency", "dropout": 0.1}, "`dropout` would do nothing here"),
        ({"suite": "rnn", "epochs": 2}, "it needs one of the models lstm_lm, gru_lm"),
        ({"suite": "rnn", "model": "gru_lm", "shape": "latency"}, "takes one shape, not a grid"),
        ({"suite": "rnn", "model": "gru_lm", "shape": "999x99x8x8"}, "synthetic text has 100,000"),
        ({"suite": "rnn", "model": "gru_lm", "data": "ptb"}, "datasets.ptb needs a `source`"),
        ({"suite": "keras", "model": "reuters_mlp", "data": "mnist"}, "rule each other out"),
        ({"suite": "keras", "model": "mnist_convnet"}, "did you mean 'mnist_conv'"),
        ({"suite": "ai-benchmark", "precision": "fp16"}, "'fp16' is not known"),
        ({"suite": "ai-benchmark", "model": "gnmt", "mode": "training"}, "rule each other out"),
        ({"suite": "custom"}, r"benchmarks\[1\]\.model: is needed"),
    ],
)
def test_a_bad_entry_is_refused_with_its_cause(entry, message):
    with pytest.raises(InputError, match=message):
        cases_of(entry)


@pytest.fixture
def with_text(tmp_path):
    def with_text(data, **more):
        (tmp_path / "book.txt").write_bytes(data)
        entry = {"suite": "rnn", "model": "gru_lm", "shape": "2x5x4x4", "data": "book"}
        datasets = {"book": {"source": str(tmp_path / "book.txt")}}
        return plan_of(benchmarks=[entry], datasets=datasets, **more)

    return with_text


@pytest.mark.parametrize(
    "saved",
    [
        WORDS.replace("\n", "\r\n").encode("utf-8-sig"),
        WORDS.encode("utf-16"),
        WORDS.replace("é", "e\u0301").replace(" ", "\u00a0 ").rstrip().encode(),
    ],
)
def test_a_text_as_people_save_it_has_the_same_words(tmp_path, saved):
    (tmp_path / "book.txt").write_bytes(saved)
    line = ["It's", "a", "café", "by", "the", "sea.", "<eos>"]
    assert text.read_words(tmp_path / "book.txt") == line * 100


@pytest.mark.parametrize(
    ("data", "message"),
    [(b"too short", "has 3 words, and batches of 2 x 5 need 120"), (b"\x1f\x8b", "not UTF-8 text")],
)
def test_an_unusable_text_is_refused_when_planning(with_text, data, message):
    with pytest.raises(InputError, match=message):
        with_text(data)


def test_a_text_of_ones_own_needs_a_time_limit_on_slurm(with_text):
    with pytest.raises(InputError, match="needs a `time_limit`"):
        with_text(WORDS.encode(), on_slurm=True, targets=A100)


def test_an_edited_text_cannot_take_over_the_old_ones_figures(with_text, tmp_path):
    plan = with_text(WORDS.encode())
    words = text.read_words(plan.datasets["book"].originals)
    about = {"fingerprint": text.fingerprint(words), "images": len(words), "source": "book.txt"}
    records.write(a_record(next(iter(plan.cases.values())), dataset=about), tmp_path)
    assert pending_jobs(plan, records.read_run(tmp_path))
    with pytest.raises(InputError, match="has measured 'book' on other words"):
        pending_jobs(with_text(WORDS.upper().encode()), records.read_run(tmp_path))
