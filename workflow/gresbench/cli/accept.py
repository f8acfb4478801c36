from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from gresbench.cli import options
from gresbench.gates import page_file
from gresbench.gates.decision import Decision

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
    options.add_gate_options(parser)


def main(arguments: Namespace) -> int:
    from gresbench.report.public import folder

    beside = page_file.beside(arguments.json or arguments.run / "accept.json")
    page = arguments.page or (None if beside and folder.enclosing(beside) else beside)
    if page:
        page_file.remove_earlier(page)

    def decide() -> Decision:
        from gresbench.gates import accept, accept_page

        found = accept.judge(
            arguments.run,
            baseline=arguments.baseline,
            margin=options.checked_margin(arguments),
            require=arguments.require,
            is_public=bool(folder.enclosing(arguments.run)),
        )
        decision = accept.decision(found)
        if page and page_file.write(page, accept_page.html(found, arguments.title)):
            return replace(decision, lines=[*decision.lines, f"To print and sign: {page}", ""])
        return decision

    return options.run_gate("accept", decide, arguments, arguments.run)
