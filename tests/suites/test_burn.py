"""The burn's plan and checks, and real burns on CPU devices with faults from health_faults/."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

import gpu_stand_in
from gresbench.core.errors import CaseError
from gresbench.core.interfaces import Layout
from gresbench.measure import claims
from gresbench.measure.job import run_job
from gresbench.results import plan, records
from gresbench.results.measurement import of_record
from gresbench.suites.health.burn import PRECISIONS, faults, operands, work
from helpers import cases_of, plan_of

BURN = {"suite": "health", "model": "burn", "seconds": 1}
SHAPE = operands.Shape(700, 600, 256)  # more lines than the reference samples
INJECTOR = Path(__file__).parents[1] / "health_faults"
FRAMEWORKS = ["pytorch", "tensorflow"]


@pytest.mark.parametrize(
    ("framework", "expected"), [("pytorch", PRECISIONS), ("tensorflow", PRECISIONS[:-1])]
)
def test_every_precision_that_the_framework_has_is_planned_on_all_gpus(framework, expected):
    target = {"partition": "gpu", "devices_per_node": [1, 8], "nodes": [1, 2]}
    made = plan_of(True, targets={"t": target}, benchmarks=[BURN | {"framework": framework}])
    found = {(case.precision, case.devices, case.nodes) for case in made.cases.values()}
    assert found == {(precision, 8, 1) for precision in expected}


def test_cpus_burn_only_what_they_have():
    cases = cases_of(BURN | {"framework": "pytorch"})
    assert {case.precision for case in cases} == {"fp32", "fp16", "bf16"}


@pytest.mark.parametrize("precision", PRECISIONS)
def test_the_reference_finds_one_wrong_entry_anywhere(precision):
    given = operands.make(SHAPE, precision, 1)
    product = given.left @ given.right.T
    assert operands.wrong_entries(product, given, precision) == 0
    places = np.random.default_rng(0).integers(600, size=(4, 2))
    for place, error in zip(places, (50, -50, np.nan, np.inf), strict=True):
        spoiled = product.copy()
        spoiled[tuple(place)] += error
        assert operands.wrong_entries(spoiled, given, precision) == 1
    assert operands.wrong_entries(0 * product, given, precision) > 10_000


@pytest.mark.parametrize(
    ("precision", "dtype"),
    [("fp16", "float16"), ("bf16", "bfloat16"), ("fp8", "float8_e4m3fn")],
)
def test_operands_lose_nothing_in_their_format_and_pass_its_checks(precision, dtype, torch_session):
    import torch

    from gresbench.suites.health.burn.pytorch import Multiplier

    given, dtype = operands.make(operands.Shape(32, 16, 4096), precision, 1), getattr(torch, dtype)
    assert np.array_equal(torch.from_numpy(given.left).to(dtype).float().numpy(), given.left)
    device = Multiplier(given, dtype, torch_session.device)
    assert operands.wrong_entries(device.first(), given, precision) == 0
    device.multiply(1)
    device.flip_a_bit()
    device.multiply(2)
    assert device.tally() == (2, 1)


def test_filling_stops_short_and_leaves_room_if_memory_runs_out():
    room = iter(range(20))
    assert work.fill(lambda: next(room), 5, StopIteration) == [0, 1, 2, 3, 4]
    assert len(work.fill(lambda: next(room), 99, StopIteration)) == 12  # of 15


def test_most_of_a_gpus_memory_is_filled():
    assert 0.8 * 80 < work.copies_to_add(80 * 2**30, 2**30) < 0.9 * 80


@pytest.fixture(params=FRAMEWORKS)
def build(request):
    runner = request.getfixturevalue("torch_runner" if request.param == "pytorch" else "runner")
    (case,) = cases_of(BURN | {"framework": request.param, "precision": "fp32"})
    return lambda **changes: runner(case.varied(**changes))


def _tensor_like(tensor, values):
    return tensor.new_tensor(values) if hasattr(tensor, "new_tensor") else values


def test_a_bad_bit_in_any_copy_of_the_operands_shows(build):
    device = build()._device
    left, right = device._copies[-1]
    spoiled = np.array(left.numpy())
    spoiled.view(np.uint32)[3, 5] ^= 1 << 12
    device._copies[-1] = (left * 0 + _tensor_like(left, spoiled), right)
    before = device.tally()
    for copy in range(device.copies):
        device.multiply(copy)
    assert device.tally() == (before.checked + device.copies, before.differing + 1)


def test_a_check_that_cannot_fail_ends_the_case(build, monkeypatch):
    monkeypatch.setattr(type(build()._device), "flip_a_bit", lambda _self: None)
    with pytest.raises(CaseError, match="missed a bit that was flipped"):
        build()


def test_products_that_were_not_computed_end_the_case(build, monkeypatch):
    burn = build()
    monkeypatch.setattr(burn._device, "multiply", lambda _copy: None)
    burn.step()
    with pytest.raises(CaseError, match=r"checked \d+ of \d+ products"):
        burn.check(None)


def test_tf32_is_never_passed_in_fp32(build):
    with pytest.raises(CaseError, match="computes tf32 products in fp32") as raised:
        build(precision="tf32")
    assert raised.value.status == "unsupported"


@pytest.fixture
def burn_with(tmp_path, monkeypatch):
    """Runs a job on two CPU devices, and gives its measurement."""
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("two CPU devices need two CPUs")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(claims, "LOCK_FOLDER", tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(INJECTOR), prepend=os.pathsep)

    def measure(framework, precision, *injected):
        monkeypatch.setenv(
            "HEALTH_FAULTS", json.dumps({"burn": {"pace": 0.04, "faults": injected}})
        )
        target = {"device_kind": "cpu", "devices_per_node": 2, "cpus_per_device": 1}
        entry = BURN | {"framework": framework, "precision": precision, "seconds": 2}
        made = plan_of(targets={"t": target}, benchmarks=[entry], repeats=1).following(None)
        plan.store(made, tmp_path)
        (job,) = made.jobs.values()
        run_job(tmp_path, made, job)
        ((record,),) = records.read_run(tmp_path).values()
        assert record.status == "ok", record.message
        return of_record(record)

    return measure


@pytest.mark.slow
@pytest.mark.parametrize(
    ("framework", "precision", "injected", "found"),
    [
        ("pytorch", "bf16", {}, set()),
        ("pytorch", "fp32", {"always_one_bit": 1}, {("wrong_results", None)}),
        ("pytorch", "fp32", {"wrong": 0, "slow": 1}, {("wrong_results", 0), ("slow_device", 1)}),
        ("pytorch", "fp16", {"always_wrong": 1}, {("wrong_results", 1)}),
        ("tensorflow", "bf16", {"nan": 1, "slow": 0}, {("wrong_results", 1), ("slow_device", 0)}),
    ],
)
def test_an_injected_fault_names_its_device(burn_with, framework, precision, injected, found):
    each = ({"kind": kind, "device": device} for kind, device in injected.items())
    burn = burn_with(framework, precision, *each)
    assert {(fault.kind, fault.device) for fault in faults.find([burn], 0.25)} == found
    assert burn.metrics["wrong_results"].value == bool(injected)
    assert min(burn.record.result["device_products"]) > 10


def test_a_benchmark_can_ask_for_counters(fake_jobs, tmp_path, monkeypatch):
    (tmp_path / "lib").mkdir()
    for name, value in gpu_stand_in.environment(gpu_stand_in.build(tmp_path / "lib"), "02").items():
        monkeypatch.setenv(name, value)
    (tmp_path / "lib" / "sitecustomize.py").write_text(
        "from injection import after_import\n"
        "ask = lambda module: setattr(module.Benchmark, 'reads_counters', True)\n"
        "after_import('gresbench.core.interfaces', ask)\n"
    )
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path / 'lib'}:{INJECTOR}")
    fake_jobs.use_layout(Layout.INDEPENDENT)
    (record,) = fake_jobs.measure({}, kind="gpu", devices=2)
    replays = [
        [gpu["counters"][when]["pcie_replays"] for when in ("before", "after")]
        for gpu in record.telemetry
    ]
    assert replays == [[0, 0], [500, 1000]]


@pytest.mark.slow
def test_a_crash_keeps_its_device_with_its_facts_and_counters(fake_jobs, tmp_path, monkeypatch):
    (tmp_path / "lib").mkdir()
    for name, value in gpu_stand_in.environment(gpu_stand_in.build(tmp_path / "lib"), "02").items():
        monkeypatch.setenv(name, value)
    (tmp_path / "lib" / "sitecustomize.py").write_text(
        "from injection import after_import\n"
        "def crash_the_second(module):\n"
        "    note = module._Attempt._note_environment\n"
        "    def noted(self, session):\n"
        "        note(self, session)\n"
        "        if self._placement.only == 1:\n"
        "            raise RuntimeError('CUDA error: uncorrectable ECC error encountered')\n"
        "    module._Attempt._note_environment = noted\n"
        "after_import('gresbench.measure.attempt', crash_the_second)\n"
    )
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path / 'lib'}:{INJECTOR}")
    fake_jobs.use_layout(Layout.INDEPENDENT)
    (record,) = fake_jobs.measure({}, kind="gpu", devices=2, settles=False)
    assert (record.status, record.failed_device) == ("failed", 1)
    assert [gpu["serial"] for gpu in record.gpus] == ["1650000000002"]
    assert record.telemetry[0]["counters"]["after"]["pcie_replays"] > 0


@pytest.mark.slow
def test_a_device_never_waits_for_another_inside_its_window(torch_runner):
    (case,) = cases_of(BURN | {"framework": "pytorch", "precision": "fp32"})
    exchanged = []
    figures = torch_runner(case).harness.run(lambda value: exchanged.append(value) or value)
    assert exchanged == [0.0], "only to start together"
    assert figures.result["elapsed_seconds"] >= BURN["seconds"]
