"""The dispatcher over hours and days, on a simulated queue. test_slurm*.py use a real one."""

import itertools
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import pytest

from gresbench.slurm import cluster, dispatch, job_table, queue, submission, submit_limits
from gresbench.slurm.commands import SlurmError
from gresbench.slurm.pace import Pace
from gresbench.slurm.queue import Queued
from helpers import plan_of

JOB_MINUTES = 3


class Simulation:
    """A job starts at once on a node that is not `busy`, and polls are 15 s apart."""

    def __init__(self, monkeypatch, run, nodes, busy):
        self.run, self.busy, self.minutes, self.most_queued = run, busy, 1, 0
        self.jobs, self.starts, self.said, self.looks = {}, {}, [], []
        lines = (
            f"{name}|{name[0]}|(null)|16|64000||{state}|infinite|up"
            for name, state in nodes.items()
        )
        self.nodes = cluster.parse("\n".join(lines), "")
        for module in (dispatch, job_table, submission):
            monkeypatch.setattr(
                module, "time", SimpleNamespace(monotonic=lambda: 60 * self.minutes)
            )
            monkeypatch.setattr(module, "tell", self.said.append)
        monkeypatch.setattr(cluster, "survey", lambda _partitions: self.nodes)
        monkeypatch.setattr(queue, "read", self.read_some)
        monkeypatch.setattr(queue, "exclude", lambda n, nodes: self.change(n, excluded=nodes))
        monkeypatch.setattr(queue, "cancel", lambda n: self.change(n, state="CANCELLED"))

    def change(self, number, **values):
        self.jobs[number] = replace(self.jobs[number], **values)
        return True

    def submit(self, name, excluded):
        number = str(len(self.jobs))
        self.jobs[number] = Queued(
            number, "PENDING", frozenset(), excluded, "Resources", *name.split(":")[1:]
        )
        return number

    def read_some(self, ids=None):
        self.looks.append(self.minutes)
        return {number: job for number, job in self.read().items() if ids is None or number in ids}

    def read(self):
        for number, job in self.jobs.items():
            names = {node.name for node in self.nodes if node.partition == job.job[0]}
            if job.state == "PENDING" and (free := sorted(names - job.excluded - self.busy)):
                self.change(number, state="RUNNING", nodes=frozenset(free[:1]))
                self.starts[job.job] = self.minutes, free[0]
            elif job.state == "RUNNING" and self.minutes >= self.starts[job.job][0] + JOB_MINUTES:
                self.change(number, state="COMPLETED")
        running = [
            node for job in self.jobs.values() if job.state == "RUNNING" for node in job.nodes
        ]
        assert len(running) == len(set(running)), "two of our jobs met"
        self.most_queued = max(
            self.most_queued, sum(not job.has_ended for job in self.jobs.values())
        )
        return dict(self.jobs)

    def play(self, max_jobs=50, **targets):
        """Three repeats of eight jobs on each target. Gives the failures."""
        targets = {
            name: {"partition": name, "device_kind": "cpu", **keys}
            for name, keys in targets.items()
        }
        benchmark = {"model": ["lenet", "trivial"], "precision": ["fp32", "tf32", "fp16", "bf16"]}
        plan = plan_of(True, targets=targets, benchmarks=[benchmark]).following(None)
        dispatcher = dispatch.Dispatcher(self.run, plan, list(plan.jobs.values()), {}, max_jobs)
        outcomes = {}
        while left := plan.jobs.keys() - outcomes.keys():
            outcomes |= dispatcher.poll(dict.fromkeys(left, self.submit))
            self.minutes += 0.25
            assert self.minutes < 1000
        return {job: outcome.failure for job, outcome in outcomes.items() if outcome.failure}


@pytest.fixture
def simulation(monkeypatch, tmp_path):
    return lambda busy=frozenset(), **nodes: Simulation(monkeypatch, tmp_path, nodes, busy)


def test_three_repeats_visit_three_nodes_under_a_cap_of_two_jobs(simulation):
    site = simulation(a1="idle", a2="idle", a3="idle")
    assert not site.play(max_jobs=2, a={})
    visits = Counter((job.rpartition("-r")[0], node) for job, (_, node) in site.starts.items())
    assert (len(visits), site.most_queued) == (24, 2)
    order = [job[-1] for job in sorted(site.starts, key=site.starts.get)]
    assert order[:7] == ["1"] * 7


