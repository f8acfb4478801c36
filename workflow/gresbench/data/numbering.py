"""Gives each class its label, whether it is known by a WordNet id, a number or another name."""

import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from gresbench.core.errors import InputError
from gresbench.data.labels import CLASSES, imagenet_labels

_WITH_LABEL = re.compile(r"(\d+)/")
_FIRST_NUMBER = re.compile(r"(\D*)(\d+)")
_LAST_NUMBER = re.compile(r"(?<!\d)(\d+)\D*$")
_SAY_WHICH = (
    "Say which number the first class has: run `gresbench convert --first-label 0 SOURCE OUT`, "
    "or the same with 1, and name OUT as the source"
)


def with_label(label: int, name: str) -> str:
    """The name of a class whose label is certain. No folder can have such a name."""
    return f"{label}/{name}"


def numbers_in(names: Collection[str]) -> dict[str, int]:
    """By name, if each has a number of its own in one place: class_0, 0_tench or tench_0.

    Empty where the numbers are part of the names, as in airbus_320 and boeing_737.
    """
    first = {name: found for name in names if (found := _FIRST_NUMBER.match(name))}
    if len(first) < max(2, len(names)) or any(map(_WITH_LABEL.match, names)):
        return {}
    leading = {name: int(found[2]) for name, found in first.items()}
    trailing = {name: int(found[1]) for name in names if (found := _LAST_NUMBER.search(name))}
    for numbers in (leading, trailing):
        if sorted(numbers.values()) in (list(range(len(names))), list(range(1, len(names) + 1))):
            return numbers
    for numbers, before in (
        (leading, {found[1].lower() for found in first.values()}),
        (trailing, {_LAST_NUMBER.sub("", name).lower() for name in names}),
    ):
        is_one_series = len(before) == 1 and len(set(numbers.values())) == len(names)
        if is_one_series and max(numbers.values()) <= CLASSES:
            return numbers
    return {}


def assign_labels(
    classes: set[str], examples: set[tuple[int, str]], source: Path, first_label: int | None
) -> dict[str, int]:
    """`examples` pairs numbers with WordNet ids, from the images that have both."""
    known = imagenet_labels()
    labels = {synset: known[synset] for synset in classes & known.keys()}
    unknown = sorted(classes - known.keys())
    if not unknown:
        return labels
    certain = {name: int(found[1]) for name in unknown if (found := _WITH_LABEL.match(name))}
    if len(certain) == len(classes):
        if (count := max(certain.values()) + 1) > CLASSES:
            raise InputError(f"{source} has {count} classes, and the models take {CLASSES}")
        return certain
    if all(name.isdecimal() for name in unknown) and (examples or not labels):
        numbers = _number_labels({int(name) for name in unknown}, examples, source, first_label)
        return labels | {name: numbers[int(name)] for name in unknown}
    if labels:
        raise InputError(
            f"{source} mixes ImageNet's classes with others, such as '{unknown[0]}'; "
            "move those away"
        )
    if len(unknown) > CLASSES:
        raise InputError(f"{source} has {len(unknown)} classes, and the models take {CLASSES}")
    words = [name for name in unknown if not name.isdecimal()]
    if len(unknown) - len(words) > len(words):
        raise InputError(
            f"{source} mixes numbered classes with others, such as '{words[0]}'; move those away"
        )
    if numbered := numbers_in(unknown):
        numbers = _number_labels(set(numbered.values()), set(), source, first_label)
        return {name: numbers[number] for name, number in numbered.items()}
    _check_no_strays(unknown, source)
    return {name: label for label, name in enumerate(unknown)}


def _check_no_strays(names: list[str], source: Path) -> None:
    """One folder 'misc' beside class_0 to class_999 would have them all sorted as text."""
    series = defaultdict(list)
    for name in names:
        found = _FIRST_NUMBER.match(name)
        series[found and found[1].lower()].append(name)
    most = max(series.values(), key=len)
    in_order = [number for _, number in sorted(numbers_in(most).items())]
    if 2 * len(most) > len(names) and in_order != sorted(in_order):
        raise InputError(
            f"{source} mixes numbered classes with others, such as "
            f"'{min(set(names) - set(most))}'; move those away, or number them like the rest"
        )


def _number_labels(
    numbers: set[int], examples: set[tuple[int, str]], source: Path, first_label: int | None
) -> dict[int, int]:
    if len(numbers) > CLASSES:
        raise InputError(f"{source} has {len(numbers)} classes, and the models take {CLASSES}")
    lowest, highest = min(numbers), max(numbers)
    if first_label is None and examples:
        shifts = {number - imagenet_labels()[synset] for number, synset in examples}
        if shifts not in ({0}, {1}):
            return _as_in_examples(numbers, examples, source)
        first_label = shifts.pop()
    if first_label is None and lowest > CLASSES:  # names, such as years, and not labels
        return {number: label for label, number in enumerate(sorted(numbers))}
    if first_label is None:
        is_one_to_n = highest == len(numbers) != CLASSES - 1
        if not (lowest == 0 or highest >= CLASSES or is_one_to_n):
            raise InputError(
                f"{source} has {len(numbers)} classes with numbers from {lowest} to {highest}, "
                f"which may count from 0 or from 1. {_SAY_WHICH}"
            )
        first_label = min(lowest, 1)
    if lowest < first_label or highest >= first_label + CLASSES:
        raise InputError(
            f"{source} has classes with numbers from {lowest} to {highest}, and the models take "
            f"{first_label} to {first_label + CLASSES - 1}; renumber them, or move the others away"
        )
    print(f"the classes are numbered from {first_label}, so class {first_label} gets label 0")
    return {number: number - first_label for number in numbers}


def _as_in_examples(
    numbers: set[int], examples: set[tuple[int, str]], source: Path
) -> dict[int, int]:
    """For numbers in an order of their own, such as the devkit's."""
    synsets = defaultdict(list)
    for number, synset in examples:
        synsets[number].append(synset)
    if unclear := [number for number in numbers if len(synsets[number]) != 1]:
        raise InputError(
            f"the class numbers in {source} are not in ImageNet's order, and no file's name shows "
            f"which class {min(unclear)} is; name a copy that has the original file names"
        )
    return {number: imagenet_labels()[synsets[number][0]] for number in numbers}
