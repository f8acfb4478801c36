"""python benchmarks/page.py: the page's size and time to be ready, at 12,000 made-up records."""

import shutil
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

import large_runs
from gresbench.report import page, tables

ROUNDS = 3


def timed(browser: Browser, html: Path) -> tuple[float, float]:
    """Seconds until the page is ready, and for the first search."""
    tab = browser.new_page()
    start = time.perf_counter()
    tab.goto(html.as_uri())
    tab.wait_for_selector("body.ready")
    ready = time.perf_counter()
    tab.fill("[name=find]", "resnet50 4 GPUs")
    tab.wait_for_selector("body.filtered")
    found = time.perf_counter()
    tab.close()
    return ready - start, found - ready


with sync_playwright() as playwright:
    chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    for write in large_runs.SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            html = Path(folder, "report.html")
            page.write(tables.build(write(Path(folder, "run"))), html.parent)
            rounds = [timed(chromium, html) for _ in range(ROUNDS)]
            ready, search = (max(seconds) for seconds in zip(*rounds, strict=True))
            print(
                f"{write.__name__}: {html.stat().st_size / 1e6:.2f} MB, "
                f"ready in {ready:.2f} s, a search in {search:.2f} s",
                flush=True,
            )
