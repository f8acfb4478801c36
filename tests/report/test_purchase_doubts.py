"""When --purchase must not name a best buy. The page's script must say the same in each case."""

import pytest

from gresbench import cli
from gresbench.config import purchase as purchase_file
from gresbench.report import purchase, tables, terminal
from gresbench.results import records
from gresbench.views.rows import rows_of
from helpers import a_case, a_record, table
from purchase_site import OFFERS, RESNET, VGG, measure, offers_file

pytestmark = pytest.mark.slow
FOUR = RESNET.varied(devices=4)
ENERGY = {"years": 5, "energy_price": 0.25}


def priced(devices=1, **prices):
    return {target: {"price": price, "devices": devices} for target, price in prices.items()}


def build(run, reference=None, **terms):
    return tables.build(
        run, reference=reference, terms=purchase_file.read(offers_file(run, **terms))
    )


@pytest.fixture
def answer(tmp_path, visit):
    """The sentences as one text, and purchase.csv by target."""

    def of(**terms):
        built = build(tmp_path, **terms)
        said = purchase.sentences(built)
        on_page = visit(built).locator(".purchase-answer p").all_text_contents()
        assert on_page == [
            s for s in said if s not in (*built.offers.caveats, built.offers.on_power)
        ]
        return " ".join(said), {row["target"]: row for row in rows_of(built.purchase)}

    return of


def two_workloads(run, **rates):
    for target, pair in rates.items():
        for case, rate in zip((RESNET, VGG), pair, strict=True):
            if rate:
                measure(run, target, case, rate)


@pytest.mark.parametrize(
    ("old_vgg", "value", "node"),
    [(10, 72 / 89, "a node of old"), ("oom", 1.8**0.5, "an average node")],
)
def test_the_order_of_the_offers_changes_nothing(tmp_path, answer, old_vgg, value, node):
    two_workloads(tmp_path, old=(10, old_vgg), x=(100, 100), y=(400, 45))
    text, rows = answer(reference="old", offers=priced(y=100, x=100))
    assert rows["y"]["value"] == pytest.approx(value)
    assert f"its part of the running time on {node}" in text
    assert " ".join(purchase.sentences(build(tmp_path, "old", offers=priced(x=100, y=100)))) == text


def test_a_third_offer_with_less_work_leaves_the_others_order(tmp_path, answer):
    two_workloads(tmp_path, a=(100, 100), b=(100, 500), c=(100, None))
    _, rows = answer(offers=priced(a=90, b=100, c=300))
    assert (list(rows), rows["c"]["status"]) == (["b", "a", "c"], "not_measured")


@pytest.mark.parametrize(
    ("rate", "lead"),
    [(90, "b and a cannot be ranked until b is measured on 4 devices"), (120, "Best buy: b")],
)
def test_an_offer_does_not_win_by_being_extrapolated(tmp_path, answer, rate, lead):
    for target, case, each in (("a", RESNET, 100), ("a", FOUR, 300), ("b", RESNET, rate)):
        measure(tmp_path, target, case, each)
    assert answer(offers=priced(4, a=100, b=100))[0].startswith(lead)


@pytest.mark.parametrize(("watts", "how"), [(300, "if only the GPUs'"), (None, "without energy")])
def test_an_offer_does_not_win_by_leaving_out_its_watts(tmp_path, answer, watts, how):
    measure(tmp_path, "a", RESNET, 100, watts=watts)
    measure(tmp_path, "b", RESNET, 100, watts=300)
    offers = priced(4, a=60_000, b=65_000)
    offers["a"]["watts"] = 2200
    text, rows = answer(offers=offers, **ENERGY)
    assert text.startswith("b and a cannot be ranked until every offer has watts")
    assert f"a leads {how}" in text
    assert "That favours the offers whose GPUs alone count" in text
    assert [row["watts"] for row in rows.values()] == pytest.approx([1200, 2200], rel=0.01)


def test_a_slow_node_is_named_instead_of_asking_for_repeats(tmp_path, answer):
    for target, rate in (("a", 100), ("b", 165)):
        for model in ("resnet50", "vgg16", "alexnet", "resnet101"):
            for repeat in range(1, 6):
                host = f"{target}{repeat}"
                where = {"kind": "gpu", "host": host, "allocation": {"nodes": [host]}}
                own = rate * (1 + 0.003 * repeat) * (0.7 if host == "a1" else 1)
                record = a_record(a_case(model), target=target, repeat=repeat, rate=own, **where)
                records.write(record, tmp_path)
    text, _ = answer(offers=priced(a=100, b=170))
    assert "Without a1, a is best, at 1.03x the work for money of b" in text
    assert "more repeats" not in text


