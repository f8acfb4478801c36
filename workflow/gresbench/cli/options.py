"""Options that several commands share."""

from argparse import Action, ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import Any

from gresbench.core.errors import InputError
from gresbench.gates import output, own_files
from gresbench.machine import published_file
from gresbench.machine.published import Published

_MARGIN_HELP = "smallest change that counts (default: the run's, or 5%%)"


def add_margin(parser: ArgumentParser) -> None:
    parser.add_argument("--margin", type=_fraction, help=_MARGIN_HELP)


def add_gate_options(parser: ArgumentParser) -> None:
    # A gate checks its options itself, once it has removed its earlier verdict.
    parser.set_defaults(unknown=[])
    parser.add_argument("--margin", help=_MARGIN_HELP)
    parser.add_argument(
        "--json", type=Path, metavar="FILE", help="write the verdict here (default: a file in RUN)"
    )
    parser.add_argument("--junit", type=Path, metavar="FILE", help="JUnit XML, for a CI system")
    parser.add_argument(
        "--prometheus", type=Path, metavar="FILE", help="NAME.prom, for node_exporter's textfiles"
    )


def precheck(options: list[str]) -> None:
    """For commands that take Snakemake's options. Call it before importing Snakemake."""
    from gresbench.snake.precheck import check

    check(options)


def verdict_files(name: str, arguments: Namespace, run: Path | None) -> output.VerdictFiles:
    default = _unless_public(run / f"{name}.json") if run else None
    return output.VerdictFiles(arguments.json or default, arguments.junit, arguments.prometheus)


def beside(json_file: Path | None, suffix: str) -> Path | None:
    """Where a gate's page or plot goes by default."""
    path = own_files.beside(json_file, suffix)
    return _unless_public(path) if path else None


def _unless_public(path: Path) -> Path | None:
    """A gate's files hold private paths."""
    from gresbench.report.public import folder

    return None if folder.enclosing(path.parent) else path


class LenientParser(ArgumentParser):
    """Reads what it can of a gate's refused command line, as when a script's variable is empty."""

    def __init__(self) -> None:
        super().__init__(add_help=False)
        self._names: list[str] = []

    def add_argument(self, *names: str, **settings: Any) -> Action:
        self._names += names
        settings["nargs"] = "*" if settings.get("nargs") == "+" else "?"
        return super().add_argument(*names, **settings)

    def read(self, words: list[str]) -> Namespace:
        def is_ambiguous(word: str) -> bool:
            start = word.partition("=")[0]
            return start.startswith("--") and sum(n.startswith(start) for n in self._names) > 1

        clear = [word for word in words if word == "--" or not is_ambiguous(word)]
        return self.parse_known_intermixed_args(clear)[0]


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


def add_published(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--published",
        type=Path,
        metavar="FILE",
        help="a CSV file of your own reference results, to show beside the run's",
    )


def published(arguments: Namespace) -> list[Published]:
    return published_file.read(arguments.published) if arguments.published else []
