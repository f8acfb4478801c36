"""report.html in a real Chromium that has no network."""

import pytest

import fleet
from gresbench.report import page, tables


@pytest.fixture(scope="session")
def page_of(tmp_path_factory):
    """The path of some tables' report.html, which is written once."""
    written = {}

    def path(built):
        if id(built) not in written:
            written[id(built)] = built, tmp_path_factory.mktemp("page")  # held, so its id stays
            page.write(*written[id(built)])
        return written[id(built)][1] / "report.html"

    return path


@pytest.fixture
def visit(browser, page_of):
    """Opens the page of some tables. It must ask for nothing, and raise nothing."""
    complaints, contexts = [], []

    def open_page(built, width=1400, address="", **options):
        size = {"width": width, "height": 900}
        contexts.append(browser.new_context(offline=True, viewport=size, **options))
        tab = contexts[-1].new_page()
        for event in ("pageerror", "console", "dialog"):
            tab.on(event, complaints.append)
        own = (page_of(built).as_uri(), "blob:")
        tab.on("request", lambda asked: asked.url.startswith(own) or complaints.append(asked))
        tab.goto(f"{own[0]}#{address}")
        if options.get("java_script_enabled", True):
            tab.wait_for_selector("body.ready")
        return tab

    yield open_page
    for context in contexts:
        context.close()
    assert not complaints


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    """Three targets, of which the second runs out of memory in 8 of the 32 cases."""
    return tables.build(fleet.write(tmp_path_factory.mktemp("small"), targets=3, case_count=32))


@pytest.fixture(scope="session")
def many(tmp_path_factory):
    """49 targets with long names."""
    run, stem = (
        tmp_path_factory.mktemp("many"),
        "made_up_cluster_of_2019_with_a_long_partition_name",
    )
    return tables.build(fleet.write(run, targets=49, case_count=3, stem=stem))
