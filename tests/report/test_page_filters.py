"""Finding, filtering and sorting on the page, and all that follows the filter."""

import codecs
import csv
import io
import itertools
import re
from pathlib import Path

import pytest

import fleet
import purchase_site
from gresbench.config import purchase
from gresbench.report import tables
from gresbench.results import records
from helpers import a_case, a_record, flat

pytestmark = pytest.mark.slow
RATES = "#comparison .matrix tbody tr"


def downloaded(tab, name):
    with tab.expect_download() as download:
        tab.get_by_role("button", name=name, exact=True).click()
    data = Path(download.value.path()).read_bytes()
    assert data.startswith(codecs.BOM_UTF8)  # or Excel misreads every name that is not ASCII
    return download.value.suggested_filename, data.removeprefix(codecs.BOM_UTF8)


def rows_in(data):
    return list(csv.DictReader(io.StringIO(data.decode())))


def test_sorting_and_folding(visit, small):
    tab = visit(small)
    rows = tab.locator(RATES)
    assert rows.count() == 12
    tab.locator("#comparison .more").click()
    assert rows.count() == 32
    for is_descending in (True, False):
        tab.locator("#comparison th").nth(2).click()
        texts = rows.locator("td:nth-child(3)").all_inner_texts()
        assert texts[24:] == ["ran out of memory"] * 8
        rates = [float(text.split()[0].replace(",", "")) for text in texts[:24]]
        assert rates == sorted(rates, reverse=is_descending)


def test_the_address_holds_the_view(visit, small):
    tab = visit(small, address="buy.price=7")
    untouched = tab.locator("main").inner_text()
    tab.fill("[name=find]", "fp16")
    tab.select_option("[name=suite]", "cnn")
    tab.get_by_role("checkbox", name="made-up-2").uncheck()
    tab.locator("#comparison .more").click()
    tab.locator("#comparison th").nth(3).click()
    tab.locator("nav").get_by_text("Scaling").click()
    address = tab.evaluate("location.hash").removeprefix("#")
    assert "buy.price=7" in address

    anew = visit(small, address=address)
    assert anew.locator("main").inner_text() == tab.locator("main").inner_text() != untouched
    assert anew.locator(RATES).count() == 16
    assert anew.input_value("[name=find]") == "fp16"
    assert not anew.get_by_role("checkbox", name="made-up-2").is_checked()
    assert abs(anew.locator("#scaling").bounding_box()["y"]) < 100

    anew.evaluate("location.hash = 'sort=comparison-1.99.down&sort=x&suite=gone&hide=gone'")
    anew.wait_for_selector("body:not(.filtered)")
    assert anew.locator("main").inner_text() == untouched


def test_find_matches_what_a_reader_sees(visit, tmp_path):
    cases = {
        "four": a_case("resnet50", devices=4, batch=64),
        "fourteen": a_case("resnet50", devices=14, batch=64),
        "batch": a_case("resnet50", devices=1, batch=4),
        "vgg": a_case("vgg16", devices=4, batch=40),
    }
    for number, case in enumerate(cases.values(), start=1):
        card = {"target": "old", "device": "Tesla V100-SXM2"}
        records.write(a_record(case, rate=111 * number, kind="gpu", **card), tmp_path)
    card = {"target": "new", "device": "GeForce RTX 4090"}
    records.write(a_record(cases["vgg"], rate=999, kind="gpu", **card), tmp_path)
    tab = visit(tables.build(tmp_path, reference="old"))

    def found(typed):
        tab.fill("[name=find]", typed)
        rates = tab.locator(f"{RATES} td[data-order]").all_inner_texts()
        return sorted(int(text.split()[0]) for text in rates)

    expected = {
        **dict.fromkeys(("ResNet-50", "resnet50", "resnet 50", "RESNET_50"), (111, 222, 333)),
        **dict.fromkeys(("4 devices", "4 GPUs", "4gpu"), (111, 444, 999)),
        **dict.fromkeys(("RTX 4090", "rtx4090", "geforce 4 gpus"), (999,)),
        **dict.fromkeys(("v100", "Tesla V100-SXM2"), (111, 222, 333, 444)),
        "batch 4": (333,),
        "ResNet-50 training, fp32, batch 64, 14 devices": (222,),
        "every case vgg16": (444, 999),  # the table's caption
        "resnet50 rtx": (),
        "(": (),
    }
    assert {typed: tuple(found(typed)) for typed in expected} == expected
    for typed, block, count in (("rtx", "#hardware", 1), ("fastest vgg16", ".advice", 1)):
        found(typed)
        assert tab.locator(f"{block} tbody tr").count() == count
    found("v100 resnet50")
    assert tab.locator("figure").count() == 1


