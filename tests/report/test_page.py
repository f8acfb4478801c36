"""Each section of report.html in a real browser, and summary.md."""

import re
from dataclasses import replace

import pytest

import health_site
import llm_site
from gresbench.core.metric import Metric
from gresbench.report import page, tables
from gresbench.results import records
from helpers import ROOT, a_case, a_record
from known_cards import gemm, resnet

pytestmark = pytest.mark.slow
STORED = ROOT / "tests" / "stored"
JARGON = re.compile(r"\boom\b|unknowndev|too_large|wrong_device|\(imported\)")


def built_from(run, *made):
    for record in made:
        records.write(record, run)
    return tables.build(run)


def cells(tab, block, row=0):
    found = tab.locator(f"{block} tbody tr").nth(row).locator("td")
    return [" ".join(text.split()) for text in found.all_inner_texts()]


def fits(tab, width):
    tab.set_viewport_size({"width": width, "height": 800})
    return tab.evaluate("document.documentElement.scrollWidth") <= width


def test_the_answer_comes_first_and_the_page_has_the_tables_values(visit, small):
    tab = visit(small)
    assert tab.locator("h2").all_inner_texts() == [
        *("Answer", "Comparison", "Scaling", "Precision gain", "Is my number normal?"),
        *("Findings", "Failures", "Hardware", "Method", "Downloads"),
    ]
    assert tab.locator("nav a").all_inner_texts() == tab.locator("h2").all_inner_texts()
    assert "made-up-2" in tab.locator(".lead").first.inner_text()
    row = small.comparison.iloc[1]
    assert cells(tab, "#comparison")[2] == (
        f"{row.throughput:.0f} ▲ {row.ratio:.2f}x {row.ci_low:.2f} to {row.ci_high:.2f}"
    )
    assert cells(tab, "#scaling")[1].startswith(f"{small.scaling.iloc[1].efficiency:.0%} ")
    assert f"▲ {small.precision.iloc[0].ratio:.2f}x" in cells(tab, "#precision")[1]
    cheapest = small.advice[small.advice["cheapest"].notna()].iloc[0]
    assert (
        f"({cheapest.cost_ci_low:.2f} to {cheapest.cost_ci_high:.2f})" in cells(tab, ".advice")[2]
    )
    assert "made-up-3" in tab.locator("#findings").inner_text()
    assert "margin of 5%" in tab.locator("#method").inner_text()
    assert cells(tab, "#hardware")[:2] == [
        "made-up-1 partition part0",
        "Made-up GPU 1 GPU, 16 GiB, limit 250 W",
    ]


def test_a_mean_over_fewer_cases_gets_no_rank(visit, small):
    tab = visit(small)
    ranks = {row[1].split()[0]: row[0] for row in (cells(tab, ".ranking", n) for n in range(3))}
    assert ranks == {"made-up-2": "-", "made-up-3": "1", "made-up-1": "2"}


def test_failures_are_in_plain_words(visit, tmp_path):
    statuses = ("oom", "too_large", "wrong_device", "timeout")
    failed = [a_record(target=f"t{n}", status=status) for n, status in enumerate(statuses)]
    tab = visit(built_from(tmp_path, a_record(), *failed))
    said = ["ran out of memory", "would not fit in memory"]
    said += ["did not get the right devices", "ran out of time"]
    for section in ("#comparison", "#failures"):
        assert sorted(tab.locator(f"{section} .lost").all_inner_texts()) == sorted(said)
    assert not JARGON.findall(tab.locator("body").inner_text())


def test_runs_of_every_kind_join_on_one_page_and_other_tools_rows_are_marked(visit):
    runs = (ROOT / "results/example", STORED / "run-v2", STORED / "run-v3", STORED / "imports-v1")
    built = tables.build(*runs)
    tab = visit(built)
    tab.evaluate("document.querySelectorAll('.more').forEach((more) => more.click())")
    assert tab.locator("#suites h3").count() >= 5
    assert not JARGON.findall(tab.locator("main").text_content())
    imported = built.measurements[built.measurements["tool"] != "gresbench"]
    for target in imported["target"].unique():
        named = tab.locator("main .target").filter(has_text=target).all_text_contents()
        assert named
        assert all("another tool" in text for text in named)
    assert tab.locator("#hardware .scroll").evaluate("(box) => box.scrollWidth <= box.clientWidth")
    assert fits(tab, 375)


