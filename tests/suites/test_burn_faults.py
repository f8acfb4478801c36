"""From made-up results of single devices, through joining them, to faults and tables."""

from dataclasses import replace

import pytest

from gresbench.machine.counters import NAMES
from gresbench.results.measurement import of_record
from gresbench.suites.health.burn import faults, join, report
from gresbench.suites.health.report import SECTIONS
from helpers import a_record, plan_of
from made_up_links import of_node

MARGIN = 0.05
CARD = {"uuid": None, "max_pcie_generation": 5, "max_pcie_width": 16}
COUNTS = dict.fromkeys(NAMES, 0) | {"nvlinks_up": 18}
LOADED = {"throttle_reasons": ["sw_power_cap"], "pcie_generation": 5, "pcie_width": 16}


def case_of(devices=4, precision="bf16", seconds=180):
    entry = {"suite": "health", "model": "burn", "framework": "pytorch"}
    target = {"partition": "gpu", "devices_per_node": devices}
    entry |= {"precision": precision, "seconds": seconds}
    (case,) = plan_of(True, targets={"t": target}, benchmarks=[entry]).cases.values()
    return case


def process(rate=100.0, steps=(1.0,) * 180, digest="a", differing=0, entries=0):
    return {
        "samples": rate * sum(steps),
        "elapsed_seconds": sum(steps),
        "step_seconds": list(steps),
        "products": 1000,
        "differing_products": differing,
        "wrong_entries": entries,
        "first_digest": digest,
        "operand_bytes": 2**30,
    }


def gpu(before=None, after=None, **readings):
    counters = {"before": COUNTS | (before or {}), "after": COUNTS | (before or {}) | (after or {})}
    return LOADED | {"counters": counters} | readings


def hot(share, samples=900):
    return gpu(throttle_reasons=["sw_thermal_slowdown"], sw_thermal_share=share, samples=samples)


def burn(*processes, host="n1", gpus=None, repeat=1, card=CARD, model="Made-up", **settings):
    processes = processes or [process()] * 4
    case = case_of(len(processes), **settings)
    result, metrics = join.join(case, processes[0], processes)
    record = a_record(
        case,
        kind="gpu",
        device=model,
        host=host,
        repeat=repeat,
        found=result,
        metrics=metrics,
        hardware=[{"name": host, "gpus": [card] * len(processes)}],
        telemetry=gpus or [gpu()] * len(processes),
    )
    return of_record(record)


def at_rates(*rates, **more):
    return burn(*map(process, rates), **more)


def named(*burns):
    return [(f.verdict, f.kind, *f.hosts, f.device) for f in SECTIONS.faults(burns, MARGIN)]


def test_a_sound_fleet_with_the_normal_spread_has_no_fault():
    burns = [at_rates(100, 97, 94, 102, host=f"n{number}") for number in range(4)]
    assert named(*burns) == []
    assert faults.untested(burns) == ["No burn in fp32, tf32, fp16, fp8 was planned."]


def test_the_nodes_rate_is_the_sum_though_devices_end_apart():
    measured = burn(process(100, [1.0] * 180), process(50, [1.1] * 180))
    assert measured.record.throughput == pytest.approx(150)
    assert measured.metrics["slowest_device"].value == pytest.approx(50)


@pytest.mark.parametrize(
    ("devices", "wrong", "blamed"),
    [
        ([{}, {}, {"differing": 3}], 3, [2]),
        ([{}, {"digest": "b"}, {}], 1, [1]),
        ([{"digest": "b", "entries": 1}, {}], 1, [0]),
        ([{"digest": "b", "differing": 1000}, {}], 1001, [0]),
        ([{"entries": 2}, {"entries": 2}, {"digest": "b"}], 2, [0, 1]),
        ([{"entries": 2}] * 2, 2, [0, 1]),
        ([{"entries": 2}], 1, [0]),
        ([{}, {"digest": "b"}], 1, [None]),
        ([{}, {}, {"digest": "b"}, {"digest": "b"}], 1, [None]),
    ],
)
def test_who_is_blamed_for_wrong_results(devices, wrong, blamed):
    measured = burn(*(process(**each) for each in devices))
    assert measured.metrics["wrong_results"].value == wrong
    assert named(measured) == [("failed", "wrong_results", "n1", device) for device in blamed]


