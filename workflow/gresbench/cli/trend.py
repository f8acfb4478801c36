from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from gresbench.cli import options
from gresbench.gates import output
from gresbench.gates.decision import Decision

HELP = "has anything become slower over these runs? exits 1 if so, 3 if unsure"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "runs",
        type=Path,
        nargs="+",
        metavar="RUN",
        help="the runs' folders, oldest first; the last one gets the JSON and the plot",
    )
    options.add_gate_options(parser)


def files(arguments: Namespace) -> output.VerdictFiles:
    paths = options.verdict_files(
        "trend", arguments, arguments.runs[-1] if arguments.runs else None
    )
    return replace(paths, plot=options.beside(paths.json, ".png"))


def main(arguments: Namespace) -> int:
    paths = files(arguments)

    def decide() -> Decision:
        from gresbench.gates import trend

        margin = options.checked_margin(arguments)
        return trend.decide(arguments.runs, margin=margin, plot=paths.plot)

    return output.run_gate("trend", arguments.runs[-1], decide, paths)
