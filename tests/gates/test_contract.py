"""`gresbench accept --require`, on made-up records."""

import json
import shlex
import time
from dataclasses import replace
from pathlib import Path

import pytest

from delivery import CASE, TARGET, measured, nodes, write
from gresbench import cli
from gresbench.config import contract
from gresbench.core.errors import InputError
from gresbench.core.metric import Metric
from gresbench.gates import accept, requirement_findings, requirements
from gresbench.results.measurement import of_record
from helpers import a_case

AT_LEAST = "- {case: resnet50, at_least: 2500}"
NO_ERRORS = "- {case: resnet50, metric: wrong_results, at_most: 0}"
VGG = a_case("vgg16")


@pytest.fixture
def gate(tmp_path, monkeypatch, capsys):
    """Returns the exit code, the text and the JSON."""
    monkeypatch.chdir(tmp_path)

    def run(made, required=AT_LEAST, *more):
        write(tmp_path / "new", made)
        Path("contract.yaml").write_text(required)
        code = cli.main(["accept", "new", "--require", "contract.yaml", *more])
        file = Path("new/accept.json")
        return code, "".join(capsys.readouterr()), file.is_file() and json.loads(file.read_text())

    return run


@pytest.fixture
def read(tmp_path):
    def read_text(text):
        (tmp_path / "c.yaml").write_text(text)
        return contract.read(tmp_path / "c.yaml")

    return read_text


@pytest.fixture
def hold(read):
    """The first requirement's outcome."""
    return lambda made, text=AT_LEAST: requirements.hold(read(text), [*map(of_record, made)])[0]


def verdicts(outcome):
    return [finding.verdict for finding in outcome.findings]


def test_nodes_that_are_all_short_fail_though_their_peers_agree(gate):
    code, text, result = gate(nodes(*[2300] * 16, repeats=1))
    assert code == 1
    assert {(u["verdict"], u["peers"]["verdict"]) for u in result["units"]} == {("failed", "pass")}
    assert "throughput at least 2,500 images/s in 'resnet50': 16 checks failed" in text
    assert shlex.split(*result["drain"]) == [
        *("scontrol", "update", "nodename=gpu[01-16]", "state=drain"),
        "reason=missed requirement 1 (gresbench accept delivery)",
    ]


def test_one_node_passes_on_the_contract_alone_and_is_told_what_that_leaves_out(gate):
    code, text, result = gate(nodes(2600) + nodes(100, case=VGG))
    assert (code, result["drain"]) == (0, [])
    assert f"no requirement covers 1 case: {VGG.name}" in text


def test_a_node_that_meets_the_contract_still_fails_among_its_peers(gate):
    code, _, result = gate(nodes(3500, 3500, 2600, repeats=1) + nodes(3500, first=4, repeats=1))
    assert (code, result["units"][2]["verdict"]) == (1, "slow")
    assert "nodename=gpu03 state=drain reason='slow (" in result["drain"][0]


@pytest.mark.parametrize(
    ("limit", "verdict"),
    [
        *[("at_least: 2500", "pass"), ("at_least: 2501", "fail")],
        *[("at_most: 2500", "pass"), ("at_most: 2499", "fail")],
    ],
)
def test_no_margin_is_added(hold, limit, verdict):
    assert hold(nodes(2500, noise=0), f"- {{case: ., {limit}}}").verdict == verdict


def test_the_figure_is_the_summarys_and_its_bounds_are_one_sided(hold):
    rates = enumerate([2000, 2500, 3000], 1)
    (finding,) = hold([measured("gpu01", rate, repeat=n) for n, rate in rates]).findings
    assert (finding.value, finding.low) == pytest.approx((2432.4, 1727.4), rel=1e-3)


def test_noise_cannot_decide_and_drains_nothing(gate):
    code, text, result = gate(nodes(2600, noise=0.08))
    assert (code, result["drain"]) == (3, [])
    assert result["repeats_needed"] > 3
    assert f"needs about {result['repeats_needed']} repeats" in text


@pytest.mark.parametrize(
    ("rate", "verdict"), [(3200, "pass"), (2700, "undecided"), (2300, "undecided"), (1900, "fail")]
)
def test_a_lone_repeat_decides_only_far_from_the_limit(hold, rate, verdict):
    (finding,) = hold(nodes(rate, repeats=1)).findings
    assert (finding.verdict, finding.noise_from) == (verdict, "assumed")
    assert finding.repeats_needed == (3 if verdict == "undecided" else None)


