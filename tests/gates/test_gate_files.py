"""What the gates write with --junit and --prometheus, read by those formats' own tools."""

import json
import os
import re
import shutil
import subprocess
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest
import yaml
from junitparser import Error, Failure, JUnitXml, Skipped
from junitparser.cli import verify

from gresbench import cli
from gresbench.core.errors import DamagedFile, exit_code_of
from gresbench.gates import output, own_files
from gresbench.gates.decision import Check, Decision
from gresbench.results import records
from helpers import a_case, a_record

XML, PROM = Path("gate.xml"), Path("gate.prom")
FILES = ["--junit", str(XML), "--prometheus", str(PROM)]
PASSED = Check("a100", "pass", "", {"host": "gpu1"}, {"ratio": 1.0})
ODD = "a\"b\\c\nd\\n<&>]]>'{},=\t\r\x00\x1b[31m\udcff\ufffe é 名"
ODD_AS_TEXT = "a\"b\\c\nd\\n<&>]]>'{},=\t\\r\\x00\\x1b[31m\\udcff\\ufffe é 名"
needs_promtool = pytest.mark.skipif(not shutil.which("promtool"), reason="needs promtool")


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def store(run, rate=100, **more):
    for n in range(3):
        records.write(a_record(repeat=n + 1, rate=rate * (1 + 0.003 * (n - 1)), **more), Path(run))


def end(decide, run="run"):
    paths = output.VerdictFiles(Path("gate.json"), XML, PROM)
    return exit_code_of(lambda: output.run_gate("accept", Path(run), decide, paths))


def decided(verdict, *checks, damaged=(), details=None, measured=None):
    return lambda: Decision(verdict, [], "in short", details or {}, damaged, checks, measured)


def junit_tests():
    return [test for suite in JUnitXml.fromfile(str(XML)) for test in suite]


def series(name):
    """Labels and values. The format's three escapes are among JSON's."""
    found = re.findall(rf"(?m)^gresbench_{name}\{{(.*)\}} (\S+)$", PROM.read_text())
    label = re.compile(r'(\w+)=("(?:[^"\\]|\\.)*")')
    return [
        ({key: json.loads(text, strict=False) for key, text in label.findall(labels)}, float(value))
        for labels, value in found
    ]


