"""The tutorial and the how-tos, typed into a shell as their pages give them."""

import json
import re
import shutil

import pytest

import clusters
from gresbench import bundle
from gresbench.core.jobs import Target
from gresbench.results import records
from helpers import ROOT, a_record, table
from manual_pages import DOCS, WITHOUT_MEASURING, blocks, type_in

RUN_HERE = ("add-a-workload.md", "choose-a-purchase.md")
PLANNED = ("accept-nodes.md", "check-an-upgrade.md", "compare-partitions.md", "watch-weekly.md")
LAYOUT = {
    "NODES": "a1 A100:4 64 512000 ib\nh1 H100:4 64 512000 ib\nh2 H100:4 64 512000 ib",
    "PARTITIONS": "PartitionName=gpu Nodes=a1 Default=YES\nPartitionName=new Nodes=h[1-2]",
}
INSTALL, ON_THE_CLUSTER = "1. Install", "6. Go to the cluster"


@pytest.fixture(scope="module")
def after_the_tutorial(tmp_path_factory):
    """The working folder, and what each step printed."""
    bundle.init(folder := tmp_path_factory.mktemp("manual") / "gresbench")
    steps = blocks("tutorial.md")
    del steps[INSTALL], steps[ON_THE_CLUSTER]
    return folder, {heading: type_in(folder, commands) for heading, commands in steps.items()}


@pytest.fixture(scope="module")
def cluster():
    with clusters.started(accounting=False, **LAYOUT) as started:
        yield started


def test_every_how_to_is_tested_here():
    assert {page.name for page in (DOCS / "how-to").iterdir()} == {*RUN_HERE, *PLANNED}


def test_the_tutorial_installs_what_the_tests_run_in():
    """`make test` has made this environment, so the step itself is not repeated."""
    *_, install, activate = blocks("tutorial.md")[INSTALL].splitlines()
    makefile = (ROOT / "Makefile").read_text()
    assert f"\n{install.removeprefix('make ')}: $(BASE)\n" in makefile
    assert (
        f"\nVENV ?= {activate.removeprefix('source ').removesuffix('/bin/activate')}\n" in makefile
    )


@pytest.mark.slow
def test_the_tutorial_gives_a_ratio_with_an_interval(after_the_tutorial):
    folder, printed = after_the_tutorial
    run = folder / "results/tutorial"
    assert [row["status"] for row in table(run, "measurements")] == ["ok"] * 6
    (row,) = (row for row in table(run, "overall") if row["target"] == "two-cores")
    assert 0 < float(row["ci_low"]) < float(row["geometric_mean"]) < float(row["ci_high"])
    assert "6 of 6 jobs to run" in printed["3. Check the plan"]
    assert "two-cores" in printed["5. Read the answer"].strip().splitlines()[0]
    assert (run / "report.html").is_file()


@pytest.mark.slow
def test_the_tutorials_run_chooses_a_purchase(after_the_tutorial):
    folder, _ = after_the_tutorial
    printed = type_in(folder, *blocks("how-to/choose-a-purchase.md").values())
    assert "work for money" in printed
    offers = table(folder / "results/tutorial", "purchase")
    assert {row["target"]: row["status"] for row in offers} == {"one-core": "ok", "two-cores": "ok"}


@pytest.mark.slow
def test_a_program_and_a_model_are_added(folder):
    shutil.copytree(ROOT / "examples", folder / "examples")
    type_in(folder, *blocks("how-to/add-a-workload.md").values())
    for name, repeats in (("my-program", 3), ("my-model", 1)):
        rows = table(folder / "results" / name, "measurements")
        assert [row["status"] for row in rows] == ["ok"] * repeats


@pytest.mark.slow
@pytest.mark.slurm
@pytest.mark.parametrize(
    ("page", "heading", "run"),
    [
        ("tutorial.md", ON_THE_CLUSTER, "first-run"),
        ("how-to/compare-partitions.md", None, "partitions"),
        ("how-to/accept-nodes.md", None, "delivery"),
        ("how-to/check-an-upgrade.md", None, "after"),
        ("how-to/watch-weekly.md", "1. Try it once", "health-"),  # the rest: test_slurm_health.py
    ],
)
def test_what_needs_gpus_is_planned_without_a_problem(page, heading, run, cluster, folder):
    before = a_record(
        target=Target("gpu", "gpu", [1], "gpu", cpus_per_device=4), kind="gpu", host="a1"
    )
    records.write(before, folder / "results/before")  # for `same_hosts_as`
    steps = blocks(page)
    commands = [steps[heading]] if heading else steps.values()
    printed = type_in(folder, WITHOUT_MEASURING, *commands, env=cluster.env)
    *plans, _ = printed.split("End of plan")
    assert f"Run {run}" in plans[-1]
    for plan in plans:
        assert "--gres=gpu" in plan
        problems = re.findall(r"(?m)^Problem: .*", plan)
        assert problems or "No problems found" in plan
        assert all("is not installed" in problem for problem in problems)  # `install` built nothing


@pytest.mark.slow
def test_the_contract_of_the_how_to_is_read(tmp_path):
    type_in(tmp_path, blocks("how-to/accept-nodes.md")["3. Write down the contract's figures"])
    records.write(a_record(), tmp_path / "run")
    type_in(tmp_path, "gresbench accept run --require contract.yaml || [[ $? == 3 ]]")
    assert len(json.loads((tmp_path / "run/accept.json").read_text())["requirements"]) == 2