def test_llm_answers_stand_at_the_top_follow_the_filters_and_fit_a_phone(visit, tmp_path):
    tab = visit(tables.build(llm_site.write(tmp_path / "run", *llm_site.usual())))
    assert tab.locator("#answer h3").all_inner_texts()[:2] == [
        "The largest model that each target can train",
        "The largest model that each target can serve",
    ]
    assert "Llama 70B on h100; Llama 8B on a100, l4" in tab.locator("#whole-run").inner_text()
    assert cells(tab, "#answer-1") == [
        "a100",
        "Llama 8B training, bf16 8,192 tokens, batch 1, 4 GPUs, fully sharded",
        "9,999 9,754 to 10,251",
        "0.200 EUR 0.195 to 0.205",
        "0.0400 0.0390 to 0.0410",
        "Llama 70B: not tried",
    ]
    assert tab.locator("#suites h3").all_inner_texts() == ["LLM training", "LLM inference"]
    assert "of 312 TFLOP/s" in tab.locator("#suites tbody tr").first.inner_text()
    assert "Other metrics" not in tab.locator("h3").all_inner_texts()

    tab.get_by_role("checkbox", name="a100").uncheck()
    assert tab.locator("#answer-1 tbody tr").count() == 3
    assert fits(tab, 375)


def test_a_faulty_node_is_named_and_found(visit, tmp_path):
    tab = visit(tables.build(health_site.write(tmp_path, burns={"gpu02": {"wrong": 1}})))
    assert "gpu02" in tab.locator("#findings tbody tr").first.inner_text()
    tab.fill("[name=find]", "gpu05")
    rows = tab.locator("#suites tbody tr").all_inner_texts()
    assert rows
    assert all("gpu05" in row for row in rows)
    assert fits(tab, 375)


def test_frameworks_ceilings_published_results_and_a_commands_metric(visit, tmp_path):
    case = a_case("resnet50", precision="fp16", batch=256)
    in_pytorch = replace(resnet(3000), case=case.varied(framework="pytorch"))
    command = replace(a_case("my-training"), suite="command").varied()
    wait = [Metric("wait", 20.0, "ms", "lower")]
    made = (resnet(2500), in_pytorch, gemm(7e5), a_record(command, target="made-up", metrics=wait))
    tab = visit(built_from(tmp_path, *made))
    assert cells(tab, "#frameworks")[2:5] == ["2,500", "3,000", "1.20x"]
    assert cells(tab, "#ceilings")[1] == "700,000"
    assert "2,616" in tab.locator("#normal").inner_text()
    tab.select_option("[name=suite]", "command")
    assert cells(tab, "#comparison-1")[2:4] == ["wait lower is better", "20.0 ms"]
    assert tab.locator("#frameworks tbody tr, #ceilings tbody tr").count() == 0
    assert "Nothing here matches" in tab.locator("#frameworks").inner_text()


def test_the_page_is_dark_in_dark_mode_and_light_on_paper(visit, small):
    tab = visit(small, color_scheme="dark")

    def brightness(part):
        colour = tab.evaluate(f"getComputedStyle(document.body).{part}")
        return max(map(int, re.findall(r"\d+", colour)))

    assert brightness("backgroundColor") < 50 < 200 < brightness("color")
    tab.emulate_media(media="print")
    assert brightness("color") < 50 < 200 < brightness("backgroundColor")


def test_without_scripts_the_answer_and_the_rows_are_there(visit, small):
    tab = visit(small, java_script_enabled=False)
    assert "made-up-2" in tab.locator(".lead").first.inner_text()
    assert tab.locator("#comparison .matrix tbody tr:visible").count() == 32
    assert tab.locator("input:visible, .more:visible").count() == 0


def test_the_same_records_give_the_same_page(small, page_of, tmp_path):
    page.write(small, tmp_path)
    assert (tmp_path / "report.html").read_bytes() == page_of(small).read_bytes()


def test_text_stays_text(visit, page_of, tmp_path):
    trap = "</script><img src=x onerror=alert(1)>\"'{{7*7}} | [a](b)"
    built = built_from(
        tmp_path,
        a_record(target=trap, device=trap, host=trap, run=trap),
        a_record(target="b", status="failed", message=trap, run=trap),
        *(a_record(target=name, rate=50, run=trap) for name in "cd"),
    )
    tab = visit(built)
    for part in ("h1", "#hardware", "#failures"):
        assert trap in tab.locator(part).inner_text()
    tab.get_by_role("checkbox", name="d", exact=True).uncheck()
    tab.fill("[name=find]", trap)
    assert trap in tab.locator("#filtered").inner_text()
    tab.fill("[name=find]", "")
    for part in ("#in-view", ".advice"):
        assert trap in tab.locator(part).inner_text()
    assert tab.locator("img").count() == 0
    summary = page_of(built).with_name("summary.md").read_text()
    assert "<" not in summary
    assert "\\| \\[a\\](b)" in summary
