"""Options that several commands share."""

from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path


def add_margin(parser: ArgumentParser) -> None:
    parser.add_argument("--margin", type=_fraction, help="default: the run's `margin`, or 0.05")


def add_gate_options(parser: ArgumentParser) -> None:
    add_margin(parser)
    parser.add_argument("--json", type=Path, metavar="FILE", help="default: a file in RUN")


def _fraction(text: str) -> float:
    try:
        value = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        value = 0
    if not 0 < value < 1:
        raise ArgumentTypeError(f"'{text}' is not a margin, such as 0.05 or 5%")
    return value
