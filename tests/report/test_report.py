"""From made-up records to tables, figures and the terminal."""

from dataclasses import replace

import pytest
from PIL import Image

from gresbench import cli
from gresbench.core.jobs import Target
from gresbench.report import figures
from gresbench.results import plan
from helpers import a_case, a_record, plan_of, run, table

PROMISED_COLUMNS = """run target case case_id environment_id suite model mode framework precision
data batch_size global_batch_size devices nodes device_kind device_name host repeat attempts status
throughput unit latency_ms tool imported_from"""


def repeats(rates, devices=1, **more):
    case = a_case(devices=devices)
    return [a_record(case, repeat=n, rate=rate, **more) for n, rate in enumerate(rates, start=1)]


def report(folder, *options):
    assert cli.main(["report", str(folder), *map(str, options)]) == 0


def test_throughput_speedup_and_efficiency(store, tmp_path):
    store(*repeats([99, 100, 101], host="n1"), *repeats([297, 300, 303], devices=4, host="n1"))
    report(tmp_path, "--tables-only")
    assert list(table(tmp_path, "measurements")[0])[:26] == PROMISED_COLUMNS.split()
    one, four = table(tmp_path, "summary")
    assert [float(one[key]) for key in ("ci_low", "throughput", "ci_high")] == pytest.approx(
        [97.54, 99.99, 102.51], abs=0.01
    )
    assert (four["repeats"], four["global_batch_size"]) == ("3", "16")
    base, scaled = table(tmp_path, "scaling")
    assert (base["speedup"], base["speedup_ci_low"]) == ("1", "")
    assert (scaled["speedup"], scaled["efficiency"]) == ("3", "0.75")
    assert float(scaled["efficiency_ci_low"]) == pytest.approx(0.7332, abs=1e-4)
    assert not (tmp_path / "figures").exists()


def test_a_curve_without_one_device_is_against_its_fewest(store, tmp_path, capsys):
    built = store(*repeats([200], devices=2), *repeats([300], devices=4))
    last = built.scaling.iloc[-1]
    assert (last["baseline_devices"], last["efficiency"]) == (2, pytest.approx(0.75))
    report(tmp_path, "--tables-only")
    assert "75% (vs 2)" in capsys.readouterr().out


def test_what_is_kept_apart_is_told_apart(store):
    def on(fingerprint, images=1_281_167, **more):
        dataset = {"kind": "real", "fingerprint": fingerprint, "images": images}
        return a_record(a_case(data="imagenet"), dataset=dataset, **more)

    built = store(on("all"), on("few", 1000, repeat=2), on("all", repeat=3, device="Newer"))
    assert len({built.label(row) for row in built.summary.to_dict("records")}) == 3
    said = " ".join(built.caveats())
    for caveat in ("2 environments", "2 different sets", "subset of 1,000 images (1 of 3 cases)"):
        assert caveat in said


def test_a_job_that_slurm_did_not_confine_says_so(store):
    dataset = {"kind": "generated", "fingerprint": "a", "images": 320}
    target = Target("t", "gpu", [1], partition="p", cpus_per_device=4)
    record = a_record(a_case(data="sample"), target=target, dataset=dataset)
    built = store(replace(record, observed=record.observed | {"cpus": 64}))
    assert "more CPUs than were asked for" in built.caveats()[-1]


@pytest.mark.parametrize(
    "other",
    [
        {"target": "elsewhere"},
        {"device": "Newer"},
        {"dataset": {"kind": "real", "fingerprint": "other", "images": 9}},
    ],
)
def test_other_targets_environments_and_data_are_never_pooled_or_scaled_against(store, other):
    built = store(a_record(rate=100), a_record(repeat=2, rate=50, **other))
    assert sorted(built.summary["throughput"]) == pytest.approx([50, 100])
    assert len(store(*repeats([150], devices=2, **other)).scaling) == 2


