"""The `gresbench` command. Each subcommand imports what it needs only when it runs."""

import argparse
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gresbench import __version__
from gresbench.core.errors import GresbenchError, InputError, exit_code_of, tell
from gresbench.slurm.cluster import COMMAND as SINFO_COMMAND

_PLAN_HELP = """\
usage: gresbench plan [--configfile FILE] [--config KEY=VALUE] [--profile NAME]...

Shows the jobs that `gresbench run` would start with the same options, their device-hours, cost,
disk and sbatch lines, and checks them against the cluster. Submits nothing.
Exits 1 if it finds a problem."""


def _init(arguments: argparse.Namespace) -> None:
    from gresbench import bundle

    if arguments.origin:
        from gresbench.planning import rerun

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
    from gresbench.compat.tfcnn import command

    command.main(flags)


def _report(arguments: argparse.Namespace) -> None:
    from gresbench import report

    runs = list({run.resolve(): run for run in arguments.runs}.values())
    joined = runs[0].resolve().with_name("+".join(run.resolve().name for run in runs)[:200])
    output = arguments.output or (runs[0] if len(runs) == 1 else joined)
    if arguments.public:
        from gresbench.report import public

        output = arguments.output or output / "public"
        runs = public.copy(runs, output)
    elif len(runs) > 1 and (output / "records").exists():
        raise InputError(
            f"--output: {output} is a run, whose own report would be lost; name another"
        )
    report.rebuild(
        runs,
        output,
        with_figures=not arguments.tables_only,
        reference=arguments.reference,
        margin=arguments.margin,
    )


def _import(arguments: argparse.Namespace) -> int:
    from gresbench.importers import command

    return command.main(
        arguments.paths,
        arguments.into,
        target=arguments.target,
        precision=arguments.precision,
        path_pattern=arguments.path_pattern,
    )


def _compare(arguments: argparse.Namespace) -> int:
    from gresbench.gates import compare

    return compare.main(
        arguments.baseline,
        arguments.run,
        renames=arguments.map,
        margin=arguments.margin,
        json_file=arguments.json,
    )


def _accept(arguments: argparse.Namespace) -> int:
    from gresbench.gates import accept

    return accept.main(
        arguments.run,
        baseline=arguments.baseline,
        margin=arguments.margin,
        json_file=arguments.json,
    )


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


def _fraction(text: str) -> float:
    try:
        value = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        value = 0
    if not 0 < value < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a margin, such as 0.05 or 5%")
    return value


def _add_answers(commands: Any) -> None:
    imports = commands.add_parser("import", help="read other tools' logs, or a table, into a run")
    imports.add_argument("paths", type=Path, nargs="+", metavar="FILE|DIR")
    imports.add_argument("--into", type=Path, required=True, metavar="RUN", help="a run's folder")
    imports.add_argument("--target", metavar="T", help="the target's name (default: the device's)")
    imports.add_argument("--precision", metavar="P", help="for logs that do not state it")
    imports.add_argument(
        "--path-pattern",
        metavar="REGEX",
        help="named groups, such as precision, found in each path",
    )
    imports.set_defaults(command=_import)

    compare = commands.add_parser("compare", help="did a change hurt? exits 1 if so, 3 if unsure")
    compare.add_argument("baseline", type=Path, metavar="BASELINE", help="the earlier run's folder")
    compare.add_argument("run", type=Path, metavar="RUN", help="the later run's folder")
    compare.add_argument(
        "--map", action="append", default=[], metavar="OLD=NEW", help="targets whose names differ"
    )
    compare.set_defaults(command=_compare)

    accept = commands.add_parser("accept", help="is a node or GPU slow? exits 1 if so, 3 if unsure")
    accept.add_argument("run", type=Path, metavar="RUN", help="a run's folder")
    accept.add_argument("--baseline", type=Path, metavar="B", help="a run of known good nodes")
    accept.set_defaults(command=_accept)

    for gate in (compare, accept):
        gate.add_argument("--margin", type=_fraction, help="default: the run's `margin`, or 0.05")
        gate.add_argument("--json", type=Path, metavar="FILE", help="default: a file in RUN")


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

    report = commands.add_parser("report", help="rebuild a run's report, or join several runs")
    report.add_argument("runs", type=Path, nargs="+", metavar="RUN", help="such as results/NAME")
    report.add_argument("--tables-only", action="store_true", help="no figures, and no page")
    report.add_argument("--output", type=Path, metavar="DIR", help="write here, not into RUN")
    report.add_argument(
        "--public", action="store_true", help="without users, accounts, paths or hosts"
    )
    report.add_argument("--reference", metavar="TARGET", help="take ratios against this target")
    report.add_argument("--margin", type=_fraction, help="default: the run's `margin`, or 0.05")
    report.set_defaults(command=_report)
    _add_answers(commands)
    return parser


def main(argv: list[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    if words and words[0] in _FORWARDED:
        return exit_code_of(lambda: _FORWARDED[words[0]](words[1:]))
    arguments = _parser().parse_args(words)
    return exit_code_of(lambda: arguments.command(arguments))
