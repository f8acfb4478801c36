"""`gresbench trend`, on made-up records."""

import json
import random
import shutil
import time
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pytest

from gresbench import cli
from gresbench.core.errors import InputError
from gresbench.core.metric import Metric
from gresbench.gates import runs, timeline, trend
from gresbench.results import records
from gresbench.results.measurement import of_record
from gresbench.results.run import Run
from helpers import a_case, a_record

CASES = [a_case(batch=2**n) for n in range(1, 7)]


def weeks(count, speed=lambda week, case, node: 1, *, nodes=3, cases=CASES, extra=None):
    """The records of each week. `speed` is None for what a week lacks."""
    chance, found = random.Random(0), []
    for week in range(count):
        started = f"{date(2027, 1, 4) + timedelta(weeks=week)}T02:00:00+00:00"
        found.append([])
        for at, case in enumerate(cases):
            for node in range(nodes):
                if (factor := speed(week, at, node)) is not None:
                    rate = 100 * (1 + at) * (1 + 0.03 * (node % 4)) * chance.gauss(factor, 0.003)
                    more = {"host": f"gpu{node}", "on_node": f"gpu{node}", "started": started}
                    more |= extra(week, at, node) if extra else {}
                    found[-1].append(a_record(case, rate=rate, **more))
    return found


@pytest.fixture(autouse=True)
def set_zone():
    with pytest.MonkeyPatch.context() as patch:

        def set_to(zone):
            patch.setenv("TZ", zone)
            time.tzset()

        set_to("UTC")
        yield set_to
    time.tzset()


@pytest.fixture
def judge(monkeypatch):
    def decide(history, order=None):
        stored = {
            f"w{n}": Run(f"w{n}", list(map(of_record, each)), None, 0.05)
            for n, each in enumerate(history)
        }
        monkeypatch.setattr(runs, "read", lambda folder: stored[folder.name])
        decision = trend.decide(list(map(Path, order or stored)), margin=None, plot=None)
        keys = [(check.target, *check.labels.items()) for check in decision.checks]
        assert len(set(keys)) == len(keys)
        outcomes = {check.outcome for check in decision.checks}
        assert decision.verdict == next(v for v in ("fail", "undecided", "pass") if v in outcomes)
        return decision.verdict, decision.details["findings"]

    return decide


def brief(findings):
    return [(f["kind"], f["verdict"], f["shape"], f["began"], f["subjects"]) for f in findings]


ALL, NODE, CASE = [{}], [{"host": "gpu1"}], [{"case": CASES[2].name}]


@pytest.mark.parametrize(
    ("speed", "verdict", "expected"),
    [
        (lambda w, c, n: 1, "pass", []),
        (lambda w, c, n: 0.9 if w >= 5 else 1, "fail", [("fall", "fail", "step", "w5", ALL)]),
        (lambda w, c, n: 0.97 if w >= 5 else 1, "pass", [("fall", "pass", "step", "w5", ALL)]),
        (lambda w, c, n: 1.2 if w >= 5 else 1, "pass", [("gain", "pass", "step", "w5", ALL)]),
        (
            lambda w, c, n: 0.8 if w in (3, 4) else 1,
            "pass",
            [("recovered", "pass", "step", "w3", ALL)],
        ),
        (lambda w, c, n: 1.2 if w == 6 else 1, "pass", []),
        (lambda w, c, n: 0.98 ** max(w - 4, 0), "fail", [("fall", "fail", "drift", "w5", ALL)]),
        (
            lambda w, c, n: 0.7 if (w, n) == (9, 1) else 1,
            "fail",
            [("fall", "fail", "step", "w9", NODE)],
        ),
        (
            lambda w, c, n: 0.5 if w > 6 and c == 2 else 1,
            "fail",
            [("fall", "fail", "step", "w7", CASE)],
        ),
        (
            lambda w, c, n: 0.7 if w > 6 and (c, n) == (2, 1) else 1,
            "fail",
            [("fall", "fail", "step", "w7", [CASE[0] | NODE[0]])],
        ),
        (
            lambda w, c, n: 1.2 if 3 <= w < 8 else 1,
            "fail",
            [("gain", "pass", "step", "w3", ALL), ("fall", "fail", "step", "w8", ALL)],
        ),
        (
            lambda w, c, n: (0.8 if w >= 2 else 1) * (0.9 if w == 9 and n == 1 else 1),
            "fail",
            [("fall", "fail", "step", "w2", ALL), ("fall", "fail", "step", "w9", NODE)],
        ),
        (lambda w, c, n: None if w in (2, 8) and (n == 2 or c == 5) else 1, "pass", []),
    ],
)
def test_each_cause_is_one_finding(judge, speed, verdict, expected):
    found, findings = judge(weeks(10, speed))
    assert (found, brief(findings)) == (verdict, expected)


