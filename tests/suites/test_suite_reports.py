"""From made-up records to the keras, rnn and ai-benchmark tables and figures."""

import pytest

from gresbench import cli
from gresbench.core.metric import Metric
from gresbench.report import figures, tables
from gresbench.results import records
from gresbench.suites.aibenchmark.catalog import TESTS
from gresbench.suites.rnn.options import RnnOptions
from helpers import a_record, cases_of, table


@pytest.fixture
def report(tmp_path, capsys):
    """Stores records, and gives a table's rows, or all the tables."""

    def report(made_up, name=None):
        for record in made_up:
            records.write(record, tmp_path)
        assert cli.main(["report", str(tmp_path), "--tables-only"]) == 0
        return table(tmp_path, name) if name else tables.build(tmp_path)

    return report


def a_test(test, speeds=(1.0,), *, case=None, **more):
    """A test's record, at these multiples of the reference's speed on each device."""
    case = TESTS[test].case(len(speeds), **case or {})
    reference = TESTS[test].reference_ms / 1000 * case.batch_size / TESTS[test].batch_size
    seconds = [[reference / speed / 1.00001] * 2 for speed in speeds]
    return a_record(case, found={"device_step_seconds": seconds}, **more)


def scores_in(row):
    return [
        row[f"{kind}_score"]
        for kind in ("inference", "training", "ai", "partial_inference", "partial_training")
    ]


def test_a_whole_run_is_scored_and_repeats_give_an_interval(report, capsys):
    made_up = [
        a_test(test, [speed * (2 if TESTS[test].mode == "training" else 1)], repeat=repeat)
        for test in TESTS
        for repeat, speed in enumerate((0.5, 1, 1), start=1)
    ]
    (row,) = report(made_up, "scores")
    assert scores_in(row) == ["7500", "15000", "22500", "", ""]
    assert int(row["ci_low"]) < 22500 < int(row["ci_high"])
    assert (row["covers"], row["repeats"], row["hosts"]) == ("all 42 tests", "3", "3")
    assert "22,500" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("instead", "covers"),
    [
        ({"status": "oom"}, "41 of 42 tests: all but 14.2"),
        ({"case": {"batch_size": 5}}, "all 42 tests; 14.2 with batch 5"),
        ({"case": {"steps": 3}}, "all 42 tests; 14.2 with steps=3"),
    ],
)
def test_a_missing_or_shrunk_test_leaves_only_a_partial_score(report, instead, covers):
    (row,) = report([a_test(test, **instead if test == "14.2" else {}) for test in TESTS], "scores")
    assert scores_in(row) == ["10000", "", "", "", "10000"]
    assert row["covers"] == covers


def test_tests_of_different_repeats_or_environments_make_no_score_together(report):
    elsewhere = {"1.1": {"repeat": 2}, "1.2": {"device": "Another"}}
    rows = report([a_test(test, **elsewhere.get(test, {})) for test in TESTS], "scores")
    assert len(rows) == 3
    assert {row[key] for row in rows for key in ("inference_score", "training_score")} == {""}


def test_a_shrunk_twin_does_not_spoil_the_original(report):
    made_up = [a_test("1.1", [9], case={"batch_size": 2}), *map(a_test, TESTS)]
    assert [row["ai_score"] for row in report(made_up, "scores")] == ["20000"]


def test_with_all_gpus_loaded_each_gets_its_own_score(report):
    built = report(
        [a_test(test, speeds, kind="gpu") for test in TESTS for speeds in ([1], [1, 0.5])]
    )
    found = built.of_suites["scores"].set_index(["devices", "host", "device"])["ai_score"].to_dict()
    assert found == {(1, "", 0): 20000, (2, "node1", 0): 20000, (2, "node1", 1): 10000}
    (axes,) = dict(figures.every_figure(built))["scores"].axes
    assert sorted(bar.get_width() for bar in axes.patches) == [5000] * 2 + [10000] * 4
    assert "here, device 1 of node1, 2 loaded" in [
        label.get_text() for label in axes.get_yticklabels()
    ]


def test_the_figure_keeps_partial_scores_apart_and_says_what_they_cover(report):
    figure = dict(figures.every_figure(report([a_test("1.1"), a_test("8.3")])))["scores"]
    (axes,) = figure.axes
    assert axes.get_title().startswith("Partial scores")
    assert "AI score" not in axes.texts[0].get_text()
    assert "[1] covers 2 of 42 tests: 1.1, 8.3." in figure.texts[1].get_text()


def an_rnn(case, rate=100.0, kind="cpu", **more):
    kernel = {"cpu": "xla", "gpu": "cudnn"}[kind] if RnnOptions.of(case).fused else "loop"
    return a_record(case, rate=rate, target=kind, kind=kind, seen={"kernel": kernel}, **more)


