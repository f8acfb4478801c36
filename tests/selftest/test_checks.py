"""Each check, on made-up evidence: first of a healthy node, and then with one fault."""

from dataclasses import replace

import pytest

from gresbench.core.jobs import Target
from gresbench.machine.activity import Activity
from gresbench.selftest.evidence import Evidence
from gresbench.selftest.plan import make_plan
from gresbench.selftest.verdicts import CHECKS, judge
from helpers import a_record

H100 = "NVIDIA H100 80GB HBM3"
ERRORS = {
    "fp32": {"usual": 4e-7, "tiny": 4e-7},
    "tf32": {"usual": 3e-4, "tiny": 3e-4},
    "fp16": {"usual": 3.6e-4, "tiny": 1.0},
    "bf16": {"usual": 2.9e-3, "tiny": 2.9e-3},
}
RATES = {"fp32": 52e3, "tf32": 400e3, "fp16": 780e3, "bf16": 790e3, "any": 3000}


def found_by(case):
    if case.model == "load":
        return {"step_seconds": [0.05, 0.1] * 40, "elapsed_seconds": 6.0, "wall_seconds": 6.01}
    if case.model == "rounding":
        errors = ERRORS[case.precision]
        return {"rounding_errors": {"matrix product": errors, "convolution": errors}}
    if case.model == "replicas":
        return {"first_weights_digest": "first", "rank_weights_digests": ["last"] * case.devices}
    return {}


def node(devices=2, kind="gpu", name=H100, rates=RATES, **card):
    """What the self-test would see of a healthy node."""
    target = Target("local", kind, [1, devices])
    plan, records, activity = make_plan("made-up", target, "pytorch"), [], {}
    card = {"memory_bytes": 80 * 2**30, "power_limit_watts": 700} | card
    for job in plan.jobs.values():
        for key in job.keys:
            case = plan.cases[key.case_id]
            used = range(key.on_device or 0, (key.on_device or 0) + case.devices)
            record = a_record(
                case,
                target=target,
                kind=kind,
                device=name,
                job=job.name,
                attempt=f"{len(records):02}",
                on_device=key.on_device,
                status="oom" if case.model == "exhaustion" else "ok",
                rate=rates[case.precision],
                found=found_by(case),
                hardware=[{"gpus": [card | {"uuid": f"GPU-{number}"} for number in used]}],
                telemetry=[{"energy_joules": 3600.0} for _ in used],
            )
            records.append(record)
            activity[record.attempt] = [
                Activity(f"GPU-{n}", *((0.99, 610.0) if n in used else (0.0, 70.0)), True)
                for n in range(devices)
            ]
    return Evidence(records, [], activity, None if kind == "gpu" else "there is no GPU")


def last_of(evidence, model, precision=None):
    cases = (record for record in reversed(evidence.records) if record.case.model == model)
    return next(record for record in cases if precision in (None, record.case.precision))


def changed(evidence, model, precision=None, *, found=None, **fields):
    """Changes the last such record. `found` changes keys of its result."""
    old = last_of(evidence, model, precision)
    if found:
        fields["result"] = old.result | found
    if fields.get("status", "ok") != "ok":
        fields = {"result": None, "message": "made-up cause"} | fields
    records = [replace(old, **fields) if record is old else record for record in evidence.records]
    return replace(evidence, records=records)


def watched(evidence, model, number, **fields):
    """Changes what one GPU did during the last such record."""
    attempt = last_of(evidence, model).attempt
    gpus = list(evidence.activity[attempt])
    gpus[number] = replace(gpus[number], **fields)
    return replace(evidence, activity={**evidence.activity, attempt: gpus})


def said(check, evidence):
    verdict = judge(check, evidence)
    return f"{verdict.status}: {verdict.message}"


def statuses(evidence):
    return {check: judge(check, evidence).status for check in CHECKS}


def test_a_healthy_node_passes_every_check():
    assert set(statuses(node()).values()) == {"passed"}


@pytest.mark.parametrize(
    ("evidence", "skipped"),
    [
        (node(devices=1), {"replicas"}),
        (node(kind="cpu"), {"devices", "energy", "rates"}),
        (replace(node(), no_telemetry="no NVML"), {"devices", "energy"}),
    ],
)
def test_what_cannot_be_measured_is_skipped(evidence, skipped):
    wanted = {check: "skipped" if check in skipped else "passed" for check in CHECKS}
    assert statuses(evidence) == wanted


@pytest.mark.parametrize("check", CHECKS)
def test_no_check_passes_without_its_measurements(check):
    healthy = node()
    assert "failed: it was not measured" in said(check, Evidence([]))
    some_left = replace(healthy, unmeasured=[record.case for record in healthy.records])
    assert "failed: it was not measured" in said(check, some_left)
    broken = [record.ending("wrong_device", "no GPU", result=None) for record in healthy.records]
    verdict = judge(check, replace(healthy, records=broken))
    assert verdict.status == "failed"
    assert "ended as wrong_device: no GPU (see logs/001-0000/local/" in verdict.message


