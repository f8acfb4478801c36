"""normal.csv: a row for each result and each figure that it is shown beside."""

from collections.abc import Iterator, Sequence

import pandas as pd

from gresbench.analysis.summary import Summary
from gresbench.machine import published_file
from gresbench.machine.published import Published
from gresbench.normal import conditions, differences, matching
from gresbench.normal.matching import Result
from gresbench.results.pooling import grouped
from gresbench.views.rows import Row, frame

PEAK = "peak"  # as a `kind`
_COLUMNS = [
    *("run", "target", "card", "work", "precision", "devices", "nodes", "value", "unit"),
    *("per_device", "meaning", "repeats", "kind", "reference", "share", "differences"),
    *("source_value", "source_devices", "settings", "source", "site_row", "suite", "case"),
    *("case_id", "environment_id", "data_fingerprint", "tool"),
]


def table(summaries: Sequence[Summary], of_the_site: Sequence[Published] = ()) -> pd.DataFrame:
    """A site's row that is beside no result comes last, with no target."""
    site_rows = list(dict.fromkeys(of_the_site))
    results = list(matching.results(summaries))
    matches = matching.matches(results, [*site_rows, *published_file.built_in()])
    by_result = grouped(matches, lambda match: id(match[0]))
    rows = [
        _of_result(result) | beside
        for result in results
        for beside in _beside(result, [row for _, row in by_result.get(id(result), ())])
    ]
    used = {row for _, row in matches}
    rows += [_unused(row) for row in site_rows if row not in used]
    return frame(rows, _COLUMNS, ["devices", "nodes", "repeats", "source_devices"])


def _of_result(result: Result) -> Row:
    summary, rate = result.summary, result.rate
    return {
        **vars(summary.first),
        **vars(rate),
        "card": result.card.name,
        "per_device": rate.is_per_device,
        "repeats": len(summary.jobs),
        "suite": summary.case.suite,
        "case": summary.case.name,
        "case_id": summary.case.id,
    }


def _beside(result: Result, published: list[Published]) -> Iterator[Row]:
    value, of_the_run = result.rate.value, list(conditions.of(result))
    if (peak := matching.peak(result)) and result.card.rating:
        yield {
            "kind": PEAK,
            "reference": peak,
            "share": value / peak,
            "differences": _joined(*of_the_run, *differences.from_peak(result, peak)),
            "source": result.card.rating.source,
        }
    for row in published:
        yield _of_published(row) | {
            "share": value / row.comparable_value,
            "differences": _joined(*of_the_run, *differences.from_published(result, row)),
        }


def _joined(*phrases: str) -> str | None:
    return "; ".join(phrases) or None


def _of_published(row: Published) -> Row:
    return {
        "kind": row.kind,
        "reference": row.comparable_value,
        "source_value": row.value,
        "source_devices": row.devices,
        "settings": row.settings,
        "source": row.source,
        "site_row": row.place or None,
    }


def _unused(row: Published) -> Row:
    said = {"card": row.gpu, "work": row.work, "precision": row.precision, "unit": row.unit}
    return _of_published(row) | said
