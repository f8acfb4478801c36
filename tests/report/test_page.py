"""report.html in a real Chromium that has no network, and summary.md."""

import csv
import io
from pathlib import Path

import pytest

import fleet
import llm_site
from gresbench.report import page, tables
from gresbench.results import records
from helpers import ROOT, a_record

STORED = ROOT / "tests" / "stored"


@pytest.fixture
def visit(browser, tmp_path):
    """Opens the page of some tables. It must ask for nothing, and raise nothing."""
    complaints, contexts = [], []

    def open_page(built, width=1400, **options):
        page.write(built, tmp_path)
        size = {"width": width, "height": 900}
        contexts.append(browser.new_context(offline=True, viewport=size, **options))
        tab = contexts[-1].new_page()
        tab.goto((tmp_path / "report.html").as_uri(), wait_until="commit")
        for event in ("request", "pageerror", "console", "dialog"):
            tab.on(event, complaints.append)
        tab.wait_for_load_state()
        return tab

    yield open_page
    for context in contexts:
        context.close()
    assert not complaints


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    return tables.build(
        fleet.write(tmp_path_factory.mktemp("large"), targets=12, case_count=200, repeats=1)
    )


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return tables.build(fleet.write(tmp_path_factory.mktemp("small"), targets=3, case_count=32))


def test_the_answer_comes_first_and_the_page_has_the_tables_values(visit, small):
    tab = visit(small)
    assert tab.locator("h2").all_inner_texts() == [
        *("Answer", "Comparison", "Scaling", "Precision gain", "Is my number normal?"),
        *("Findings", "Failures", "Hardware", "Method", "Downloads"),
    ]
    assert "made-up-2 has the highest rate of 3 targets" in tab.locator(".lead").first.inner_text()
    row = small.comparison.iloc[1]
    cell = tab.locator("#comparison .matrix tbody tr").first.locator("td").nth(2).inner_text()
    assert cell.split("\n") == [
        f"{row.throughput:.0f}",
        f"▲ {row.ratio:.2f}x",
        f"{row.ci_low:.2f} to {row.ci_high:.2f}",
    ]
    assert tab.locator("#comparison .matrix td.lost").all_text_contents() == ["oom"] * 8


def test_filters_and_sorting(visit, small):
    tab = visit(small)
    rows = tab.locator("#comparison .matrix tbody tr:visible")
    assert rows.count() == 12
    tab.locator("#comparison .more:visible").click()
    assert rows.count() == 32
    tab.fill("[name=text]", "VGG16 fp16")
    assert rows.count() == 8
    assert tab.locator("figure:visible").count() == 2

    heading = tab.locator("#comparison .matrix th").nth(3)
    for descending in (True, False):
        heading.click()
        rates = [
            float(text.split()[0].replace(",", ""))
            for text in rows.locator("td:nth-child(4)").all_inner_texts()
        ]
        assert rates == sorted(rates, reverse=descending)

    tab.get_by_label("made-up-3").uncheck()
    assert rows.first.locator("td:visible").count() == 3
    assert tab.locator("figure:visible").first.locator("g:visible").count() == 2
    assert "made-up-3" not in tab.locator("#hardware").inner_text()


def test_a_download_is_the_table_on_disk(visit, small):
    tab = visit(small)
    with tab.expect_download() as download:
        tab.get_by_role("link", name="summary.csv").click()
    text = Path(download.value.path()).read_text("utf-8-sig")
    assert text == tables.as_csv(small.summary)
    assert len(list(csv.DictReader(io.StringIO(text)))) == 88


@pytest.mark.slow
def test_a_large_run_fits_a_phone_and_a_printed_page_and_keeps_its_colours(visit, large):
    tab = visit(large, width=375)
    assert tab.evaluate("document.documentElement.scrollWidth") <= 375
    looks = tab.evaluate(
        """[...document.querySelectorAll("use")].map(
            (use) => [use.getAttribute("href"), getComputedStyle(use).color].join(" "))"""
    )
    assert len(set(looks)) == len({look.partition(" ")[2] for look in looks}) == 12

    tab.set_viewport_size({"width": 1030, "height": 700})  # A4 on its side, within the margins
    tab.emulate_media(media="print")
    assert tab.evaluate("document.documentElement.scrollWidth") <= 1030
    assert tab.locator("#comparison .matrix tbody tr:visible").count() == 200


@pytest.mark.slow
def test_a_suites_answers_stand_at_the_top_follow_the_filters_and_fit_a_phone(visit, tmp_path):
    tab = visit(tables.build(llm_site.write(tmp_path / "run", *llm_site.usual())))
    assert tab.locator("#answer h3").all_inner_texts() == [
        "The largest model that each target can train",
        "The largest model that each target can serve",
        "What to use for each workload",
    ]
    assert "Llama 70B on h100; Llama 8B on a100, l4" in tab.locator(".lead").last.inner_text()
    trains = tab.locator("#answer table").first.locator("tbody tr:visible")
    assert [text.strip() for text in trains.first.locator("td").all_inner_texts()] == [
        "a100",
        "Llama 8B training, bf16\n8,192 tokens, batch 1, 4 devices, fully sharded",
        "9,999\n9,754 to 10,251",
        "0.200 EUR\n0.195 to 0.205",
        "0.0400\n0.0390 to 0.0410",
        "Llama 70B: not tried",
    ]
    assert tab.locator("#suites h3").all_inner_texts() == ["LLM training", "LLM inference"]
    assert "of 312 TFLOP/s" in tab.locator("#suites tbody tr").first.inner_text()
    assert "Other metrics" not in tab.locator("h3").all_inner_texts()

    tab.get_by_label("a100").uncheck()
    assert trains.count() == 3
    tab.set_viewport_size({"width": 375, "height": 800})
    assert tab.evaluate("document.documentElement.scrollWidth") <= 375


def test_without_scripts_everything_is_shown(visit, small):
    assert (
        visit(small, java_script_enabled=False)
        .locator("#comparison .matrix tbody tr:visible")
        .count()
        == 32
    )


def test_text_stays_text(visit, tmp_path):
    trap = "</script><img src=x onerror=alert(1)>\"'{{7*7}} | [a](b)"
    run = tmp_path / "run"
    records.write(a_record(target="a", device=trap, host=trap, run=trap), run)
    records.write(a_record(target="b", status="failed", message=trap), run)
    tab = visit(tables.build(run))
    assert tab.locator("img").count() == 0
    for part in ("h1", "#hardware", "#failures"):
        assert trap in tab.locator(part).inner_text()
    summary = (tmp_path / "summary.md").read_text()
    assert "<" not in summary
    assert "\\| \\[a\\](b)" in summary


@pytest.mark.slow
def test_runs_of_every_kind_join_on_one_page_and_imported_rows_are_marked(visit):
    runs = (ROOT / "results/example", STORED / "run-v2", STORED / "run-v3", STORED / "imports-v1")
    built = tables.build(*runs)
    tab = visit(built)
    assert tab.locator("#suites h3").count() == 5
    imported = built.measurements[built.measurements["tool"] != "gresbench"]
    for target in imported["target"].unique():
        named = tab.locator("main td:first-child, main td:nth-child(2), main th").filter(
            has=tab.locator(".mark"), has_text=target
        )
        assert all("imported" in text for text in named.all_text_contents())
        assert named.count()
