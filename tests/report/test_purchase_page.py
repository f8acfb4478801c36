"""The page's "What to buy" in a browser. It must say what the command says, after an edit too."""

import pytest

from gresbench.config import purchase as purchase_file
from gresbench.report import purchase, tables
from gresbench.report.page import purchase as section
from gresbench.views.rows import rows_of
from purchase_site import RESNET, measure, offers_file, three_offers

pytestmark = pytest.mark.slow


def build(run, terms):
    return tables.build(run, terms=purchase_file.read(offers_file(run, **terms)))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    run = tmp_path_factory.mktemp("offers")
    terms = three_offers(run)
    return run, terms, build(run, terms)


def agrees(tab, built):
    said = tab.locator(".purchase-answer p").all_text_contents()
    expected = purchase.sentences(built)
    assert said == expected[: len(said)]
    rest = tab.locator("#purchase aside p, #purchase .remark").all_text_contents()
    assert set(expected[len(said) :]) <= set(rest)
    shown = [
        row.locator("td").all_text_contents() for row in tab.locator("#purchase tbody tr").all()
    ]
    lines = section.grid(built).lines
    assert shown == [[entry.text + entry.detail for entry in line.entries] for line in lines]
    for cells, row in zip(shown, rows_of(built.purchase), strict=True):
        assert cells[0].startswith(row["target"])
        if row["ci_low"]:
            assert cells[1] == "{value:.2f}x{ci_low:.2f}x to {ci_high:.2f}x".format(**row)
    return said


def edit(tab, values):
    for name, value in values.items():
        tab.fill(f'#purchase [name="{name}"]', str(value))


@pytest.mark.parametrize("has_script", [True, False])
def test_the_page_opens_with_the_tables_figures(visit, site, has_script):
    tab = visit(site[2], java_script_enabled=has_script)
    assert tab.locator("h2").first.inner_text() == "What to buy"
    assert "cannot be told apart" in agrees(tab, site[2])[0]
    assert tab.locator("#purchase form").is_visible() == has_script


def test_the_ranking_follows_edits_which_stay_in_the_address(visit, site):
    run, terms, first = site
    tab = visit(first)
    edit(tab, {"price.mid": 90_000, "share.vgg16": 2, "years": 3, "energy_price": 0.4})
    offers = terms["offers"] | {"mid": {"price": 90_000, "devices": 4}}
    mix = terms["mix"] | {"vgg16": 2}
    terms = terms | {"offers": offers, "mix": mix, "years": 3, "energy_price": 0.4}
    assert agrees(tab, build(run, terms))[0].startswith("Best buy: mid")

    edit(tab, {"share.vgg19": 1, "budget": 50_000, "energy_price": ""})
    del terms["energy_price"]
    built = build(run, terms | {"mix": mix | {"vgg19": 1}, "budget": 50_000})
    tab.locator("nav a").last.click()
    again = visit(first, address=tab.url.partition("#")[2])
    expected = purchase.sentences(built)[:6]
    assert "old scores 0" in expected[3]
    for each in (tab, again):
        assert each.locator(".purchase-answer p").all_text_contents() == expected
    again.click("#purchase [type=reset]")
    agrees(again, first)
    assert "buy." not in again.url


def test_a_bad_number_gives_no_ranking(visit, site):
    tab = visit(site[2], address="buy.price.mid=-5")
    assert tab.locator(".purchase-answer").inner_text() == "mid: give a number above 0."
    assert not tab.locator("#purchase tbody tr").count()


def test_the_users_text_stays_text(visit, tmp_path):
    measure(tmp_path, "a", RESNET, 100, repeats=1)
    measure(tmp_path, "b", RESNET, 200, repeats=1)
    built = build(tmp_path, {"currency": "<i>'\"&amp;", "mix": {"resnet|</section><i>'\"": 1}})
    tab = visit(built)
    assert "<i>'\"&amp;" in agrees(tab, built)[1]
    assert not tab.locator("#purchase i").count()
