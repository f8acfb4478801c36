"""report --purchase: its figures, and what it does with work that an offer lacks."""

import math
from dataclasses import replace

import pytest
from scipy.stats import t

from gresbench import cli
from gresbench.core.case import CEILING
from gresbench.core.jobs import Target
from helpers import a_case, table
from purchase_site import OFFERS, RESNET, VGG, buy, measure, offers_file, three_offers

pytestmark = pytest.mark.slow


@pytest.fixture
def said(capsys):
    return lambda: " ".join(capsys.readouterr().out.split())


def figures(row, *columns):
    return [float(row[column]) for column in columns]


def test_the_figures_recompute_by_hand_from_the_summary(tmp_path):
    terms = three_offers(tmp_path)
    rows = buy(tmp_path, **terms)
    summary = {(r["target"], r["model"], int(r["devices"])): r for r in table(tmp_path, "summary")}
    shares = {"resnet50": 3 / 8, "resnet101": 3 / 8, "vgg16": 1 / 4}
    sizes, prices = {"old": 4, "mid": 1, "big": 4}, {"mid": 140_000, "big": 250_000}

    def cell(target, model, column):
        return float(summary[target, model, sizes[target]][column])

    def rate(target, model):
        return cell(target, model, "throughput") * 4 / sizes[target]

    def error(target, weights):
        units = cell(target, "vgg16", "interval_units")
        widths = (
            weight * math.log(cell(target, model, "ci_high") / cell(target, model, "throughput"))
            for model, weight in weights.items()
        )
        return sum(widths) / t.ppf(0.975, units - 1), units - 1

    values = {}
    for target, price in prices.items():
        times = {m: share * rate("old", m) / rate(target, m) for m, share in shares.items()}
        speed = 1 / sum(times.values())
        weights = {model: time * speed for model, time in times.items()}
        watts = sum(
            weight * cell(target, m, "joules_per_sample") * rate(target, m)
            for m, weight in weights.items()
        )
        cost = price + watts / 1000 * 8760 * 5 * 0.25
        value = values[target] = speed / cost * (60_000 + 2 * 8760 * 5 * 0.25)
        (own, own_freedom), (base, base_freedom) = error(target, weights), error("old", weights)
        freedom = (own**2 + base**2) ** 2 / (own**4 / own_freedom + base**4 / base_freedom)
        factor = math.exp(t.ppf(0.975, freedom) * math.hypot(own, base))
        assert figures(rows[target], "value", "ci_low", "ci_high", "cost") == pytest.approx(
            [value, value / factor, value * factor, cost], rel=1e-6
        )
        nodes = 1_000_000 // cost
        assert figures(rows[target], "budget_nodes", "budget_work") == pytest.approx(
            [nodes, nodes * speed]
        )
    assert list(rows) == [*sorted(values, key=values.get, reverse=True), "old"]
    assert [rows["old"][key] for key in ("value", "ci_low", "watts_source")] == ["1", "", "given"]
    assert [rows[target]["extrapolated_from"] for target in sizes] == ["", "1", ""]


@pytest.mark.parametrize(("change", "winner"), [(-1, "mid"), (1, "big")])
def test_second_place_wins_just_below_its_break_even_price(tmp_path, change, winner):
    terms = three_offers(tmp_path)
    price = float(buy(tmp_path, **terms)["mid"]["break_even_price"])
    terms["offers"]["mid"]["price"] = round(price) + change
    assert next(iter(buy(tmp_path, **terms))) == winner


def test_one_workload_at_one_price_has_the_comparisons_interval(tmp_path, said):
    measure(tmp_path, "a", RESNET, 100)
    measure(tmp_path, "b", RESNET, 200, spread=0.03, repeats=5)
    row = buy(tmp_path, offers=OFFERS | {"b": OFFERS["a"]})["b"]
    assert figures(row, "value", "ci_low", "ci_high") == pytest.approx(
        figures(table(tmp_path, "comparison")[1], "ratio", "ci_low", "ci_high")
    )
    assert said().startswith("Best buy: b gives 2.01x the work for money of a (95% interval")


def test_times_add_so_one_slow_workload_is_not_averaged_away(tmp_path):
    for target, resnet, vgg in (("a", 1000, 10), ("b", 10_000, 1)):
        measure(tmp_path, target, RESNET, resnet)
        measure(tmp_path, target, VGG, vgg)
    assert figures(buy(tmp_path)["b"], "speed") == pytest.approx([1 / (0.5 / 10 + 0.5 * 10)])


