"""From made-up records to ratios, advice and findings."""

import pytest

from gresbench import cli
from gresbench.core.jobs import Target
from gresbench.report import answers, tables
from gresbench.results import records
from helpers import a_case, a_record, table

NOISE = (0.995, 1, 1.005)


def measured(rate, target="a", noise=NOISE, case=None, **more):
    return [
        a_record(case, target=target, repeat=number, rate=rate * each, **more)
        for number, each in enumerate(noise, start=1)
    ]


@pytest.fixture
def built(tmp_path):
    def build(*groups, run="run", **settings):
        for record in (record for group in groups for record in group):
            records.write(record, tmp_path / run)
        return tables.build(tmp_path / run, **settings)

    return build


def column(frame, *names):
    return [
        tuple(row)
        for row in frame[list(names)].astype(object).where(frame.notna(), None).to_numpy()
    ]


def test_each_target_gets_a_ratio_and_a_verdict(built):
    rates = {"a": 100, "fast": 200, "slow": 50, "same": 101}
    found = built(
        *(measured(rate, name) for name, rate in rates.items()), measured(300, "once", [1])
    )
    assert column(
        found.comparison.round(6).sort_values("target"), "target", "reference", "ratio", "verdict"
    ) == [
        ("a", "a", 1, None),
        ("fast", "a", 2, "faster"),
        ("once", "a", pytest.approx(3, abs=1e-3), None),
        ("same", "a", 1.01, "equivalent"),
        ("slow", "a", 0.5, "slower"),
    ]
    other = built(reference="fast", margin=0.9).comparison.set_index("target")
    assert (other.loc["slow", "ratio"], other.loc["slow", "verdict"]) == (
        pytest.approx(0.25),
        "slower",
    )


def test_rates_on_other_data_have_no_ratio(built):
    def on(name):
        dataset = {"kind": "real", "fingerprint": name, "images": 9}
        return measured(100, name, case=a_case(data="own"), dataset=dataset)

    assert column(built(on("a"), on("b")).comparison, "target", "ratio") == [("a", 1), ("b", None)]


def test_the_geometric_mean_counts_each_shared_workload_once(built):
    one, two, unshared, wider = a_case(), a_case("vgg16"), a_case("alexnet"), a_case(devices=2)
    rates = {
        "a": {one: 1, two: 1, unshared: 1, wider: 1},
        "b": {one: 2, two: 8, unshared: 4, wider: 99},
    }
    rates["c"] = {one: 1, two: 0.25, wider: 1}
    found = built(
        *(measured(rate, name, case=case) for name in rates for case, rate in rates[name].items())
    )
    assert column(found.overall.round(6), "target", "geometric_mean", "workloads") == [
        ("b", 4, 3),
        ("c", 0.5, 2),
    ]
    assert answers.headline(found) == [
        "cnn: b (CPU) is the fastest of 3 targets, at 4.00x the rate of a (CPU) "
        "(95% interval 4.00x to 4.00x, 3 workloads)."
    ]


def test_advice_names_the_fastest_the_cheapest_the_most_frugal_and_the_devices_that_pay(built):
    def target(name, price, joules, rates):
        place = Target(name, "gpu", [1], cost_per_device_hour=price)
        telemetry = [{"energy_joules": joules, "throttle_reasons": []}]
        return [
            each
            for count, rate in rates.items()
            for each in measured(rate, place, [1] * 3, a_case(devices=count), telemetry=telemetry)
        ]

    advice = built(
        target("big", 36, 16, {1: 1000, 2: 1700, 4: 2000, 8: 7000}),
        target("small", 3.6, 8, {1: 200, 2: 400, 4: 700}),
        target("unpriced", None, None, {1: 500}),
    ).advice
    keys = (
        "target",
        "fastest",
        "cost_per_million",
        "cheapest",
        "joules_per_sample",
        "least_energy",
        "most_devices",
    )
    assert column(advice.round(6), *keys) == [
        ("big", True, 10, None, 2, None, 2),
        ("unpriced", None, None, None, None, None, None),
        ("small", None, 5, True, 1, True, 4),
    ]
    assert column(advice, "runner_up", "lead", "lead_verdict")[0] == ("unpriced", 2, "faster")