def promtool(*arguments, given=b""):
    done = subprocess.run(["promtool", *arguments], input=given, capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr


def assert_files_show(code):
    assert bool(verify([str(XML)])) == bool(code)
    assert [value for _, value in series("gate_exit_code")] == [code]


def test_compare_gives_each_case_with_its_outcome_and_figures():
    for model, rate in {"lenet": 100, "vgg16": 80, "alexnet": 95}.items():
        store("old", case=a_case(model))
        store("new", rate, case=a_case(model))
    store("new", case=a_case("resnet50"))
    assert cli.main(["compare", "old", "new", *FILES]) == 1
    assert_files_show(1)

    verdict, *tests = junit_tests()
    assert verdict.result[0].message.startswith("FAIL at a margin of 5%: 1 case regressed")
    assert {test.name.split("/")[1]: list(map(type, test.result)) for test in tests} == {
        "lenet": [],
        "vgg16": [Failure],
        "alexnet": [Error],
        "resnet50": [Skipped],
    }
    assert 'tests="5" failures="2" errors="1" skipped="1"' in XML.read_text()

    def by_model(name):
        return {labels["case"].split("/")[1]: value for labels, value in series(name)}

    assert by_model("check_ratio") == pytest.approx({"lenet": 1, "vgg16": 0.8, "alexnet": 0.95})
    assert by_model("check_ratio_low")["vgg16"] < 0.8 < by_model("check_ratio_high")["vgg16"]
    assert by_model("check_value")["vgg16"] == pytest.approx(80, rel=1e-3)
    assert by_model("check_baseline_value")["vgg16"] == pytest.approx(100, rel=1e-3)
    assert [value for _, value in series("gate_checks")] == [1, 1, 1, 1]


@pytest.mark.parametrize(("verdict", "code"), [("pass", 0), ("fail", 1), ("undecided", 3)])
@pytest.mark.parametrize("checks", [[], [PASSED]])
def test_a_verdict_shows_though_no_check_carries_it(verdict, code, checks):
    before = int(time.time())
    assert end(decided(verdict, *checks)) == code
    assert_files_show(code)
    assert before <= series("gate_timestamp_seconds")[0][1] <= time.time()


@pytest.mark.parametrize("command", ["compare old new", "accept new"])
def test_the_time_of_the_newest_measurement_is_given(command):
    store("old", started="2021-03-01T00:00:00+00:00")
    store("new", started="2021-01-02T00:00:00+00:00")
    store("new", started="2021-01-01T00:00:00+00:00", case=a_case("vgg16"))
    cli.main([*command.split(), *FILES])
    ((_, seconds),) = series("gate_measured_timestamp_seconds")
    assert seconds == datetime(2021, 1, 2, tzinfo=UTC).timestamp()


def test_a_damaged_file_is_named_and_is_never_green():
    assert end(decided("pass", PASSED, damaged=[DamagedFile(Path("r.json"), "cut short")])) == 3
    assert_files_show(3)
    assert series("gate_damaged_files")[0][1] == 1
    test = junit_tests()[1]
    assert (test.name, test.result[0].message) == ("damaged file r.json", "cut short")


@pytest.mark.parametrize("words", ["old absent", "old new --margin=x", "old new --typo"])
def test_a_gate_that_cannot_run_says_so_in_place_of_its_earlier_pass(words, capsys):
    store("old")
    store("new")
    assert cli.main(["compare", "old", "new", *FILES]) == 0
    assert cli.main(["compare", *words.split(), *FILES]) == 2
    assert_files_show(2)
    (test,) = junit_tests()
    assert test.result[0].message in capsys.readouterr().err


def test_a_breakdown_after_the_decision_leaves_no_pass():
    assert end(decided("pass", PASSED, details={"ratio": float("nan")})) == 2
    assert_files_show(2)
    assert not Path("gate.json").exists()


def test_an_interrupted_gate_leaves_no_file():
    def interrupted():
        raise KeyboardInterrupt

    end(decided("pass", PASSED))
    assert end(interrupted) == 130
    assert not list(Path().iterdir())


@pytest.mark.parametrize("words", ["compare new", "accept new --baseline"])
def test_a_command_line_that_is_refused_leaves_no_earlier_pass(words):
    end(decided("pass", PASSED))
    with pytest.raises(SystemExit, match="2"):
        cli.main([*words.split(), *FILES, "--json=gate.json"])
    assert not list(Path().iterdir())


def test_one_file_cannot_take_two_formats(capsys):
    assert cli.main(["compare", "old", "new", "--junit=f", "--prometheus=./f"]) == 2
    assert "--junit and --prometheus would both write f" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("good", "refused"),
    [
        ("accept new", "accept new --require"),
        ("accept new", "accept --title --margin 5% new"),
        ("accept new", "accept new --p x"),
        ("accept new --page p.html", "accept --page p.html --json new/accept.json"),
        ("compare old new", "compare old --map a=b new --junit"),
        ("trend old new", "trend old new --margin"),
    ],
)
def test_a_usage_error_removes_the_page_and_the_default_files(good, refused):
    store("old")
    store("new")
    before = set(Path().rglob("*"))
    cli.main(good.split())
    assert set(Path().rglob("*")) > before
    with pytest.raises(SystemExit, match="2"):
        cli.main(refused.split())
    assert set(Path().rglob("*")) == before


def test_a_page_elsewhere_leaves_no_old_one_beside_the_json():
    store("new")
    cli.main(["accept", "new"])
    assert Path("new/accept.html").exists()
    cli.main(["accept", "new", "--page", "p.html"])
    assert list(Path().rglob("*.html")) == [Path("p.html")]


def test_nothing_goes_beside_a_json_that_is_no_regular_file():
    store("new")
    os.mkfifo("pipe.json")
    cli.main(["accept", "new", "--json", "pipe.json"])
    assert not list(Path().rglob("*.html"))
    assert own_files.beside(Path("/dev/stdout"), ".png") is None


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("accept new --page f --json new/../f", "--json and the page would both write"),
        ("accept new --junit new/accept.html", "--junit and the page would both write"),
        ("trend new --junit new/trend.png", "--junit and the plot would both write"),
        ("accept new --require c.yaml --junit c.yaml", "--junit would replace the contract"),
        ("accept new --require link --json c.yaml", "--json would replace the contract"),
    ],
)
def test_files_with_one_path_are_refused_before_any_is_written(words, message, capsys):
    store("new")
    Path("c.yaml").write_text(required := '- {case: ., at_least: 1}  # for the "verdict"')
    Path("link").symlink_to("c.yaml")
    before = set(Path().rglob("*"))
    assert cli.main(words.split()) == 2
    assert message in capsys.readouterr().err
    assert (set(Path().rglob("*")), Path("c.yaml").read_text()) == (before, required)