def test_rnn_ratios_are_of_throughput(report):
    fused, unfused = cases_of(
        {"suite": "rnn", "model": "gru", "shape": "4x5x6x7", "mode": "training"}
    )
    rates = {(fused, "cpu"): 100, (unfused, "cpu"): 40, (fused, "gpu"): 200, (unfused, "gpu"): 50}
    rows = report([an_rnn(case, rate, kind) for (case, kind), rate in rates.items()], "rnn_ratios")
    keys = ("comparison", "target", "kernel", "reference", "reference_kernel", "ratio")
    assert {" ".join(row[key] for key in keys) for row in rows} == {
        "fused_over_unfused cpu xla cpu loop 2.5",
        "fused_over_unfused gpu cudnn gpu loop 4",
        "cpu_over_gpu cpu xla gpu cudnn 0.5",
        "cpu_over_gpu cpu xla gpu loop 2",
        "cpu_over_gpu cpu loop gpu loop 0.8",
    }


@pytest.mark.parametrize(
    ("steps", "wanted"), [(101, ["51", "96", "100"]), (21, ["11", "20", ""]), (5, ["3", "", ""])]
)
def test_latency_is_in_milliseconds_and_a_percentile_needs_enough_steps(report, steps, wanted):
    case = cases_of({"suite": "rnn", "shape": "latency"})[0]
    seconds = [ms / 1000 for ms in range(1, steps + 1)]
    (row,) = report([an_rnn(case, found={"step_seconds": seconds})], "rnn")
    assert [row[f"latency_p{percent}_ms"] for percent in (50, 95, 99)] == wanted


def test_every_rnn_case_is_in_a_sweep_or_among_the_bars(report):
    shapes = ["4x5x8x8", "4x10x8x8", "4x5x16x16", "9x9x9x9"]
    cases = cases_of({"suite": "rnn", "model": "rnn_tanh", "shape": shapes, "mode": "inference"})
    made_up = [
        an_rnn(c, 10 * (1 + RnnOptions.of(c).fused) * len(RnnOptions.of(c).shape)) for c in cases
    ]
    drawn = dict(figures.every_figure(report(made_up)))
    assert drawn["rnn_lstm"] is None
    by_steps, ratio, by_size, _ = drawn["rnn_tanh"].axes
    assert (by_steps.get_xlabel(), by_size.get_xlabel()) == ("sequence length", "hidden size")
    assert by_size.containers[1].lines[0].get_xydata().round().tolist() == [[8, 140], [16, 180]]
    assert list(ratio.containers[0].lines[0].get_ydata()) == pytest.approx([2, 2])
    assert len(drawn["throughput"].axes[0].patches) == 2


def test_a_latency_sweep_with_too_few_steps_for_percentiles_is_drawn(report):
    entry = {"suite": "rnn", "model": "gru", "mode": "inference", "fused": True}
    cases = cases_of(entry | {"shape": ["1x5x8x8", "1x10x8x8"]})
    (axes,) = dict(figures.every_figure(report(list(map(an_rnn, cases)))))["rnn_gru"].axes
    assert list(axes.lines[0].get_ydata()) == pytest.approx([10, 10])


def test_perplexity_curves_of_both_kernels_share_a_figure(report):
    curves = {"training_perplexity": [90, 40], "held_out_perplexity": [70, 50]}
    cases = cases_of({"suite": "rnn", "model": ["gru_lm", "lstm_lm"]})
    built = report([an_rnn(case, found=curves) for case in cases])
    panels = dict(figures.every_figure(built))["convergence"].axes
    assert len(panels) == 4
    assert [(line.get_linestyle(), list(line.get_ydata())) for line in panels[1].lines] == [
        ("-", [70, 50]),
        ("--", [70, 50]),
    ]


def test_the_keras_table_has_cpu_beside_gpu_and_figures_that_agree(report, tmp_path):
    entry = {"suite": "keras", "model": ["mnist_conv", "reuters_mlp"]}
    made_up = [
        a_record(
            case,
            target=kind,
            kind=kind,
            rate=rate * repeat,
            repeat=repeat,
            seen={"strategy": strategy},
            metrics=[
                Metric("throughput", rate * repeat, case.unit, "higher"),
                Metric("wall_seconds", 30 * repeat, "s", "lower"),
                Metric("epoch_seconds", case.global_batch_size / (rate * repeat), "s", "lower"),
            ],
        )
        for kind, devices, strategy, rate in (("cpu", 1, "off", 64), ("gpu", 2, "mirrored", 640))
        for case in cases_of(entry, devices=devices)
        for repeat in (1, 2)
    ]
    rows = report(made_up, "keras")
    assert rows[0]["model"] == rows[1]["model"]
    assert [(row["device_kind"], row["strategy"]) for row in rows[:2]] == [
        ("cpu", "off"),
        ("gpu", "mirrored"),
    ]
    for row in rows:
        examples = float(row["throughput"]) * float(row["epoch_seconds"])
        assert examples == pytest.approx(int(row["epoch_examples"]))
        assert (row["wall_seconds"], row["data"]) == ("45", "synthetic")
    assert not (tmp_path / "tables/scores.csv").exists()
