"""report.html, one file that works offline, and summary.md."""

import base64
import hashlib
from importlib import resources
from pathlib import Path

import jinja2

from gresbench import __version__
from gresbench.analysis.wording import framework_title
from gresbench.core import files
from gresbench.core.case import DEFAULT_FRAMEWORK
from gresbench.normal import grids as normal
from gresbench.report import answers
from gresbench.report.page import charts, frameworks, markdown, matrices, sections
from gresbench.report.tables import as_csv, written
from gresbench.views.tables import Tables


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
    script = _asset("page.js")
    return environment.from_string(_asset("page.html")).render(
        tables=tables,
        dateline=dateline,
        answers=answers,
        sections=sections,
        matrices=matrices,
        frameworks=frameworks,
        normal=normal,
        charts=charts,
        index={name: number for number, name in enumerate(tables.looks)},
        suites=list(tables.measurements["suite"].dropna().unique()),
        downloads={
            name: _base64(as_csv(table).encode("utf-8-sig", "replace"))
            for name, table in written(tables).items()
        },
        style=_asset("page.css"),
        script=script,
        script_hash=_base64(hashlib.sha256(script.encode()).digest()),
    )


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