@pytest.mark.parametrize(
    ("repeats", "words"),
    [(3, "cannot be told apart"), (2, "Fewer than 3 repeats give no interval")],
)
def test_no_best_buy_is_named_without_evidence(tmp_path, said, repeats, words):
    measure(tmp_path, "a", RESNET, 100)
    measure(tmp_path, "b", RESNET, 152, repeats=repeats)
    assert bool(buy(tmp_path)["b"]["ci_low"]) == (repeats == 3)
    assert words in (text := said())
    assert "Best buy" not in text


@pytest.mark.parametrize("mix", [{}, {"mix": {"cnn": 1}}, {"mix": {"resnet": 99, "vgg": 1}}])
@pytest.mark.parametrize("status", ["oom", "unsupported"])
def test_an_offer_does_not_win_by_failing(tmp_path, said, status, mix):
    for target, resnet, vgg in (("a", 100, 100), ("b", 900, status)):
        measure(tmp_path, target, RESNET, resnet)
        measure(tmp_path, target, VGG, vgg)
    rows = buy(tmp_path, **mix)
    assert [(row["value"], row["status"]) for row in rows.values()] == [
        *(("1", "ok"), ("0", "cannot_run"))
    ]
    assert "b scores 0, since it cannot run" in said()


def test_work_that_was_not_measured_is_told_apart(tmp_path, said):
    for target, vgg in (("a", 100), ("b", "timeout")):
        measure(tmp_path, target, RESNET, 100)
        measure(tmp_path, target, VGG, vgg)
    row = buy(tmp_path, mix={"resnet": 3, "vgg": 1})["b"]
    assert [row[key] for key in ("value", "status", "not_measured_share", "cannot_run_share")] == [
        *("", "not_measured", "0.25", "0")
    ]
    assert "b has no figure for 25% of the work" in said()


def test_failing_on_a_whole_node_is_not_replaced_by_extrapolation(tmp_path):
    for target, whole in (("a", 300), ("b", "oom")):
        measure(tmp_path, target, RESNET, 100)
        measure(tmp_path, target, a_case("resnet50", devices=4), whole)
    offers = {target: {"price": 1, "devices": 4} for target in "ab"}
    assert buy(tmp_path, offers=offers)["b"]["status"] == "cannot_run"
    assert buy(tmp_path, offers=offers, mix={"1dev": 1})["b"]["value"] == "1"


def test_work_too_large_for_one_node_counts_on_several(tmp_path, said):
    node = a_case("resnet50", devices=4)
    measure(tmp_path, "a", node, 400)
    measure(tmp_path, "b", node, "oom")
    measure(tmp_path, "b", node.varied(devices=8, nodes=2), 600)
    offers = {target: {"price": 1, "devices": 4} for target in "ab"}
    assert figures(buy(tmp_path, offers=offers)["b"], "value") == pytest.approx([0.75])
    assert "only on several nodes of b" in said()


@pytest.mark.parametrize(("offered", "why"), [("bc", "is not an offer"), ("abc", "lacks some")])
def test_another_offer_stands_in_for_the_reference(tmp_path, said, offered, why):
    for target, vgg in (("a", "oom"), ("b", 100), ("c", 300)):
        measure(tmp_path, target, RESNET, 100)
        measure(tmp_path, target, VGG, vgg)
    rows = buy(tmp_path, offers=dict.fromkeys(offered, OFFERS["a"]))
    assert (rows["c"]["reference"], *figures(rows["c"], "value")) == ("b", pytest.approx(3**0.5))
    assert f"against b, since a {why}" in said()


def test_ceilings_scores_and_work_that_one_offer_was_given_do_not_count(tmp_path, said):
    for target, other in (("a", 1), ("b", 1000)):
        measure(tmp_path, target, RESNET, 100)
        measure(tmp_path, target, a_case("alexnet", mode=CEILING), other)
        measure(tmp_path, target, a_case("lenet"), other, found={"is_per_second": False})
    measure(tmp_path, "b", VGG, 100)
    assert buy(tmp_path)["b"]["speed"] == "1"
    assert "Left out 1 workload" in said()


@pytest.mark.parametrize("difference", ["method", "framework"])
def test_unlike_figures_are_never_compared(tmp_path, difference):
    measure(tmp_path, "a", RESNET, 100)
    if difference == "method":
        measure(tmp_path, "b", RESNET, 900, method=0)
    else:
        measure(tmp_path, "b", RESNET.varied(framework="pytorch"), 900)
    assert buy(tmp_path)["b"]["status"] == "not_measured"


def test_power_is_rated_if_not_measured_and_counts_for_all_or_none(tmp_path, said):
    measure(tmp_path, "a", RESNET, 100, device="NVIDIA H100 PCIe")
    measure(tmp_path, "b", RESNET, 100, kind="cpu")
    energy = {"years": 2, "energy_price": 0.5}
    assert [row["energy_cost"] for row in buy(tmp_path, **energy).values()] == ["", ""]
    assert "the power of b is unknown" in (text := said())
    assert "b were measured on CPUs" in text
    rows = buy(tmp_path, **energy, offers=OFFERS | {"b": OFFERS["b"] | {"watts": 9000}})
    assert (rows["a"]["watts_source"], rows["a"]["energy_cost"]) == ("rated", "3066")
    assert "b would not win even if it were free" in said()