@pytest.fixture
def uneven(tmp_path):
    """b is fastest at ResNet-50, and c at VGG-16, which d lacks."""
    rates = {"a": (100, 100), "b": (400, 50), "c": (200, 300), "d": (150,)}
    for target, of_models in rates.items():
        for model, rate in zip(("resnet50", "vgg16"), of_models, strict=False):
            for devices, repeat in itertools.product((1, 4), (1, 2, 3)):
                case, total = a_case(model, devices=devices), rate * devices + repeat / 10
                made = a_record(case, target=target, kind="gpu", repeat=repeat, rate=total)
                records.write(made, tmp_path)
    return tables.build(tmp_path, reference="a")


def test_a_workload_finds_the_rankings_rows_that_cover_it(visit, uneven):
    tab = visit(uneven)
    assert "lacks VGG-16" in tab.locator(".ranking").inner_text()
    for typed, names in (("vgg16", "abc"), ("resnet50", "abcd")):
        tab.fill("[name=find]", typed)
        assert sorted(tab.locator(".ranking .target").all_inner_texts()) == list(names)


def test_the_answer_says_its_size_when_another_is_asked_for(visit, uneven):
    tab = visit(uneven)
    notes = tab.locator("#answer .count")
    tab.fill("[name=find]", "4 GPUs")
    said = "This table is for 1 GPU. Comparison, below, has 2 matching rows."
    assert notes.all_inner_texts() == [said] * 2
    assert tab.locator(RATES).count() == 2
    tab.fill("[name=find]", "bert 4 GPUs")
    assert notes.all_inner_texts() == ["Nothing here matches the filter."] * 2


def test_a_verdict_and_a_framework_find_the_same_on_the_page_and_in_a_download(visit, uneven):
    tab = visit(uneven)
    for typed, count in (("faster", 4), ("slower", 2), ("TensorFlow", 4), ("PyTorch", 0)):
        tab.fill("[name=find]", typed)
        assert tab.locator(RATES).count() == count
        assert len({r["case"] for r in rows_in(downloaded(tab, "comparison.csv")[1])}) == count


def test_targets_that_win_equally_often_are_each_counted(visit, uneven):
    said = visit(uneven, address="hide=d").locator("#in-view").inner_text()
    assert "Highest rate: b and c, each in 1 of 2 workloads." in said


def headings(tab):
    return tab.locator(".advice th").all_inner_texts()[1:4]


def test_one_target_alone_has_figures_and_no_title(visit, small, tmp_path):
    alone = tables.build(fleet.write(tmp_path, targets=1, case_count=4))
    tab = visit(small, address="target=made-up-1")
    written = visit(alone, java_script_enabled=False)
    for each in (tab, written):
        assert headings(each) == ["Rate", "Cost", "Energy"]
        assert not re.search("(?i)fastest|cheapest|least energy", each.inner_html(".advice"))
        rate = each.locator(".advice td").nth(1).inner_text()
        assert rate == f"{alone.advice['throughput'][0]:.0f} images/s on 1 GPU"
    assert (
        len({each.locator(".advice tbody tr").first.inner_text() for each in (tab, written)}) == 1
    )
    tab.get_by_role("button", name="All targets").click()
    assert headings(tab) == ["Fastest", "Cheapest", "Least energy"]


def test_a_workload_with_one_target_has_no_fastest_beside_those_with_two(visit, uneven, tmp_path):
    tab = visit(uneven, address="target=a&target=d")
    for path in records.paths(tmp_path):
        if path.relative_to(tmp_path).parts[2] in "bc":
            path.unlink()
    for each in (tab, visit(tables.build(tmp_path), java_script_enabled=False)):
        resnet, vgg = each.locator('.advice td[data-label="Fastest"]').all_inner_texts()
        assert resnet.startswith("d")
        assert flat(vgg).startswith("- a: 100 images/s on 1 GPU; no other target's figure")


def test_one_target_in_two_environments_is_not_its_own_rival(visit, tmp_path):
    for repeat, device in enumerate(("Old GPU", "New GPU"), start=1):
        made = a_record(target="a", kind="gpu", device=device, repeat=repeat, rate=100 * repeat)
        records.write(made, tmp_path)
    built = tables.build(tmp_path)
    assert list(built.advice["fastest"].isna()) == [True, True]
    assert headings(visit(built))[0] == "Rate"


def test_a_search_finds_the_same_means_in_a_download_and_says_that_they_are_unchanged(
    visit, uneven
):
    tab = visit(uneven)
    every = {row["target"]: row for row in rows_in(downloaded(tab, "overall.csv")[1])}
    for typed, name, targets in (
        ("vgg16", "overall-some-rows.csv", "bc"),
        ("ResNet-50 1 GPU", "overall.csv", "bcd"),
        ("slower", "overall-some-rows.csv", "b"),
    ):
        tab.fill("[name=find]", typed)
        saved, data = downloaded(tab, "overall.csv")
        assert (saved, rows_in(data)) == (name, [every[target] for target in targets])
        assert set(tab.locator(".ranking .target").all_inner_texts()) - {"a"} == set(targets)
        assert "changes no mean" in tab.inner_text("#saved")
        assert "changes no mean" in tab.inner_text(".ranking .count")
    tab.fill("[name=find]", "vgg16")
    assert downloaded(tab, "advice.csv")[0] == "advice-some-rows.csv"