REAL = {
    "case": a_case(data="imagenet"),
    "dataset": {"kind": "real", "fingerprint": "f", "images": 1_281_167},
}
HOT = [{"throttle_reasons": ["hw_thermal_slowdown"]}]


@pytest.mark.parametrize(
    ("kind", "healthy", "faulty", "sentence"),
    [
        ("input_bound", measured(97, **REAL), measured(50, **REAL), "at 50% of its synthetic twin"),
        (
            "input_bound",
            measured(97, noise=[1], **REAL),
            measured(50, noise=[1], **REAL),
            "from 1 repeat",
        ),
        (
            "poor_scaling",
            measured(170, case=a_case(devices=2)),
            measured(120, case=a_case(devices=2)),
            "2 devices give 1.20x the rate of 1, an efficiency of 60% (95% interval",
        ),
        (
            "no_precision_gain",
            measured(150, case=a_case(precision="fp16")),
            measured(90, case=a_case(precision="fp16")),
            "fp16 runs at 0.90x the rate of fp32",
        ),
        (
            "drift",
            measured(9, "b", found={"step_seconds": [1.0] * 29 + [9.0]}),
            measured(9, "b", found={"step_seconds": [1.0] * 15 + [1.2] * 15}),
            "took 20% longer",
        ),
        (
            "never_steady",
            measured(9, "b", found={"steady": True}),
            measured(9, "b", found={"steady": False}),
            "in 3 of 3 warm-ups",
        ),
        (
            "throttling",
            measured(9, "b", [1, 1], telemetry=[{"throttle_reasons": []}]),
            measured(9, "b", [1, 1], telemetry=HOT),
            "held back by hw_thermal_slowdown",
        ),
        ("noisy", measured(9, "b"), measured(100, "b", [0.9, 1.1]), "range from 90.0 to 110"),
        ("one_node", measured(9, "b"), measured(9, "b", host="n1"), "ran on n1"),
        (
            "slow_node",
            measured(9, "b", NOISE * 3),
            measured(9, "b", [*NOISE * 2, 1, 0.85]),
            "node8 is 15% slower",
        ),
    ],
)
def test_each_finding_is_made_when_it_is_due_and_only_then(built, kind, healthy, faulty, sentence):
    assert kind not in set(built(measured(100), healthy, run="healthy").findings["kind"])
    found = built(measured(100), faulty, run="faulty").findings
    each = found[found["kind"] == kind].iloc[0]
    assert sentence in each["finding"]
    assert each["try"]


def test_joined_runs_keep_targets_of_one_name_apart(built, tmp_path):
    built(measured(100, run="spring"), measured(5, "old", run="spring"), run="one")
    built(measured(110, run="autumn"), run="two")
    assert cli.main(["report", str(tmp_path / "one"), str(tmp_path / "two"), "--tables-only"]) == 0
    rows = table(tmp_path / "one+two", "comparison")
    assert [(row["run"], row["target"], row["reference"], row["ratio"]) for row in rows] == [
        ("spring", "spring/a", "spring/a", "1"),
        ("spring", "old", "spring/a", "0.05"),
        ("autumn", "autumn/a", "spring/a", "1.1"),
    ]
    assert not (tmp_path / "one/tables").exists()
    assert cli.main(["report", str(tmp_path / "one"), "--reference", "b"]) == 2


def test_a_cell_cannot_break_out_of_its_row_and_start_a_formula(built, tmp_path):
    tables.write(built(measured(1, device="x\r=1+1", host=" =2")), tmp_path)
    rows = table(tmp_path, "measurements")
    assert [row["host"] for row in rows] == ["' =2"] * 3


def test_the_headline_names_ties_and_the_targets_that_it_could_not_rank(built):
    first, second = (Target(name, "gpu", [1], cost_per_device_hour=1) for name in "ab")
    apart = measured(999, "c", case=a_case("vgg16"), kind="gpu")
    found = built(
        measured(100, first, kind="gpu"), measured(101, second, kind="gpu"), apart, reference="a"
    )
    assert answers.headline(found)[1:] == [
        "Not ranked, because they share no case with a: c.",
        "Lowest cost: b and a. Within 5% counts as a tie.",
    ]
