"""A run that is started again when it is complete."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import yaml

from gresbench import cli
from gresbench.results import records
from gresbench.snake import nothing_measured
from helpers import a_record, plan_of, run, write_config


def test_it_says_when_the_figures_were_measured_and_how_to_measure_again():
    day = datetime.now().date() - timedelta(days=7)
    ends = [datetime.fromisoformat(f"{day} {time}").astimezone() for time in ("10:40", "10:02")]
    shown = [a_record(ended=end.isoformat()) for end in ends]
    plan, folder = plan_of(name="health", repeats=4), Path("results/health")
    text = nothing_measured.message(plan, folder, shown, is_dated=False)
    assert f"results/health were measured from {day} 10:02 to {day} 10:40 (7 days ago)" in text
    assert "`name: health-{date}`" in text
    assert "`repeats` above 4" in text
    assert "health-{date}" not in nothing_measured.message(plan, folder, shown, is_dated=True)
    earlier = plan_of(name="health-2027-01-31")
    assert "`name: health-{date}`" in nothing_measured.message(
        earlier, folder, shown, is_dated=False
    )


def test_the_advised_name_is_yaml_even_if_it_starts_with_the_date():
    plan = plan_of(name="2027-01-31-health")
    text = nothing_measured.message(plan, Path("results"), [a_record()], is_dated=False)
    assert yaml.safe_load(text.split("`")[1]) == {"name": "{date}-health"}


@pytest.mark.slow
def test_a_dated_run_is_measured_once_a_day_and_then_says_so_last(folder, monkeypatch, capsys):
    config = {
        "repeats": 1,
        "targets": {"here": {"device_kind": "cpu", "devices_per_node": 1}},
        "benchmarks": [{"model": "lenet", "batch_size": 4}],
    }
    write_config(folder, name="h-{date}", **config)
    now = datetime.now(UTC)
    name, noon = f"h-{now.date()}", {"TZ": f"NOON{now.hour - 12:+}"}  # a zone far from midnight
    plan = plan_of(name=name, **config)
    (case,) = plan.cases.values()
    records.write(a_record(case, target=plan.targets["here"]), folder / "results" / name)

    # The first writes the report, and leaves the second with no job at all.
    for command in (["snakemake", "--cores=1"], ["gresbench", "run", "--detach"]):
        printed = run(folder, *command, env=noon)
        assert printed.count("nothing was measured now") == 1
        assert f"nothing was measured now: run '{name}'" in printed.splitlines()[-4]
    assert "Nothing to be done" in printed
    assert f"name: {name}\n" in (folder / "results" / name / "config.resolved.yaml").read_text()

    monkeypatch.chdir(folder)
    assert cli.main(["status", "--json"]) == 0
    status = json.loads(capsys.readouterr().out)
    assert status["run"] == name
    assert status["driver"]["command"] == f"snakemake --cores=1 --config name={name}"
