"""A results table typed by hand. Each row is one repeat, and one bad row refuses the table."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Collection
from typing import Any, NoReturn

from gresbench.core import numbers
from gresbench.core.case import SYNTHETIC, short_hash
from gresbench.core.errors import suggestion
from gresbench.importers import table_headings, table_layout, table_scale, table_summaries
from gresbench.importers.findings import Findings, LeftOut
from gresbench.importers.reading import (
    PRECISIONS,
    Measurement,
    NotUnderstood,
    Reading,
    Spelling,
    safe_name,
)
from gresbench.importers.table_headings import BLANKS, PRICE
from gresbench.importers.table_layout import Row
from gresbench.results.pooling import grouped
from gresbench.suites.cnn import catalog as cnn

TOOL = "table"
_COUNTS = ("devices", "nodes", "batch_size", "global_batch_size")
_MODES = {"training": "training", "train": "training", "inference": "inference"}
_FAILURES = ("oom", "diverged", "unsupported", "wrong_device", "timeout", "failed", "incomplete")
_NUMBERS = ("throughput", *_COUNTS, PRICE, "latency_ms")
_FOOTNOTE = "footnote"  # among a row's cells, the marks that its numbers had
_DEFAULT_UNITS = {cnn.SUITE: cnn.UNIT}  # by suite
_MOST_SUMMED = 64  # rows above a total
_NAME_COLUMNS = ("target", "suite", "model", "data", "options")


def parse(lines: list[str], left_out: list[LeftOut] | None = None) -> list[Reading]:
    """`left_out` gets the figures that may be results, and are not read."""
    remarks: list[str] = []
    left_out = [] if left_out is None else left_out
    laid_out = table_layout.rows(lines, remarks, left_out)
    if laid_out is None:
        return []
    if not laid_out:
        causes = [*remarks, *Findings(left_out=left_out).losses()]
        raise NotUnderstood("; ".join(["is a table with no rows under its header", *causes]))
    rows = list(map(_tidied, laid_out))
    marks = {header: _marks(alike) for header, alike in grouped(rows, lambda r: r.header).items()}
    readings: list[Reading] = []
    copies: Counter[str] = Counter()
    first_of_case: dict[str, Row] = {}
    for row in rows:
        measurement, version = _measurement(row, marks[row.header]), row.cells.get("version")
        _check_scale(row, measurement)
        _check_is_no_sum(row, measurement, readings[-_MOST_SUMMED:])
        stated = {k: str(v).lower() for k, v in measurement.columns.items() if v is not None}
        case = {k: stated[k] for k in stated.keys() - {"throughput", "status", "message", "host"}}
        pool = short_hash([case, measurement.options, version, row.cells.get("driver", "").lower()])
        _check_alike(first_of_case.setdefault(pool, row), row)
        content = short_hash([stated, measurement.options, version])
        copies[content] += 1  # two repeats can give the same figure
        evidence = [[content, copies[content]]]
        measurement.columns |= _details(row, marks[row.header])
        readings.append(Reading(TOOL, row.line, evidence, [measurement], version))
    if marked := [row for row in rows if _FOOTNOTE in row.cells]:
        remarks.append(f"footnotes are not read, such as that of line {marked[0].line}")
    readings[0].remarks = list(dict.fromkeys(remarks))
    return readings


def _tidied(row: Row) -> Row:
    """Without blank cells, and with footnote marks taken off the numbers."""
    cells = {key: cell for key, cell in row.cells.items() if cell.lower() not in BLANKS}
    for key in _NUMBERS:
        text, mark = table_headings.without_footnote(cells.get(key, ""))
        if mark:
            cells[key], cells[_FOOTNOTE] = text, cells.get(_FOOTNOTE, "") + mark
    if currency := table_headings.currency_in(cells.get(PRICE, "")):
        cells[PRICE] = table_headings.CURRENCY.sub("", cells[PRICE]).strip()
        cells.setdefault("cost_unit", currency)
    return row._replace(cells=cells)


def _marks(rows: list[Row]) -> dict[str, str | None]:
    return {key: numbers.decimal_mark({row.cells.get(key, "") for row in rows}) for key in _NUMBERS}


def _check_scale(row: Row, measurement: Measurement) -> None:
    notes = [row.cells["notes"]] if "notes" in row.cells else []
    claims = row.claims | table_scale.claims(notes)
    table_scale.check(claims, measurement.columns, row.is_total, row.line)


def _check_is_no_sum(row: Row, measurement: Measurement, above: list[Reading]) -> None:
    """'Total' beside a figure may also mean the total over its devices."""
    words = [row.cells.get("notes", ""), *itertools.chain(*row.others.values())]
    if "throughput" in measurement.columns and any(map(table_summaries.is_total, words)):
        figures = (each.measurements[0].columns.get("throughput", 0) for each in reversed(above))
        sums = list(itertools.accumulate(figures))[1:]
        if any(
            math.isclose(each, measurement.columns["throughput"], rel_tol=1e-3) for each in sums
        ):
            raise NotUnderstood(
                f"line {row.line}: the row is called a total, and is the sum of the rows above it; "
                "remove the row, or that word if it was measured"
            )


def _check_alike(first: Row, row: Row) -> None:
    lines = f"lines {first.line} and {row.line} would be pooled, but"
    if first.section != row.section:
        title = row.section.title[:60]
        raise NotUnderstood(
            f"{lines} the text '{title}' stands between them; add a column 'options' that keeps "
            "them apart, or put them in one table with no text between to pool them"
        )
    for heading in sorted(first.others | row.others):
        if first.others.get(heading) != row.others.get(heading):
            raise NotUnderstood(
                f"{lines} differ in '{heading}'; "
                "head that column 'options' to keep them apart, or 'notes' to pool them"
            )
    notes = [each.cells.get("notes", "") for each in (first, row)]
    if len(statistics := set(map(table_summaries.in_note, notes))) > 1:
        raise NotUnderstood(
            f"{lines} a note says '{min(filter(None, statistics))}'; remove a row that sums up "
            "others, or reword the note if the row is a repeat"
        )
    if first.cells.get(_FOOTNOTE) != row.cells.get(_FOOTNOTE):
        raise NotUnderstood(
            f"{lines} differ in their footnote marks; say what differs in a column 'options' to "
            "keep them apart, or remove the marks to pool them"
        )
    if any(first.cells.get(key) != row.cells.get(key) for key in (PRICE, "cost_unit")):
        raise NotUnderstood(
            f"{lines} differ in their price; give both one price, or different targets"
        )


def _details(row: Row, marks: dict[str, str | None]) -> dict[str, Any]:
    """These are no part of a row's id, which must stay as it was when they were not read."""
    details: dict[str, Any] = {key: row.cells.get(key) for key in ("driver", "slurm_job_id")}
    for key in (PRICE, "latency_ms"):
        if key in row.cells:
            details[key] = _number(row, key, marks[key])
    return details | {"cost_unit": row.cells.get("cost_unit") if PRICE in details else None}


