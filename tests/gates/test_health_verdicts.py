"""The health suite's faults in the gates, the report and a public copy, on made-up records."""

import json
import random
import shlex
from dataclasses import replace
from xml.etree import ElementTree

import pytest

import health_site
from delivery import nodes, write
from gresbench import cli
from gresbench.gates import accept, accept_page, compare, trend
from gresbench.report import answers, tables
from gresbench.report.public import copies
from gresbench.results import records, run

pytestmark = pytest.mark.slow
FAULTY = {
    "burns": {"gpu02": {"slow": 2}, "gpu03": {"wrong": 1}, "gpu05": {"ecc": 0}},
    "disks": {"gpu04": 0.3},
    "slow_network": {"gpu01", "gpu06"},
}
SLOW_GPU = {"burns": {"gpu02": {"slow": 2}}}
ECC = {"burns": {"gpu05": {"ecc": 0}}}
SERIAL, BUS_ID = "1650000000022", "0000:58:00.0"  # of the slow GPU


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sound")
    return [health_site.write(folder / f"w{n}", seed=n + 1) for n in range(2)]


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    return health_site.write(tmp_path_factory.mktemp("faulty") / "new", **FAULTY)


def judge(folder, required=None):
    if required:
        (folder / "contract.yaml").write_text(required)
    contract = required and folder / "contract.yaml"
    return accept.judge(folder, baseline=None, margin=None, require=contract)


def not_passed(found):
    return {(v.host, v.device): v.verdict for v in found.told if v.verdict != "pass"}


def text_of(found):
    return "\n".join(accept.decision(found).lines)


def test_a_sound_site_passes_and_is_told_what_was_not_tested(sound):
    found = judge(sound[0])
    assert (found.verdict, found.drain) == ("pass", [])
    notes = " ".join(found.notes)
    for said in ("No burn in fp8", "PCIe replays could not", "lasted 3 minutes", "not a burn-in"):
        assert said in notes
    assert "test gave a figure" not in notes


def test_a_run_without_health_tests_says_so(tmp_path):
    notes = " ".join(judge(write(tmp_path, nodes(9, 9, 9, kind="cpu"))).notes)
    for said in ("No burn test", "No links test", "No storage test", "were CPUs"):
        assert said in notes


def test_each_fault_goes_to_its_own_place(faulty):
    found = judge(faulty)
    assert not_passed(found) == {
        ("gpu02", 2): "slow",
        ("gpu03", 1): "failed",
        ("gpu04", None): "slow",
        ("gpu05", 0): "failed",
    }
    assert [(path.hosts, path.verdict) for path in found.paths] == [(("gpu01", "gpu06"), "slow")]
    drained = [shlex.split(command)[2] for command in found.drain]
    assert drained == [f"nodename=gpu0{n}" for n in (2, 3, 4, 5)]


@pytest.mark.parametrize("required", [None, "- {case: burn/ceiling/fp16, at_least: 2300000}"])
def test_a_slow_gpu_is_named_once_and_its_siblings_are_not(tmp_path, required):
    found = judge(health_site.write(tmp_path, **SLOW_GPU), required)
    assert not_passed(found) == {("gpu02", 2): "failed" if required else "slow"}
    for said in (text_of(found), accept_page.html(found, None)):
        assert SERIAL in said and BUS_ID in said
        assert "1650000000021" not in said and "below its" not in said
        assert said.count("missed requirement 1") == bool(required)


def test_every_file_names_the_gpu(tmp_path):
    folder = health_site.write(tmp_path / "run", **SLOW_GPU)
    outputs = ["--junit", str(tmp_path / "a.xml"), "--prometheus", str(tmp_path / "a.prom")]
    assert cli.main(["accept", str(folder), *outputs]) == 1
    stored = json.loads((folder / "accept.json").read_text())
    ((gpu,),) = (unit["gpus"] for unit in stored["units"] if unit["faults"])
    assert (gpu["serial"], gpu["pci_bus_id"]) == (SERIAL, BUS_ID)
    failures = ElementTree.parse(tmp_path / "a.xml").findall(".//testcase/failure")
    (failure,) = (each.get("message") for each in failures if "GFLOP/s" in each.get("message"))
    assert len(failures) == 2  # with the gate's own verdict
    lines = (tmp_path / "a.prom").read_text().splitlines()
    (series,) = (x for x in lines if x.startswith("gresbench_check_") and 'outcome="fail"' in x)
    for said in (failure, series, *stored["drain"]):
        assert SERIAL in said and BUS_ID in said