@pytest.mark.parametrize(("state", "lost_minutes"), [("reserved", 5), ("allocated", 65)])
def test_a_node_that_never_comes_free_costs_one_wait_and_not_one_for_each_job(
    simulation, state, lost_minutes
):
    site = simulation(busy={"a2"}, a1="idle", a2=state)
    assert not site.play(a={})
    assert site.minutes <= 24 * (JOB_MINUTES + 1) + lost_minutes


def test_a_busy_target_gives_up_after_one_max_wait_and_holds_no_other_back(simulation):
    busy = {f"a{number}": "allocated" for number in range(6)}
    site = simulation(busy=set(busy), b1="idle", **busy)
    failures = site.play(max_jobs=4, a={"max_wait": 120}, b={})
    assert {job[0] for job in failures} == {"a"}
    assert all("`max_wait` of 120 minutes" in cause for cause in failures.values())
    assert max(minute for minute, _ in site.starts.values()) <= 24 * (JOB_MINUTES + 1)
    assert site.minutes < 125
    assert max(later - look for look, later in itertools.pairwise(site.looks)) == 1
    assert sum("a/cnn-lenet-fp32-1dev-r1 waits as SLURM job" in line for line in site.said) == 4


def test_a_slurm_that_stops_answering_is_named_and_given_up(simulation):
    site = simulation(a1="idle")
    working = site.read

    def read():
        if site.minutes > 2:
            raise SlurmError("Unable to contact slurm controller")
        return working()

    site.read = read
    assert set(site.play(a={}).values()) == {
        "SLURM stopped answering: Unable to contact slurm controller"
    }
    assert sum("does not answer" in line for line in site.said) == 1
    assert 62 <= site.minutes <= 64, "240 polls, though fewer of them asked"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"state": "PREEMPTED"}, "SLURM job 0 was preempted"),
        ({"state": "SUSPENDED"}, "SLURM job 0 was suspended, and so was cancelled"),
        ({"state": "COMPLETING"}, "SLURM job 0 hangs in COMPLETING"),
        (
            {"state": "PENDING", "reason": "PartitionTimeLimit"},
            "could not start: PartitionTimeLimit",
        ),
        (None, "SLURM job 0 left the queue unseen"),
    ],
)
def test_a_job_that_would_never_finish_ends_alone_with_its_cause(simulation, change, cause):
    site = simulation(a1="idle")

    def read(working=site.read):
        jobs = working()
        if "0" in jobs:
            site.change("0", state="CANCELLED")  # which frees its node
            first = jobs.pop("0")
            jobs |= {"0": replace(first, **change)} if change else {}
        return jobs

    site.read = read
    assert list(site.play(a={}).values()) == [cause]


def test_a_burst_of_new_jobs_neither_floods_slurm_nor_runs_down_a_limit():
    pace = Pace()
    looks = [pace.looks(tenth / 10, has_new_jobs=True) for tenth in range(30)]
    assert (sum(looks), pace.polls) == (3, 0)
    assert pace.looks(18, has_new_jobs=False)
    assert pace.placing_is_due


def test_a_job_on_drained_nodes_is_given_up_after_five_minutes(simulation):
    site = simulation(a1="drained")
    assert set(site.play(a={}).values()) == {"could not start: a1 is drained"}
    assert site.minutes == 1 + 5.25


POLICY = "; Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"


@pytest.mark.parametrize(
    ("error", "passes"),
    [
        ("Rate limit exceeded, please retry momentarily", True),
        ("MaxJobCount limit reached", True),
        ("Resource temporarily unavailable", True),
        ("Reached jobs per hour limit" + POLICY, True),
        ("You have too many pending jobs; Unspecified error", True),
        ("Please try again in 30 seconds; Access/permission denied", True),
        ("QOSMaxGRESPerJob" + POLICY, False),
        ("AssocMaxWallDurationPerJobLimit" + POLICY, False),
        ("Add --account and try again; Unspecified error", False),
        ("Note: the rate limit is 100 jobs per hour; Invalid qos specification", False),
    ],
)
def test_only_a_refusal_that_will_pass_means_wait(error, passes):
    assert submit_limits.is_temporary(error) == passes