def test_a_pipe_is_not_replaced_and_the_other_files_are_written(capsys):
    os.mkfifo(XML)
    assert end(decided("pass", PASSED)) == 0
    assert "name another file with --junit" in capsys.readouterr().err
    assert XML.is_fifo()
    assert PROM.exists()


@pytest.mark.parametrize(("umask", "mode"), [(0o022, 0o644), (0o027, 0o640)])
def test_the_collector_may_read_the_file_as_the_umask_allows(umask, mode):
    before = os.umask(umask)
    try:
        end(decided("pass"))
    finally:
        os.umask(before)
    assert PROM.stat().st_mode & 0o777 == mode


def test_names_stay_text():
    end(decided("fail", Check(ODD, "fail", ODD, {"case": ODD}, {"ratio": 0.5})), run=ODD)
    test = junit_tests()[1]
    assert (test.classname, test.name) == (f"accept.{ODD_AS_TEXT}", f"case {ODD_AS_TEXT}")
    assert test.result[0].message == test.result[0].text == ODD_AS_TEXT
    labels = {"gate": "accept", "file": "gate.prom", "target": ODD_AS_TEXT, "case": ODD_AS_TEXT}
    assert series("check_ratio") == [(labels, 0.5)]
    assert series("gate_info")[0][0]["run"] == ODD_AS_TEXT


def test_checks_that_look_alike_stay_apart():
    alike = [{"host": "\x1b"}, {"host": "\\x1b"}, {"host": "\x1b", "device": ""}]
    end(decided("pass", *(Check("t", "pass", "", labels, {"ratio": 1}) for labels in alike)))
    assert len({test.name for test in junit_tests()[1:]}) == 3
    assert len({frozenset(labels.items()) for labels, _ in series("check_ratio")}) == 3


@needs_promtool
def test_promtool_takes_odd_names_and_figures():
    odd = Check(ODD, "fail", ODD, {"case": ODD}, {"ratio": float("inf"), "value": float("nan")})
    end(decided("fail", odd, PASSED), run=ODD)
    promtool("check", "metrics", given=PROM.read_bytes())


@pytest.mark.slow
@needs_promtool
@pytest.mark.parametrize("command", ["compare a b", "accept b --baseline a", "trend a b c"])
def test_promtool_takes_each_gates_file(command):
    for host in ("gpu1", "gpu2", "gpu3"):
        for run in "abc":
            store(run, host=host, on_node=host)
    assert cli.main([*command.split(), *FILES]) == 0
    assert_files_show(0)
    assert series("check_outcome")
    promtool("check", "metrics", given=PROM.read_bytes())


@pytest.mark.slow
@needs_promtool
@pytest.mark.parametrize(
    ("verdict", "days", "firing"),
    [
        ("pass", 7, []),
        ("undecided", 7, ["GresbenchNotPassed"]),
        ("pass", 9, ["GresbenchSilent"]),
        ("pass", None, ["GresbenchSilent"]),
        (None, 7, ["GresbenchSilent"]),
    ],
)
def test_the_alerts_in_the_docs_fire_when_they_should(verdict, days, firing):
    docs = (Path(__file__).parents[2] / "docs/gates.md").read_text()
    Path("rules.yaml").write_text(re.search(r"(?s)```yaml\n(groups:.*?)```", docs)[1])
    promtool("check", "rules", "rules.yaml")
    given = []
    if verdict:
        # The gate has only just ended. promtool's clock starts at 0.
        measured = days and datetime.fromtimestamp(-days * 86400, UTC)
        end(decided(verdict, PASSED, measured=measured))
        for name, value in re.findall(r"(?m)^(gresbench.*) (\S+)$", PROM.read_text()):
            given.append({"series": name, "values": f"{value}+0x120"})
    expected = [{"labels": f'{{alertname="{name}"}}', "value": 1} for name in firing]
    query = 'count by (alertname) (ALERTS{alertstate="firing"})'
    check = {"expr": query, "eval_time": "2h", "exp_samples": expected}
    test = {"interval": "1m", "input_series": given, "promql_expr_test": [check]}
    Path("test.yaml").write_text(yaml.safe_dump({"rule_files": ["rules.yaml"], "tests": [test]}))
    promtool("test", "rules", "test.yaml")
