"""The presets acceptance and weekly on a real SLURM, with CPU devices and injected faults."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import clusters
from clusters import on_cpus
from gresbench.results import records
from helpers import ROOT, accept_units, node_verdicts, run, table, wait_until, write_config
from manual_pages import blocks

pytestmark = [pytest.mark.slurm, pytest.mark.slow]

LAYOUT = {
    "NODES": "\n".join(f"{name} - 4 16000 none" for name in ("n1", "n2", "n3", "n4", "n5", "c1")),
    "PARTITIONS": "PartitionName=new Nodes=n[1-5]\nPartitionName=cpu Nodes=c1 Default=YES",
}
RUN = ["gresbench", "run", "--profile", "slurm", "--seconds-between-status-checks=1"]


@pytest.fixture(scope="module")
def cluster():
    with clusters.started(accounting=False, **LAYOUT) as started:
        yield started


def paced(*burn_faults, slow_disk=""):
    """The environment in which sleeps set the pace, so that busy cores change no verdict."""
    faults = {"burn": {"pace": 0.1, "faults": burn_faults}, "links": {"pace": 0.2}}
    return {
        "PYTHONPATH": str(ROOT / "tests/health_faults"),
        "HEALTH_FAULTS": json.dumps(faults),
        "HEALTH_DISK_PACE": "0.1",
        "HEALTH_SLOW_DISK": slow_disk,
    }


def test_a_sound_delivery_passes_with_its_nodes_measured_side_by_side(cluster, folder):
    """Without ResNet-50, whose pace nothing holds steady on shared cores."""
    targets = {"new": on_cpus("new", nodelist="n[1-3]")}
    write_config(
        folder, name="x", benchmarks="acceptance", only="health", repeats=1, targets=targets
    )
    (folder / "contract.yaml").write_text(
        "- {case: health/burn, metric: wrong_results, at_most: 0}"
    )
    shown = run(folder, "gresbench", "plan", "--profile", "slurm", env=cluster.env)
    assert re.search(r"Time on new: about \d minutes? a node, in \d jobs?, on 3 node", shown)
    run(folder, *RUN, env=cluster.env | paced())
    printed = run(folder, "gresbench", "accept", "results/x", "--require", "contract.yaml")

    results = folder / "results/x"
    assert node_verdicts(results) == {"n1": "pass", "n2": "pass", "n3": "pass"}
    assert "Smoke test (preset acceptance)" in printed
    done = [records.counted(attempts) for attempts in records.read_run(results).values()]
    assert {(record.case.model, record.status) for record in done} == {
        *(("burn", "ok"), ("links", "ok"), ("storage", "ok"))
    }
    jobs = [cluster.job(record.slurm_job_id) for record in done if record.case.model == "burn"]
    assert max(job["StartTime"] for job in jobs) < min(job["EndTime"] for job in jobs)


def test_a_wrong_result_a_slow_device_and_a_slow_disk_are_each_named(cluster, folder):
    target = on_cpus("new", devices_per_node=2)
    write_config(folder, name="x", benchmarks="weekly", targets={"new": target})
    wrong = {"host": "n2", "device": 1, "kind": "wrong"}
    slow = {"host": "n3", "device": 0, "kind": "slow"}
    run(folder, *RUN, env=cluster.env | paced(wrong, slow, slow_disk="n4"))
    printed = run(folder, "gresbench", "accept", "results/x", expect=1)

    results = folder / "results/x"
    expected = {"n1": "pass", "n2": "failed", "n3": "slow", "n4": "slow", "n5": "pass"}
    assert node_verdicts(results) == expected, printed
    faults = (fault for unit in accept_units(results) for fault in unit["faults"])
    assert {(*fault["hosts"], fault["device"], fault["kind"]) for fault in faults} == {
        *(("n2", 1, "wrong_results"), ("n3", 0, "slow_device"), ("n4", None, "slow_disk"))
    }, printed
    assert re.findall(r"nodename=(\w+) state=drain", printed) == ["n2", "n3", "n4"]


def test_a_busy_node_is_not_measured_and_the_run_ends_with_its_report(cluster, folder):
    target = on_cpus("new", nodelist="n[1-4]")
    write_config(folder, name="x", benchmarks="weekly", deadline=1, targets={"new": target})
    other = cluster.occupy("n2", cpus=1)
    try:
        run(folder, *RUN, env=cluster.env | paced(), expect=1)
        assert cluster("squeue", "-h", "-o", "%i") == other
    finally:
        cluster("scancel", other)

    results = folder / "results/x"
    rows = table(results, "measurements")
    assert {(row["on_node"], row["status"]) for row in rows} == {
        *(("n1", "ok"), ("n2", "missing"), ("n3", "ok"), ("n4", "ok"))
    }
    assert "did not start within the run&#39;s `deadline`" in (results / "report.html").read_text()
    printed = run(folder, "gresbench", "accept", "results/x", expect=3)
    assert node_verdicts(results) == {"n1": "pass", "n2": "unmeasured", "n3": "pass", "n4": "pass"}
    assert "state=drain" not in printed


def test_the_manuals_scrontab_recipe_measures_and_passes_a_sound_cluster(folder):
    try_once, write_script, install = filter(None, blocks("how-to/watch-weekly.md").values())
    config = yaml.safe_load(re.search(r"(?s)<<'END'\n(.*?)END", try_once)[1])
    config["targets"] = {"new": on_cpus("new", nodelist="n[1-3]")}
    (folder / "weekly.yaml").write_text(yaml.safe_dump(config))
    settings = {"UNPACKED": clusters.other_slurm(), "EXTRA_CONF": "ScronParameters=enable"}
    with clusters.started(accounting=False, **LAYOUT, **settings) as site:
        path = f"{Path(sys.executable).parent}:{site.env['PATH']}"

        def type_in(commands):
            environment = os.environ | site.env | {"PATH": path}
            subprocess.run(["bash", "-ec", commands], cwd=folder, env=environment, check=True)

        type_in(write_script)
        with (folder / "weekly.env").open("a") as file:
            file.writelines(f"export {k}={shlex.quote(v)}\n" for k, v in paced().items())
        type_in(install)
        assert site("squeue", "-h", "-o", "%j %P %T") == "weekly-health cpu PENDING"

        type_in("echo '0 0 1 1 * /bin/true' >other.txt && scrontab other.txt")
        type_in(install.replace("0 3 * * 6", "* * * * *"))
        assert "0 0 1 1 * /bin/true" in site("scrontab", "-l")
        wait_until((folder / "metrics/trend.prom").exists, seconds=400)

    log = (folder / "weekly.log").read_text()
    exit_codes = {
        gate: re.search(r"(?m)^gresbench_gate_exit_code\S* (\d)", path.read_text())[1]
        for gate in ("accept", "trend")
        for path in [folder / f"metrics/{gate}.prom"]
    }
    assert exit_codes == {"accept": "0", "trend": "3"}, log  # a trend needs three weeks
    (results,) = folder.glob("results/health-*")
    assert {row["status"] for row in table(results, "measurements")} == {"ok"}
    assert node_verdicts(results) == {"n1": "pass", "n2": "pass", "n3": "pass"}