def test_the_gpus_of_one_job_do_not_show_its_noise(hold):
    assert set(verdicts(hold(nodes(2600, repeats=1, devices=range(8))))) == {"undecided"}


def test_one_dead_or_erratic_node_leaves_the_others_decided(hold):
    assert verdicts(hold(nodes(*[2600] * 5, 1000, repeats=1))) == [*["pass"] * 5, "fail"]
    erratic = [measured("gpu09", r, repeat=n) for n, r in enumerate([3300, 2100, 3000], 1)]
    assert verdicts(hold(nodes(2600, 2600, 2600) + erratic)) == [*["pass"] * 3, "undecided"]


def test_one_wrong_result_in_any_repeat_or_environment_fails(hold):
    clean = nodes(2600, metrics={"wrong_results": 0})
    assert hold(clean[:1], NO_ERRORS).verdict == "pass"
    once = measured("gpu01", 2600, metrics={"wrong_results": 1}, environment_id="earlier")
    (finding,) = hold([once, *clean[1:]], NO_ERRORS).findings
    assert (finding.verdict, finding.value, finding.unit) == ("fail", 1, "values")


def test_sound_repeats_do_not_hide_one_that_failed_with_wrong_values(read):
    clean = [*map(of_record, nodes(2600, metrics={"wrong_results": 0}))]
    wrong = replace(clean[0], status="failed", metrics={}, details={"has_wrong_results": True})
    assert requirements.hold(read(NO_ERRORS), [wrong, *clean[1:]])[0].verdict == "fail"


def test_a_count_that_is_sometimes_zero_is_held_to_a_limit_above_zero(hold):
    made = [measured("gpu01", 1, repeat=n + 1, metrics={"retries": n}) for n in range(3)]
    (finding,) = hold(made, "- {case: ., metric: retries, at_most: 10}").findings
    assert (finding.verdict, finding.value) == ("pass", 1)
    assert finding.high == pytest.approx(1 + 2.92 / 3**0.5, rel=1e-3)


def test_a_headline_of_zero_can_pass_by_the_contract(gate):
    made = [replace(r, metrics=[Metric("wrong_results", 0, "values", "lower")]) for r in nodes(1)]
    assert gate(made, "- {case: ., at_most: 0}")[0] == 0


@pytest.mark.parametrize(
    ("entry", "hint"),
    [
        ("case: resnet50/training/bf16", f"the nearest: {CASE.name}"),
        ("case: resnet50, target: h10", "did you mean 'h100'?"),
        ("case: resnet50, metric: thruput", "did you mean 'throughput'?"),
    ],
)
def test_a_requirement_that_matches_nothing_never_passes(gate, entry, hint):
    code, text, _ = gate(nodes(2600), f"{AT_LEAST}\n- {{{entry}, at_least: 1}}")
    assert code == 3
    assert hint in text


def test_what_lacks_a_case_that_matches_never_passes(hold):
    wide = "- {case: cnn, at_least: 1}"
    assert verdicts(hold(nodes(9, 9) + nodes(9, case=VGG), wide))[-1] == "unmeasured"
    assert hold(nodes(9) + nodes(9, case=VGG, status="oom"), wide).verdict == "unmeasured"
    gpus = nodes(9, devices=(0, 1)) + nodes(9, devices=(0,), case=VGG)
    assert verdicts(hold(gpus, wide)) == ["pass", "pass", "pass", "unmeasured"]
    elsewhere = nodes(2600) + nodes(9, case=VGG, target="v100", first=2)
    assert "give `target`" in hold(elsewhere).problems[0]
    assert hold(elsewhere, AT_LEAST.replace("}", ", target: h100}")).verdict == "pass"


def test_one_limit_cannot_fit_two_units(hold):
    made = nodes(9) + nodes(9, case=VGG.varied(unit="words/s"))
    with pytest.raises(InputError, match=r"line 1: .* images/s .* and words/s"):
        hold(made, "- {case: cnn, at_least: 1}")


def test_a_limit_on_the_good_side_is_pointed_out(gate):
    assert "but higher is better" in gate(nodes(100), "- {case: ., at_most: 2500}")[1]


