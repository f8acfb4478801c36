from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from gresbench.cli import options
from gresbench.core.errors import InputError, tell
from gresbench.gates import output, own_files
from gresbench.gates.decision import Decision
from gresbench.machine.published import Published

if TYPE_CHECKING:  # they load NumPy and pandas, which --help would wait for
    from gresbench.results.run import Run
    from gresbench.views.grid import Grid

HELP = "is a node or GPU slow, or short of its contract? exits 1 if so, 3 if unsure"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="RUN", help="a run's folder")
    parser.add_argument("--baseline", type=Path, metavar="B", help="a run of known good nodes")
    parser.add_argument(
        "--require",
        type=Path,
        metavar="FILE",
        help="a YAML list of figures that each node must meet",
    )
    parser.add_argument("--title", help="for the page, such as the contract's name and number")
    parser.add_argument(
        "--page", type=Path, metavar="FILE", help="the page to sign; default: beside the JSON"
    )
    options.add_published(parser)
    options.add_gate_options(parser)


def files(arguments: Namespace) -> output.VerdictFiles:
    paths = options.verdict_files("accept", arguments, arguments.run)
    default = options.beside(paths.json, ".html")
    page = arguments.page or default
    return replace(paths, page=page, earlier_page=default, contract=arguments.require)


def main(arguments: Namespace) -> int:
    paths = files(arguments)

    def decide() -> Decision:
        from gresbench.gates import accept, accept_page
        from gresbench.report.public import folder

        page, advice = paths.page, "name another file with --page"
        if arguments.published and page and folder.enclosing(page):
            raise InputError("--published: a public copy never has your own rows; leave it out")
        published = options.published(arguments)
        found = accept.judge(
            arguments.run,
            baseline=arguments.baseline,
            margin=options.checked_margin(arguments),
            require=arguments.require,
            is_public=bool(folder.enclosing(arguments.run)),
        )
        decision = accept.decision(found)
        if page is None:
            return decision
        html = accept_page.html(found, arguments.title, _context(found.run, published))
        if own_files.write(page, html, advice):
            return replace(decision, lines=[*decision.lines, f"To print and sign: {page}", ""])
        return decision

    return output.run_gate("accept", arguments.run, decide, paths)


def _context(run: "Run", published: list[Published]) -> list["Grid"]:
    from gresbench.normal import grids

    try:
        return grids.of_run(run.measurements, [*run.published, *published])
    except Exception as error:  # what only informs must not cost a verdict
        tell(f"the page lacks rated peaks and published results ({error!r}); please report this")
        return []