@pytest.mark.parametrize(
    ("found", "cause"),
    [
        ({"elapsed_seconds": 5.5}, "the timer gave 5.500 s for the window, but a synchronised"),
        ({"step_seconds": [0.001, 0.002] * 40}, "the timer gave 0.120 s for its steps"),
        ({"step_seconds": [0.075, 0.075] * 40}, "twice the work took 1.00 times as long"),
        ({"step_seconds": [0.1, 0.05] * 40}, "twice the work took 0.50 times"),  # a step late
        ({"step_seconds": [0.0, 0.15] * 40}, "twice the work took inf times"),
    ],
)
def test_a_wrong_timer_fails(found, cause):
    assert f"failed: on GPU 1 {cause}" in said("timer", changed(node(), "load", found=found))


def test_a_few_slow_steps_do_not_fail_the_timer():
    steps = [0.05, 0.1] * 36 + [0.3, 0.1, 0.05, 0.15]
    assert "passed" in said("timer", changed(node(), "load", found={"step_seconds": steps}))


@pytest.mark.parametrize("operation", ["matrix product", "convolution"])
@pytest.mark.parametrize(("asked", "real"), [(a, b) for a in ERRORS for b in ERRORS if a != b])
def test_any_other_format_in_either_operation_fails(operation, asked, real):
    errors = last_of(node(), "rounding", asked).result["rounding_errors"]
    found = {"rounding_errors": errors | {operation: ERRORS[real]}}
    verdict = said("precision", changed(node(), "rounding", asked, found=found))
    assert verdict.startswith(f"failed: with precision {asked} ")
    assert f"a {operation} has the error of {real}:" in verdict


@pytest.mark.parametrize(("usual", "tiny"), [(None, None), (1.0, 1.0), (5e-5, 5e-5), (3e-4, 0.5)])
@pytest.mark.parametrize("asked", ERRORS)
def test_an_error_that_no_format_has_fails(asked, usual, tiny):
    found = {"rounding_errors": {"convolution": {"usual": usual, "tiny": tiny}}}
    verdict = judge("precision", changed(node(), "rounding", asked, found=found))
    assert verdict.status == "failed"
    assert "no known format" in verdict.message


def test_only_tf32_may_be_recorded_as_another_precision():
    def recorded_as(asked, real):
        found, observed = {"rounding_errors": {"convolution": ERRORS[real]}}, {"precision": real}
        return said("precision", changed(node(), "rounding", asked, found=found, observed=observed))

    assert recorded_as("tf32", "fp32").startswith("passed")
    assert "tf32 (runs as fp32 here" in recorded_as("tf32", "fp32")
    assert recorded_as("fp32", "tf32") == "failed: fp32 was asked for, but the record says tf32"


def test_a_refused_format_is_named_and_a_refused_fp32_fails():
    verdict = judge("precision", changed(node(), "rounding", "bf16", status="unsupported"))
    assert verdict.status == "passed"
    assert verdict.message.endswith("bf16 is refused here, and was not tested")
    assert "failed" in said("precision", changed(node(), "rounding", "fp32", status="unsupported"))


@pytest.mark.parametrize(
    ("digests", "cause"),
    [
        (["last", "other"], "different weights"),
        (["first", "first"], "did not change the weights"),
        ([None, None], "only 0 of 2 replicas"),
        (["last"], "only 1 of 2 replicas"),
    ],
)
def test_replicas_fail_unless_all_reached_the_same_new_weights(digests, cause):
    evidence = changed(node(), "replicas", found={"rank_weights_digests": digests})
    assert said("replicas", evidence).startswith("failed")
    assert cause in said("replicas", evidence)


@pytest.mark.parametrize(
    ("model", "number", "utilisation", "verdict"),
    [
        ("load", 1, 0.03, "failed: GPU 1 was only 3% busy while only GPU 1 was to work"),
        ("load", 0, 0.97, "failed: GPU 0 was 97% busy while only GPU 1 was to work"),
        ("replicas", 1, 0.0, "failed: GPU 1 was only 0% busy while all GPUs were to train"),
        ("load", 0, None, "skipped: NVML gave no utilisation for GPU 0"),
    ],
)
def test_devices_must_be_busy_just_when_they_are_in_use(model, number, utilisation, verdict):
    evidence = watched(node(), model, number, utilisation=utilisation)
    assert said("devices", evidence).startswith(verdict)


