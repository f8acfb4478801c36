import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

HELP = "convert ImageNet to TFRecords"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "source",
        type=Path,
        metavar="SOURCE",
        help="the original tars, class folders, or a download from Hugging Face or Kaggle",
    )
    parser.add_argument("out", type=Path, metavar="OUT", help="the folder for the shards")
    parser.add_argument(
        "--workers",
        type=_positive,
        default=min(8, len(os.sched_getaffinity(0))),
        metavar="N",
        help="shards to write at once (default: one for each CPU, at most 8)",
    )
    parser.add_argument(
        "--first-label",
        type=int,
        choices=(0, 1),
        help="the number of the first class, if the classes have only numbers and it is unclear",
    )


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"'{text}' is not a whole number above 0")
    return int(text)


def main(arguments: Namespace) -> None:
    from gresbench.data import convert

    manifest = convert.convert(
        arguments.source,
        arguments.out,
        workers=arguments.workers,
        first_label=arguments.first_label,
    )
    print(convert.describe(manifest, arguments.out))
