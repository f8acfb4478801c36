"""After a release raises a suite's `method`: the report, the gates, and a run that is taken up."""

import json
import sys
from dataclasses import replace

import pytest

from gresbench import cli, suites
from gresbench.results import plan, records, run
from gresbench.snake import earlier_methods
from helpers import ROOT, a_case, a_record, cases_of, plan_of, write_config
from helpers import run as run_module

OLD, NEW = 6, 7
STORED = ROOT / "tests/stored"


@pytest.fixture(autouse=True)
def raised(monkeypatch):
    for name in ("cnn", "hardware"):
        suite = replace(suites.get(name), method=NEW)
        monkeypatch.setattr(sys.modules[f"gresbench.suites.{name}"], "SUITE", suite)


def by(method, case=None, **more):
    return a_record(case, method=method, plan=f"00{method}-0000", **more)


def a_run(folder, *methods, **more):
    """With three repeats by each method, on three nodes."""
    for number, method in enumerate(methods):
        for node in (1, 2, 3):
            records.write(by(method, repeat=3 * number + node, host=f"n{node}", **more), folder)
    return str(folder)


def test_a_run_that_was_taken_up_keeps_its_two_methods_apart(store):
    two = a_case(devices=2)
    built = store(by(OLD, rate=100), by(NEW, rate=130, repeat=2), by(NEW, two, rate=234, repeat=2))
    assert list(built.summary["method"]) == [OLD, NEW, NEW]
    assert list(built.summary["throughput"]) == pytest.approx([100, 130, 234])
    assert list(built.scaling["efficiency"].dropna())[-1] == pytest.approx(0.9)
    assert "cnn suite changed between these measurements (methods 6 and 7 on here)" in " ".join(
        built.caveats()
    )


def test_targets_measured_by_different_methods_have_no_ratio(store):
    built = store(by(OLD, target="a"), by(NEW, target="b"))
    assert built.comparison["ratio"].isna().tolist() == [False, True]
    assert built.overall.empty
    assert not built.advice["fastest"].any()
    assert "(method 6 on a; method 7 on b)" in " ".join(built.caveats())


def test_a_mean_over_workloads_is_by_one_method(store):
    old = [by(OLD, a_case("vgg16"), target=t, rate=rate) for t, rate in (("a", 100), ("b", 400))]
    new = [by(NEW, target=t, rate=rate) for t, rate in (("a", 100), ("b", 200))]
    (mean,) = store(*old, *new).overall.to_dict("records")
    assert (mean["geometric_mean"], mean["workloads"]) == (pytest.approx(2), 1)


@pytest.mark.parametrize(("method", "is_said"), [(OLD, True), (NEW, False)])
def test_the_report_of_an_old_run_says_that_it_is_one(store, method, is_said):
    said = "Measured by an earlier method, so not comparable with new runs: cnn (method 6, now 7)."
    assert (said in store(by(method)).caveats()) == is_said


@pytest.mark.parametrize(
    ("ceilings", "model", "share"),
    [([OLD], OLD, 0.2), ([OLD], NEW, None), ([OLD, NEW], NEW, 0.1), ([NEW], OLD, 0.1)],
)
def test_no_new_figure_is_a_share_of_an_outdated_ceiling(store, ceilings, model, share):
    (gemm,) = cases_of({"suite": "hardware", "model": "gemm", "precision": "fp32"})
    measured = [by(m, gemm, rate={OLD: 500, NEW: 1000}[m], repeat=m) for m in ceilings]
    built = store(*measured, by(model, found={"flops_per_sample": 1e9}))
    assert list(built.summary["share_of_ceiling"].dropna()) == pytest.approx([share] * bool(share))


def test_a_ceiling_serves_what_was_measured_with_it_if_only_its_own_method_has_risen(store):
    (gemm,) = cases_of({"suite": "hardware", "model": "gemm", "precision": "fp32"})
    model = replace(by(OLD, found={"flops_per_sample": 1e9}), method=NEW)
    built = store(by(OLD, gemm, rate=500), model)
    assert list(built.summary["share_of_ceiling"].dropna()) == pytest.approx([0.2])


@pytest.mark.parametrize(
    ("was", "now", "rate", "fix"),
    [
        (OLD, NEW, 100, "measure a new baseline"),
        (OLD, NEW, 50, "measure a new baseline"),
        (NEW, OLD, 100, "measure the new run again"),
    ],
)
def test_compare_says_that_the_method_changed_and_decides_nothing(
    tmp_path, capsys, was, now, rate, fix
):
    assert (
        cli.main(["compare", a_run(tmp_path / "a", was), a_run(tmp_path / "b", now, rate=rate)])
        == 3
    )
    text = capsys.readouterr().out
    assert f"method of the cnn suite: {was} -> {now}" in text
    assert f"the method of measuring changed from {was} to {now}; {fix}" in text
    stored = json.loads((tmp_path / "b/compare.json").read_text())
    assert stored["cases"][0]["ratio"] is None
    assert f"(cnn: method {was} -> method {now})" in stored["notes"][0]


