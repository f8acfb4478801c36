"""One cause is one finding. No figure here was measured."""

import itertools

import pytest

from gresbench.report import answers
from helpers import a_case, a_record

pytestmark = pytest.mark.slow

MODELS, BATCHES = ("resnet50", "vgg16", "alexnet"), (8, 16, 32, 64, 128, 256)
CASES = [a_case(model, batch=batch) for model, batch in itertools.product(MODELS, BATCHES)]
NOISE = (0.998, 1, 1.002)
HOT = [{"throttle_reasons": ["hw_thermal_slowdown"]}]


def on(target, case, rates, telemetry=(None,) * 3):
    """A repeat on each of the target's three nodes."""
    return [
        a_record(case, target=target, kind="gpu", repeat=n, rate=rate, host=f"{target}{n}", **more)
        for n, (rate, seen) in enumerate(zip(rates, telemetry, strict=True), start=1)
        for more in [{"telemetry": seen} if seen else {}]
    ]


def site(speed=0.833, **more):
    """The new nodes run at 1.76x the rate of the old, but for the third."""
    old = [100 * each for each in NOISE]
    new = [175.8, 176.2, 176 * speed]
    return [r for case in CASES for r in (*on("a-old", case, old), *on("new", case, new, **more))]


def kinds(built):
    return list(built.findings["kind"])


def test_a_slow_node_is_one_finding_and_the_headline_is_given_without_it(store):
    built = store(*site(telemetry=(None, None, HOT)))
    assert kinds(built) == ["slow_node"]
    finding = built.findings.iloc[0]
    assert finding["finding"] == (
        "new3 is 17% slower than its 2 peers over 18 cases, and 17% slower in the worst. "
        "Its GPUs were held back by hw_thermal_slowdown. "
        "It also explains noisy repeats in 18 cases."
    )
    assert (finding["hosts"], len(finding["cases"].split())) == ("new3", 18)
    assert built.overall["geometric_mean"].item() == pytest.approx(1.65, abs=0.001)
    assert built.without_slow_nodes["geometric_mean"].item() == pytest.approx(1.76, abs=0.001)
    headline = answers.headline(built)[0]
    assert "new runs at 1.65x the rate of a-old" in headline
    assert "Without new3, which is slow, new is at 1.76x" in headline


def test_without_a_slow_node_there_is_no_second_figure(store):
    built = store(*site(speed=1))
    assert kinds(built) == []
    assert built.without_slow_nodes.empty
    assert "Without" not in answers.headline(built)[0]


@pytest.mark.parametrize("rates", [(100, 115, 90), (100, 100, 125)])
def test_noise_that_the_slow_node_does_not_explain_is_still_reported(store, rates):
    odd = a_case("googlenet")
    built = store(*site(), *on("new", odd, rates))
    noisy = built.findings[built.findings["kind"] == "noisy"]
    assert list(noisy["cases"]) == [odd.name]


def test_throttling_on_another_node_is_still_reported(store):
    built = store(*site(telemetry=(HOT, None, HOT)))
    assert kinds(built) == ["slow_node", "throttling"]
    assert built.findings["hosts"].tolist() == ["new3", "new1"]


@pytest.mark.parametrize(("rate", "found"), [(270, []), (200, ["poor_scaling"])])
def test_poor_scaling_is_folded_in_only_if_the_slow_node_accounts_for_it(store, rate, found):
    pair = a_case("resnet50", batch=8, devices=2)
    on_the_slow_node = [a_record(pair, target="new", kind="gpu", rate=rate - 20, host="new3")]
    built = store(*site(), *on_the_slow_node)
    assert [kind for kind in kinds(built) if kind != "one_node"] == ["slow_node", *found]
    assert ("poor scaling in 1 case" in built.findings["finding"].iloc[0]) == (not found)


def test_noise_in_many_cases_is_one_finding_with_the_worst_of_them(store):
    spreads = {CASES[0]: (90, 100, 110), CASES[1]: (110, 80, 100), CASES[2]: (100, 110, 90)}
    built = store(
        *(
            a_record(case, repeat=n, rate=rate)
            for case, rates in spreads.items()
            for n, rate in enumerate(rates, start=1)
        )
    )
    (noisy,) = built.findings[built.findings["kind"] == "noisy"].to_dict("records")
    assert noisy["case"] == CASES[1].name
    assert set(noisy["cases"].split()) == {case.name for case in spreads}
    assert "range from 80.0 to 110" in noisy["finding"]
    assert noisy["finding"].endswith("This is the worst of 3 such cases.")
    stored = built.by_name()["findings"]
    assert set(stored[stored["kind"] == "noisy"]["case"]) == {case.name for case in spreads}
