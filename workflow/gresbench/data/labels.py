"""ImageNet's class numbers, from the lists that tensorflow-datasets ships. No devkit is needed."""

import functools
import importlib.util
import re
from pathlib import Path

from gresbench.core.errors import InputError

CLASSES = 1000
IMAGENET_IMAGES = {"train": 1_281_167, "validation": 50_000}
UNLABELLED = "-1"
KAGGLE_SOLUTION = "LOC_val_solution.csv"
# The columns and JSON keys in which publishers give an image's class, and its file's name.
LABEL_KEYS = ("label", "cls", "labels", "class", "class_id", "target", "synset", "wnid")
NAME_KEYS = ("filename", "file_name", "__key__", "path")


def _read_list(name: str) -> list[str]:
    package = importlib.util.find_spec("tensorflow_datasets")  # found, not imported
    assert package is not None and package.origin is not None
    return (Path(package.origin).parent / "datasets" / "imagenet2012" / name).read_text().split()


@functools.cache
def imagenet_labels() -> dict[str, int]:
    """Each WordNet id's label, from 0."""
    return {synset: label for label, synset in enumerate(_read_list("labels.txt"))}


@functools.cache
def validation_synsets() -> dict[int, str]:
    """The WordNet id of each validation image, by the number in its name."""
    return dict(enumerate(_read_list("validation_labels.txt"), start=1))


def stated_class(value: object) -> str:
    """A label from a file or column, as a class folder would be named. Else ValueError."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if value in (None, -1, UNLABELLED):
        return UNLABELLED
    text = str(value)
    if type(value) not in (int, str) or not re.fullmatch(r"\w[^\0]{0,255}", text):
        raise ValueError(text)
    return str(int(text)) if text.isdecimal() else text


def kaggle_solution(data: bytes, title: Path) -> dict[str, str]:
    """Each validation image's WordNet id, by its name without the extension."""
    rows = [line.split(",") for line in data.decode(errors="replace").splitlines()[1:] if line]
    solution = {row[0]: row[-1].partition(" ")[0] for row in rows}
    if not imagenet_labels().keys() >= set(solution.values()):
        raise InputError(f"{KAGGLE_SOLUTION} in {title} is damaged; fetch it again")
    return solution
