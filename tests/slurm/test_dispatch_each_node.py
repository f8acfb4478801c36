"""The presets that test every node, on a simulated queue in which some nodes stay busy."""

from types import SimpleNamespace

import pytest

from gresbench.config.load import validate
from gresbench.planning import make_plan
from gresbench.slurm import cluster, dispatch, job_table, queue, submission
from gresbench.slurm.queue import Queued

JOB_MINUTES = 3


class Site:
    """A job starts at once if none of its nodes is busy, and polls are 15 s apart."""

    def __init__(self, monkeypatch, run, count, busy):
        self.run, self.busy, self.minutes = run, {f"n{number:02}" for number in busy}, 1
        self.jobs, self.starts = {}, {}
        self.names = [f"n{number:02}" for number in range(count)]
        monkeypatch.chdir(run)
        for module in (dispatch, job_table, submission):
            monkeypatch.setattr(
                module, "time", SimpleNamespace(monotonic=lambda: 60 * self.minutes)
            )
            monkeypatch.setattr(module, "tell", lambda _message: None)
        monkeypatch.setattr(cluster, "survey", self.survey)
        monkeypatch.setattr(queue, "read", self.read)
        monkeypatch.setattr(queue, "cancel", self.jobs.pop)

    def survey(self, _partitions=None):
        running = (job for job in self.read().values() if job.state == "RUNNING")
        held = self.busy.union(*(job.nodes for job in running))
        states = {name: "allocated" if name in held else "idle" for name in self.names}
        lines = (f"{name}|p|gpu:A100:4|32|256000||{s}|infinite|up" for name, s in states.items())
        return cluster.parse("\n".join(lines), "")

    def submit(self, name, _excluded):
        self.jobs[name] = name.split(":")[1:]
        return name

    def read(self, _ids=None):
        found = {}
        for number, parts in self.jobs.items():
            hosts, state = frozenset(self.plan.jobs[parts[-1]].hosts), "PENDING"
            if not hosts & self.busy:
                began = self.starts.setdefault(parts[-1], self.minutes)
                state = "RUNNING" if self.minutes < began + JOB_MINUTES else "COMPLETED"
            nodes = frozenset() if state == "PENDING" else hosts
            found[number] = Queued(number, state, nodes, set(), "Resources", *parts)
        return found

    def play(self, preset, max_jobs=50, **config):
        """Gives the failures."""
        loaded = validate({"benchmarks": preset, **config}, "config.yaml")
        self.plan = plan = make_plan(loaded, on_slurm=True, survey=self.survey).following(None)
        dispatcher = dispatch.Dispatcher(self.run, plan, list(plan.jobs.values()), {}, max_jobs)
        outcomes = {}
        while left := [job for job in plan.jobs if job not in outcomes]:
            outcomes |= dispatcher.poll(dict.fromkeys(left, self.submit))
            self.minutes += 0.25
            assert self.minutes < 1000
        failures = {job: outcome.failure for job, outcome in outcomes.items() if outcome.failure}
        assert failures.keys() == {j.id for j in plan.jobs.values() if self.busy & set(j.hosts)}
        return failures


@pytest.fixture
def site(monkeypatch, tmp_path):
    return lambda count, busy=(): Site(monkeypatch, tmp_path, count, busy)


def test_sixteen_nodes_are_accepted_in_the_time_of_one(site):
    idle = site(16)
    idle.play("acceptance")
    jobs_of_one = sum("n00" in job.hosts for job in idle.plan.jobs.values())
    assert idle.minutes <= 1 + jobs_of_one * (JOB_MINUTES + 1)


def test_busy_nodes_cost_one_deadline_and_cannot_fill_the_cap_on_jobs(site):
    crowded = site(12, busy=range(9))
    failures = crowded.play("weekly", max_jobs=2)
    assert all("the run's `deadline` of 240 minutes" in cause for cause in failures.values())
    assert max(crowded.starts.values()) < 10
    assert 241 < crowded.minutes < 243
    assert not [job for job in crowded.read().values() if job.state == "PENDING"]


@pytest.mark.parametrize("keys", [{"deadline": 90}, {"target_defaults": {"max_wait": 90}}])
def test_a_busy_node_is_waited_for_once_and_holds_no_partner_back(site, keys):
    one_busy = site(6, busy=[2])
    failures = one_busy.play("acceptance", **keys)
    assert any(one_busy.plan.jobs[job].nodes == 2 for job in failures)
    assert max(one_busy.starts.values()) < 45
    assert 91 < one_busy.minutes < 94