@pytest.mark.parametrize(("rate", "code", "second"), [(2600, 0, "pass"), (2000, 1, "undecided")])
def test_nodes_that_ran_a_case_together_are_judged_together(gate, rate, code, second):
    def pair(rate, first):
        hosts = {"nodes": [f"gpu0{first}", f"gpu0{first + 1}"]}
        case = CASE.varied(devices=2, nodes=2)
        made = nodes(rate, first=first, case=case, allocation=hosts, on_node=None)
        return [replace(record, repeat=record.repeat + 3 * first) for record in made]

    found, _, result = gate(pair(2600, 1) + pair(rate, 3))
    assert (found, result["drain"]) == (code, [])
    assert [unit["verdict"] for unit in result["units"]] == ["pass", "pass", second, second]
    assert result["groups"][1]["hosts"] == ["gpu03", "gpu04"]


def test_a_node_that_was_in_no_set_does_not_pass_a_case_that_spans_nodes(gate):
    pair = {"case": CASE.varied(devices=2, nodes=2), "allocation": {"nodes": ["gpu01", "gpu02"]}}
    code, text, result = gate(nodes(*[2600] * 4) + nodes(5200, on_node=None, **pair))
    assert code == 3
    assert [unit["verdict"] for unit in result["units"]] == ["pass"] * 2 + ["unmeasured"] * 2
    for said in (text, Path("new/accept.html").read_text()):
        assert "gpu[03-04] of h100 took no part in" in said


def test_a_target_for_each_set_covers_every_node(gate):
    made, two = [], CASE.varied(devices=2, nodes=2)
    for first in (1, 3):
        own = {"target": replace(TARGET, name=f"pair{first}"), "first": first}
        hosts = {"nodes": [f"gpu0{first}", f"gpu0{first + 1}"]}
        made += nodes(2600, 2600, **own) + nodes(
            5200, case=two, on_node=None, allocation=hosts, **own
        )
    assert gate(made)[0] == 0


def test_a_node_is_in_a_set_under_slurms_name_for_it(hold):
    alone = nodes(2600, on_node=None, allocation={"nodes": ["n1"]})
    pair = {"case": CASE.varied(devices=2, nodes=2), "allocation": {"nodes": ["n1", "n2"]}}
    assert (
        hold(alone + nodes(5200, on_node=None, **pair), "- {case: 2nodes, at_least: 1}").verdict
        == "pass"
    )


@pytest.mark.parametrize(("before", "after", "code"), [(2600, 1300, 1), (1300, 2600, 0)])
def test_the_latest_environment_is_the_one_that_was_measured_last(gate, before, after, code):
    old = {"environment_id": "old", "started": "2021-01-01T00:00:00+00:00"}
    made = [measured("gpu04", before, repeat=3, **old), *nodes(after, first=4, repeats=2)]
    found, _, result = gate(nodes(2600, 2600, 2600) + made)
    unit = result["units"][3]
    assert found == code
    assert unit["requirements"][0]["value"] == pytest.approx(after, rel=0.02)
    assert unit["peers"]["shortfall"] == pytest.approx(1 - after / 2600, abs=0.02)


def test_a_node_with_fewer_gpus_is_undecided_by_a_contract_and_otherwise_noted(gate, capsys):
    code, _, result = gate(nodes(2600, 2600, devices=(0, 1)) + nodes(2600, first=3, devices=(0,)))
    assert (code, result["drain"]) == (3, [])
    (unit,) = [unit for unit in result["units"] if unit["verdict"] != "pass"]
    assert (unit["host"], unit["device"], unit["verdict"]) == ("gpu03", None, "undecided")
    assert cli.main(["accept", "new"]) == 0
    assert "gpu03: the run has only 1 GPU for it, where 2 is usual" in capsys.readouterr().out