def test_the_first_is_tested_against_every_offer(tmp_path, answer):
    for target, rate, spread in (("a", 100, 0.001), ("b", 97, 0.001), ("c", 96, 0.1)):
        measure(tmp_path, target, RESNET, rate, spread=spread)
    assert answer(offers=priced(a=1, b=1, c=1))[0].startswith("a and c cannot be told apart")


def test_the_lead_says_if_the_budget_buys_none_of_the_first(tmp_path, answer):
    two_workloads(tmp_path, a=(100, None), b=(500, None))
    text, _ = answer(offers=priced(a=100, b=300), budget=250)
    assert text.startswith("b gives 1.67x")
    assert "counted. The budget buys no node of b." in text


@pytest.mark.parametrize(
    ("status", "devices", "expected", "words"),
    [
        ("oom", 8, "not_measured", "ran out of memory on 1 device). Measure it on 8."),
        ("unsupported", 8, "cannot_run", "Only b can run all of the work."),
        ("too_large", 1, "cannot_run", " on 1 device)."),
    ],
)
def test_work_may_fit_a_whole_node(tmp_path, answer, status, devices, expected, words):
    two_workloads(tmp_path, a=(status, None), b=(100, None))
    text, rows = answer(offers=priced(devices, a=10, b=100))
    assert rows["a"]["status"] == expected
    assert words in text


def test_a_tie_is_level_and_failed_repeats_and_unshared_work_are_named(tmp_path, answer):
    measure(tmp_path, "a", RESNET, 100, repeats=1)
    records.write(a_record(RESNET, target="a", repeat=2, kind="gpu", status="oom"), tmp_path)
    measure(tmp_path, "b", RESNET, 100, repeats=1)
    two_workloads(tmp_path, a=(None, "oom"), b=(None, "oom"))
    measure(tmp_path, "b", a_case("alexnet"), 100)
    text, _ = answer(offers=priced(a=1, b=1))
    assert text.startswith("a and b are level")
    assert "1 of a ran out of memory. Only those that finished count." in text
    assert "1 workload for which no offer has a figure: VGG-16" in text
    assert "1 workload that only one offer was given: AlexNet" in text


def test_a_share_of_0_needs_no_figure(tmp_path):
    two_workloads(tmp_path, a=(100, "oom"), b=(300, "oom"))
    built = build(tmp_path, mix={"resnet": 3, "vgg": 0, "llama": 0})
    assert list(built.purchase["value"]) == pytest.approx([2, 1])


def test_health_tests_are_not_work(tmp_path):
    burn = RESNET.varied(suite="health", model="burn")
    for target, rate in (("a", 1), ("b", 1000)):
        measure(tmp_path, target, RESNET, 100)
        measure(tmp_path, target, burn, rate)
    assert list(build(tmp_path).purchase["speed"]) == pytest.approx([1, 1])


def test_joined_runs_with_one_target_name_are_two_offers(tmp_path):
    for run, rate in (("one", 100), ("two", 300)):
        measure(tmp_path / run, "gpu", RESNET, rate)
    file = offers_file(tmp_path, offers={"one/gpu": OFFERS["a"], "two/gpu": OFFERS["b"]})
    runs = [str(tmp_path / run) for run in ("one", "two")]
    assert not cli.main(["report", *runs, "--tables-only", "--purchase", str(file)])
    rows = table(tmp_path / "one+two", "purchase")
    assert [(row["target"], row["value"]) for row in rows] == [("two/gpu", "2"), ("one/gpu", "1")]


def test_a_full_screen_keeps_the_offers_and_says_what_a_cost_is(tmp_path, capsys):
    offers = {f"n{n}": {"price": 100, "devices": 1, "watts": 10} for n in range(40)}
    for number, target in enumerate(offers):
        measure(tmp_path, target, RESNET, 100 + number, repeats=1)
    terminal.show(build(tmp_path, offers=offers, **ENERGY), tmp_path, tmp_path)
    text = capsys.readouterr().out
    assert "What to buy (node cost in EUR, with energy for 5 years)" in text
    assert "more offers in tables/purchase.csv" in text
    assert len(text.splitlines()) <= 40
