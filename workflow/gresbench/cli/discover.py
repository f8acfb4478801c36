from argparse import ArgumentParser, Namespace
from pathlib import Path

from gresbench.core.errors import GresbenchError
from gresbench.slurm import cluster

HELP = "print the cluster's GPU types as `targets:`"


def add_arguments(parser: ArgumentParser) -> None:
    sinfo = cluster.COMMAND.replace("%", "%%")
    parser.add_argument(
        "--sinfo", type=Path, metavar="FILE", help=f"read the saved output of {sinfo}"
    )


def main(arguments: Namespace) -> None:
    from gresbench.config.load import as_yaml
    from gresbench.slurm import discovery

    nodes = cluster.read(arguments.sinfo) if arguments.sinfo else cluster.survey()
    found = discovery.discover(nodes)
    if not found.targets:
        raise GresbenchError("; ".join(["sinfo lists no usable GPU", *found.notes]))
    for note in found.notes:
        print(f"# {note}")
    print(as_yaml({"targets": found.targets}), end="")
