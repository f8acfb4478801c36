"""A run's figures, as PNG and SVG."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

from gresbench import suites
from gresbench.core import files
from gresbench.report.figures.bars import throughput
from gresbench.report.figures.curves import scaling
from gresbench.views.tables import Tables

_MOST_PIXELS = 30_000
_STYLE: dict[Any, Any] = {
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titlelocation": "left",
    "axes.titlesize": 10.5,
    "grid.color": "#E4E4E4",
    "text.parse_math": False,  # a $ in a name is a $
    "svg.hashsalt": "gresbench",  # the same records give the same bytes
}


def every_figure(tables: Tables) -> Iterator[tuple[str, Figure | None]]:
    """By name. A suite's own figure is None if the run has nothing for it."""
    yield "throughput", throughput(tables)
    yield "scaling", scaling(tables)
    for name in suites.FOLDERS:
        if suites.has_part(name, "figures"):
            yield from suites.part(name, "figures").draw(tables)


def write(tables: Tables, output: Path) -> None:
    with mpl.rc_context(_STYLE):
        for name, figure in every_figure(tables):
            for kind, metadata in (("png", None), ("svg", {"Date": None})):
                path = output / "figures" / f"{name}.{kind}"
                if figure is None:
                    path.unlink(missing_ok=True)  # or another run's would pass for this one's
                    continue
                dpi = min(150, _MOST_PIXELS / figure.get_figheight())
                with files.atomic(path) as file:
                    figure.savefig(file, format=kind, dpi=dpi, metadata=metadata)
                figure.set_layout_engine(None)  # the second format reuses the layout, which is slow