def _measurement(row: Row, marks: dict[str, str | None]) -> Measurement:
    cells = row.cells
    written = {key: cells.get(key, "") for key in _NAME_COLUMNS}
    written |= {key: "" for key, cell in written.items() if not cell.strip("-")}  # as in --
    if known := table_headings.cnn_model(_required(row, "model")):
        written["model"] = known
    elif meant := table_headings.cnn_model(table_headings.without_footnote(cells["model"])[0]):
        fix = "remove the mark, and say what differs in a column 'options'"
        _refuse(row, "model", f"ends in a footnote mark, and would be taken for {meant}; {fix}")
    names = {key: safe_name(cell.lower()) for key, cell in written.items()}
    suite = names["suite"] or (cnn.SUITE if known else "custom")
    _required(row, "mode")
    mode = _MODES[_choice(row, "mode", _MODES) or ""]
    data = SYNTHETIC if names["data"] in ("syn", "synth", "dummy") else names["data"] or None
    unit = _unit(row, suite)
    columns: dict[str, Any] = {
        "target": names["target"] or None,
        "suite": suite,
        "model": names["model"] or _refuse(row, "model", "is no name; write one"),
        "mode": mode,
        "precision": _choice(row, "precision", PRECISIONS),
        "data": data,
        "data_kind": data and (SYNTHETIC if data == SYNTHETIC else "real"),
        "framework": cells.get("framework", "").lower() or None,
        "device_name": cells.get("device_name"),
        "host": cells.get("host"),
        "unit": unit,
        "scaling": "weak" if mode == "training" else "independent",
    }
    columns |= _sizes(row, marks) | _outcome(row, marks["throughput"])
    if mode == "training" and "global_batch_size" in cells and "batch_size" not in cells:
        columns["scaling"] = "strong"
    options = {
        "options": names["options"] or None,
        "framework": columns["framework"],
        "unit": None if unit == cnn.UNIT else unit.removesuffix("/s"),
    }
    notes = [cells["notes"]] if "notes" in cells else []
    if _FOOTNOTE in cells:
        notes.append(f"has the footnote {cells[_FOOTNOTE]} in its table")
    spellings = [Spelling(key, names[key], written[key]) for key in _NAME_COLUMNS]
    if re.fullmatch(r"[kmgt]i?b/s", unit):  # here letter case matters: GB/s is not Gb/s
        meaning = "bytes" if "B" in cells["unit"] else "bits"
        spellings.append(Spelling("unit", unit, f"{unit} ({meaning})"))
    return Measurement(columns, options, notes, spellings=spellings)


