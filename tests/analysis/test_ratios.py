"""A ratio depends on its two sides alone, and every view gives a case the same figure."""

import json

import pytest

from gresbench import cli
from gresbench.core.jobs import Target
from gresbench.report import answers, page
from gresbench.report.page import matrices, ranking
from gresbench.results import records
from helpers import a_case, a_record, table

LENET, VGG, ALEXNET = a_case(), a_case("vgg16"), a_case("alexnet")


def on(target, rates):
    """A rate of None ran out of memory."""
    return [
        a_record(case, target=target, kind="gpu", rate=rate or 1, status="ok" if rate else "oom")
        for case, rate in rates.items()
    ]


def test_a_third_target_changes_no_ratio_and_each_says_what_it_covers(store, tmp_path):
    store(*on("a-ref", {LENET: 100, VGG: 100}), *on("new", {LENET: 90, VGG: 1000}))
    built = store(*on("third", {LENET: 50, VGG: None}))
    overall = built.overall.set_index("target")
    assert overall["geometric_mean"].to_dict() == pytest.approx({"new": 3, "third": 0.5})
    assert overall["cases"].to_dict() == {"new": f"{LENET.name} {VGG.name}", "third": LENET.name}
    assert "new is the fastest of 3 targets, at 3.00x" in answers.headline(built)[0]
    page.write(built, tmp_path)
    assert (
        "1 of 2 workloads, on 1 GPU (lacks VGG-16 training, fp32"
        in (tmp_path / "summary.md").read_text()
    )


def test_a_target_does_not_win_by_failing_what_it_is_bad_at(store):
    built = store(
        *on("a-ref", {LENET: 100, VGG: 100}),
        *on("small", {LENET: 400, VGG: None}),
        *on("large", {LENET: 450, VGG: 200}),
    )
    assert "large is the fastest of 3 targets, at 3.00x" in answers.headline(built)[0]


def ranks(built):
    (grid,) = ranking.rankings(built)
    return {line.target: line.entries[0].text for line in grid.lines}


def test_a_leader_that_lacks_workloads_comes_after_the_first_of_the_ranking(store):
    built = store(
        *on("a-ref", {LENET: 100, VGG: 100}),
        *on("small", {LENET: 900, VGG: None}),
        *on("large", {LENET: 400, VGG: 400}),
        *on("middle", {LENET: 200, VGG: 200}),
    )
    assert ranks(built) == {"small": "-", "large": "1", "middle": "2", "a-ref": "3"}
    assert answers.headline(built)[0] == (
        "cnn: among those that ran all 2 workloads, large is the fastest of 3 targets, at 4.00x "
        "the rate of a-ref (too few repeats for an interval, 2 workloads). "
        "small ran only 1 of the workloads, and has the highest mean there, at 9.00x "
        "the rate of a-ref (too few repeats for an interval, 1 workload)."
    )


def test_the_headline_says_if_only_the_reference_ran_all(store):
    built = store(
        *on("a", {LENET: 1, VGG: 1, ALEXNET: 1}),
        *on("b", {LENET: 4, VGG: 4}),
        *on("c", {LENET: 2, ALEXNET: 2}),
    )
    assert answers.headline(built)[0].startswith("cnn: only a ran all 3 workloads. b ran only 2 ")


def test_a_leader_that_ran_more_than_most_has_the_first_rank(store):
    built = store(
        *on("a-ref", {LENET: 100, VGG: 100}),
        *on("large", {LENET: 450, VGG: 200}),
        *on("b", {LENET: 400}),
        *on("c", {LENET: 200}),
    )
    assert answers.headline(built)[0].startswith("cnn: large is the fastest of 4 targets")
    assert list(ranks(built).items()) == [("large", "1"), ("b", "2"), ("c", "3"), ("a-ref", "4")]


def test_targets_without_a_case_in_common_are_not_ranked_against_each_other(store):
    built = store(*on("a", {LENET: 1, VGG: 1}), *on("b", {LENET: 2}), *on("c", {VGG: 3}))
    assert answers.headline(built) == [
        "cnn: no ranking, because the targets ran different cases. "
        "Against a, c is at 3.00x (1 workload) and b is at 2.00x (1 workload)."
    ]


def test_a_third_target_does_not_move_the_common_batch(store):
    small, large, largest = a_case(batch=8), a_case(batch=64), a_case().varied(largest_batch=True)
    built = store(
        *on("a", {small: 10, large: 100, largest: 100}),
        *on("b", {small: 10, large: 300, largest: 300}),
        *on("c", {small: 5, largest: 5}),
    )
    rows = built.batches.set_index("target").loc[["b", "c"]]
    assert list(rows["common_batch_size"]) == [64, 8]
    assert list(rows["common_ratio"]) == pytest.approx([3, 0.5])
    (grid, _) = matrices.batches(built)
    lines = [[entry.text for entry in line.entries[1:]] for line in grid.lines]
    assert lines == [["100", "300", ""], ["10.0", "", "5.00"]]


