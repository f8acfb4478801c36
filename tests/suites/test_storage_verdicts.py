"""What is made of storage's records. No figure here was measured."""

import functools
from dataclasses import replace

import pytest

import delivery
from gresbench.core.metric import Metric
from gresbench.results.measurement import of_record
from gresbench.suites.health.storage import faults
from helpers import a_case, cases_of, run, table, write_config

FOLDER = "/scratch/alice"


@functools.cache
def case_of(test="read"):
    (case,) = cases_of({"suite": "health", "test": test, "folder": FOLDER})
    return case


def on_node(number, rate, *, kind="xfs", minute=None, test="read", wrong=0, **more):
    """Each node has a minute of its own, unless one is given."""
    at = f"2027-01-31T10:{number if minute is None else minute:02}"
    record = delivery.measured(
        f"gpu{number:02}",
        rate,
        case=case_of(test),
        seen={"file_system": kind},
        **{"started": f"{at}:00+00:00", "ended": f"{at}:40+00:00"} | more,
    )
    counted = Metric("wrong_results", wrong, "requests", "lower")
    return replace(record, metrics=[Metric("throughput", rate, "GB/s", "higher"), counted])


def nodes(*rates, first=1, **more):
    return [on_node(number, rate, **more) for number, rate in enumerate(rates, first)]


def found(records):
    every = faults.find(list(map(of_record, records)), 0.05)
    return [(fault.verdict, fault.kind, *fault.hosts) for fault in every]


def test_a_slow_disk_is_one_fault_that_names_its_folder():
    records = nodes(6, 6, 2, 5) + nodes(3, 3, 1, 3, test="checkpoint")
    (fault,) = faults.find(list(map(of_record, records)), 0.05)
    assert (fault.verdict, fault.hosts, len(fault.cases)) == ("slow", ("gpu03",), 2)
    assert fault.sentence.startswith(f"Storage in {FOLDER} is slow: 2.00 GB/s in reads, 64% below")


def test_sound_disks_may_differ_and_one_fast_disk_blames_no_other():
    assert found(nodes(6, 5, 4.7, 6.5)) == found(nodes(6, 6, 20)) == []


def test_a_disk_that_is_sometimes_fast_or_had_neighbours_is_undecided():
    erratic = nodes(6, 6, 6) + [on_node(3, 2, repeat=repeat) for repeat in (2, 3)]
    beside_others = [*nodes(6, 6), on_node(3, 2, allocation={"nodes": ["gpu03"], "shared": True})]
    assert found(erratic) == found(beside_others) == [("undecided", "slow_disk", "gpu03")]


@pytest.mark.parametrize("together", [4, 12, 15])
def test_nodes_that_share_a_file_system_at_once_are_not_blamed(together):
    crowd = nodes(*[16 / together] * together, kind="lustre", minute=0)
    assert found(crowd + nodes(*[16] * (16 - together), first=together + 1, kind="lustre")) == []


@pytest.mark.parametrize("minute", [None, 0])
def test_a_node_far_behind_on_shared_storage_is_undecided(minute):
    records = nodes(4, 4, 1, 4, kind="nfs4", minute=minute)
    assert found(records) == [("undecided", "slow_disk", "gpu03")]


def test_a_missing_mount_and_wrong_data_are_named():
    records = [*nodes(2, 2, kind="gpfs"), on_node(3, 2, kind="gpfs", wrong=1), on_node(4, 0.2)]
    assert found(records) == [
        ("failed", "wrong_results", "gpu03"),
        ("undecided", "other_file_system", "gpu04"),
    ]


def test_what_was_not_shown_is_said():
    assert faults.untested(list(map(of_record, nodes(6, 6, 6)))) == []
    records = [on_node(1, 2, kind="lustre"), on_node(1, 2, test="checkpoint", status="unsupported")]
    no_figure, alone, shared = faults.untested(list(map(of_record, records)))
    assert "no figure for checkpoints" in no_figure
    assert "not held against other nodes in reads" in alone
    assert "shared (lustre)" in shared


@pytest.mark.slow
def test_accept_names_a_slow_disk_and_no_crowded_node(tmp_path):
    delivery.write(tmp_path / "local", nodes(6, 5.3, 2, 6))
    output = run(tmp_path, "gresbench", "accept", "local", expect=1)
    assert f"Storage in {FOLDER} is slow" in output
    assert "nodename=gpu03 " in output
    crowded = nodes(4, 4, 4, 4, kind="lustre", minute=0) + nodes(*[16] * 5, first=5, kind="lustre")
    delivery.write(tmp_path / "shared", crowded)
    run(tmp_path, "gresbench", "accept", "shared")


@pytest.mark.slow
def test_the_report_sets_storage_beside_training(tmp_path):
    storage = nodes(2, 2, 2) + nodes(2, 2, 2, test="checkpoint")
    training = [delivery.measured("gpu01", 20_000, case=a_case("resnet50", devices=2))]
    for name, records, expected in (
        ("alone", storage, "9.77x the 0.205 GB/s that it needs"),
        ("both", storage + training, "1.74x the 1.15 GB/s that it needs"),
    ):
        delivery.write(tmp_path / name, records)
        run(tmp_path, "gresbench", "report", name)
        page = (tmp_path / name / "report.html").read_text()
        assert expected in page
        assert "56.0 s for a checkpoint" in page
        assert ("not measured here" in page) == (name == "alone")


@pytest.mark.slow
def test_a_run_tests_its_folders_and_publishes_neither(folder):
    entry = {"suite": "health", "framework": "pytorch", "test": "read", "data_size": "2M"}
    entry |= {"seconds": 1, "folder": ["$SECRET_DISK", "/dev/shm"]}
    target = {"device_kind": "cpu", "devices_per_node": 2, "cpus_per_device": 1}
    write_config(folder, name="disk", repeats=1, benchmarks=[entry], targets={"a": target})
    run(folder, "gresbench", "run", env={"SECRET_DISK": "/var/tmp"})
    private = folder / "results" / "disk"
    on_disk, in_memory = table(private, "measurements")
    assert (on_disk["status"], on_disk["cpus"]) == ("ok", "2")  # one process has all the node's
    assert (in_memory["status"], "is in memory" in in_memory["message"]) == ("unsupported", True)
    run(folder, "gresbench", "report", private, "--public", "--output", "public")
    (before,), (after,) = (table(copy, "storage") for copy in (private, folder / "public"))
    assert before["folder"] == "$SECRET_DISK"
    for key in ("file_system", "throughput", "unit", "fetched_share", "test"):
        assert before[key] == after[key] != ""
    for file in filter(lambda path: path.is_file(), (folder / "public").rglob("*")):
        assert not any(word in file.read_bytes() for word in (b"SECRET", b"var/tmp", b"shm-")), file
