from argparse import ArgumentParser, Namespace
from pathlib import Path

from gresbench.cli import options
from gresbench.gates.decision import Decision

HELP = "is a node or GPU slow? exits 1 if so, 3 if unsure"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="RUN", help="a run's folder")
    parser.add_argument("--baseline", type=Path, metavar="B", help="a run of known good nodes")
    options.add_gate_options(parser)


def main(arguments: Namespace) -> int:
    def decide() -> Decision:
        from gresbench.gates import accept

        margin = options.checked_margin(arguments)
        return accept.decide(arguments.run, baseline=arguments.baseline, margin=margin)

    return options.run_gate("accept", decide, arguments, arguments.run)