def test_every_planned_case_has_one_row_and_only_ok_ones_are_summarised(store, tmp_path, capsys):
    wanted = plan_of(
        targets={"here": {"device_kind": "cpu", "devices_per_node": 1}},
        benchmarks=[{"model": "lenet"}],
        repeats=4,
    )
    plan.store(wanted.following(None), tmp_path)
    (case,) = wanted.cases.values()
    store(
        a_record(case, status="failed"),
        a_record(case, rate=10),
        a_record(case, rate=99),
        a_record(case, repeat=2, status="wrong_device", message="saw no GPU"),
        a_record(case, repeat=3, status="incomplete"),
    )
    report(tmp_path)
    assert [
        (row["status"], row["attempts"], row["throughput"])
        for row in table(tmp_path, "measurements")
    ] == [
        ("ok", "3", "10"),
        ("wrong_device", "1", ""),
        ("incomplete", "1", ""),
        ("missing", "0", ""),
    ]
    (summary,) = table(tmp_path, "summary")
    assert (summary["throughput"], summary["repeats"], summary["ci_low"]) == ("10", "1", "")
    printed = capsys.readouterr().out
    assert "saw no GPU" in printed
    assert (
        "killed unseen\n    here: LeNet training, tf32, batch 32, 1 CPU device, repeat 4" in printed
    )


def test_caveats_reach_the_figures(store):
    tf32 = a_record(a_case(precision="tf32"), preset="quick")
    built = store(
        replace(tf32, observed=tf32.observed | {"precision": "fp32"}),
        a_record(a_case(batch=999), status="oom"),
    )
    text = " ".join(text.get_text() for text in figures.throughput(built).texts)
    for caveat in (
        "Smoke test",
        "no interval",
        "computed in fp32",
        "node node1 only",
        "1 ran out of memory",
    ):
        assert caveat in text


def test_the_figures_draw_the_tables_values(store):
    built = store(*repeats([90, 100, 110]), *repeats([150, 160, 170], devices=2))
    (axes,) = figures.throughput(built).axes
    assert [bar.get_width() for bar in axes.patches] == list(built.summary["throughput"])
    whiskers = [lines.get_segments()[0][:, 0].tolist() for lines in axes.collections]
    assert whiskers == [pytest.approx(ends) for ends in built.summary[["ci_low", "ci_high"]].values]
    assert "images/s" in axes.get_xlabel()
    assert axes.get_yticklabels()[1].get_text().endswith("2 CPU devices")

    (axes,) = figures.scaling(built).axes
    ideal, measured = axes.lines[:2]
    assert ideal.get_xydata().tolist() == [[1, 1], [2, 2]]
    assert list(measured.get_ydata()) == list(built.scaling["speedup"])


def test_panels_keep_their_order_when_the_first_target_lacks_a_case(store):
    first, second = a_case("alexnet"), a_case("vgg16")
    built = store(a_record(first, status="oom"), a_record(second), a_record(first, target="other"))
    order = list(built.measurements["model"].unique())
    assert [
        (axes.get_title() or axes.get_title("left")).split()[0].lower().replace("-", "")
        for axes in figures.throughput(built).axes
    ] == order


def test_a_run_in_which_nothing_worked_still_has_a_report(store, tmp_path):
    store(a_record(status="failed", environment=None, environment_id=None, observed=None))
    report(tmp_path, "--output", tmp_path / "out")
    assert table(tmp_path / "out", "summary") == table(tmp_path / "out", "scaling") == []
    for name in ("throughput", "scaling"):
        with Image.open(tmp_path / f"out/figures/{name}.png") as image:
            assert image.width > 1000


def test_text_stays_text(store, tmp_path, capsys):
    name = '=HYPERLINK("x"), $\\frac$ <script> [/bold]'
    store(a_record(device=name))
    report(tmp_path)
    assert table(tmp_path, "summary")[0]["device_name"] == f"'{name}"
    assert "<script>" not in (tmp_path / "figures/throughput.svg").read_text()
    assert name in capsys.readouterr().out


def test_a_folder_that_is_no_run_is_bad_input(tmp_path, capsys):
    assert cli.main(["report", str(tmp_path)]) == 2
    assert "has no records/" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_a_name_that_the_locale_cannot_print_does_not_stop_the_report(store, tmp_path):
    store(a_record(device="Süd"))
    ascii_only = {"PYTHONIOENCODING": "ascii"}
    printed = run(tmp_path, "gresbench", "report", tmp_path, "--tables-only", env=ascii_only)
    assert r"S\xfcd" in printed