def test_one_cause_is_one_fault_with_its_worst_evidence():
    burns = [at_rates(100, 85, precision="fp16"), at_rates(100, 60, precision="bf16")]
    (fault,) = faults.find(burns, MARGIN)
    assert (fault.device, fault.cases) == (1, tuple(each.case.name for each in burns))
    assert (
        fault.sentence == "It ran bf16 at 60.0 GFLOP/s, 40% below the node's other devices (100)."
    )


def test_a_device_that_is_slow_in_only_some_repeats_is_undecided():
    burns = [at_rates(100, rate, repeat=n) for n, rate in enumerate((80, 99, 80), 1)]
    assert named(*burns) == [("undecided", "slow_device", "n1", 1)]
    assert named(*burns[:2], at_rates(100, 99, repeat=3)) == []


@pytest.mark.parametrize(
    ("rates", "found"),
    [((93, 86), ("slow_device", "n1", 1)), ((80, 81), ("slow_devices", "n1", None))],
)
def test_the_fleet_shows_what_siblings_hide(rates, found):
    others = [at_rates(100, 100, host=host) for host in ("n2", "n3")]
    assert named(at_rates(*rates)) == []
    assert named(at_rates(*rates), *others) == [("slow", *found)]


def test_the_fall_is_from_the_first_minute_to_the_last():
    measured = burn(process(), process(steps=[1.0] * 60 + [1.1] * 60 + [1.25] * 48))
    row = report.tables([measured], [])["burn"].iloc[1]
    assert (row["span_seconds"], row["fall"]) == (60, pytest.approx(0.2))
    assert named(measured) == [("slow", "falling_rate", "n1", 1)]


def test_a_short_burn_has_shorter_spans_and_its_fall_is_not_judged():
    measured = burn(process(steps=[1.0] * 3 + [2.0] * 3), seconds=9)
    row = report.tables([measured], [])["burn"].iloc[0]
    assert (row["span_seconds"], row["fall"]) == (3, pytest.approx(0.5))
    assert named(measured) == []
    assert "too short" in " ".join(faults.untested([measured]))


@pytest.mark.parametrize(
    ("odd", "found"),
    [
        (gpu(after={"ecc_uncorrected": 1}), ("failed", "ecc_uncorrected")),
        (gpu(before={"ecc_uncorrected": 1}), ("failed", "ecc_uncorrected")),
        (gpu(after={"ecc_corrected": 10_000}), None),
        (gpu(after={"ecc_corrected": 10_001}), ("failed", "ecc_corrected")),
        (gpu(before={"rows_uncorrected": 511}), None),
        (gpu(before={"rows_uncorrected": 512}), ("failed", "remapped_rows")),
        (gpu(after={"remap_pending": 1}), ("failed", "remapped_rows")),
        (gpu(after={"remap_failed": 1}), ("failed", "remapped_rows")),
        (gpu({"pcie_replays": 5000}, {"pcie_replays": 5092}), None),  # 1.92 x 16 lanes x 3 minutes
        (gpu(after={"pcie_replays": 93}), ("failed", "pcie_replays")),
        (gpu(pcie_width=8), ("undecided", "pcie_link")),
        (gpu(pcie_generation=3), ("undecided", "pcie_link")),
        (gpu(after={"nvlinks_up": 17}), ("failed", "nvlink_down")),
        (gpu(before={"nvlinks_up": 0}), ("undecided", "nvlink_down")),
        (gpu(before={"nvlink_replays": 4}), None),
        (gpu(after={"nvlink_recoveries": 1}), ("failed", "nvlink_errors")),
        (gpu(after={"nvlink_crc_errors": 18_000}), None),
        (gpu(after={"nvlink_crc_errors": 18_001}), ("failed", "nvlink_errors")),
        (gpu(throttle_reasons=["sw_thermal_slowdown"]), ("undecided", "throttled")),
        (hot(0.03), ("slow", "throttled")),
        (hot(0.02), None),
        (hot(0.1, samples=10), None),
        (gpu(throttle_reasons=["hw_power_brake_slowdown"]), ("failed", "throttled")),
    ],
)
def test_the_limits_of_counters_and_readings(odd, found):
    expected = [(*found, "n1", 2)] if found else []
    assert named(burn(gpus=[gpu(), gpu(), odd, gpu()])) == expected


