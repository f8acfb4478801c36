"""`gresbench compare` and `gresbench accept`, on made-up records."""

import json
import shutil
from dataclasses import replace

import pytest

from gresbench import cli
from gresbench.core.jobs import Job
from gresbench.results import plan, records
from helpers import a_case, a_record


@pytest.fixture
def gate(tmp_path, monkeypatch, capsys):
    """Stores the runs, and returns the command's exit code, text and JSON."""
    monkeypatch.chdir(tmp_path)

    def run(command, **folders):
        for name, each in folders.items():
            for record in each:
                records.write(record, tmp_path / name)
        code = cli.main(command.split())
        file = tmp_path / "new" / f"{command.split()[0]}.json"
        return code, "".join(capsys.readouterr()), file.is_file() and json.loads(file.read_text())

    return run


def repeats(rate=100, *, count=3, noise=0.003, **more):
    return [a_record(repeat=n + 1, rate=rate * (1 + noise * (n - 1)), **more) for n in range(count)]


def fleet(*rates, **more):
    hosts = {f"gpu{n}": rate for n, rate in enumerate(rates)}
    return [each for h, r in hosts.items() for each in repeats(r, host=h, on_node=h, **more)]


def card(watts=400.0, uuid="GPU-1"):
    seen = {"pcie_width": 8, "throttle_reasons": ["sw_power_cap"]}
    node = {"name": "n", "gpus": [{"uuid": uuid, "power_limit_watts": watts}]}
    return {"kind": "gpu", "hardware": [node], "telemetry": [seen]}


@pytest.mark.parametrize(("rate", "code"), [(100, 0), (130, 0), (95, 3), (85, 1)])
def test_compare_judges_against_the_margin(gate, rate, code):
    found, _, result = gate("compare old new", old=repeats(), new=repeats(rate))
    assert found == result["exit_code"] == code
    assert result["cases"][0]["ratio"] == pytest.approx(rate / 100)


def test_a_noisy_case_is_named_with_the_repeats_that_it_needs(gate):
    code, text, result = gate("compare old new", old=repeats(), new=repeats(noise=0.05))
    assert code == 3
    assert f"Set `repeats: {result['repeats_needed']}` in the new run" in text
    assert result["repeats_needed"] > 3


def test_repeats_added_to_a_baseline_after_the_upgrade_hide_no_loss(gate):
    def under(driver, measured, first_repeat=1):
        environment = measured[0].environment | {"driver": driver}
        where = {"environment": environment, "environment_id": driver}
        where["started"] = f"2027-01-0{first_repeat}T00:00:00+00:00"
        return [replace(r, repeat=n, **where) for n, r in enumerate(measured, first_repeat)]

    old = under("550", repeats()) + under("570", repeats(85.1), first_repeat=4)
    assert gate("compare old new", old=old, new=under("570", repeats(85)))[0] == 1


def test_a_baseline_that_is_too_short_is_not_to_be_measured_after_the_change(gate):
    code, text, _ = gate("compare old new", old=repeats(count=2), new=repeats(101))
    assert code == 3
    assert "The baseline needs `repeats: 3`. Add to it only on the system as it was" in text


def test_the_gpus_of_one_job_are_not_repeats(gate):
    old, new = ([r for n in range(4) for r in repeats(v, count=2, on_device=n)] for v in (100, 50))
    code, _, result = gate("compare old new", old=old, new=new)
    assert (code, result["repeats_needed"]) == (3, 3)


@pytest.mark.parametrize(("status", "code"), [("oom", 1), ("wrong_device", 1), ("incomplete", 3)])
def test_a_case_that_is_no_longer_ok_in_one_repeat_never_passes(gate, status, code):
    new = [*repeats(), a_record(repeat=4, status=status)]
    assert gate("compare old new", old=repeats(), new=new)[0] == code


def test_a_case_that_is_absent_never_passes(gate):
    old = repeats() + repeats(case=a_case("vgg16"))
    code, text, _ = gate("compare old new", old=old, new=repeats())
    assert code == 3
    assert "absent from the new run" in text


def test_targets_of_other_names_need_a_map(gate):
    code, text, _ = gate("compare old new", old=repeats(), new=repeats(target="there"))
    assert code == 2
    assert "--map" in text
    assert gate("compare old new --map here=there")[0] == 0
    assert gate("compare old new --map here=their")[0] == 2


def test_a_run_is_no_evidence_about_itself(gate):
    assert gate("compare new new", new=fleet(100))[0] == 2
    shutil.copytree("new", "old")
    assert gate("compare old new")[0] == 3
    assert gate("accept new --baseline old")[0] == 2