def test_a_record_that_names_another_gpu_fails():
    evidence = changed(node(), "load", hardware=[{"gpus": [{"uuid": "GPU-0"}]}])
    assert said("devices", evidence).startswith("failed: GPU 0 was only 0% busy")
    evidence = changed(node(), "load", hardware=[{"gpus": [{"uuid": "GPU-9"}]}])
    evidence = watched(evidence, "load", 1, utilisation=0.0)
    assert said("devices", evidence).endswith("the record named GPU-9")


@pytest.mark.parametrize(
    ("joules", "verdict"),
    [
        (3300.0, "passed: within 10.0%"),
        (1800.0, "failed: the record has 1800 J for GPU 1, and its power read 610 W for 6.0 s"),
        (4400.0, "failed: the record has 4400 J"),
        (None, "failed: the record has no energy for GPU 1"),
    ],
)
def test_energy_is_held_against_power(joules, verdict):
    evidence = changed(node(), "load", telemetry=[{"energy_joules": joules}])
    assert said("energy", evidence).startswith(verdict)


def test_energy_needs_both_a_counter_and_readings():
    no_counter = watched(node(), "load", 1, counts_energy=False)
    assert said("energy", no_counter).startswith("skipped: GPU 1 has no energy counter")
    no_readings = watched(node(), "load", 1, sampled_watts=None)
    assert said("energy", no_readings) == "skipped: NVML gave no power readings for GPU 1"


@pytest.mark.parametrize(
    ("model", "status", "cause"),
    [
        ("exhaustion", "ok", "a request for more memory than any device has did not fail"),
        ("exhaustion", "failed", "oom was expected, but the case exhaustion (fp32) ended as fail"),
        ("rounding", "oom", "after running out of memory, the case rounding (fp32) ended as oom"),
    ],
)
def test_out_of_memory_must_be_classed_and_survived(model, status, cause):
    evidence = changed(node(), model, "fp32", status=status)
    assert said("out_of_memory", evidence).startswith(f"failed: {cause}")


def test_a_job_that_stops_at_out_of_memory_fails():
    others = [record for record in node().records if record.case.model != "rounding"]
    assert said("out_of_memory", Evidence(others)).startswith("failed: the job ran no case after")


def scaled(factor):
    return {precision: factor * rate for precision, rate in RATES.items()}


MI300X = {"fp32": 100e3, "tf32": 330e3, "fp16": 640e3, "bf16": 668e3, "any": 3600}
SLICE = f"{H100} MIG 1g.10gb"


@pytest.mark.parametrize(
    ("card", "verdict"),
    [
        ({}, "passed: GPU 0 against the peaks of H100 SXM: fp32 52.0 TFLOP/s (78%); tf32"),
        ({"name": "AMD Instinct MI300X", "rates": MI300X, "memory_bytes": None}, "passed"),
        ({"rates": RATES | {"fp32": 400e3}}, "failed: fp32 400.0 TFLOP/s is 597% of the peak"),
        ({"rates": RATES | {"bf16": 50e3}}, "failed: bf16 50.0 TFLOP/s is 5% of the peak"),
        ({"rates": RATES | {"any": 9000}}, "failed: memory 9,000 GB/s is 269% of the peak"),
        ({"rates": RATES | {"any": 900}}, "failed: memory 900 GB/s is 27% of the peak"),
        ({"rates": scaled(0.25)}, "failed"),
        ({"rates": scaled(0.25), "power_limit_watts": 300}, "passed"),
        ({"rates": scaled(1 / 7), "name": SLICE}, "skipped: this is a part of a card"),
        ({"rates": scaled(1 / 8), "memory_bytes": 10**10}, "skipped: this is a part of a card"),
        ({"rates": scaled(3), "name": SLICE}, "failed"),
        ({"name": "Made-up"}, "skipped: no rated peaks are known for Made-up, which gave fp32 52"),
    ],
)
def test_rates_are_held_against_the_peaks(card, verdict):
    assert said("rates", node(**card)).startswith(verdict)


def test_a_rate_is_judged_in_the_precision_that_was_computed():
    evidence = node(rates=RATES | {"tf32": 52e3})
    assert said("rates", evidence).startswith("failed: tf32")
    evidence = changed(evidence, "gemm", "tf32", observed={"precision": "fp32"})
    assert "tf32 (as fp32) 52.0 TFLOP/s (78%)" in said("rates", evidence)


def test_a_format_may_be_refused_only_if_the_card_lacks_it():
    rates = {"fp32": 14e3, "tf32": 14e3, "fp16": 90e3, "bf16": 1, "any": 800}
    v100 = changed(node(name="Tesla V100-SXM2-16GB", rates=rates), "gemm", status="unsupported")
    assert said("rates", v100).startswith("passed")
    assert "tf32 14.0 TFLOP/s (not rated, so not judged)" in said("rates", v100)
    h100 = changed(node(), "gemm", status="unsupported")
    assert said("rates", h100).startswith("failed: H100 SXM has bf16, but")
