"""The page and the figures of many targets, and of 12,000 records."""

import itertools

import matplotlib as mpl
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

import large_runs
from gresbench.report import figures, tables
from gresbench.report.page import packing

pytestmark = pytest.mark.slow

# The words that leave their cell.
SPILLING = """[...document.querySelectorAll("th, td")].filter((cell) => {
    const words = document.createRange();
    words.selectNodeContents(cell);
    return words.getBoundingClientRect().right > cell.getBoundingClientRect().right + 1;
}).map((cell) => cell.textContent)"""


def test_49_targets_are_ranked_with_intervals(visit, many):
    tab = visit(many)
    tab.locator(".ranking .more").click()
    rows = tab.locator(".ranking tbody tr").evaluate_all(
        "(rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent))"
    )
    assert [row[0] for row in rows] == [str(rank) for rank in range(1, 50)]
    means = many.overall.sort_values("geometric_mean", ascending=False)
    assert [row[1].split()[0] for row in rows] == [*means["target"], many.reference]
    last = means.iloc[-1]
    assert rows[-2][2] == f"{last.geometric_mean:.2f}x {last.ci_low:.2f}x to {last.ci_high:.2f}x"
    assert tab.locator(".ranking .span").count() == 48


@pytest.mark.parametrize(("media", "width"), [("screen", 375), ("screen", 1400), ("print", 1030)])
def test_long_names_stay_in_their_cells(visit, many, media, width):
    tab = visit(many, width=width)
    tab.emulate_media(media=media)
    assert tab.evaluate("document.documentElement.scrollWidth") <= width
    assert tab.evaluate(SPILLING) == []


@mpl.rc_context({"font.size": 9.5})
def test_no_names_overlap_in_the_figures(many):
    for draw in (figures.throughput, figures.scaling):
        figure = draw(many)
        FigureCanvasAgg(figure).draw()
        legends = filter(None, [*figure.legends, *(axes.get_legend() for axes in figure.axes)])
        texts = [*figure.texts, *(text for legend in legends for text in legend.get_texts())]
        texts += [
            text
            for axes in figure.axes
            for text in axes.get_yticklabels()
            if "made" in text.get_text()
        ]
        assert sum("partition_name" in text.get_text() for text in texts) >= 49
        panels = [axes.get_tightbbox() for axes in figure.axes]
        keys = [legend.get_window_extent() for legend in figure.legends]
        boxes = [text.get_window_extent() for text in texts if text.get_text()]
        assert not any(one.overlaps(other) for one, other in itertools.combinations(boxes, 2))
        assert not any(panel.overlaps(key) for panel in panels for key in keys)
        assert all(box.x0 >= 0 and box.x1 <= figure.bbox.x1 for box in boxes)


def test_12000_records_give_a_page_under_3_mb(visit, page_of, tmp_path):
    """In the shape that is quickest to build. benchmarks/page.py has the others."""
    built = tables.build(large_runs.many_failures(tmp_path))
    assert len(built.measurements) >= 12_000
    assert page_of(built).stat().st_size < 3_000_000
    tab = visit(built)
    assert tab.locator("tr").count() < 200
    assert tab.locator(".cut").count() == 0


def test_what_does_not_fit_is_left_out_and_named(visit, small, monkeypatch, page_of):
    built = small.only("cnn")  # other tables to `page_of`
    monkeypatch.setattr(packing, "MOST_BYTES", 75_000)
    monkeypatch.setattr(packing, "_MOST_PACKED", 3_000)
    monkeypatch.setattr(packing, "_MOST_PLAIN", 20_000)
    tab = visit(built)
    assert page_of(built).stat().st_size < 77_000
    assert "more do not fit in this page" in tab.locator(".cut").first.inner_text()
    assert "only in tables/: " in tab.locator("#downloads").inner_text()
