"""Verdicts that rest on an error message, on a run and on its public copy. All are made up."""

import random
from dataclasses import replace

import pytest

import delivery
import health_site
from gresbench.gates import accept
from gresbench.report.public import copies
from gresbench.results import records, run
from gresbench.results.endings import DISK_FULL
from gresbench.suites.health.public import VOCABULARY
from gresbench.suites.health.storage import work

pytestmark = pytest.mark.slow
HOSTS = ["gpu01", "gpu02", "gpu03"]
SECRET = "/scratch/alice"


def failed(record, message, **more):
    return replace(record, status="failed", message=message, result=None, metrics=[], **more)


def verdicts_of_both(folder, made):
    """Those that are no pass, with the kinds of fault. The copy and its own copy must agree."""

    def verdicts(of, host=lambda name: name):
        found = accept.judge(of, baseline=None, margin=None)
        return found.verdict, {
            (host(v.host), v.device): (v.verdict, *(fault.kind for fault in v.faults))
            for v in found.verdicts
            if v.verdict != "pass"
        }

    for record in made:
        records.write(record, folder / "run")
    (public,), names = copies.copy([folder / "run"], folder / "public")
    assert verdicts(public) == verdicts(folder / "run", names.host)
    assert not any("alice" in path.read_text() for path in public.rglob("*.json"))
    (again,), _ = copies.copy([public], folder / "again")
    first, second = ({m.message for m in run.read(copy).measurements} for copy in (public, again))
    assert first == second
    return verdicts(folder / "run")[1]


@pytest.mark.parametrize(
    ("file_system", "said", "verdict"),
    [
        ("xfs", work.NO_ROOM, "unmeasured"),
        ("xfs", DISK_FULL, "unmeasured"),
        ("nfs4", work.IO_ERROR, "unmeasured"),
        ("xfs", work.IO_ERROR, "failed"),
        ("xfs", "is not there", "failed"),
    ],
)
def test_storage_that_is_full_or_shared_blames_no_node(tmp_path, file_system, said, verdict):
    seen = {"file_system": file_system}
    made = [delivery.measured(host, 5, case=health_site.READ, seen=seen) for host in HOSTS]
    made.append(failed(made[1], f"{SECRET} {said}: why", repeat=2))
    assert verdicts_of_both(tmp_path, made)["gpu02", None] == (verdict,)


def test_a_full_results_disk_blames_no_node_in_any_suite(tmp_path):
    made = [delivery.measured(host, 1000, repeat=n) for host in HOSTS for n in (1, 2, 3)]
    made[3] = failed(made[3], DISK_FULL)
    assert verdicts_of_both(tmp_path, made) == {("gpu02", None): ("unmeasured",)}


def test_a_full_results_disk_blames_no_network(tmp_path):
    site = run.read(health_site.write(tmp_path / "site"))
    pairs = [m.record for m in site.measurements if m.on_pair]
    made = [failed(r, DISK_FULL) if "gpu02" in r.nodes else r for r in pairs]
    assert verdicts_of_both(tmp_path, made) == {("gpu02", None): ("undecided", "no_pair")}


@pytest.mark.parametrize(
    ("said", "found"),
    [
        ("CUDA_ERROR_ECC_UNCORRECTABLE", ("failed", "ecc_uncorrected")),
        ("it has fallen off the bus", ("failed", "crashed")),
        ("CUDA error: uncorrectable NVLink error", ("failed", "crashed")),
        ("CUBLAS_STATUS_EXECUTION_FAILED", ("undecided", "crashed")),
        ("no module named torch", None),
    ],
)
def test_a_crashed_gpu_is_named(tmp_path, said, found):
    made = [health_site.burn(host, 1, random.Random(0)) for host in HOSTS]
    node = made[1].hardware[0] | {"gpus": made[1].gpus[2:3]}
    left = {"telemetry": None, "observed": {"failed_device": 2}, "hardware": [node]}
    made[1] = failed(made[1], f"{SECRET}: {said}", **left)
    assert verdicts_of_both(tmp_path, made).get(("gpu02", 2)) == found


def test_each_public_phrase_has_only_its_own_cause():
    for phrase in VOCABULARY.causes:
        assert [p for p, pattern in VOCABULARY.causes.items() if pattern.search(phrase)] == [phrase]