@pytest.mark.parametrize("required", [None, "- {case: node_pair, at_least: 40}"])
def test_a_slow_path_fails_the_run_and_blames_no_node(tmp_path, required):
    found = judge(health_site.write(tmp_path, slow_network={"gpu01", "gpu06"}), required)
    assert (found.verdict, not_passed(found), found.drain) == ("fail", {}, [])
    assert "Between gpu01 and gpu06" in accept_page.html(found, None)


def test_a_node_that_is_slow_with_every_partner_is_drained_alone(tmp_path):
    found = judge(health_site.write(tmp_path, slow_network={"gpu04"}))
    assert not_passed(found) == {("gpu04", None): "slow"}
    assert [shlex.split(command)[2] for command in found.drain] == ["nodename=gpu04"]


def test_disks_are_not_held_to_the_margin_of_gpus(tmp_path):
    assert judge(health_site.write(tmp_path, disks={"gpu04": 0.85})).verdict == "pass"


def test_a_burn_that_ran_in_no_precision_is_no_pass(sound, tmp_path):
    for measurement in run.read(sound[0]).measurements:
        if measurement.case != health_site.BURN:
            records.write(measurement.record, tmp_path)
    found = judge(tmp_path)
    assert set(not_passed(found).values()) == {"unmeasured"}
    assert "the burn test gave no figure" in text_of(found)


def against_the_past(sound, newest):
    return (
        compare.decide(sound[-1], newest, renames=[], margin=None),
        trend.decide([*sound, newest], margin=None, plot=None),
    )


def test_a_busy_node_is_not_measured_in_any_gate(sound, tmp_path):
    folder = health_site.write(tmp_path, busy="gpu02")
    found = judge(folder)
    assert (found.verdict, found.drain) == ("undecided", [])
    assert not_passed(found) == {("gpu02", None): "unmeasured"}
    assert f"gpu02 (h100): nothing was measured ({health_site.BUSY})\n" in text_of(found)
    for decision in against_the_past(sound, folder):
        said = "\n".join(decision.lines)
        assert decision.verdict == "undecided"
        assert "not measured" in said.lower()
        assert "fault" not in said.lower() + decision.summary


def test_a_hard_fault_fails_compare_and_trend_even_if_it_is_old(sound, tmp_path):
    old = [health_site.write(tmp_path / f"w{n}", seed=n, **ECC) for n in (1, 2)]
    newest = health_site.write(tmp_path / "new", **ECC)
    for decision in (*against_the_past(sound, newest), *against_the_past(old, newest)):
        assert decision.verdict == "fail"
        (check,) = (check for check in decision.checks if check.outcome == "fail")
        assert check.labels["serial"] == "1650000000050"


def test_a_slow_gpu_counts_against_the_past_only_if_it_is_new(sound, tmp_path):
    old = [health_site.write(tmp_path / f"w{n}", seed=n, **SLOW_GPU) for n in (1, 2)]
    newest = health_site.write(tmp_path / "new", **SLOW_GPU)
    for decision in against_the_past(sound, newest):
        assert decision.verdict != "pass"
        assert "\n".join(decision.lines).count(SERIAL) == 1
    assert [decision.verdict for decision in against_the_past(old, newest)] == ["pass", "pass"]


def test_the_report_lists_the_faults_and_ranks_nothing(faulty):
    built = tables.build(faulty)
    assert list(built.findings["kind"]) == ["fault"] * 5
    assert any(SERIAL in said for said in built.findings["finding"])
    (headline,) = answers.headline(built)
    assert "burn, links and storage tests ran on 6 nodes, and found 5 faults" in headline
    assert built.comparison.empty and built.summary["share_of_ceiling"].isna().all()
    worst = built.of_suites["health"].set_index("case")["worst_place"]
    assert worst[health_site.PAIR.name] == "gpu01,gpu06"


def test_a_public_copy_gets_the_same_verdicts_and_names_nothing(faulty, tmp_path):
    (public,), names = copies.copy([faulty], tmp_path)
    found, private = judge(public), judge(faulty)
    expected = {(names.host(host), at): v for (host, at), v in not_passed(private).items()}
    assert not_passed(found) == expected
    assert [set(path.hosts) for path in found.paths] == [{names.host("gpu01"), names.host("gpu06")}]
    assert found.notes[-3:] == private.notes[-3:]
    assert not names.unlisted_metrics
    stored = " ".join(f"{file} {file.read_text()}" for file in public.rglob("*.json"))
    for secret in ("gpu0", "alice", "scratch", "16500000"):
        assert secret not in stored


