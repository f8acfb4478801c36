"""Storage that is shared, full or in memory, in the gates. No figure here was measured."""

from dataclasses import replace

import pytest

import delivery
from gresbench.core.metric import Metric
from gresbench.gates import accept, compare, trend
from gresbench.suites.health.storage import work
from gresbench.suites.reporting import CROWDED
from health_site import READ

HOSTS = ["gpu01", "gpu02", "gpu03"]
FULL, BROKEN = (f"/scratch/alice {kind}: why" for kind in (work.NO_ROOM, work.IO_ERROR))


def write(folder, kind, *, rate=5, day=1, at_once=True, stopped=(), trains=True, **ending):
    records = []
    for number, host in enumerate(HOSTS):
        for repeat in (1, 2, 3):
            at = f"2027-01-{day:02}T1{repeat}:0{0 if at_once else number}"
            when = {"repeat": repeat, "started": f"{at}:00+00:00", "ended": f"{at}:40+00:00"}
            noise = 1 + (day + repeat) / 1e4
            read = delivery.measured(
                host, rate * noise, case=READ, seen={"file_system": kind}, **when
            )
            read = replace(read, metrics=[Metric("throughput", rate * noise, "GB/s", "higher")])
            if host in stopped:
                read = replace(read, result=None, metrics=[], observed=None, **ending)
            records += [read, delivery.measured(host, 1000 * noise, **when)][: 1 + trains]
    delivery.write(folder, records)
    return folder


def judge(folder, require=None):
    return accept.judge(folder, baseline=None, margin=None, require=require)


@pytest.mark.parametrize(
    ("kind", "status", "message", "verdict"),
    [
        ("nfs4", "timeout", "the job ran out of time", "unmeasured"),
        ("nfs4", "failed", BROKEN, "unmeasured"),
        ("xfs", "failed", FULL, "unmeasured"),
        ("xfs", "unsupported", "it is in memory", "unmeasured"),
        ("xfs", "failed", BROKEN, "failed"),
        ("xfs", "timeout", "the job ran out of time", "failed"),
        ("nfs4", "failed", "No such file or directory", "failed"),
    ],
)
def test_a_node_is_drained_only_for_its_own_fault(tmp_path, kind, status, message, verdict):
    found = judge(write(tmp_path / "run", kind, stopped=["gpu02"], status=status, message=message))
    assert [unit.verdict for unit in found.verdicts] == ["pass", verdict, "pass"]
    assert message in found.verdicts[1].said
    assert bool(found.drain) == (verdict == "failed")


def test_a_folder_in_memory_on_every_node_blocks_only_its_contract(tmp_path):
    folder = write(tmp_path / "run", "tmpfs", stopped=HOSTS, status="unsupported")
    found = judge(folder)
    assert found.verdict == "pass"
    assert any("/scratch/alice was not tested" in note for note in found.notes)
    (contract := tmp_path / "contract.yaml").write_text("- {case: health/storage, at_least: 1}")
    assert [outcome.verdict for outcome in judge(folder, contract).outcomes] == ["unmeasured"]
    alone = write(tmp_path / "alone", "tmpfs", stopped=HOSTS, status="unsupported", trains=False)
    assert judge(alone).verdict == "undecided"


def gates(tmp_path, kind, last, **each):
    runs = [write(tmp_path / f"w{day}", kind, day=day, **each) for day in range(1, 6)]
    runs.append(write(tmp_path / "last", kind, day=9, **each, **last))
    return (
        compare.decide(*runs[-2:], renames=[], margin=None),
        trend.decide(runs, margin=None, plot=None),
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "each", "verdict"),
    [
        ("nfs4", {}, "pass"),
        ("nfs4", {"trains": False}, "undecided"),
        ("nfs4", {"at_once": False}, "fail"),
        ("xfs", {}, "fail"),
    ],
)
def test_a_fall_counts_unless_nodes_shared_the_storage(tmp_path, kind, each, verdict):
    for decision in gates(tmp_path, kind, {"rate": 2}, **each):
        assert decision.verdict == verdict
        assert (CROWDED in " ".join(decision.lines).lower()) == (verdict != "fail")


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "verdict"), [("nfs4", "undecided"), ("xfs", "fail")])
def test_stalled_shared_storage_is_no_regression(tmp_path, kind, verdict):
    decisions = gates(tmp_path, kind, {"stopped": ["gpu02"], "status": "timeout"})
    assert [decision.verdict for decision in decisions] == [verdict, verdict]