def test_what_every_node_has_by_design_is_said_but_is_no_fault():
    odd = gpu(before={"nvlinks_up": 0}, pcie_width=8)
    burns = [burn(host=f"n{number}", gpus=[gpu(), gpu(), gpu(), odd]) for number in range(3)]
    assert named(*burns) == []
    said = " ".join(faults.untested(burns))
    assert "No NVLink was up on 3 of 12 GPUs" in said
    assert "full generation and width on 3 of 12 GPUs" in said


def test_what_a_gpu_does_not_offer_is_not_tested():
    measured = burn(
        gpus=[gpu(), gpu(before={"ecc_corrected": None, "ecc_uncorrected": None}), gpu(), {}]
    )
    lacking = of_record(a_record(case_of(precision="fp8"), status="unsupported", kind="gpu"))
    assert named(measured, lacking) == [("undecided", "unread_counters", "n1", at) for at in (1, 3)]
    said = faults.untested([measured, lacking])
    assert "ECC errors could not be read on 2 of 4 GPUs." in said
    assert "Throttle reasons could not be read on 1 of 4 GPUs." in said
    assert "No burn in fp8 on devices that lack such arithmetic." in said
    column = report.tables([measured], [])["burn"]["new_ecc_corrected"]
    assert column.isna().tolist() == [False, True, False, True]


def fleet(count, gpus, **more):
    return [burn(host=f"n{number}", gpus=gpus, **more) for number in range(count)]


def linked(*counts):
    return [
        gpu(before={"nvlinks_up": up, "nvlinks_down": (max(counts) or 18) - up}) for up in counts
    ]


def test_counters_that_no_gpu_gives_are_no_fault():
    assert named(*fleet(3, [{}] * 4)) == []


def test_a_node_without_counters_among_nodes_with_them_is_undecided():
    found = named(burn(host="bare", gpus=[{}] * 4), *fleet(2, None))
    assert found == [("undecided", "unread_counters", "bare", at) for at in range(4)]


@pytest.mark.parametrize(
    ("model", "counts", "nodes", "verdicts"),
    [
        ("NVIDIA H100 80GB HBM3", (18, 18, 18, 12), 3, ["failed"] * 3),
        ("NVIDIA A100-SXM4-80GB", (12, 12, 12, 0), 3, ["failed"] * 3),
        ("NVIDIA H200", (0, 0, 0, 0), 3, ["undecided"] * 12),
        ("NVIDIA H200 NVL", (0, 0, 0, 0), 3, []),
        ("NVIDIA GH200 480GB", (0, 0, 0, 0), 3, []),
        ("NVIDIA A100 80GB PCIe", (12, 12, 12, 8), 3, ["undecided"] * 3),
        ("NVIDIA A100 80GB PCIe", (12, 12, 0, 0), 1, ["undecided"] * 2),
        ("NVIDIA A100 80GB PCIe", (12, 12, 0, 0), 2, []),
    ],
)
def test_nvlinks_that_are_down_alike_on_every_node(model, counts, nodes, verdicts):
    burns = fleet(nodes, linked(*counts), model=model)
    assert [fault[:2] for fault in named(*burns)] == [(v, "nvlink_down") for v in verdicts]
    said = " ".join(faults.untested(burns))
    assert ("No NVLink was up" if 0 in counts else "Some NVLinks were down on 3 of 12") in said


