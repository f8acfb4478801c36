"""The manual's pages for GPU clusters, typed as they stand, on a real SLURM with simulated GPUs."""

import shlex
import sys

import pytest

import clusters
import gpu_site
from gresbench.environments.builds import Build
from helpers import node_verdicts, table, wait_until
from manual_pages import blocks, type_in

pytestmark = [pytest.mark.slurm, pytest.mark.slow]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with gpu_site.started(tmp_path_factory.mktemp("site")) as started:
        yield started


@pytest.fixture
def shell(site, folder, monkeypatch):
    """In a folder where `install` has no gigabytes to fetch, and the queue is read each second."""
    monkeypatch.chdir(folder)
    for build in (Build("tensorflow", "cuda"), Build("pytorch", "cu128")):
        build.folder.mkdir(parents=True)
        clusters.write_script(
            build.folder / "bin/python", f'exec {shlex.quote(sys.executable)} "$@"'
        )
        (build.folder / "gresbench-finished").touch()
    (profile,) = (folder / "profiles/slurm").iterdir()
    profile.write_text(profile.read_text().replace("checks: 15", "checks: 1"))
    return lambda *commands: type_in(folder, *commands, env=site.cluster.env)


def steps(page):
    return list(filter(None, blocks(f"how-to/{page}.md").values()))


def statuses(run):
    return {row["status"] for row in table(run, "measurements")}


def test_the_tutorials_smoke_test_reaches_every_gpu_type(shell, folder):
    shell(blocks("tutorial.md")["6. Go to the cluster"])
    run = folder / "results/first-run"
    assert statuses(run) == {"ok"}
    assert {row["target"] for row in table(run, "summary")} == {"gpu-a100", "new-h100"}
    assert (run / "report.html").is_file()


def test_partitions_are_compared(shell, folder):
    """It is planned whole, and measured with the page's own ways to use fewer hours."""
    discover, plan, measure, read = steps("compare-partitions")
    fewer_hours = """
        sed -i 's/devices_per_node: .*/devices_per_node: [1, 2]/' partitions.yaml
        echo 'only: resnet50/training/fp16' >>partitions.yaml
    """
    assert "243 of 243 jobs to run" in shell(discover, plan)
    try:
        shell(fewer_hours, measure)
        wait_until(lambda: "finished" in shell("sleep 5\n", measure.splitlines()[-1]), 400)
    finally:
        shell("gresbench stop results/partitions || true")
    answer = shell(read).splitlines()[0]

    run = folder / "results/partitions"
    assert statuses(run) == {"ok"}
    (row,) = (row for row in table(run, "overall") if row["target"] == "new-h100")
    assert float(row["geometric_mean"]) == pytest.approx(2, rel=0.01)
    assert answer.startswith("cnn: new-h100 runs at ")
    speedups = [float(row["speedup"]) for row in table(run, "scaling") if row["devices"] == "2"]
    assert speedups == pytest.approx([2, 2], rel=0.01)


def test_a_delivery_is_accepted(shell, folder):
    printed = shell(*steps("accept-nodes"))
    assert "2 requirements are met" in printed.splitlines()[-1]
    assert node_verdicts(folder / "results/delivery") == dict.fromkeys(("h1", "h2", "h3"), "pass")
    assert "Order 2027-114" in (folder / "results/delivery/accept.html").read_text()


def test_an_upgrade_that_costs_a_tenth_is_found(site, shell):
    before, after, compare = steps("check-an-upgrade")
    shell(before)
    hosts = ("a1", "a2", "a3")
    try:
        for host in hosts:
            site.change(host, driver="595.2", speed=0.9)
        printed = shell(after, compare.strip() + " || echo exit code $?")
    finally:
        for host in hosts:
            site.change(host, driver="580.1", speed=1)
    assert "580.1 -> 595.2" in printed
    assert printed.endswith("FAIL at a margin of 5%: 8 cases regressed.\nexit code 1\n")


def test_a_week_covers_every_gpu_node(shell, folder):
    """test_slurm_health.py has the page's other steps, since this SLURM has no scrontab."""
    shell(steps("watch-weekly")[0])
    (run,) = folder.glob("results/health-*")
    assert node_verdicts(run) == dict.fromkeys(gpu_site.NODES, "pass")
