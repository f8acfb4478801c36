"""Named metrics: in the tables, and as the headline that the gates judge."""

import json

import pytest

from gresbench import cli
from gresbench.core.metric import Metric
from gresbench.results import records
from helpers import a_case, a_record


def waits(milliseconds, **more):
    return [
        a_record(repeat=repeat, metrics=[Metric("wait", value, "ms", "lower")], **more)
        for repeat, value in enumerate(milliseconds, start=1)
    ]


def test_every_metric_of_a_measurement_has_a_row(store):
    built = store(a_record(a_case(mode="inference"), rate=40), a_record(repeat=2, status="oom"))
    rows = built.metrics[["repeat", "host", "metric", "value", "unit", "better"]]
    assert rows.to_numpy().tolist() == [
        [1, "node1", "throughput", 40, "images/s", "higher"],
        [1, "node1", "latency_ms", 100, "ms", "lower"],
        [1, "node1", "latency_p50_ms", 100, "ms", "lower"],
    ]


def test_a_lower_value_is_the_better_one_and_times_have_an_arithmetic_mean(store):
    built = store(*waits([9.9, 10, 10.1], target="a"), *waits([4.9, 5, 5.1], target="b"))
    ours = built.metric_summary.iloc[1]
    assert (ours["value"], ours["ratio"]) == pytest.approx((5, 0.5))
    assert (ours["reference"], ours["verdict"]) == ("a", "better")


def test_a_metric_of_zero_has_a_mean_but_no_interval_or_ratio(store):
    built = store(*waits([0, 0, 0], target="a"), *waits([0, 0, 3], target="b"))
    assert list(built.metric_summary["value"]) == [0, 1]
    assert built.metric_summary[["ci_low", "ratio", "verdict"]].isna().all(axis=None)


def test_a_metric_named_like_a_column_does_not_replace_it(store):
    built = store(a_record(metrics=[Metric("devices", 7, "count", "higher")]))
    assert list(built.summary["devices"]) == list(built.measurements["devices"]) == [1]
    assert list(built.metric_summary["value"]) == [7]


@pytest.mark.parametrize(("factor", "code"), [(1.3, 1), (1, 0), (0.7, 0), (0, 3)])
def test_compare_judges_the_headline_in_its_direction(tmp_path, capsys, factor, code):
    for name, scale in (("old", 1), ("new", factor)):
        for record in waits([scale * value for value in (9.99, 10, 10.01)]):
            records.write(record, tmp_path / name)
    assert cli.main(["compare", str(tmp_path / "old"), str(tmp_path / "new")]) == code
    (entry,) = json.loads((tmp_path / "new/compare.json").read_text())["cases"]
    assert (entry["metric"], entry["better"]) == ("wait", "lower")
    if factor:
        assert entry["low"] < entry["ratio"] == pytest.approx(factor)
        assert entry["ratio"] < entry["high"]
        assert f"ms; {factor - 1:+.1%}" in capsys.readouterr().out.replace("-0.0%", "+0.0%")


def test_accept_blames_the_node_whose_headline_is_worse(tmp_path, capsys):
    for host, wait in {"n1": 10, "n2": 10, "n3": 10, "n4": 14}.items():
        for record in waits([wait] * 3, host=host, on_node=host):
            records.write(record, tmp_path)
    assert cli.main(["accept", str(tmp_path)]) == 1
    assert "Slow:\n  n4 (here): 28.6% slower" in capsys.readouterr().out


def test_accept_passes_nothing_by_a_headline_that_has_no_ratio(tmp_path, capsys):
    for host, wait in {"n1": 0, "n2": 500, "n3": 0, "n4": 0}.items():
        for record in waits([wait], host=host, on_node=host):
            records.write(record, tmp_path)
        records.write(a_record(a_case("vgg16"), host=host, on_node=host), tmp_path)
    assert cli.main(["accept", str(tmp_path)]) == 3
    assert "wait is not above 0" in capsys.readouterr().out