def test_compare_takes_the_part_of_a_baseline_that_has_the_same_method(tmp_path):
    a_run(tmp_path / "a", OLD, NEW)
    assert cli.main(["compare", str(tmp_path / "a"), a_run(tmp_path / "b", NEW)]) == 0


@pytest.mark.parametrize(
    ("method", "status", "code"),
    [(NEW, "unsupported", 3), (NEW, "oom", 3), (NEW, "failed", 1), (OLD, "unsupported", 1)],
)
def test_what_a_new_method_cannot_run_is_no_regression(tmp_path, capsys, method, status, code):
    new = a_run(tmp_path / "b", method, status=status)
    assert cli.main(["compare", a_run(tmp_path / "a", OLD), new]) == code
    assert ("the method of measuring changed from 6 to 7" in capsys.readouterr().out) == (code == 3)


def test_accept_refuses_a_baseline_of_another_method(tmp_path, capsys):
    old, new = a_run(tmp_path / "a", OLD), a_run(tmp_path / "b", NEW)
    assert cli.main(["accept", new, "--baseline", old]) == 2
    assert "the method of measuring changed (cnn: method 6 -> method 7)" in capsys.readouterr().err


def test_accept_blames_no_node_for_its_method(tmp_path, capsys):
    a_run(tmp_path, NEW, rate=200)
    records.write(by(OLD, repeat=4, host="n4"), tmp_path)
    records.write(by(OLD, a_case("vgg16"), repeat=4, host="n4"), tmp_path)
    records.write(by(NEW, a_case("vgg16"), host="n1", status="unsupported"), tmp_path)
    assert cli.main(["accept", str(tmp_path)]) == 3
    units = json.loads((tmp_path / "accept.json").read_text())["units"]
    assert [unit["verdict"] for unit in units] == ["pass", "pass", "pass", "undecided"]
    assert "the cnn suite was measured by methods 6 and 7" in capsys.readouterr().out


@pytest.mark.parametrize(("version", "method"), [(1, 0), (3, 0), (4, 1), (5, 1)])
def test_records_from_before_there_was_a_method_have_one(tmp_path, capsys, version, method):
    old = STORED / f"run-v{version}"
    measured = [each for each in run.read(old).measurements if each.ok]
    assert {each.method for each in measured} == {method}
    for each in measured:
        again = replace(each.record, method=NEW, attempt=f"3{each.record.attempt}")
        records.write(again, tmp_path)
    assert cli.main(["compare", str(old), str(tmp_path)]) == 3
    assert f"the method of measuring changed from {method} to 7" in capsys.readouterr().out
    (note,) = earlier_methods.notes(plan.latest(old), records.read_run(old))
    assert f": method {method}, now 7" in note


def test_only_what_will_not_be_measured_again_is_counted():
    made = plan_of(
        targets={"here": {"device_kind": "cpu", "devices_per_node": 1}},
        benchmarks=[{"model": "lenet"}],
        repeats=4,
    )
    (case,) = made.cases.values()
    endings = [(OLD, "ok"), (OLD, "oom"), (OLD, "failed"), (NEW, "ok")]
    found = [by(m, case, repeat=n, status=status) for n, (m, status) in enumerate(endings, 1)]
    (note,) = earlier_methods.notes(made, {record.key: [record] for record in found})
    assert "holds 2 results of an earlier method of measuring (cnn: method 6, now 7)" in note
    assert earlier_methods.notes(made, {found[3].key: found[3:]}) == []


@pytest.mark.slow
@pytest.mark.parametrize("command", [("plan",), ("run", "--dry-run")])
def test_taking_up_an_old_run_says_so_and_measures_only_what_is_missing(folder, command):
    settings = {"name": "x", "repeats": 2, "benchmarks": [{"model": "lenet"}]}
    settings["targets"] = {"here": {"device_kind": "cpu", "devices_per_node": 1}}
    write_config(folder, **settings)
    made = plan_of(**settings)
    (case,) = made.cases.values()
    records.write(by(0, case, target=made.targets["here"], run="x"), folder / "results/x")
    printed = run_module(folder, "gresbench", *command)
    assert "1 of 2 jobs to run" in printed
    assert "'x' holds 1 result of an earlier method of measuring (cnn: method 0, now" in printed
