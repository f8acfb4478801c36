"""The `gresbench` command, with a module for each subcommand.

Each module has `HELP`, `add_arguments` and `main`. It imports what is slow to load inside `main`,
so that `gresbench --help` stays quick. A gate's module also has `files`.
"""

import argparse
import sys
from types import ModuleType

from gresbench import __version__
from gresbench.cli import (
    accept,
    compare,
    convert,
    discover,
    import_,
    init,
    install,
    options,
    pipes,
    plan,
    report,
    run,
    selftest,
    status,
    stop,
    tf_cnn,
    trend,
)
from gresbench.core.errors import exit_code_of
from gresbench.gates import output

_COMMANDS = {
    "init": init,
    "discover": discover,
    "install": install,
    "plan": plan,
    "run": run,
    "status": status,
    "stop": stop,
    "selftest": selftest,
    "convert": convert,
    "tf-cnn": tf_cnn,
    "report": report,
    "import": import_,
    "compare": compare,
    "accept": accept,
    "trend": trend,
}
# These have no `add_arguments`: their `main` passes the command line on to another parser.
_FORWARDING = ("install", "plan", "run", "tf-cnn")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="gresbench", description="Benchmark deep-learning training on SLURM GPU partitions."
    )
    parser.add_argument("--version", action="version", version=f"gresbench {__version__}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, command in _COMMANDS.items():
        subparser = subparsers.add_parser(name, help=command.HELP)
        if name not in _FORWARDING:
            command.add_arguments(subparser)
            subparser.set_defaults(main=command.main)
    return parser


def _remove_earlier_verdict(gate: ModuleType, words: list[str]) -> None:
    gate.add_arguments(parser := options.LenientParser())
    output.remove_earlier(gate.files(parser.read(words)))


def main(argv: list[str] | None = None) -> int:
    pipes.outlive_readers()
    argv = sys.argv[1:] if argv is None else argv
    if argv and argv[0] in _FORWARDING:
        return exit_code_of(lambda: _COMMANDS[argv[0]].main(argv[1:]))
    try:
        arguments, unknown = (parser := _parser()).parse_known_args(argv)
    except SystemExit as end:
        if end.code and argv and argv[0] in ("compare", "accept", "trend"):
            _remove_earlier_verdict(_COMMANDS[argv[0]], argv[1:])
        raise
    if unknown and "unknown" not in arguments:
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    arguments.unknown = unknown
    return exit_code_of(lambda: arguments.main(arguments))
