"""report.html, one file that works offline, and summary.md."""

import base64
import functools
import hashlib
from importlib import resources
from pathlib import Path

import jinja2

from gresbench import __version__
from gresbench.analysis.wording import framework_title
from gresbench.core import files
from gresbench.core.case import DEFAULT_FRAMEWORK
from gresbench.report import answers
from gresbench.report.page import downloads, markdown, markup, outline, packing, purchase
from gresbench.views.grid import devices_of
from gresbench.views.tables import Tables

_SCRIPTS = ("unpack", "address", "find", "advice", "filter", "blocks", "downloads", "edges", "main")


def write(tables: Tables, output: Path) -> None:
    dateline = _dateline(tables)
    files.write_text(output / "report.html", _html(tables, dateline))
    files.write_text(output / "summary.md", markdown.summary(tables, dateline))


def _dateline(tables: Tables) -> str:
    """From the records, so that the same records give the same page."""
    rows = tables.measurements
    days = sorted({str(started)[:10] for started in rows["started"].dropna()})
    when = " to ".join(dict.fromkeys(days[:1] + days[-1:]))
    if when and set(tables.measured_with) - {DEFAULT_FRAMEWORK}:
        when += f" with {' and '.join(map(framework_title, tables.measured_with))}"
    imported = (rows["tool"] != "gresbench").sum()
    parts = [
        f"Measured {when}." if when else "",
        f"{imported:,} of {len(rows):,} rows are imported from other tools' output."
        if imported
        else "",
        f"Reported by gresbench {__version__}.",
    ]
    return " ".join(filter(None, parts))


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text("utf-8")


def _html(tables: Tables, dateline: str) -> str:
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    parts = (_asset(f"script/{name}.js") for name in _SCRIPTS)
    script = "\n".join(['"use strict";', "{", *parts, "}", purchase.script(tables)])
    numbers = {name: number for number, name in enumerate(tables.looks)}
    sections = outline.of_report(tables, numbers)
    packed = iter(packing.of_blocks([block for section in sections for block in section.blocks]))
    render = functools.partial(
        environment.from_string(_asset("page.html")).render,
        tables=tables,
        dateline=dateline,
        purchase=purchase.html(tables),
        headline=answers.headline(tables),
        troubles=answers.troubles(tables),
        outline=sections,
        packed_of={section.id: [next(packed) for _ in section.blocks] for section in sections},
        markup=markup,
        numbers=numbers,
        devices=devices_of(tables),
        suites=list(tables.measurements["suite"].dropna().unique()),
        style=_asset("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    room = packing.MOST_BYTES - len(render(downloads={}).encode(errors="backslashreplace"))
    return render(downloads=downloads.within(room, tables, numbers))
