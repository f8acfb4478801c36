"""ImageNet's class numbers, from the lists that tensorflow-datasets ships. No devkit is needed."""

import functools
import importlib.util
from pathlib import Path

CLASSES = 1000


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