def test_another_node_shows_that_a_slot_can_do_more():
    odd = burn(gpus=[gpu(), gpu(), gpu(), gpu(before={"nvlinks_up": 0}, pcie_width=8)])
    found = named(odd, burn(host="n2"))
    assert found == [("slow", "pcie_link", "n1", 3), ("failed", "nvlink_down", "n1", 3)]


def test_a_limit_in_the_bios_is_noted_on_all_nodes_and_a_fault_on_one():
    card = CARD | {"max_pcie_generation": 4, "card_pcie_generation": 5}
    capped = fleet(3, [gpu(pcie_generation=4)] * 4, card=card)
    assert named(*capped) == []
    assert "limited in the BIOS" in " ".join(faults.untested(capped))
    assert named(capped[0], burn()) == [("slow", "pcie_link", "n0", at) for at in range(4)]


def test_brief_throttling_counts_only_with_a_fall():
    assert "briefly throttled 1 of 1" in " ".join(
        faults.untested([burn(process(), gpus=[hot(0.01)])])
    )
    falling = burn(process(steps=[1.0] * 90 + [1.08] * 90), gpus=[hot(0.01)])
    assert named(falling) == [("slow", "throttled", "n1", 0)]


def test_a_precision_without_a_figure_is_listed():
    full = of_record(a_record(case_of(precision="fp8"), status="oom", kind="gpu"))
    assert "The burn in fp8 gave no figure: it ran out of memory." in faults.untested(
        [burn(), full]
    )


def test_burns_without_a_figure_get_one_note():
    failed = [of_record(a_record(case_of(precision=p), status="failed")) for p in ("fp32", "fp8")]
    assert "The burn in fp32 and fp8 gave no figure: it failed." in faults.untested(
        [burn(), *failed]
    )
    assert faults.untested(failed) == []


def test_errors_in_a_link_test_name_the_gpu_and_one_cause_is_said_once():
    old = {"ecc_uncorrected": 1}
    burnt = burn(gpus=[gpu(old), gpu(), gpu(), gpu()])
    seen = [gpu(old), gpu(after={"pcie_replays": 999}), gpu(after={"nvlink_replays": 1}), gpu()]
    copied = replace(of_node("n1", "host_to_device", [50] * 4), telemetry=seen)
    copied = of_record(replace(copied, target=burnt.record.target))
    kinds = ("ecc_uncorrected", "pcie_replays", "nvlink_errors")
    assert named(burnt, copied) == [("failed", kind, "n1", at) for at, kind in enumerate(kinds)]


@pytest.mark.parametrize(
    ("message", "after", "has_run", "found"),
    [
        ("CUDA error: uncorrectable ECC error", {}, False, ("failed", "ecc_uncorrected")),
        ("CUDA error: unknown error", dict.fromkeys(NAMES), False, ("failed", "crashed")),
        ("killed by SIGABRT", {"remap_pending": 1}, False, ("failed", "remapped_rows")),
        ("CUDA error: unspecified launch failure", {}, True, ("undecided", "crashed")),
        ("CUDA error: an illegal memory access", {}, False, None),
        ("ImportError: no module named torch", {}, True, None),
    ],
)
def test_a_crash_names_its_gpu_unless_the_software_may_be_the_cause(message, after, has_run, found):
    crashed = burn().record.ending(
        "failed", message, result=None, observed={"failed_device": 2}, telemetry=[gpu(after=after)]
    )
    others = [burn(host="n2")] * has_run
    assert named(of_record(crashed), *others) == ([(*found, "n1", 2)] if found else [])
