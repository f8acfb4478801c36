"""The `gresbench` command. Each subcommand imports what it needs only when it runs."""

import argparse
import os
import sys
from collections.abc import Callable
from pathlib import Path

from gresbench import __version__
from gresbench.errors import GresbenchError, exit_code_of, tell
from gresbench.slurm.cluster import COMMAND as SINFO_COMMAND

_PLAN_HELP = """\
usage: gresbench plan [--configfile FILE] [--config KEY=VALUE] [--profile NAME]...

Shows the jobs that `gresbench run` would start with the same options, their device-hours, cost,
disk and sbatch lines, and checks them against the cluster. Submits nothing.
Exits 1 if it finds a problem."""


def _init(arguments: argparse.Namespace) -> None:
    from gresbench import bundle

    if arguments.origin:
        from gresbench.planner import rerun

        for note in rerun.set_up(arguments.folder, arguments.origin):
            tell(note)
    else:
        bundle.init(arguments.folder)
    print(f"Next: cd to {arguments.folder}, look at config.yaml, and start `gresbench run`.")


def _discover(arguments: argparse.Namespace) -> None:
    from gresbench.config.load import as_yaml
    from gresbench.slurm import cluster, discovery

    found = discovery.discover(
        cluster.read(arguments.sinfo) if arguments.sinfo else cluster.survey()
    )
    if not found.targets:
        raise GresbenchError("; ".join(["sinfo lists no usable GPU", *found.notes]))
    print(
        *(f"# {note}\n" for note in found.notes),
        as_yaml({"targets": found.targets}),
        sep="",
        end="",
    )


def _plan(options: list[str]) -> int:
    if {"-h", "--help"} & set(options):
        print(_PLAN_HELP)
        return 0
    from gresbench.snake import preview

    return preview.show(options)


def _run(options: list[str]) -> None:
    from gresbench.snake import launch

    launch.run(options)


def _convert(arguments: argparse.Namespace) -> None:
    from gresbench.data import convert

    manifest = convert.convert(arguments.source, arguments.out, workers=arguments.workers)
    print(convert.describe(manifest, arguments.out))


def _tf_cnn(flags: list[str]) -> None:
    from gresbench.tfcnn import command

    command.main(flags)


def _report(arguments: argparse.Namespace) -> None:
    from gresbench import report

    output = arguments.output or arguments.run
    report.rebuild(arguments.run, output, with_figures=not arguments.tables_only)


# These pass their arguments on to another parser.
_FORWARDED: dict[str, Callable[[list[str]], int | None]] = {
    "plan": _plan,
    "run": _run,
    "tf-cnn": _tf_cnn,
}


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number above 0")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="gresbench", description="Benchmark deep-learning training on SLURM GPU partitions."
    )
    parser.add_argument("--version", action="version", version=f"gresbench {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    init = commands.add_parser("init", help="make a working folder with a config and profiles")
    init.add_argument("folder", type=Path, metavar="DIR")
    init.add_argument(
        "--from", dest="origin", type=Path, metavar="RUN", help="set it up to repeat this run"
    )
    init.set_defaults(command=_init)

    discover = commands.add_parser("discover", help="print the cluster's GPU types as `targets:`")
    discover.add_argument(
        "--sinfo",
        type=Path,
        metavar="FILE",
        help="read the saved output of " + SINFO_COMMAND.replace("%", "%%"),
    )
    discover.set_defaults(command=_discover)

    commands.add_parser("plan", help="show the jobs, their cost and their problems; submit nothing")
    commands.add_parser("run", help="run the workflow here; takes Snakemake's options")

    convert = commands.add_parser("convert", help="convert ImageNet to TFRecords")
    convert.add_argument(
        "source",
        type=Path,
        metavar="SOURCE",
        help="a folder of the original tars, or class folders",
    )
    convert.add_argument("out", type=Path, metavar="OUT", help="the folder for the shards")
    convert.add_argument(
        "--workers",
        type=_positive,
        default=min(8, len(os.sched_getaffinity(0))),
        help="shards to write at once (default: %(default)s)",
    )
    convert.set_defaults(command=_convert)

    commands.add_parser("tf-cnn", help="one benchmark, with tf_cnn_benchmarks' flags and log")

    report = commands.add_parser("report", help="rebuild a run's tables and figures")
    report.add_argument("run", type=Path, metavar="RUN", help="a folder such as results/NAME")
    report.add_argument("--tables-only", action="store_true", help="draw no figures")
    report.add_argument("--output", type=Path, metavar="DIR", help="write here, not into RUN")
    report.set_defaults(command=_report)
    return parser


def main(argv: list[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    if words and words[0] in _FORWARDED:
        return exit_code_of(lambda: _FORWARDED[words[0]](words[1:]))
    arguments = _parser().parse_args(words)
    return exit_code_of(lambda: arguments.command(arguments))
