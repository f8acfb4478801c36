"""Options that several commands share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path

from gresbench.core.errors import InputError
from gresbench.gates import output
from gresbench.gates.decision import Decision

_MARGIN_HELP = "default: the run's `margin`, or 0.05"


def add_margin(parser: ArgumentParser) -> None:
    parser.add_argument("--margin", type=_fraction, help=_MARGIN_HELP)


def add_gate_options(parser: ArgumentParser) -> None:
    # A gate checks its options itself, once it has removed its earlier verdict.
    parser.set_defaults(unknown=[])
    parser.add_argument("--margin", help=_MARGIN_HELP)
    parser.add_argument("--json", type=Path, metavar="FILE", help="default: a file in RUN")
    parser.add_argument("--junit", type=Path, metavar="FILE", help="JUnit XML, for a CI system")
    parser.add_argument(
        "--prometheus", type=Path, metavar="FILE", help="NAME.prom, for node_exporter's textfiles"
    )


def precheck(options: list[str]) -> None:
    """For commands that take Snakemake's options. Call it before importing Snakemake."""
    from gresbench.snake.precheck import check

    check(options)


def run_gate(name: str, decide: Callable[[], Decision], arguments: Namespace, run: Path) -> int:
    """Its JSON goes into `run`, unless that would put private paths into a public copy."""
    from gresbench.report.public import folder

    default = None if folder.enclosing(run) else run / f"{name}.json"
    paths = output.VerdictFiles(arguments.json or default, arguments.junit, arguments.prometheus)
    return output.run_gate(name, run, decide, paths)


def remove_named_verdicts(command_line: list[str]) -> None:
    """For a gate whose command line is refused, as when a script's variable is empty."""
    parser = ArgumentParser("gresbench", add_help=False)
    for option in ("--json", "--junit", "--prometheus"):
        parser.add_argument(option, type=Path, nargs="?")
    output.remove_earlier(output.VerdictFiles(**vars(parser.parse_known_args(command_line)[0])))


def checked_margin(gate_arguments: Namespace) -> float | None:
    """Also refuses options that are not known."""
    if gate_arguments.unknown:
        raise InputError(f"unrecognized arguments: {' '.join(gate_arguments.unknown)}")
    try:
        return None if gate_arguments.margin is None else _fraction(gate_arguments.margin)
    except ArgumentTypeError as error:
        raise InputError(f"--margin: {error}") from None


def _fraction(text: str) -> float:
    try:
        value = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        value = 0
    if not 0 < value < 1:
        raise ArgumentTypeError(f"'{text}' is not a margin, such as 0.05 or 5%")
    return value
