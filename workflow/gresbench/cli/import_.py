from argparse import ArgumentParser, Namespace
from pathlib import Path

from gresbench.core.errors import InputError

HELP = "read other tools' logs, or a table, into a run"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        type=Path,
        nargs="+",
        metavar="FILE|DIR",
        help="logs and tables, or folders that hold them",
    )
    parser.add_argument("--into", type=Path, required=True, metavar="RUN", help="a run's folder")
    parser.add_argument("--target", metavar="T", help="the target's name (default: the device's)")
    parser.add_argument("--precision", metavar="P", help="for logs that do not state it")
    parser.add_argument(
        "--path-pattern",
        metavar="REGEX",
        help="named groups, such as precision, found in each path",
    )


def main(arguments: Namespace) -> int:
    from gresbench import report
    from gresbench.importers import command
    from gresbench.report.public import folder

    if copy := folder.enclosing(arguments.into):
        raise InputError(f"--into: {copy} is a public copy; import into the run, and publish again")
    exit_code = command.main(
        arguments.paths,
        arguments.into,
        target=arguments.target,
        precision=arguments.precision,
        path_pattern=arguments.path_pattern,
    )
    report.rebuild(arguments.into, arguments.into, with_figures=False)
    return exit_code
