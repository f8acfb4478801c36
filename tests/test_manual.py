"""The tutorial and the how-tos that need no cluster, typed as their pages give them."""

import shutil

import pytest

from gresbench import bundle
from helpers import ROOT, table
from manual_pages import DOCS, blocks, type_in

RUN_HERE = ("add-a-workload.md", "choose-a-purchase.md")
# slurm/test_slurm_manual.py has these.
FOR_GPUS = ("accept-nodes.md", "check-an-upgrade.md", "compare-partitions.md", "watch-weekly.md")
INSTALL, ON_THE_CLUSTER = "1. Install", "6. Go to the cluster"


@pytest.fixture(scope="module")
def after_the_tutorial(tmp_path_factory):
    """The working folder, and what each step printed."""
    bundle.init(folder := tmp_path_factory.mktemp("manual") / "gresbench")
    steps = blocks("tutorial.md")
    del steps[INSTALL], steps[ON_THE_CLUSTER]
    return folder, {heading: type_in(folder, commands) for heading, commands in steps.items()}


def test_every_how_to_is_tested():
    assert {page.name for page in (DOCS / "how-to").iterdir()} == {*RUN_HERE, *FOR_GPUS}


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
