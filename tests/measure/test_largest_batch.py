"""`batch_size: max`: the search, a job that survives it, and the two comparisons."""

import re
from dataclasses import replace

import pytest

from gresbench import cli
from gresbench.core.errors import InputError
from gresbench.machine import memory
from gresbench.measure.search import SIZES, Search, largest
from gresbench.measure.supervise import Fault
from gresbench.report import tables
from gresbench.results import plan, records
from helpers import a_record, cases_of, plan_of, run, table, write_config, write_files

LENET = {"model": "lenet", "batch_size": "max"}
# Beyond 8 examples, TensorFlow's own allocator is asked for a petabyte.
GREEDY = """
import keras, tensorflow as tf

class Greedy(keras.layers.Layer):
    def call(self, x):
        size = tf.where(tf.shape(x)[0] > 8, tf.constant(2**48, tf.int64), 1)
        return x + tf.random.uniform([size + tf.cast(x[0, 0] * 0, tf.int64)])[0]

    def compute_output_shape(self, shape):
        return shape

def build():
    return keras.Sequential([keras.Input((5,)), Greedy(), keras.layers.Dense(3)])
"""


def test_max_is_planned_beside_a_common_batch():
    assert [case.series.split("/")[5] for case in cases_of(LENET)] == ["b32", "bmax"]
    listed = cases_of(LENET | {"batch_size": [8, "MAX"]})
    assert [(case.batch_size, case.largest_batch) for case in listed] == [(8, False), (32, True)]


def test_the_resolved_config_gives_the_same_plan():
    made = plan_of(benchmarks=[LENET])
    assert plan_of(**made.config) == made


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"batch_size": "maximum"}, "'maximum' must be a number, or max"),
        ({"batch_size": 0}, "greater than 0"),
        ({"global_batch_size": "max"}, "global_batch_size"),
        ({"suite": "keras", "batch_size": "max"}, "batch_size"),
    ],
)
def test_where_it_cannot_be_used_is_explained(entry, message):
    with pytest.raises(InputError, match=message):
        cases_of(entry)


@pytest.mark.parametrize("is_close", [False, True])
def test_the_search_finds_every_limit_from_every_start(is_close):
    for limit in (0, *range(1, 70), 1000, 10**6):
        wanted = max((size for size in SIZES if size <= limit), default=None)
        for start in (1, 3, 32, 100, 512):
            assert (
                largest(lambda size, most=limit: size <= most, start, is_close=is_close) == wanted
            )


def searched(outcome, hint=None):
    """The search of a case whose tries end as `outcome` says."""
    started = replace(a_record(cases_of(LENET)[1]), ended=None, result=None)

    def try_it(brief):
        status = outcome(brief.case.batch_size)
        fault = Fault("timeout", "out of time", True) if status == "timeout" else None
        return brief.ending(status, status), fault

    search = Search(started)
    found, _ = search.find(try_it, hint)
    return search, found, [tried["batch_size"] for tried in found.batch_search]


def test_a_later_repeat_takes_two_tries():
    assert searched(lambda size: "ok" if size <= 100 else "oom")[2] == [32, 64, 128, 96, 112, 104]
    assert searched(lambda size: "ok" if size <= 100 else "oom", hint=96)[2] == [96, 104]


def test_a_measurement_that_does_not_fit_after_all_steps_down():
    search, found, _ = searched(lambda size: "ok" if size <= 100 else "oom")
    assert search.after(found.ending("failed")) is None
    sizes = []
    while found := search.after(found.ending("oom")):
        sizes.append(found.case.batch_size)
    assert sizes == [88, 80, 72]


def test_a_first_try_that_fails_in_another_way_may_only_be_too_large():
    _, found, tried = searched(lambda size: "ok" if size <= 88 else "failed", hint=96)
    assert (found.case.batch_size, found.ended, tried) == (88, None, [96, 88])


@pytest.mark.parametrize(
    ("outcome", "status", "tries"),
    [
        (lambda _size: "oom", "oom", [32, 16, 8, 1]),
        (lambda _size: "failed", "failed", [32, 16, 8]),
        (lambda _size: "unsupported", "unsupported", [32]),
        (lambda size: "ok" if size == 32 else "timeout", "timeout", [32, 64]),
    ],
)
def test_a_search_that_finds_nothing_gives_no_figure(outcome, status, tries):
    _, found, tried = searched(outcome)
    assert (found.status, found.result, tried) == (status, None, tries)
    assert found.case.options == cases_of(LENET)[1].options


