"""Tables and figures, rebuilt from a run's records/ and nothing else."""

from pathlib import Path


def rebuild(run: Path, output: Path, *, with_figures: bool) -> None:
    from gresbench.report import tables, terminal

    built = tables.build(run)
    try:
        tables.write(built, output)
        if with_figures:
            from gresbench.report import figures  # matplotlib takes a second to load

            figures.write(built, output)
    finally:  # a full disk must not hide what was measured, and what was not
        terminal.show(built, run, output)
