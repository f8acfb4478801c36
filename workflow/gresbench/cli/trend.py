from argparse import ArgumentParser, Namespace
from pathlib import Path

from gresbench.cli import options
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


def main(arguments: Namespace) -> int:
    def decide() -> Decision:
        from gresbench.gates import trend, trend_plot
        from gresbench.report.public import folder

        plot = trend_plot.beside(arguments.json or arguments.runs[-1] / "trend.json")
        is_wanted = not folder.enclosing(plot)
        if is_wanted:
            trend_plot.remove_earlier(plot)
        margin = options.checked_margin(arguments)
        return trend.decide(arguments.runs, margin=margin, plot=plot if is_wanted else None)

    return options.run_gate("trend", decide, arguments, arguments.runs[-1])
