from argparse import ArgumentParser, Namespace
from pathlib import Path

from gresbench import bundle
from gresbench.core.errors import tell

HELP = "make a working folder with a config and profiles"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="the working folder to make")
    parser.add_argument(
        "--from", dest="origin", type=Path, metavar="RUN", help="set it up to repeat this run"
    )


def main(arguments: Namespace) -> None:
    if arguments.origin:
        from gresbench.planning import rerun

        for note in rerun.set_up(arguments.folder, arguments.origin):
            tell(note)
    else:
        bundle.init(arguments.folder)
    print(f"Next: cd to {arguments.folder}, look at config.yaml, and start `gresbench run`.")