def _unit(row: Row, suite: str) -> str:
    if "unit" not in row.cells and suite in _DEFAULT_UNITS:
        return _DEFAULT_UNITS[suite]
    unit = table_headings.unit_of(_required(row, "unit"))
    return unit or _refuse(row, "unit", "is not a total rate; use one such as images/s")


def _sizes(row: Row, marks: dict[str, str | None]) -> dict[str, Any]:
    _required(row, "devices")
    counts = {}
    for key in _COUNTS:
        if key in row.cells:
            counts[key] = int(_number(row, key, marks[key]))
    devices = counts["devices"]
    if devices % counts.setdefault("nodes", 1):
        _refuse(row, "devices", "does not divide among the nodes; give the total over all nodes")
    if "global_batch_size" in counts:
        counts.setdefault("batch_size", counts["global_batch_size"] // devices)
    if "batch_size" in counts:
        total = counts["batch_size"] * devices
        if counts.setdefault("global_batch_size", total) != total:
            _refuse(row, "global_batch_size", "is not devices times the batch of each; fix one")
    return counts


def _outcome(row: Row, mark: str | None) -> dict[str, Any]:
    figure = row.cells.get("throughput", "").lower()
    status = _choice(row, "status", ("ok", "missing", *_FAILURES))
    if status not in (None, "ok") or figure in _FAILURES:
        message = f"the table gives {figure or 'no throughput'}"
        return {"status": figure if status in (None, "ok") else status, "message": message}
    if not figure:
        return {"status": "missing", "message": "the table gives no throughput"}
    return {"status": "ok", "throughput": _number(row, "throughput", mark)}


def _number(row: Row, key: str, mark: str | None) -> float:
    try:
        return (numbers.read_count if key in _COUNTS else numbers.read)(row.cells[key], mark)
    except ValueError as error:
        raise _refusal(row, key, str(error)) from None


def _choice(row: Row, key: str, known: Collection[str]) -> str | None:
    word = row.cells.get(key, "").lower()
    if word and word not in known:
        _refuse(row, key, f"is not known; {suggestion(word, known)}")
    return word or None


def _required(row: Row, key: str) -> str:
    if key not in row.cells:
        raise NotUnderstood(f"line {row.line}: no {key}; give it in a column headed '{key}'")
    return row.cells[key]


def _refusal(row: Row, key: str, why: str) -> NotUnderstood:
    return NotUnderstood(f"line {row.line}: {key} '{row.cells[key]}' {why}")


def _refuse(row: Row, key: str, why: str) -> NoReturn:
    raise _refusal(row, key, why) from None