def test_the_fingerprint_covers_the_counters(tmp_path):
    when = {"started": "2027-01-04T02:00:00+00:00"}
    made = (
        health_site.write(tmp_path / name, **when, **more) for name, more in (("a", {}), ("b", ECC))
    )
    pages = (accept_page.html(judge(folder), None) for folder in made)
    assert len({page.partition("fingerprint <code>")[2][:16] for page in pages}) == 2


@pytest.mark.parametrize(("count", "verdict"), [(9, "pass"), (1, "undecided")])
def test_pairs_alone_pass_their_nodes_if_there_are_others(sound, tmp_path, count, verdict):
    for measurement in [m for m in run.read(sound[0]).measurements if m.on_pair][:count]:
        records.write(measurement.record, tmp_path)
    found = judge(tmp_path)
    assert found.verdict == verdict
    assert "without `each_node`" not in " ".join(found.notes)


def test_a_device_without_a_card_still_says_whether_its_node_was_shared(tmp_path):
    for measurement in run.read(health_site.write(tmp_path / "a", **SLOW_GPU)).measurements:
        allocation = measurement.record.allocation | {"shared": False}
        bare = replace(measurement.record, hardware=None, allocation=allocation)
        records.write(bare, tmp_path / "b")
    (slow,) = (unit for unit in judge(tmp_path / "b").verdicts if unit.faults)
    assert (slow.device, slow.gpus, slow.shared_node) == (2, [], False)


def changed(source, folder, change):
    for measurement in run.read(source).measurements:
        records.write(change(measurement.record), folder)
    return folder


def test_a_precision_that_fits_on_no_node_is_no_pass(sound, tmp_path):
    def full(record):
        return replace(record, status="oom") if record.case == health_site.FP8 else record

    found = judge(changed(sound[0], tmp_path, full))
    assert (set(not_passed(found).values()), found.drain) == ({"unmeasured"}, [])


def test_the_gpu_that_crashed_the_burn_is_named(sound, tmp_path):
    def crash(record):
        if (record.case, record.on_node) != (health_site.BURN, "gpu02"):
            return record
        node = record.hardware[0] | {"gpus": record.gpus[2:3]}
        left = {"result": None, "metrics": [], "telemetry": None, "observed": {"failed_device": 2}}
        return record.ending("failed", "CUDA error: uncorrectable ECC", hardware=[node], **left)

    found = judge(changed(sound[0], tmp_path, crash))
    assert not_passed(found)["gpu02", 2] == "failed"
    assert SERIAL in text_of(found) and BUS_ID in text_of(found)


def burns_of(folder, shares, **more):
    """Each node's burn runs at its share of the usual rate."""
    for at, (host, share) in enumerate(zip(health_site.HOSTS, shares, strict=False)):
        for repeat in (1, 2, 3):
            record = health_site.burn(host, repeat, random.Random(f"{folder.name}{at}{repeat}"))
            result = record.result | {"samples": record.result["samples"] * share}
            result["device_rates"] = [rate * share for rate in result["device_rates"]]
            rate, wrong = record.metrics
            metrics = [replace(rate, value=rate.value * share), wrong]
            made = replace(record, result=result, metrics=metrics, run=folder.name, **more)
            records.write(made, folder)
    return folder


@pytest.mark.parametrize(
    ("shares", "verdict"),
    [((0.93, 1, 1, 1), "pass"), ((0.85, 1, 1, 1), "fail"), ((1, 1), "undecided")],
)
def test_the_burns_own_limit_decides_among_peers(tmp_path, shares, verdict):
    assert judge(burns_of(tmp_path, shares)).verdict == verdict


def test_a_gpu_that_the_burn_compared_with_no_other_is_no_pass(tmp_path):
    for device in range(3):
        burns_of(tmp_path, [1], on_device=device)
    assert judge(tmp_path).verdict == "undecided"


@pytest.mark.parametrize(("share", "verdict"), [(1, "pass"), (0.8, "fail")])
def test_a_baseline_still_judges_the_burn(tmp_path, share, verdict):
    old, new = burns_of(tmp_path / "old", [1] * 3), burns_of(tmp_path / "new", [share] * 3)
    assert accept.judge(new, baseline=old, margin=None).verdict == verdict