def test_other_data_is_not_compared(gate):
    old, new = (
        repeats(
            case=a_case(data="sample"), dataset={"kind": "real", "fingerprint": each, "images": 9}
        )
        for each in "ab"
    )
    code, text, _ = gate("compare old new", old=old, new=new)
    assert code == 3
    assert "data sample: a -> b" in text


def test_environments_are_not_pooled(gate):
    new = [*repeats(count=2), a_record(repeat=3, device="Another")]
    assert gate("compare old new", old=repeats(), new=new)[0] == 3


def test_changes_are_listed_apart_from_what_is_unknown(gate):
    old = repeats(**card(), software={"packages": {"keras": "3"}})
    new = repeats(**card(250.0), software={"packages": {"jax": "1"}})
    _, text, result = gate("compare old new", old=old, new=new)
    assert "power limit (W): 400.0 -> 250.0" in text
    assert "package: keras: 3 -> (none)" in text
    assert {"kernel", "variable"} <= {each["what"] for each in result["unknown"]}
    assert result["cases"][0]["paired_by"] == "gpu"


def test_a_mean_over_many_nodes_does_not_hide_one_that_fell(gate):
    code, text, _ = gate("compare old new", old=fleet(*[100] * 8), new=fleet(85, *[100] * 7))
    assert code == 3
    assert "over 10% slower on gpu0" in text


def test_imported_rows_are_compared_and_marked(gate, tmp_path):
    for name, rate in (("old", 100), ("new", 80)):
        rows = "".join(f"lenet,training,1,{rate + n / 10}\n" for n in range(3))
        (tmp_path / f"{name}.csv").write_text(f"model,mode,devices,throughput\n{rows}")
        assert gate(f"import {name}.csv --into {name} --target here --precision fp32")[0] == 0
    code, text, _ = gate("compare old new")
    assert code == 1
    assert "[imported]" in text
    assert "hosts are unknown" in text
    assert gate("accept new --baseline old")[0] == 3


def test_a_file_that_cannot_be_written_does_not_hide_the_verdict(gate, tmp_path):
    (tmp_path / "file").touch()
    code, text, _ = gate("compare old new --json file/out.json", old=repeats(), new=repeats())
    assert code == 0
    assert "PASS" in text
    assert "was not written" in text


def test_a_healthy_fleet_passes_with_its_caveats(gate):
    code, text, _ = gate("accept new", new=fleet(100, 101, 99, 98))
    assert code == 0
    assert "only peers" in text
    assert "not a burn-in" in text
    assert "each_node" not in text


def test_a_slow_gpu_is_named_with_its_evidence(gate):
    rates = enumerate([100, 101, 80, 99])
    new = [r for n, v in rates for r in fleet(v, on_device=n, **card(uuid=f"GPU-{n}"))]
    code, text, _ = gate("accept new", new=new)
    assert code == 1
    for part in ("gpu0 device 2", "GPU-2", "power limit 400 W", "PCIe width 8", "sw_power_cap"):
        assert part in text


@pytest.mark.parametrize("rates", [(100, 50), (100, 100, 85, 85)])
def test_too_few_peers_or_peers_in_two_camps_decide_nothing(gate, rates):
    assert gate("accept new", new=fleet(*rates))[0] == 3


def test_a_baseline_shows_a_fault_that_every_node_shares(gate):
    assert gate("accept new", new=fleet(91, 93, 94, 92))[0] == 0
    assert gate("accept new --baseline old", old=fleet(97, 100, 103))[0] == 1


@pytest.mark.parametrize(("status", "code"), [("wrong_device", 1), ("oom", 1), ("incomplete", 3)])
def test_a_node_that_was_not_measured_never_passes(gate, status, code):
    new = [*fleet(100, 100, 100), a_record(status=status, host="gpu9", on_node="gpu9")]
    found, text, _ = gate("accept new", new=new)
    assert found == code
    assert "gpu9" in text


def test_a_node_whose_job_never_started_never_passes(gate, tmp_path):
    case = a_case()
    job = Job("here", "job@gpu3", 1, 1, [case.id], on_node="gpu3")
    planned = plan.Plan("new", None, {}, {}, {case.id: case}, {job.id: job}, [], {})
    plan.store(planned.following(None), tmp_path / "new")
    code, _, result = gate("accept new", new=fleet(100, 100, 100))
    assert (code, result["units"][3]["verdict"]) == (3, "unmeasured")


def test_a_case_too_big_for_every_node_blames_none(gate):
    new = fleet(100, 100, 100) + fleet(1, 1, 1, case=a_case("vgg16"), status="oom")
    assert gate("accept new", new=new)[0] == 0


