"""The dispatcher and a job's own checks, on a real SLURM with a filter, limits and a topology."""

import os
import shlex
import sys
import time
from collections import Counter
from types import SimpleNamespace

import pytest

import clusters
from clusters import LENET, on_cpus, write_script
from gresbench.report import tables
from gresbench.slurm import (
    allocation,
    commands,
    dispatch,
    job_table,
    neighbours,
    preflight,
    queue,
    resources,
    sbatch,
    settings,
    submission,
)
from gresbench.slurm import cluster as sinfo
from gresbench.slurm.commands import SlurmError
from helpers import plan_of, wait_until

pytestmark = [pytest.mark.slurm, pytest.mark.slow]

NODES = """\
a1 V100:2 16 64000 16gb
a2 V100:2 16 64000 16gb
b1 V100:2 16 64000 16gb,new
b2 V100:2 16 64000 16gb
c1 V100:2 16 64000 32gb
f1 - 16 64000 none"""
PARTITIONS = """\
PartitionName=a Nodes=a[1-2] Default=YES
PartitionName=b Nodes=b[1-2]
PartitionName=c Nodes=c1
PartitionName=all Nodes=a[1-2],b[1-2],f1
PartitionName=force Nodes=f1 OverSubscribe=FORCE:2"""
TOPOLOGY = """\
SwitchName=left Nodes=a1,b1,c1
SwitchName=right Nodes=a2,b2
SwitchName=far Nodes=f1
SwitchName=top Switches=left,right,far
"""
# It obeys two files beside it, which the tests write.
FILTER = """
local function said(name)
    local file = io.open((os.getenv("SLURM_CONF"):gsub("slurm.conf$", name)))
    if not file then return nil end
    local text = file:read("*l")
    file:close()
    return text
end
function slurm_job_submit(job, partitions, uid)
    if said("refusal") then
        slurm.log_user("%s", said("refusal"))
        return slurm.ERROR
    end
    if job.partition == "a" then job.partition = said("route") or "a" end
    return slurm.SUCCESS
end
function slurm_job_modify(job, record, partitions, uid) return slurm.SUCCESS end
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    etc = tmp_path_factory.mktemp("etc")
    (etc / "topology.conf").write_text(TOPOLOGY)
    (etc / "job_submit.lua").write_text(FILTER)
    extra = "TopologyPlugin=topology/tree\nJobSubmitPlugins=lua"
    layout = {"NODES": NODES, "PARTITIONS": PARTITIONS, "EXTRA_CONF": extra, "ETC": str(etc)}
    with clusters.started(accounting=True, **layout) as started:
        yield started


def enter(cluster, monkeypatch):
    monkeypatch.setenv("PATH", str(cluster.home / "bin"), prepend=os.pathsep)
    monkeypatch.setenv("SLURM_CONF", cluster.env["SLURM_CONF"])
    monkeypatch.setattr(sinfo, "_nodes_are_hidden", False)
    settings.once.cache_clear()


@pytest.fixture
def cluster(site, fake_jobs, monkeypatch):
    enter(site, monkeypatch)
    yield site
    for name in ("route", "refusal"):
        (site.home / "etc" / name).unlink(missing_ok=True)
    site("scancel", "--user=root")
    wait_until(lambda: not site("squeue", "-h"))
    settings.once.cache_clear()


@pytest.fixture
def calls(monkeypatch):
    """Every SLURM command that this process runs."""
    made, run = [], commands.run

    def noted(*command, **options):
        made.append(command)
        return run(*command, **options)

    monkeypatch.setattr(commands, "run", noted)
    return made


def planned(repeats=1, **target):
    config = {"targets": {"t": target}, "benchmarks": [LENET], "repeats": repeats}
    return plan_of(True, **config).following(None)


def obstacles(plan):
    return preflight.obstacles(plan, list(plan.jobs.values()), sinfo.survey())


class Driver:
    """In place of Snakemake. Its jobs run until `finish`, unless they are given a command."""

    def __init__(self, folder, plan, command=None, *, checks=True):
        folder.mkdir(exist_ok=True)
        self.folder, self.plan, self.outcomes = folder, plan, {}
        gate = f"until [[ -e {shlex.quote(str(folder / 'finish'))} ]]; do sleep 0.1; done"
        self.script = write_script(folder / "job.sh", command or gate)
        refused = obstacles(plan) if checks else {}
        self.dispatcher = dispatch.Dispatcher(folder, plan, list(plan.jobs.values()), refused)

    def submit(self, name, excluded):
        request = resources.of_job(self.plan, name.rpartition(":")[2])
        return sbatch.submit(request, self.script, name, self.folder / "%j.out", excluded)

    def poll(self):
        left = self.plan.jobs.keys() - self.outcomes.keys()
        self.outcomes |= self.dispatcher.poll(dict.fromkeys(left, self.submit))
        return list(self.dispatcher.states().values())

    def until(self, *wanted):
        """Gives the details of the jobs, once they are in these states."""
        deadline = time.monotonic() + 60
        while sorted(job.state for job in self.poll()) != sorted(wanted):
            assert time.monotonic() < deadline, self.dispatcher.states()
            time.sleep(0.2)
        jobs = sorted(self.dispatcher.states().values(), key=lambda job: (job.state, job.detail))
        return [job.detail for job in jobs]

    def finish(self):
        (self.folder / "finish").touch()
        self.until(*["done"] * len(self.plan.jobs))


def test_the_calls_of_an_hour_in_which_nothing_changes(cluster, tmp_path, monkeypatch, calls):
    """docs/cluster.md states these rates."""
    clock = SimpleNamespace(now=1.0, monotonic=lambda: clock.now)
    for module in (dispatch, job_table, submission, neighbours):
        monkeypatch.setattr(module, "time", clock)

    def during(minutes, action, every=15):
        calls.clear()
        for _ in range(minutes * 60 // every):
            clock.now += every
            action()
        return Counter(command[0] for command in calls)

    other = Driver(tmp_path / "other", planned(**on_cpus("a")))
    (taken,) = other.until("running")
    driver = Driver(tmp_path / "run", planned(2, **on_cpus("a")))
    assert driver.until("left", "running")[1] == ({"a1", "a2"} - {taken}).pop()
    assert during(1, driver.poll) == {"squeue": 4, "sinfo": 1}
    during(9, driver.poll)
    assert during(60, driver.poll) == {"squeue": 60, "sinfo": 12}
    assert {command[1] for command in calls if command[0] == "sinfo"} == {"--partition=a"}
    assert sum(command[2].startswith("--jobs=") for command in calls) == 48

    (other.folder / "finish").touch()
    wait_until(lambda: len(cluster("squeue", "-h").splitlines()) == 1)
    during(1, driver.poll)
    assert all(job.slurm_id for job in driver.poll()), "the other run's node was seen to come free"
    wait_until(lambda: cluster("squeue", "-ho%T").split() == ["RUNNING"] * 2)
    during(10, driver.poll)
    assert during(60, driver.poll) == {"squeue": 60}
    ids = [job.slurm_id for job in driver.poll()]
    assert {command[1:3] for command in calls} == {("--me", f"--jobs={','.join(ids)}")}

    monkeypatch.setenv("SLURM_JOB_ID", ids[0])
    calls.clear()
    watch = neighbours.Neighbours(allocation.current())
    assert [command[0] for command in calls] == ["squeue", "scontrol", "scontrol"]
    assert during(10, watch.look, every=1) == {"sinfo": 10}, "in one long case"
    short = during(10, lambda: (watch.look(), watch.verdict(look_again=True)), every=1)
    assert short == {"sinfo": 40}
    assert queue.read(["999999"]) == {}


@pytest.mark.parametrize(
    ("entity", "limit", "reason"),
    [
        ("qos", "MaxSubmitJobsPerAccount", "MaxSubmitJobsPerAccount"),
        ("qos", "MaxSubmitJobsPerUser", "QOSMaxSubmitJobPerUserLimit"),
        ("qos", "GrpSubmitJobs", "QOSGrpSubmitJobsLimit"),
        ("account", "MaxSubmitJobs", "AssocMaxSubmitJobLimit"),
        ("account", "GrpSubmitJobs", "AssocGrpSubmitJobsLimit"),
    ],
)
def test_a_submit_limit_means_wait_unless_it_is_zero(
    cluster, tmp_path, calls, entity, limit, reason
):
    def set_to(value):
        name = "normal" if entity == "qos" else "bench"
        cluster("sacctmgr", "-i", "modify", entity, name, "set", f"{limit}={value}")

    plan = planned(3, **on_cpus("all"))
    try:
        set_to(0)
        causes = wait_until(lambda: obstacles(plan), seconds=20)
        assert all(f"has {limit}=0, so it takes no job" in cause for cause in causes.values())
        set_to(1)
        wait_until(lambda: not obstacles(plan), seconds=20)
        other = cluster.occupy("c1", cpus=1)
        driver = Driver(tmp_path, plan)
        calls.clear()
        assert f"waits for sbatch to accept it: {reason}" in driver.until(*["left"] * 3)[-1]
        assert sum(command[0] == "sbatch" for command in calls) == 1, "one job asks for all"
        cluster("scancel", other)
        if limit == "MaxSubmitJobsPerAccount":
            driver.finish()
    finally:
        set_to(-1)


def test_a_filters_rate_limit_means_wait_and_its_other_refusals_stand(cluster, tmp_path):
    plan, refusal = planned(**on_cpus("a")), cluster.home / "etc/refusal"
    refusal.write_text("Too many GPUs for this project. Ask for fewer and try again")
    assert "Too many GPUs" in obstacles(plan).popitem()[1]
    refusal.write_text("Submission rate exceeded")
    driver = Driver(tmp_path, plan)
    assert "waits for sbatch to accept it: Submission rate" in driver.until("left")[0]
    refusal.unlink()
    driver.finish()


def test_at_max_job_count_a_job_waits(tmp_path, monkeypatch):
    layout = {"NODES": "a1 - 16 64000 none", "PARTITIONS": "PartitionName=a Nodes=a1"}
    with clusters.started(accounting=False, EXTRA_CONF="MaxJobCount=3", **layout) as cluster:
        enter(cluster, monkeypatch)
        monkeypatch.setattr(sbatch, "_SECONDS", 2)
        with pytest.raises(SlurmError, match=r"no answer|MaxJobCount"):
            for _ in range(4):
                commands.run("sbatch", "-pa", "--hold", "--wrap=true", seconds=2)
        driver = Driver(tmp_path, planned(**on_cpus("a")))
        assert driver.until("left")[0].startswith("waits for sbatch to accept it")
    settings.once.cache_clear()


@pytest.mark.parametrize("route", ["b", "all"])
def test_jobs_that_a_filter_moves_still_keep_apart_on_nodes_like_the_targets(
    cluster, tmp_path, route
):
    (cluster.home / "etc/route").write_text(route)
    nodes = ["b1", "b2"] if route == "b" else ["a1", "a2"]
    target = {"partition": "a", "gpu_type": "V100"} if route == "b" else on_cpus("a")
    driver = Driver(tmp_path, planned(3, **target))
    assert driver.until("left", "running", "running")[1:] == nodes


def test_jobs_that_a_filter_moves_without_warning_are_placed_again(cluster, tmp_path):
    others = [cluster.occupy(node) for node in ("b1", "b2")]
    wait_until(lambda: cluster("squeue", "-ho%T").split() == ["RUNNING"] * 2)
    driver = Driver(tmp_path, planned(2, partition="a", gpu_type="V100"))
    (cluster.home / "etc/route").write_text("b")
    first = {job.slurm_id for job in driver.poll()}
    wait_until(lambda: not {None, *first} & {job.slurm_id for job in driver.poll()}, seconds=20)
    cluster("scancel", *others)
    assert driver.until("running", "running") == ["b1", "b2"]


def measured(fake_jobs, *options, nodes=1, **target):
    """The row of a real job on fake GPUs, whose sbatch line has these options too."""
    target = {"kind": "gpu", "cpus_per_device": 1, "mem_per_device": 2000} | target
    entry = {"steps": 2, "warmup_steps": 0, "batch_size": 1 + len(fake_jobs.records())}
    made = fake_jobs.plan(entry, nodes=nodes, **target)
    job = (sys.executable, "-m", "gresbench.measure", fake_jobs.folder, made.id, "t", "job")
    variables = [f"{name}={value}" for name, value in fake_jobs.env.items()]
    command = shlex.join(["env", "FAKE_GPUS=1", *variables, *map(str, job)])
    request = resources.of_job(made, "t/job")
    number = commands.run("sbatch", "--parsable", *request.options(), *options, "--wrap", command)
    wait_until(lambda: not commands.run("squeue", "-h", f"--jobs={number.strip()}"))
    rows = tables.build(fake_jobs.folder).measurements
    (row,) = rows[rows["slurm_job_id"] == number.strip()].to_dict("records")
    return row


def test_a_moved_job_gives_a_figure_only_on_the_same_gpus(cluster, fake_jobs):
    (cluster.home / "etc/route").write_text("b")
    row = measured(fake_jobs, partition="a", gpu_type="V100")
    assert (row["status"], row["partition"]) == ("ok", "b"), row["message"]
    assert "the site moved it to partition b" in row["notes"]
    assert tables.build(fake_jobs.folder).hardware["partition"].tolist() == ["b"]

    (cluster.home / "etc/route").write_text("c")
    row = measured(fake_jobs, partition="a", gpu_type="V100")
    assert (row["status"], row["partition"]) == ("wrong_device", "c")
    assert "whose GPUs may differ: c1 lacks the feature 16gb" in row["message"]
    refused = obstacles(planned(partition="a", gpu_type="V100", mem_per_device="2G"))
    assert "moves its jobs to c, whose GPUs may differ: c1 lacks" in refused.popitem()[1]


def test_one_switch_is_refused_if_impossible_and_else_placed(cluster, tmp_path):
    impossible = obstacles(planned(**on_cpus("all", nodes=3, one_switch=True)))
    assert "no switch has more than 2; lower `nodes`" in impossible.popitem()[1]
    others = [cluster.occupy(node) for node in ("a1", "b2")]
    wait_until(lambda: cluster("squeue", "-ho%T").split() == ["RUNNING"] * 2)
    driver = Driver(tmp_path, planned(**on_cpus("all", nodes=2, one_switch=True)))
    driver.until("queued")
    number = driver.poll()[0].slurm_id
    assert cluster.job(number)["ExcNodeList"] == "a2,b2,f1"
    cluster("scancel", others[1])
    assert driver.until("running") == ["a2,b2"]


def test_a_job_records_its_switches_and_checks_one_switch(cluster, fake_jobs):
    across = {"nodes": 2, "partition": "all", "gpu_type": "V100"}
    row = measured(fake_jobs, "--nodelist=a1,b1", one_switch=True, **across)
    assert (row["status"], row["switches"]) == ("ok", "left"), row["message"]
    row = measured(fake_jobs, "--nodelist=a1,a2", one_switch=True, **across)
    assert (row["status"], row["switches"]) == ("wrong_device", "left,right")
    assert row["message"].endswith("is under left and right")


def test_forced_oversubscription_is_never_called_exclusive(cluster, fake_jobs, monkeypatch):
    refused = obstacles(planned(**on_cpus("force", exclusive=True)))
    assert "has OverSubscribe=FORCE:2" in refused.popitem()[1]
    assert not obstacles(planned(**on_cpus("a", exclusive=True)))
    row = measured(fake_jobs, kind="cpu", partition="force", exclusive=True)
    assert row["status"] == "wrong_device"
    assert "asked for whole nodes" in row["message"]
    assert measured(fake_jobs, kind="cpu", partition="a", exclusive=True)["status"] == "ok"

    def occupy():
        options = ("--parsable", "-pforce", "-c16", "--mem=1000", "--wrap=sleep 600")
        number = cluster("sbatch", *options)
        wait_until(lambda: cluster.job(number)["JobState"] == "RUNNING")
        return number

    monkeypatch.setenv("SLURM_JOB_ID", occupy())
    granted = allocation.current()
    assert neighbours.Neighbours(granted).verdict(look_again=True) is False
    occupy()
    assert neighbours.Neighbours(granted).verdict(look_again=True) is True


def test_where_nodes_are_hidden_jobs_still_keep_apart(cluster, tmp_path, monkeypatch):
    """PrivateData does not bind root, so the denial is taken as given."""
    monkeypatch.setattr(sinfo, "_nodes_are_hidden", True)
    driver = Driver(tmp_path, planned(5, partition="all", gpu_type="V100"), checks=False)
    driver.until("left", *["running"] * 4)
    waiting, *nodes = driver.until("left", *["running"] * 4)
    assert waiting == "waits for our other jobs to leave a node that suits it"
    assert nodes == ["a1", "a2", "b1", "b2"]
    driver.finish()