def test_the_filter_leaves_what_to_buy_whole_in_a_download_too(visit, tmp_path):
    file = purchase_site.offers_file(tmp_path, **purchase_site.three_offers(tmp_path))
    tab = visit(tables.build(tmp_path, terms=purchase.read(file)), address="find=vgg16&hide=mid")
    name, data = downloaded(tab, "purchase.csv")
    assert (name, len(rows_in(data))) == ("purchase.csv", 3)


def test_one_click_shows_one_target_and_one_shows_all(visit, many):
    tab, name = visit(many), list(many.looks)[30]
    tab.get_by_role("button", name=f"Only {name}").click()
    assert set(tab.locator("main .target").all_inner_texts()) == {name}
    assert tab.locator("figure g").count() == 1
    assert tab.evaluate("location.hash") == f"#target={name}"
    tab.get_by_role("button", name="All targets").click()
    assert tab.locator("figure g").count() == 49


def test_a_box_with_more_to_scroll_to_fades_until_its_end(visit, many):
    tab = visit(many, width=390)
    for box in (".chips", ".ranking .scroll"):
        tab.wait_for_selector(f"{box}.goes-on")
        tab.locator(box).evaluate("(box) => box.scrollTo(1e5, 1e5)")
        tab.wait_for_selector(f"{box}:not(.goes-on)")
        assert tab.locator(box).evaluate("(box) => getComputedStyle(box).maskImage") == "none"


def test_the_advice_is_that_of_a_run_without_the_hidden_target(visit, small, tmp_path):
    run = fleet.write(tmp_path, targets=3, case_count=32)
    for path in (run / "records").rglob("*.json"):
        if "Made-up GPU 2" in path.read_text():
            path.unlink()
    without = tables.build(run)
    tab = visit(small, address="hide=made-up-2")

    def advice(of):
        rows = of.locator(".advice tbody tr").all_inner_texts()
        return [
            row.replace("(no verdict)", "(faster)").replace("(inconclusive)", "(faster)")
            for row in rows
        ]

    assert advice(tab) == advice(visit(without))
    fastest = without.advice[without.advice["fastest"].notna()]["target"].value_counts()
    said = tab.locator("#in-view").inner_text()
    assert f" {fastest.max()} of 8 workloads" in said.split("Lowest cost")[0]
    assert "made-up-2" not in said
    assert "without the filter" in tab.locator("#whole-run").inner_text().lower()


def test_a_download_is_the_file_in_tables_or_the_rows_that_the_filter_leaves(
    visit, small, tmp_path
):
    tables.write(small, tmp_path)
    tab = visit(small)
    for name in ("summary.csv", "findings.csv", "overall.csv", "gpus.csv"):
        assert downloaded(tab, name) == (name, (tmp_path / "tables" / name).read_bytes())

    tab.get_by_role("checkbox", name="made-up-1").uncheck()
    tab.fill("[name=find]", "ResNet-50 4 GPUs")
    name, data = downloaded(tab, "summary.csv")
    assert name == "summary-filtered.csv"
    assert rows_in(data) == [
        row
        for row in rows_in((tmp_path / "tables/summary.csv").read_bytes())
        if (row["model"], row["devices"]) == ("resnet50", "4") and row["target"] != "made-up-1"
    ]
    assert "8 of 88 rows" in tab.locator("#saved").inner_text()
    tab.fill("[name=find]", "out of memory")
    assert [r["status"] for r in rows_in(downloaded(tab, "measurements.csv")[1])] == ["oom"] * 24


def test_a_filtered_download_stays_safe_for_a_spreadsheet(visit, tmp_path):
    message = '=1+1,"é"\n@second line\r'
    records.write(a_record(target="a", status="failed", message=message), tmp_path)
    records.write(a_record(target="b"), tmp_path)
    tab = visit(tables.build(tmp_path), address="target=a")
    (row,) = rows_in(downloaded(tab, "measurements.csv")[1])
    assert row["message"] == f"'{message}"


def test_print_has_what_is_filtered_unfolded_and_says_the_filter(visit, small):
    tab = visit(small, width=1030, address="find=fp16&target=made-up-3")
    tab.emulate_media(media="print")
    tab.locator(RATES).nth(15).wait_for()
    printed = tab.locator("body").inner_text()
    assert "Filtered: rows with “fp16”; only made-up-3 (1 of 3 targets)" in printed
    assert tab.locator(RATES).count() == 16
    assert "made-up-2" not in printed
    assert not tab.locator("#whole-run").is_visible()