def test_targets_are_compared_at_a_common_batch_and_at_their_best(tmp_path):
    common, most = cases_of(LENET)
    cut_short = [{"batch_size": 72, "status": "failed"}]
    for target, case, rate, search in (
        ("a", common, 100, None),
        ("a", replace(most, batch_size=64), 90, cut_short),
        ("b", common, 110, None),
        ("b", replace(most, batch_size=512), 200, None),
    ):
        records.write(a_record(case, target=target, rate=rate, batch_search=search), tmp_path)
    report = tables.build(tmp_path, reference="a")
    rows = report.batches.set_index("target")
    assert list(rows.loc["a", ["largest_batch_size", "best_batch_size"]]) == [64, 32]
    wanted = {"common_batch_size": 32, "common_ratio": 1.1, "best_batch_size": 512, "best_ratio": 2}
    assert dict(rows.loc["b", list(wanted)]) == pytest.approx(wanted)
    assert list(report.overall["geometric_mean"]) == pytest.approx([1.1])
    assert "a: " in next(line for line in report.caveats() if "not plainly for lack of" in line)


def test_a_reference_whose_search_failed_has_no_best(tmp_path):
    common, most = cases_of(LENET)
    on_host = [{"batch_size": 36, "status": "oom", "on_host": True}]
    for target, case, search in (("a", common, None), ("b", common, None), ("b", most, on_host)):
        records.write(a_record(case, target=target, kind="gpu", batch_search=search), tmp_path)
    report = tables.build(tmp_path, reference="a")
    (row,) = report.batches.to_dict("records")
    assert (row["target"], row["common_ratio"], row["best_ratio"]) == ("b", 1, None)
    assert "host memory set the largest batch" in " ".join(report.caveats())


def test_compare_names_a_largest_batch_that_has_changed(tmp_path, capsys):
    for name, size in (("before", 256), ("after", 128)):
        for repeat in (1, 2, 3):
            case = replace(cases_of(LENET)[1], batch_size=size)
            records.write(a_record(case, repeat=repeat, rate=100 + repeat / 10), tmp_path / name)
    cli.main(["compare", str(tmp_path / "before"), str(tmp_path / "after")])
    assert re.search(r"largest batch of LeNet.*256.*128", capsys.readouterr().out)


def test_repeats_that_found_different_batches_say_so(tmp_path):
    for repeat, size in enumerate((72, 64), start=1):
        records.write(
            a_record(replace(cases_of(LENET)[1], batch_size=size), repeat=repeat), tmp_path
        )
    (row,) = tables.build(tmp_path).summary.to_dict("records")
    assert (row["batch_size"], row["notes"]) == (64, "the largest batch was 64 to 72")


@pytest.mark.slow
def test_the_workflow_survives_tensorflow_running_out_of_memory(folder):
    (folder / "net.py").write_text(GREEDY)
    entry = {"suite": "custom", "model": "net.py:build", "batch_size": "max", "steps": 2}
    target = {"device_kind": "cpu", "devices_per_node": 1}
    benchmarks = [entry | {"batch_size": [4, "max"], "warmup_steps": 0}]
    write_config(folder, name="x", repeats=1, targets={"t": target}, benchmarks=benchmarks)
    run(folder, "snakemake", "--cores", "all")
    (row,) = table(folder / "results/x", "batches")
    assert (row["common_batch_size"], row["largest_batch_size"]) == ("4", "8")
    assert "best batch" in (folder / "results/x/report.html").read_text()
    (record,) = (
        only for (only,) in records.read_run(folder / "results/x").values() if only.batch_search
    )
    tried = {each["batch_size"]: each["status"] for each in record.batch_search}
    assert (tried[8], tried[9], record.result["samples"]) == ("ok", "oom", 2 * 8)


@pytest.mark.slow
def test_a_process_near_its_memory_limit_ends_as_oom_and_spares_the_job(tmp_path):
    """No batch fits in what importing TensorFlow takes."""
    target = {"device_kind": "cpu", "devices_per_node": 1, "cpus_per_device": 1}
    made = plan_of(targets={"t": target}, benchmarks=[LENET], only="bmax", repeats=1)
    small = replace(made, targets={"t": replace(made.targets["t"], mem_per_device=100)})
    plan.store(small := small.following(None), tmp_path)
    (job,) = small.jobs.values()
    run(tmp_path, "gresbench.measure", tmp_path, small.id, "t", job.name)
    ((record,),) = records.read_run(tmp_path).values()
    assert (record.status, record.message) == (
        "oom",
        "out of host memory: it took over 0.1 GiB",
    )
    assert [tried["batch_size"] for tried in record.batch_search] == [32, 16, 8, 1]


@pytest.mark.parametrize(
    ("listed", "path"),
    [("0::/a/b", "a/memory.max"), ("4:memory:/a", "memory/a/memory.limit_in_bytes")],
)
def test_a_cgroup_above_ours_limits_the_memory(tmp_path, monkeypatch, listed, path):
    proc = {"self/cgroup": listed.encode(), "self/statm": b"9 0", "meminfo": b"MemAvailable: 9 kB"}
    monkeypatch.setattr(memory, "_PROC", write_files(tmp_path / "proc", proc))
    groups = {path: b"1000\n", "memory.max": b"max\n"}
    monkeypatch.setattr(memory, "_CGROUPS", write_files(tmp_path / "groups", groups))
    assert (memory.safe_bytes(None), memory.safe_bytes(100)) == (900, 90)
