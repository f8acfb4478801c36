from argparse import ArgumentParser, Namespace
from pathlib import Path

from gresbench.cli import options
from gresbench.core.errors import InputError

HELP = "rebuild a run's report, or join several runs"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("runs", type=Path, nargs="+", metavar="RUN", help="such as results/NAME")
    parser.add_argument("--tables-only", action="store_true", help="no figures, and no page")
    parser.add_argument("--output", type=Path, metavar="DIR", help="write here, not into RUN")
    parser.add_argument(
        "--public", action="store_true", help="without users, accounts, paths or hosts"
    )
    parser.add_argument("--reference", metavar="TARGET", help="take ratios against this target")
    options.add_margin(parser)


def main(arguments: Namespace) -> None:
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