def test_a_slow_node_and_a_drifting_case_do_not_blur_a_small_step_of_all(judge):
    def speed(week, case, node):
        own = (0.7 if week >= 9 and node == 1 else 1) * (
            0.98 ** max(week - 6, 0) if case == 2 else 1
        )
        return own * (0.97 if week >= 3 else 1)

    shared, drift, node = brief(judge(weeks(12, speed))[1])
    assert shared == ("fall", "pass", "step", "w3", ALL)
    assert drift in [("fall", "fail", "drift", began, CASE) for began in ("w6", "w7")]
    assert node == ("fall", "fail", "step", "w9", NODE)


@pytest.mark.parametrize("worse", ["case", "node"])
def test_a_shared_fall_within_the_margin_does_not_hide_one_beyond_it(judge, worse):
    def speed(week, case, node):
        is_worse = case == 2 if worse == "case" else node == 1
        return 1 if week < 5 else 0.93 if is_worse else 0.96

    verdict, findings = judge(weeks(8, speed, nodes=6))
    assert verdict == "fail"
    assert brief(findings) == [
        ("fall", "pass", "step", "w5", ALL),
        ("fall", "fail", "step", "w5", CASE if worse == "case" else NODE),
    ]


def test_a_fallen_node_whose_last_run_is_beyond_the_margin_is_not_called_within_it(judge):
    def speed(week, case, node):
        return 1 if week < 5 or node != 1 else 0.96 if week < 9 else 0.94

    verdict, findings = judge(weeks(10, speed, cases=CASES[:1]))
    assert verdict == "undecided"
    assert [(f["kind"], f["subjects"]) for f in findings] == [("fall", NODE), ("unconfirmed", NODE)]
    assert not any("within the margin" in f["message"] for f in findings)


@pytest.mark.parametrize(("count", "verdict"), [(5, "fail"), (6, "undecided"), (9, "pass")])
def test_a_slow_node_that_is_taken_away_stops_failing(judge, count, verdict):
    history = weeks(count, lambda w, c, n: 1 if n != 1 or w < 4 else 0.7 if w == 4 else None)
    assert judge(history)[0] == verdict


def test_a_node_is_shown_with_what_changed_on_it(judge):
    def card(week, case, node):
        watts = 250.0 if week >= 3 and node == 1 else 400.0
        return {"kind": "gpu", "hardware": [{"name": "n", "gpus": [{"power_limit_watts": watts}]}]}

    _, (found,) = judge(weeks(5, lambda w, c, n: 0.8 if w >= 3 and n == 1 else 1, extra=card))
    assert (found["began_on"], found["ratio"]) == ("2027-01-25", pytest.approx(0.8, abs=0.005))
    changed = [(c["what"], c["before"], c["after"]) for c in found["changes"]]
    assert changed == [("power limit (W)", ["400.0"], ["250.0"])]


@pytest.mark.parametrize(("last", "verdict"), [(12.0, "fail"), (8.0, "pass")])
def test_a_longer_time_is_a_fall(judge, last, verdict):
    def latency(week, case, node):
        return {"metrics": [Metric("ttft_ms", last if week == 3 else 10.0, "ms", "lower")]}

    assert judge(weeks(4, nodes=1, cases=CASES[:1], extra=latency))[0] == verdict


WRONG = [Metric("throughput", 100, "images/s", "higher"), Metric("wrong_results", 2, "", "lower")]


