"""Tables, figures and the page, rebuilt from runs' records/ and nothing else."""

from collections.abc import Sequence
from pathlib import Path

from gresbench.analysis.purchase.terms import Terms
from gresbench.machine.published import Published


def rebuild(
    run: Path | Sequence[Path],
    output: Path,
    *,
    with_figures: bool,
    reference: str | None = None,
    margin: float | None = None,
    published: Sequence[Published] = (),
    terms: Terms | None = None,
    details: bool = False,
) -> None:
    """`with_figures` also writes the page and the Markdown summary."""
    from gresbench.report import tables, terminal

    runs = [run] if isinstance(run, Path) else run
    built = tables.build(
        *runs, reference=reference, margin=margin, published=published, terms=terms
    )
    written = None
    try:
        tables.write(built, output)
        if with_figures:
            from gresbench.report import figures, page  # matplotlib takes a second to load

            page.write(built, output)
            figures.write(built, output)
        written = output
    finally:  # a full disk must not hide what was measured, and what was not
        terminal.show(built, runs[0] if len(runs) == 1 else None, written, details=details)
