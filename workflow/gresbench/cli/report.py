from argparse import ArgumentParser, Namespace
from pathlib import Path

from gresbench.cli import options
from gresbench.core.errors import InputError

HELP = "rebuild a run's report, or join several runs"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("runs", type=Path, nargs="+", metavar="RUN", help="such as results/NAME")
    parser.add_argument(
        "--purchase",
        type=Path,
        metavar="FILE",
        help="rank the offers in this file by work for money",
    )
    parser.add_argument(
        "--details", action="store_true", help="print every table, finding and failure too"
    )
    parser.add_argument("--tables-only", action="store_true", help="no figures, and no page")
    parser.add_argument("--output", type=Path, metavar="DIR", help="write here, not into RUN")
    parser.add_argument(
        "--public", action="store_true", help="without users, accounts, paths, hosts or prices"
    )
    for flag, metavar, effect in (
        ("--keep", "NAME", "show this model, data set, device or target by its name"),
        ("--hide", "WORD", "replace the names that hold this word"),
    ):
        parser.add_argument(
            flag, action="append", default=[], metavar=metavar, help=f"with --public, {effect}"
        )
    parser.add_argument("--reference", metavar="TARGET", help="take ratios against this target")
    options.add_margin(parser)
    options.add_published(parser)


def main(arguments: Namespace) -> None:
    from gresbench import report
    from gresbench.config import purchase
    from gresbench.report.public import folder

    runs = list({run.resolve(): run for run in arguments.runs}.values())
    joined = runs[0].resolve().with_name("+".join(run.resolve().name for run in runs)[:200])
    output = arguments.output or (runs[0] if len(runs) == 1 else joined)
    settings = {
        "with_figures": not arguments.tables_only,
        "reference": arguments.reference,
        "margin": arguments.margin,
        "details": arguments.details,
    }
    if arguments.published and (arguments.public or folder.enclosing(output)):
        raise InputError("--published: a public copy never has your own rows; leave it out")
    if arguments.public:
        from gresbench.report.public.command import publish

        output = arguments.output or output / "public"
        publish(runs, output, keep=arguments.keep, hide=arguments.hide, **settings)
        if arguments.purchase:
            print("--purchase was left out, since a public copy holds no price.")
    elif arguments.keep or arguments.hide:
        raise InputError("--keep and --hide change only a public copy; add --public")
    elif copy := folder.enclosing(output):
        from gresbench.report.public.command import rebuild

        if arguments.purchase:
            raise InputError(
                f"--purchase: {copy} is a public copy, which holds no price; name another --output"
            )
        folder.require_own_records(copy, runs)
        rebuild(runs, output, **settings)
    elif len(runs) > 1 and (output / "records").exists():
        raise InputError(
            f"--output: {output} is a run, whose own report would be lost; name another"
        )
    else:
        terms = purchase.read(arguments.purchase) if arguments.purchase else None
        published = options.published(arguments)
        report.rebuild(runs, output, published=published, terms=terms, **settings)
