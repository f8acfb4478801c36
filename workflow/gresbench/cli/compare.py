from argparse import ArgumentParser, Namespace
from pathlib import Path

from gresbench.cli import options
from gresbench.gates import output
from gresbench.gates.decision import Decision

HELP = "did a change hurt? exits 1 if so, 3 if unsure"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("baseline", type=Path, metavar="BASELINE", help="the earlier run's folder")
    parser.add_argument("run", type=Path, metavar="RUN", help="the later run's folder")
    parser.add_argument(
        "--map", action="append", default=[], metavar="OLD=NEW", help="targets whose names differ"
    )
    options.add_gate_options(parser)


def files(arguments: Namespace) -> output.VerdictFiles:
    return options.verdict_files("compare", arguments, arguments.run)


def main(arguments: Namespace) -> int:
    def decide() -> Decision:
        from gresbench.gates import compare

        margin = options.checked_margin(arguments)
        return compare.decide(
            arguments.baseline, arguments.run, renames=arguments.map, margin=margin
        )

    return output.run_gate("compare", arguments.run, decide, files(arguments))
