"""PyTorch's cases in real jobs on this machine, with a process for each device."""

import pytest

from gresbench.measure.job import run_job
from gresbench.results import plan, records
from helpers import plan_of

pytestmark = pytest.mark.slow
BRIEF = {"framework": "pytorch", "warmup_steps": 1, "steps": 2}
# One weight, from 0. Rank n has the target n + 1.
ONE_WEIGHT = """
import os, signal, torch

class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.zeros(1))

    def forward(self, x):
        {misbehave}
        return x * self.weight

def rank():
    return torch.distributed.get_rank() if torch.distributed.is_initialized() else 0

def build():
    return Net(), torch.ones(1, 1), torch.full((1, 1), rank() + 1.0)
"""


@pytest.fixture
def measure(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    for name in ("TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR"):  # PyTorch may have set them here
        monkeypatch.delenv(name, raising=False)

    def measure(entry, devices=2):
        target = {"device_kind": "cpu", "devices_per_node": devices}
        made = plan_of(targets={"t": target}, benchmarks=[BRIEF | entry], repeats=1).following(None)
        plan.store(made, tmp_path / "run")
        for job in made.jobs.values():
            run_job(tmp_path / "run", made, job)
        found = [records.counted(each) for each in records.read_run(tmp_path / "run").values()]
        return max(found, key=lambda record: record.attempt)

    return measure


@pytest.fixture
def one_weight(tmp_path):
    def entry(misbehave=""):
        (tmp_path / "net.py").write_text(ONE_WEIGHT.format(misbehave=misbehave))
        return {"suite": "custom", "model": "net.py:build", "batch_size": 3}

    return entry


def test_replicas_take_the_mean_of_their_gradients(measure, one_weight):
    record = measure(one_weight())
    weight = 1.5 * (1 - (1 - 2 * 1e-3) ** 3)  # after three steps of SGD towards the mean target
    loss = ((weight - 1) ** 2 + (weight - 2) ** 2) / 2
    assert record.result["last_loss"] == pytest.approx(loss, rel=1e-6)
    assert record.result["samples"] == 2 * 3 * 2, "steps x batch x devices"
    first, second = record.result["rank_weights_digests"]
    assert first == second is not None
    seen = [record.observed[key] for key in ("replicas_in_sync", "exchange", "gradient_bytes")]
    assert seen == [2, "gloo", 4]


@pytest.mark.parametrize(
    ("misbehave", "status", "message"),
    [
        ("self.weight.data += rank()", "failed", "different weights"),
        ("rank() and os.kill(os.getpid(), signal.SIGKILL)", "failed", "rank 1 on"),
        ("rank() and torch.empty(2**48)", "oom", "rank 1 on"),
    ],
)
def test_one_bad_rank_leaves_no_figure(measure, one_weight, misbehave, status, message):
    record = measure(one_weight(misbehave))
    assert (record.status, record.result) == (status, None)
    assert message in record.message


def test_the_largest_batch_is_found(measure, one_weight):
    entry = one_weight("len(x) > 8 and torch.empty(2**48)") | {"batch_size": [1, "max"]}
    record = measure(entry, devices=1)
    assert (record.status, record.case.batch_size) == ("ok", 8)


def test_compiling_is_timed_apart_and_kept_on_the_node(measure, one_weight, tmp_path):
    record = measure(one_weight() | {"compile": True})
    assert record.status == "ok", record.message
    assert record.result["compile_seconds"] > record.result["elapsed_seconds"]
    assert list(tmp_path.glob("gresbench-*/*/inductor/**/*.so"))
    assert not list((tmp_path / "run").rglob("*.so"))


def test_independent_replicas_exchange_nothing_and_ranks_agree_on_the_warm_up(measure):
    entry = {"model": "lenet", "batch_size": 4, "variable_update": "independent"}
    record = measure(entry | {"warmup_steps": None})
    assert (record.observed["exchange"], record.result["samples"]) == ("none", 2 * 4 * 2)
    assert len(record.result["warmup_seconds"]) >= 10


def test_all_reduce_gives_bus_bandwidth(measure):
    record = measure({"suite": "hardware", "model": "all_reduce", "size": "16M"})
    assert record.result["samples"] == pytest.approx(2 * 32 * 2**24 * 2 * (2 - 1) / 2 / 1e9)
    assert record.observed["exchange"] == "gloo"