def test_targets_are_ranked_at_a_size_that_they_share(store):
    four = a_case(devices=4)
    built = store(
        *on("a", {LENET: 1, four: 4}), *on("b", {LENET: 2, four: 8}), *on("c", {four: 12})
    )
    assert "c is the fastest of 3 targets, at 3.00x" in answers.headline(built)[0]


def test_typed_ceilings_are_no_workloads(tmp_path):
    rows = "".join(f"hardware,all_reduce,training,{n},{n + 9},GB/s\n" for n in (2, 4))
    (tmp_path / "bus.csv").write_text(f"suite,model,mode,devices,throughput,unit\n{rows}")
    assert cli.main(["import", str(tmp_path / "bus.csv"), "--into", str(tmp_path / "run")]) == 0
    assert len(table(tmp_path / "run", "ceilings")) == 2
    assert table(tmp_path / "run", "scaling") == []


def test_advice_keeps_a_target_that_was_measured_only_at_four_gpus(store, tmp_path):
    def priced(name):
        return Target(name, "gpu", [1], cost_per_device_hour=3.6)

    built = store(
        *on(priced("a"), {LENET: 100}),
        *on(priced("b"), {LENET: 200}),
        *on(priced("quad"), {a_case(devices=4): 4000}),
    )
    rows = built.advice[["target", "devices"]].join(built.advice[["fastest", "cheapest"]].notna())
    assert rows.to_numpy().tolist() == [
        ["b", 1, True, False],
        ["a", 1, False, False],
        ["quad", 4, False, True],
    ]
    page.write(built, tmp_path)
    assert "quad gives 4,000 images/s on 4 GPUs" in (tmp_path / "summary.md").read_text()


def compared(tmp_path, capsys, old, new):
    for name, placed in (("old", old), ("new", new)):
        for repeat, (host, rate, *uuids) in enumerate(placed, start=1):
            node = {"name": host, "gpus": [{"uuid": uuid} for uuid in uuids]}
            record = a_record(host=host, rate=rate, repeat=repeat, hardware=[node])
            records.write(record, tmp_path / name)
    code = cli.main(["compare", str(tmp_path / "old"), str(tmp_path / "new")])
    (entry,) = json.loads((tmp_path / "new/compare.json").read_text())["cases"]
    return code, capsys.readouterr().out, entry


UNEVEN = [("n1", 100), ("n1", 101), ("n1", 99), ("n2", 50)]


@pytest.mark.parametrize("hosts", ["n1 n1 n1 n2", "n3 n4 n5"])
def test_the_summary_and_compare_give_one_figure(tmp_path, capsys, hosts):
    _, text, entry = compared(tmp_path, capsys, UNEVEN, [(host, 100) for host in hosts.split()])
    assert "66.7 -> 100 images/s; +50.0%" in text
    cli.main(["report", str(tmp_path / "old"), "--tables-only"])
    (summary,) = table(tmp_path / "old", "summary")
    assert entry["baseline"]["throughput"] == pytest.approx(float(summary["throughput"]))
    assert entry["ratio"] == pytest.approx(100 / float(summary["throughput"]))
    assert entry["low"] < entry["ratio"] < entry["high"]


@pytest.mark.parametrize(("gpus", "paired_by"), [("ABCD", "gpu"), ("AABD", "host")])
def test_pairing_by_gpu_keeps_that_figure(tmp_path, capsys, gpus, paired_by):
    old = [(*job, uuid) for job, uuid in zip(UNEVEN, "ABCD", strict=True)]
    new = [(host, 100, uuid) for (host, _), uuid in zip(UNEVEN, gpus, strict=True)]
    _, text, entry = compared(tmp_path, capsys, old, new)
    assert "66.7 -> 100 images/s; +50.0%" in text
    assert entry["paired_by"] == paired_by


def test_one_job_on_a_node_that_recovered_does_not_pass_the_others(tmp_path, capsys):
    assert compared(tmp_path, capsys, UNEVEN, [("n1", 92)] * 3 + [("n2", 92)])[0] == 3


def test_a_slow_node_that_only_the_baseline_met_hides_no_regression(tmp_path, capsys):
    code, text, _ = compared(tmp_path, capsys, UNEVEN, [("n1", 80)] * 3)
    assert code == 1
    assert "66.7 -> 80.0 images/s; 100 -> 80.0 on the same nodes; -20.0%" in text


def test_a_name_that_looks_like_a_batch_is_shown_as_it_is(store, tmp_path):
    case = a_case(data="set-b2")
    page.write(store(*on("set-b2", {case: 1}), *on("gb4-2dev", {case: 2})), tmp_path)
    text = (tmp_path / "summary.md").read_text()
    assert "LeNet training, fp32 (set-b2, batch 4, 1 GPU, images/s)" in text
    assert "gb4-2dev" in text
    assert "set-batch" not in text + (tmp_path / "report.html").read_text()