def test_a_run_without_each_node_says_what_it_covers(gate):
    _, text, _ = gate("accept new", new=repeats())
    assert "this covers only node[1-3]" in text


def test_a_fleet_that_is_mostly_slow_does_not_pass_by_its_median(gate):
    code, text, _ = gate("accept new", new=fleet(*[70] * 5, *[100] * 3))
    assert code == 3
    assert "most may be slow" in text


def test_cases_that_the_baseline_cannot_judge_are_not_passed_by_it(gate):
    other = a_case("vgg16")
    old = [*fleet(100, 100, 100), *repeats(count=2, case=other)]
    new = [*fleet(100, 100, 100), *fleet(50, 50, 50, case=other)]
    code, text, _ = gate("accept new --baseline old", old=old, new=new)
    assert code == 3
    assert "can judge only 1 of its 2 cases" in text


def test_a_new_partition_that_lacks_memory_where_the_same_model_did_not_fails(gate):
    other = a_case("vgg16")
    old = [*fleet(100, 100, 100), *fleet(100, 100, 100, case=other)]
    new = [*fleet(100, 100, 100, target="b"), *fleet(1, 1, 1, target="b", case=other, status="oom")]
    assert gate("accept new --baseline old", old=old, new=new)[0] == 1


@pytest.mark.parametrize("prefix", ["gpu", "renamed"])
def test_one_node_that_fell_is_not_hidden_among_many(gate, prefix):
    def run(name, slow):
        rates = (70 if slow and n == 0 else 100 for n in range(64))
        return [a_record(repeat=n + 1, rate=r, host=f"{name}{n}") for n, r in enumerate(rates)]

    code, text, _ = gate("compare old new", old=run("gpu", False), new=run(prefix, True))
    assert code == 3
    assert f"over 10% slower on {prefix}0" in text


def test_nodes_that_are_no_longer_measured_are_named(gate):
    code, text, _ = gate("compare old new", old=fleet(*[100] * 6), new=fleet(*[100] * 4))
    assert code == 3
    assert "the new run leaves out gpu[4-5]" in text
    assert "the baseline measured gpu[4-5]" in gate("accept new --baseline old")[1]


def test_imports_are_no_evidence_against_their_own_public_copy(gate, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    rows = "".join(f"resnet50,training,K80,1,{rate}\n" for rate in (50.1, 50.2, 50.3))
    (tmp_path / "old.csv").write_text(f"model,mode,gpu,devices,images/s\n{rows}")
    assert gate("import old.csv --into new")[0] == gate("report new --public --tables-only")[0] == 0
    code, text, _ = gate("compare new/public new")
    assert code == 3
    assert "both runs hold the same measurements" in text


@pytest.mark.parametrize("rate", [100.05, 50])
def test_rows_of_unknown_precision_decide_nothing(gate, tmp_path, rate):
    for name, last in (("old", 100), ("new", rate)):
        rates = [100 + last / 1000] * 3 + [last]
        rows = "".join(
            f"lenet,training,1,node{at},{value + n / 10}\n"
            for at, value in enumerate(rates)
            for n in range(3)
        )
        (tmp_path / f"{name}.csv").write_text(f"model,mode,devices,host,throughput\n{rows}")
        assert gate(f"import {name}.csv --into {name} --target here")[0] == 0
    for command in ("compare old new", "accept new"):
        code, text, _ = gate(command)
        assert code == 3
        assert "the precision is not known; import it into a new run with --precision" in text


def test_a_log_that_crashed_before_its_header_stops_a_pass(gate, tmp_path):
    (tmp_path / "crash.log").write_text(
        'Traceback (most recent call last):\n  File "tf_cnn_benchmarks.py", line 68, in <module>\n'
        "tensorflow.python.framework.errors_impl.InternalError: uncorrectable ECC error\n"
    )
    assert gate("compare old new", old=repeats(), new=repeats())[0] == 0
    gate("import crash.log --into new --target here")
    code, text, _ = gate("compare old new")
    assert code == 3
    assert "uncorrectable ECC error" in text


def test_neither_a_gate_nor_import_writes_into_a_public_copy(gate, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    assert gate("report new --public --tables-only", new=fleet(100, 100, 100))[0] == 0
    before = set(tmp_path.glob("new/public/**/*"))
    (tmp_path / "old.csv").write_text("model,mode,devices,images/s\nlenet,training,1,5\n")
    assert gate("accept new/public")[0] == 0
    assert gate("import old.csv --into new/public")[0] == 2
    assert set(tmp_path.glob("new/public/**/*")) == before
