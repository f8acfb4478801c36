"""The command line, which `gresbench selftest` and `python -m gresbench.selftest` share."""

from argparse import ArgumentParser
from pathlib import Path

from gresbench import frameworks

HELP = "can gresbench be trusted on this machine? exits 1 if not"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--framework", choices=list(frameworks.FOLDERS), help="default: the first that is installed"
    )
    parser.add_argument(
        "--output", type=Path, metavar="DIR", help="a new run; default: results/selftest-DATE-TIME"
    )