@pytest.mark.parametrize(
    ("changed", "verdict", "said"),
    [
        ({"status": "failed"}, "fail", "failed in w3 (2027-01-25), but worked before"),
        ({"status": "incomplete"}, "undecided", "not measured in w3"),
        ({"metrics": WRONG}, "fail", "wrong results in w3"),
        ({"method": 99}, "undecided", "the method of measuring changed after w2"),
    ],
)
def test_a_case_that_the_last_run_cannot_judge_never_passes(judge, changed, verdict, said):
    found, (finding,) = judge(weeks(4, extra=lambda w, c, n: changed if (w, c) == (3, 0) else {}))
    assert found == verdict
    assert said in finding["message"]


@pytest.mark.parametrize(
    ("gone_from", "verdict"), [(6, "undecided"), (4, "undecided"), (3, "pass")]
)
def test_an_absent_node_is_missed_until_it_counts_as_retired(judge, gone_from, verdict):
    found, (finding,) = judge(weeks(7, lambda w, c, n: None if w >= gone_from and n == 2 else 1))
    assert found == verdict
    assert "6 cases on gpu2: not in w6" in finding["message"]


def test_too_few_runs_copies_and_empty_runs_never_pass(judge):
    history = weeks(3)
    lost = [replace(record, status="incomplete", result=None) for record in weeks(4)[3]]
    assert judge(history)[0] == "pass"
    for given in (
        history[:1],
        history[:2],
        [history[0], *history[:2]],
        [*history, history[2]],
        [*history, lost],
    ):
        assert judge(given)[0] == "undecided"


def test_an_unknown_precision_never_passes(judge):
    assert judge(weeks(3, cases=[CASES[0], a_case(precision="unknown")]))[0] == "undecided"


def test_runs_are_put_in_order_of_date(judge):
    history = weeks(4, lambda w, c, n: 0.8 if w == 3 else 1)
    assert judge(history, ["w3", "w0", "w1", "w2"])[0] == "fail"


def stored(folder, count):
    for week, each in enumerate(weeks(count, nodes=1, cases=CASES[:1])):
        records.write(each[0], folder / f"w{week}")
    return [folder / f"w{week}" for week in range(count)]


@pytest.mark.parametrize("left", [".work", "records"])
def test_a_folder_without_records_is_left_out_unless_it_is_the_last(tmp_path, left):
    first, *rest = stored(tmp_path, 3)
    empty = tmp_path / "empty"
    (empty / left).mkdir(parents=True)
    decision = trend.decide([first, empty, *rest], margin=None, plot=None)
    assert decision.verdict == "pass"
    assert f"Left out {empty}, which has no records." in decision.details["notes"]
    for given in ([first, *rest, empty], [first, tmp_path / "mistyped", *rest]):
        with pytest.raises(InputError):
            timeline.read(given)


@pytest.mark.parametrize(("zone", "day"), [("EAST-9", "2027-01-04"), ("WEST+5", "2027-01-03")])
def test_dates_are_local(tmp_path, set_zone, zone, day):
    set_zone(zone)
    assert timeline.read(stored(tmp_path, 1)).runs[0].date == day


def test_the_decision_has_the_time_of_the_newest_measurement(tmp_path):
    decision = trend.decide(stored(tmp_path, 3)[::-1], margin=None, plot=None)
    assert decision.measured == datetime(2027, 1, 18, 2, tzinfo=UTC)


@pytest.mark.slow
def test_the_command_writes_its_files_and_leaves_no_old_ones(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for week, each in enumerate(weeks(4, lambda w, c, n: 0.8 if w == 3 else 1, cases=CASES[:2])):
        for record in each:
            records.write(record, tmp_path / f"w{week}")
    assert cli.main(["trend", "w0", "w1", "w2", "w3"]) == 1
    assert "in a step at w3 (2027-01-25)" in capsys.readouterr().out
    assert json.loads(Path("w3/trend.json").read_text())["plot"] == "w3/trend.png"
    assert Path("w3/trend.png").read_bytes().startswith(b"\x89PNG")
    assert cli.main(["trend", "w3", "w3"]) == 2
    assert not list(Path("w3").glob("trend.*"))

    shutil.copytree("w0", "copy")
    next(Path("copy/records").rglob("*.json")).write_text("{")
    Path("mine.png").write_text("mine")
    assert cli.main(["trend", "w0", "copy", "w1", "w2", "--json", "mine.json"]) == 3
    assert Path("mine.png").read_text() == "mine"