def test_imported_rows_are_ranked_and_flagged(tmp_path, said):
    rows = [
        "target,model,mode,devices,throughput,unit",
        "a,bert,training,1,100,samples/s",
        "b,bert,training,1,300,samples/s",
    ]
    (file := tmp_path / "vendor.csv").write_text("\n".join(rows))
    assert not cli.main(["import", str(file), "--into", str(tmp_path / "run")])
    assert buy(tmp_path / "run")["b"]["value"] == "2"
    assert "a and b include another tool's" in said()


def test_a_smoke_test_is_flagged(tmp_path, said):
    for target in "ab":
        measure(tmp_path, target, RESNET, 100, preset="quick")
    buy(tmp_path)
    assert "Do not buy on this" in said()


@pytest.fixture
def run(tmp_path):
    for target in "ab":
        priced = replace(Target(target, "gpu", [1]), cost_per_device_hour=4242.0)
        measure(tmp_path / "run", priced, RESNET, 100, device="A100")
        measure(tmp_path / "run", priced, a_case("alexnet", mode=CEILING), 100, device="A100")
    return tmp_path / "run"


GOOD = "offers: {a: {price: 100, devices: 1}}\n"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "must hold keys and values"),
        ("offers: {}", "offers: is empty"),
        ("offers: {aa: {price: 1, devices: 1}}", "no target 'aa'; did you mean 'a'?"),
        ("offers: {a: {price: 0, devices: 1}}", "offers.a.price: must be greater than 0"),
        ("offers: {a: {price: 250,000, devices: 1}}", "the comma before '000' splits"),
        ("offers: {a: {price: 250.000, devices: 1}}", "could be 250000"),
        ("offers: {a: {price: .nan, devices: 1}}", "is not a plain number"),
        ("offers: {a: {price: 1}}", "offers.a.devices: is needed"),
        (GOOD + "budgte: 1", "did you mean 'budget'?"),
        (GOOD + "budget:", "budget: has no value"),
        (GOOD + "energy_price: 0.2", "needs `years`"),
        (GOOD + "mix: {resnet: 0,5}", "the comma before '5' splits"),
        (GOOD + "mix: {resnet: -1}", "must be greater than or equal to 0"),
        (GOOD + "mix: {resnet: 0}", "needs a share above 0"),
        (GOOD + "mix: {'(': 1}", "is not a regular expression"),
        (GOOD + "mix: {bert: 1}", "'bert' matches no case"),
        (GOOD + "mix: {alexnet: 1}", "'alexnet' matches only ceilings"),
    ],
)
def test_bad_input_is_named_and_leaves_the_report_alone(run, capsys, text, cause):
    (file := run / "offers.yaml").write_text(text)
    (run / "tables").mkdir()
    (earlier := run / "tables" / "purchase.csv").write_text("earlier")
    assert cli.main(["report", str(run), "--purchase", str(file)]) == 2
    assert cause in capsys.readouterr().err
    assert (list((run / "tables").iterdir()), earlier.read_text()) == ([earlier], "earlier")


def test_a_report_without_offers_removes_the_old_table(run):
    assert buy(run)
    assert not cli.main(["report", str(run), "--tables-only"])
    assert not (run / "tables" / "purchase.csv").exists()


def test_a_public_copy_holds_nothing_from_which_a_price_follows(run, capsys):
    offers = {"a": {"price": 731_913, "devices": 1}, "b": {"price": 557_731, "devices": 1}}
    option = ["--purchase", str(offers_file(run, offers=offers, currency="ZORKMID", budget=9e6))]
    assert not cli.main(["report", str(run), *option])
    assert "Best buy" in (run / "summary.md").read_text().partition("## Answer")[0]
    capsys.readouterr()
    assert not cli.main(["report", str(run), "--public", *option])
    printed = capsys.readouterr().out
    assert "--purchase was left out" in printed
    public = run / "public"
    for text in (printed, *(p.read_text("latin1") for p in public.rglob("*.*") if p.is_file())):
        for secret in ("731913", "731,913", "ZORKMID", "4242.0", "Best buy", "data-purchase"):
            assert secret not in text
    assert not (public / "tables" / "purchase.csv").exists()
    for row in (*table(public, "summary"), *table(public, "advice")):
        assert not any(cell for key, cell in row.items() if "cost" in key or key == "cheapest")
    assert cli.main(["report", str(public), *option]) == 2
    assert "is a public copy, which holds no price" in capsys.readouterr().err