def test_the_pages_dates_are_local_and_say_so(gate, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        gate(nodes(2600, started="2021-01-03T23:30:00+00:00"))
    time.tzset()
    assert "<dd>2021-01-04 08:30 JST;" in Path("new/accept.html").read_text()


def test_the_failing_gpu_is_named_by_its_serial_number_even_if_it_gave_no_figure(gate):
    made = [*nodes(2600, devices=(0,)), measured("gpu01", 1, device=1, status="failed")]
    code, text, _ = gate(made)
    assert code == 1
    assert "serial 1650000000011, bus id 0000:38:00.0" in text
    assert "1650000000010" not in text


def test_each_unit_and_requirement_is_a_check_of_its_own(tmp_path):
    (tmp_path / "c").write_text(
        "- {case: ., at_least: 2500, at_most: 9000}\n- {case: ., target: x, at_least: 1}"
    )
    run = write(tmp_path, nodes(2600, devices=(0,), noise=0) + nodes(2000, devices=(1,), noise=0))
    found = accept.judge(run, baseline=None, margin=None, require=tmp_path / "c")
    checks = accept.decision(found).checks
    assert [c.outcome for c in checks] == [*["pass", "fail"] * 2, "pass", "pass", "undecided"]
    assert len({(check.target, *check.labels.items()) for check in checks}) == len(checks)
    assert checks[3].figures == pytest.approx({"value": 2000, "limit": 2500})


def test_drain_uses_slurms_names_and_quotes_the_rest(gate):
    name = "a'; rm $(x) \"b"
    remote = {"target": replace(TARGET, cluster="east"), "allocation": {"nodes": ["n7"]}}
    made = nodes(2000, run=name, on_node=None, **remote)
    made += nodes(2000, run=name, first=2, target="here")
    (command,) = gate(made)[2]["drain"]
    assert shlex.split(command) == [
        *("scontrol", "--clusters=east", "update", "nodename=n7", "state=drain"),
        f"reason=missed requirement 1 (gresbench accept {name})",
    ]


@pytest.mark.slow
def test_a_public_copy_has_no_serial_number_page_or_drain_command(gate, monkeypatch, capsys):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(Path.cwd()))
    assert gate(nodes(2000))[0] == 1
    assert cli.main(["report", "new", "--public", "--tables-only"]) == 0
    public = [path for path in Path("new/public").rglob("*") if path.is_file()]
    assert not any(b"1650000000010" in path.read_bytes() for path in public)
    assert cli.main(["accept", "new/public", "--require", "contract.yaml"]) == 1
    assert "scontrol" not in capsys.readouterr().out
    assert not list(Path("new/public").glob("accept.*"))


def test_no_stale_page_stays_and_no_other_file_is_replaced(gate):
    gate(nodes(2600))
    assert Path("new/accept.html").exists()
    assert gate([], "- {case: resnet50}")[0] == 2
    assert not Path("new/accept.html").exists()
    Path("report.html").write_text("mine")
    code, text, _ = gate([], AT_LEAST, "--json", "report.json")
    assert (code, Path("report.html").read_text()) == (0, "mine")
    assert "report.html was not written" in text


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("{case: a}", "needs `at_least` or `at_most`"),
        ("{at_least: 1}", "case: is needed"),
        ("{case: a, atleast: 1}", "did you mean 'at_least'"),
        ("{case: '(', at_least: 1}", "not a regular expression"),
        ("{case: a, at_least: 2,500}", "the comma before '500'"),
        ("{case: a, at_least: 2.500}", "could be 2500 or 2.5000"),
        ("{case: a, at_least: 2500 images/s}", "with no unit"),
        ("{case: a, at_least: .nan}", "not a plain number"),
        ("{case: a, at_least: 1, at_most: }", "has no value"),
        ("{case: a, at_least: 1, metric: }", "has no value"),
        ("{case: a, at_least: 2, at_most: 1}", "nothing could pass"),
        ("{case: a, at_least: 1, at_least: 2}", "given twice"),
        ("resnet50", "must hold keys and values"),
    ],
)
def test_a_bad_entry_is_refused_with_its_line(read, entry, message):
    with pytest.raises(InputError, match=f"c.yaml, line 3: .*{message}"):
        read(f"# Order 7\n{AT_LEAST}\n- {entry}\n")


@pytest.mark.parametrize("text", ["", "[]", "case: a\nat_least: 1"])
def test_a_contract_is_a_list_that_is_not_empty(read, text):
    with pytest.raises(InputError, match="must hold a list"):
        read(text)


def test_a_figure_never_rounds_to_the_other_side_of_its_limit():
    shown = [
        requirement_findings.figure(value, 2500) for value in (2499.96, 2612.3, 123456.7, 0.012345)
    ]
    assert shown == ["2,499.96", "2,612", "123,457", "0.01235"]
