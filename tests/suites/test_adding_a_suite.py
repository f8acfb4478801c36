"""A new suite is one folder and one line in the registry, as docs/architecture.md says."""

import json
from pathlib import Path

import pytest

from fake_jobs import copy_package
from helpers import ROOT, run, table, write_config, write_files

TOY = {
    "__init__.py": """
from gresbench.suites.suite import Suite

SUITE = Suite(method=1, frameworks=("fake",))
""",
    "plan.py": """
from typing import Literal

from gresbench.core.case import Options
from gresbench.keys.benchmark import Benchmark
from gresbench.suites.planning import Planning, case_from


class ToyBenchmark(Benchmark):
    suite: Literal["toy"]
    model: str = "maze"
    mode: str = "solving"


PLANNING = Planning(
    ToyBenchmark, lambda settings, devices: case_from(settings, devices, Options, unit="mazes/s")
)
""",
    "fake.py": """
import os

from gresbench.core.interfaces import Benchmark
from gresbench.core.metric import Metric
from gresbench.core.timing import Step


class Maze(Benchmark):
    samples_per_step = 1

    def __init__(self, case, session):
        super().__init__(case)
        self.session = session

    def observed(self):
        return {"precision": self.case.precision, "devices": 1}

    def step(self):
        self.session.launch(0.25)
        return Step()

    def metrics(self, timing):
        return [Metric("path_length", float(os.environ["TOY_PATH"]), "moves", "lower")]


def build(case, session, data):
    return Maze(case, session)
""",
}


@pytest.fixture
def toy(tmp_path):
    """The variables under which Python finds a copy of the package that has the suite."""
    package = copy_package(tmp_path / "copy") / "gresbench"
    for name in ("workflow", "envs"):  # where an installed package has them
        (package / "_bundle").mkdir(exist_ok=True)
        (package / "_bundle" / name).symlink_to(ROOT / name)
    write_files(package / "suites/toy", {name: text.encode() for name, text in TOY.items()})
    registry = package / "suites/__init__.py"
    registry.write_text(registry.read_text().replace("FOLDERS = {", 'FOLDERS = {"toy": "toy",'))
    return {"PYTHONPATH": str(package.parent)}


@pytest.mark.slow
def test_its_lower_is_better_metric_reaches_the_tables_the_page_and_compare(toy, folder):
    targets = {"here": {"device_kind": "cpu", "devices_per_node": 1}}
    for name, moves in (("short", "40"), ("long", "50")):
        write_config(folder, name=name, targets=targets, benchmarks=[{"suite": "toy", "steps": 2}])
        run(folder, "gresbench", "run", env=toy | {"TOY_PATH": moves})

    short, long = Path(folder, "results/short"), Path(folder, "results/long")
    rows = [(r["metric"], r["value"], r["unit"], r["better"]) for r in table(short, "metrics")]
    assert (
        rows
        == [("path_length", "40", "moves", "lower"), ("throughput", "4", "mazes/s", "higher")] * 3
    )
    assert [row["throughput"] for row in table(short, "summary")] == ["4"]
    page = (short / "report.html").read_text()
    assert "path_length <small>lower is better</small>" in page
    assert "40.0 moves" in page

    printed = run(folder, "gresbench", "compare", short, long, env=toy, expect=1)
    assert "path_length 40.0 -> 50.0 moves; +25.0%" in printed
    run(folder, "gresbench", "compare", long, short, env=toy, expect=0)
    assert json.loads((short / "compare.json").read_text())["cases"][0]["ratio"] == pytest.approx(
        0.8
    )
