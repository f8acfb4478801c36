"""What may be pooled, scaled against, or held against a ceiling."""

import json
import shutil
from dataclasses import replace

import pytest

from gresbench import cli
from gresbench.results import records
from helpers import ROOT, a_case, a_record, cases_of, table


def loaded(case=None, rate=100, repeat=1, **libraries):
    software = {"packages": {}, "libraries": libraries}
    found = {"flops_per_sample": 1e9} if not (case and case.is_ceiling) else {}
    return a_record(case, rate=rate, repeat=repeat, kind="gpu", software=software, found=found)


def gemm():
    (case,) = cases_of({"suite": "hardware", "model": "gemm", "precision": "fp32"})
    return case


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (loaded(cudnn="8.9.7"), loaded(rate=50, repeat=2, cudnn="9.10.2")),
        (a_record(method=1), a_record(rate=50, repeat=2, method=2)),
        (
            a_record(a_case(precision="tf32")),
            a_record(a_case(precision="tf32"), rate=50, repeat=2, seen={"precision": "fp32"}),
        ),
    ],
    ids=["cudnn", "method", "computed precision"],
)
def test_a_difference_that_shows_only_while_a_case_runs_keeps_repeats_apart(store, first, second):
    assert first.environment_id == second.environment_id
    built = store(first, second)
    assert list(built.summary["throughput"]) == pytest.approx([100, 50])
    assert built.summary["environment_id"].nunique() == 2
    assert "2 environments" in built.caveats()[-1]


def test_cases_that_load_different_libraries_still_make_a_curve_under_their_stored_id(store):
    one = loaded(cudnn="9")
    built = store(one, loaded(a_case(devices=2), 180, cudnn="9", nccl="2.27"))
    assert list(built.scaling["efficiency"]) == pytest.approx([1, 0.9])
    assert set(built.summary["environment_id"]) == {one.environment_id}


def test_after_an_upgrade_each_environment_has_its_curve(store):
    two = a_case(devices=2)
    built = store(
        *(loaded(cudnn="8"), loaded(two, 100, cudnn="8", nccl="2.18")),
        *(loaded(None, 200, 2, cudnn="9"), loaded(two, 360, 2, cudnn="9", nccl="2.27")),
    )
    assert list(built.scaling["efficiency"]) == pytest.approx([1, 0.5, 1, 0.9])


def test_a_share_is_of_a_ceiling_from_the_same_environment(store):
    built = store(
        loaded(gemm(), 1000, cublas="12.1"),
        loaded(gemm(), 4000, 2, cublas="12.9"),
        loaded(cublas="12.1", cudnn="8"),
        loaded(a_case("vgg16"), cublas="13.0"),
        a_record(
            a_case("alexnet"), kind="gpu", environment_id="other", found={"flops_per_sample": 1e9}
        ),
    )
    shares = built.summary.dropna(subset="share_of_ceiling")
    assert dict(zip(shares["model"], shares["share_of_ceiling"], strict=True)) == {
        "lenet": pytest.approx(0.1)
    }


@pytest.mark.slow
def test_a_record_with_a_suite_option_and_metric_that_this_release_lacks_opens(tmp_path):
    run = shutil.copytree(ROOT / "tests/stored/run-v5/records", tmp_path / "records").parent
    path = next(path for path in records.paths(run) if "started" not in path.name)
    stored = json.loads(path.read_text())
    stored["case"] |= {"suite": "future", "options": {"colour": "blue"}}
    stored["metrics"] = [{"name": "wait", "value": 2.5, "unit": "ms", "better": "lower"}]
    path.write_text(json.dumps(stored))
    assert cli.main(["report", str(run)]) == 0
    (row,) = (row for row in table(run, "metrics") if row["metric"] == "wait")
    assert (row["value"], row["unit"], row["better"]) == ("2.5", "ms", "lower")
    assert "colour blue" in (run / "report.html").read_text()


def test_a_library_known_only_by_its_file_name_agrees_with_its_full_version(store):
    built = store(loaded(gemm(), 1000, cudnn="9"), loaded(cudnn="9.10.2"))
    assert built.summary["environment_id"].nunique() == 1
    assert list(built.summary["share_of_ceiling"].dropna()) == pytest.approx([0.1])


def test_one_odd_repeat_of_several_models_is_one_more_environment(store):
    made_up = [
        a_record(a_case(model, precision=asked), repeat=repeat, seen={"precision": computed})
        for repeat in (1, 2)
        for model in ("lenet", "vgg16", "alexnet")
        for asked, computed in (("tf32", "tf32" if repeat == 1 else "fp32"), ("fp16", "fp16"))
    ]
    built = store(*made_up)
    assert built.summary["environment_id"].nunique() == 2
    assert len(built.precision) == 3


def test_compare_takes_the_part_of_a_mixed_baseline_that_had_the_same_libraries(tmp_path):
    for name, versions in (("old", {"8.9": 200, "9.10": 100}), ("new", {"9.10": 100})):
        for number, (version, rate) in enumerate(versions.items()):
            for repeat in (1, 2, 3):
                record = loaded(None, rate, 3 * number + repeat, cudnn=version)
                records.write(replace(record, host="n1"), tmp_path / name)
    assert cli.main(["compare", str(tmp_path / "old"), str(tmp_path / "new")]) == 0
