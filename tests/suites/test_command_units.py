"""What follows from a command's unit: throughput, cost, scaling and verdicts."""

import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

from command_entries import ENTRY, measure
from gresbench import cli
from gresbench.analysis import scaling
from gresbench.analysis.summary import summarise
from gresbench.results.measurement import of_record
from gresbench.suites.command import report, units
from gresbench.suites.command.metrics import figures
from helpers import a_record, cases_of, plan_of, table


@pytest.mark.parametrize(
    ("unit", "better", "rate", "rate_unit", "has_a_cost"),
    [
        ("samples/s", "higher", 20, "samples/s", True),
        ("samples/min", "higher", 20, "samples/min", False),
        ("ns/day", "higher", 20, "ns/day", False),
        ("ms", "lower", 50, "1/s", False),
        ("ms/token", "lower", 50, "token/s", False),
    ],
)
def test_the_throughput_follows_from_the_unit(unit, better, rate, rate_unit, has_a_cost):
    (case,) = cases_of(ENTRY | {"unit": unit})
    (headline,) = case.program["metrics"]
    assert (headline["better"], case.unit) == (better, rate_unit)
    assert case.scaling == ("strong" if better == "lower" else "weak")
    assert units.throughput(headline, 20) == pytest.approx(rate)
    assert units.is_per_second(headline) == has_a_cost


@pytest.mark.parametrize(
    ("better", "spellings"),
    [
        ("lower", "mins,hrs,msecs,usecs,millisecond,nanoseconds,days,µs,s/it,Seconds per epoch"),
        ("higher", "img/sec,1/s,GB/s,tokens/s/GPU,jobs per hour,GFLOPS,TFLOP/s,fps,IOPS,Gbps"),
        (None, "hour/ns,hours/ns,days/ns,ns/d,s/year,ms/10 s,core-hours,J,cycles,%,$/h,errors/s"),
    ],
)
def test_only_a_plain_time_or_rate_has_a_direction_of_its_own(better, spellings):
    found = {unit: units.better(unit) for unit in spellings.split(",")}
    assert found == dict.fromkeys(found, better)


@pytest.mark.slow
def test_a_time_goes_from_config_to_page_and_compare_catches_its_regression(fake_jobs, capsys):
    entry = ENTRY | {"command": ["sh", "s3cret.sh"], "metric": r"s3cret ([\d.]+)", "unit": "ms"}
    for name, milliseconds in (("old", 20), ("new", 25)):
        Path("s3cret.sh").write_text(f'echo "s3cret {milliseconds}.0$(($$ % 10))" >&2')
        measure(entry | {"env": {"NCCL_S3CRET": "s3cret"}}, name=name, repeats=3)
    assert cli.main(["report", "results/old"]) == 0
    (row,) = table(Path("results/old"), "summary")
    assert (float(row["throughput"]), row["unit"]) == (pytest.approx(50, rel=0.01), "1/s")
    page = Path("results/old/report.html").read_text()
    assert "lower is better" in page
    assert re.search(r"20\.[01]", page)
    assert "TensorFlow" not in capsys.readouterr().out

    assert cli.main(["compare", "results/old", "results/new", "--json", "c.json"]) == 1
    (verdict,) = json.loads(Path("c.json").read_text())["cases"]
    assert (verdict["verdict"], verdict["metric"]) == ("regression", "time")
    assert verdict["ratio"] == pytest.approx(1.25, rel=0.01)
    assert "s3cret.sh" in capsys.readouterr().out, "it says that the script changed"
    assert cli.main(["compare", "results/new", "results/old"]) == 0

    assert cli.main(["report", "results/old", "--public", "--output", "public"]) == 0
    published = [path for path in Path("public").rglob("*") if path.is_file()]
    assert not [path for path in published if b"s3cret" in path.read_bytes().lower()]
    assert table(Path("public"), "summary")[0]["throughput"] == row["throughput"]


@pytest.mark.parametrize(("unit", "cost"), [("it/s", 1e6 / 50), ("it/min", None), ("ms", None)])
def test_energy_and_cost_for_a_sample_are_given_only_where_they_are_true(unit, cost):
    (case,) = cases_of(ENTRY | {"unit": unit})
    printed = [[{case.program["metrics"][0]["name"]: 50}, {}, ""]]
    node = {"printed": printed, "elapsed_seconds": 10, "unchecked_gpus": 0}
    result, metrics = figures(case, [node])
    record = a_record(case.varied(batch_size=1), found=result, metrics=metrics)
    measured = of_record(
        replace(record, telemetry=[{"energy_joules": 900}]), cost_per_device_hour=3600
    )
    assert "joules_per_sample" not in measured.metrics
    assert measured.metrics["energy_joules"].value == 900
    assert summarise([measured])[0].cost_per_million == cost


@pytest.mark.parametrize(
    ("keys", "has_a_curve"),
    [
        ({"unit": "ms"}, True),
        ({"unit": "ms", "global_batch_size": 8}, True),
        ({"unit": "ms", "batch_size": 8}, False),
        ({"batch_size": 8}, True),
    ],
)
def test_a_time_has_no_scaling_curve_if_its_work_may_grow(keys, has_a_curve):
    target = {"device_kind": "cpu", "devices_per_node": [1, 2], "cpus_per_device": 1}
    found = []
    for case in plan_of(targets={"t": target}, benchmarks=[ENTRY | keys]).cases.values():
        printed = [[{case.program["metrics"][0]["name"]: 50}, {}, ""]]
        node = {"printed": printed, "elapsed_seconds": 10, "unchecked_gpus": 0}
        result, metrics = figures(case, [node])
        record = a_record(case.varied(batch_size=1), found=result, metrics=metrics)
        found.append(replace(record, case=case))
    assert len(scaling.curves(summarise(map(of_record, found)))) == has_a_curve
    assert ("no scaling" in str(report.SECTIONS.notes(found[-1]))) != has_a_curve
