"""accept.html in a real Chromium that has no network."""

import re

import pytest

from delivery import nodes, write
from gresbench import cli
from helpers import a_case

pytestmark = pytest.mark.slow
A4_WITHIN_MARGINS = 680  # pixels


@pytest.fixture
def visit(browser, tmp_path):
    """Judges the run in `tmp_path`, and opens its page. It must ask for nothing."""
    complaints = []
    context = browser.new_context(
        offline=True, viewport={"width": A4_WITHIN_MARGINS, "height": 900}
    )

    def open_page(required, *more, expect):
        (tmp_path / "contract.yaml").write_text(required)
        command = ["accept", str(tmp_path), "--require", str(tmp_path / "contract.yaml"), *more]
        assert cli.main(command) == expect
        tab = context.new_page()
        tab.goto((tmp_path / "accept.html").as_uri(), wait_until="commit")
        for event in ("request", "pageerror", "console", "dialog"):
            tab.on(event, complaints.append)
        tab.wait_for_load_state()
        return tab

    yield open_page
    context.close()
    assert not complaints


def test_the_page_names_the_failing_gpu_and_fits_a4(visit, tmp_path):
    made = nodes(2600, 2600, 2600, devices=(0,), noise=0) + nodes(
        2600, 2000, 2600, devices=(1,), noise=0
    )
    write(tmp_path, made + nodes(9, 9, 9, case=a_case("vgg16")))
    more = "".join(f"\n- {{case: resnet50, at_least: {n}}}" for n in range(1, 14))
    tab = visit("- {case: resnet50, at_least: 2500}" + more, "--title", "Order 7", expect=1)
    assert tab.locator("#verdict strong").inner_text() == "FAIL"
    assert tab.locator("#verdict dd").all_inner_texts() == [
        "1 fail, 13 pass",
        "gpu02",
        "gpu[01,03]",
    ]
    assert tab.locator("h2").all_inner_texts() == [
        *("Contract", "What was not tested", "Signatures", "Failures", "Each node"),
    ]
    assert tab.locator("#failures td code").all_inner_texts() == [
        *("1650000000021", "GPU-00000015-0000-4000-8000-000000000000", "0000:38:00.0"),
    ]
    row = tab.locator("#nodes tbody tr").nth(1).locator("td").all_inner_texts()
    assert row[:7] == ["gpu02", "h100", "failed", "2", "-23.1%", "\u00d7 2,000", "2,000"]
    assert "no requirement covers 1 case: cnn/vgg16" in tab.locator("#untested").inner_text()

    tab.emulate_media(media="print")
    assert tab.evaluate("document.documentElement.scrollWidth") <= A4_WITHIN_MARGINS
    sizes = re.findall(rb"/MediaBox \[0 0 (\d+)\S* (\d+)", tab.pdf(prefer_css_page_size=True))
    assert set(sizes) == {(b"594", b"841")}


def test_a_damaged_run_is_not_signed_as_a_pass_and_text_stays_text(visit, tmp_path):
    text = '</style></title><img src="x"><script>alert(1)</script>'
    write(tmp_path, nodes(2600, repeats=4, run=text, case=a_case(text)))
    damaged = next(tmp_path.glob("records/targets/*/*/*.json"))
    damaged.write_text("{")
    tab = visit(f"- {{case: '{text}|.', at_least: 2500}}", "--title", text, expect=3)
    assert tab.locator("#verdict strong").inner_text() == "UNDECIDED"
    assert damaged.name in tab.locator("#untested").inner_text()
    assert tab.locator(".title").inner_text() == text
    assert tab.locator("img, script").count() == 0
