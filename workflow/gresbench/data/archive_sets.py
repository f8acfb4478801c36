"""Recognises, by their names, the sets of archives in which ImageNet is published.

They are Hugging Face's tars, Parquet and Arrow files, WebDataset shards, and Kaggle's zip.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gresbench.core.errors import InputError
from gresbench.data import contents, walk

SUFFIXES = (".tar", *walk.COMPRESSED, ".zip", ".parquet", ".arrow")
_NAME = re.compile(
    r"(?P<stem>.*?)"
    r"(?:(?P<number>(?<![^-_.])\d+|(?<!\d)0\d+)(?:-of-(?P<count>\d+)(?:-[0-9a-f]{16})?)?)?"
    rf"(?P<suffix>{'|'.join(map(re.escape, SUFFIXES))})"
    r"(?P<unfinished>\.(?:part|crdownload|aria2|incomplete))?"
)
# Annotations, another task's images, and what Hugging Face's `map` leaves in its cache.
_NOT_IMAGES = re.compile(r"devkit|bbox|annotation|_t3\.|^cache-|\.tfrecord", re.IGNORECASE)
_NUMBERED_FROM_0 = re.compile(r"(train|val)_images|imagenet", re.IGNORECASE)
_SPLIT_WORDS = {
    "train": "train",
    "training": "train",
    "val": "validation",
    "valid": "validation",
    "validation": "validation",
    "test": "test",
}


@dataclass(frozen=True)
class ArchiveSet:
    split: str | None  # None if only the paths inside can tell
    files: list[Path]  # in the order of their numbers

    @property
    def folder(self) -> Path:
        return self.files[0].parent

    def __str__(self) -> str:
        return f"{self.files[0]}" + (f" to {self.files[-1].name}" if self.files[1:] else "")


def _parse(path: Path) -> re.Match[str]:
    name = _NAME.fullmatch(path.name)
    assert name is not None
    return name


def in_folder(files: Iterable[Path]) -> list[ArchiveSet]:
    groups = defaultdict(list)
    for path in files:
        name = _NAME.fullmatch(path.name)
        if name and not (_NOT_IMAGES.search(path.name) or walk.IMAGENET_TAR.match(path.name)):
            key = name["stem"], name["number"] is None, name["count"], name["suffix"]
            groups[key].append((int(name["number"] or 0), path))
    return [
        ArchiveSet(_split_of(min(group)[1]), [path for _, path in sorted(group)])
        for group in groups.values()
    ]


def single(path: Path) -> ArchiveSet:
    """One file that the user has named. A tar's own name need not say what it holds."""
    is_table = path.suffix in (".parquet", ".arrow")
    is_of_a_set = is_table or (path.name.endswith(SUFFIXES) and _parse(path)["number"])
    return ArchiveSet(_split_in(path.name) if is_of_a_set else None, [path])


def _split_in(name: str) -> str | None:
    splits = {_SPLIT_WORDS.get(word) for word in re.findall("[a-z]+", name.lower())} - {None}
    return splits.pop() if len(splits) == 1 else None


def _split_of(path: Path) -> str | None:
    folder = path.parent.name.lower().removeprefix("partial-")
    return (
        _split_in(path.name)
        or _SPLIT_WORDS.get(folder)
        or walk.split_named(folder)
        or _split_in(str(_notes(path.with_name("state.json")).get("_split")))
    )


def _notes(path: Path) -> dict[str, Any]:
    """A JSON file that a publisher may have put beside the archives."""
    with suppress(OSError, ValueError, RecursionError):
        if isinstance(found := json.loads(path.read_bytes()), dict):
            return found
    return {}


def choose(sets: list[ArchiveSet], source: Path) -> list[ArchiveSet]:
    """The training set, and the validation set if there is one. Both are checked to be whole."""
    sets = _of_the_main_revision(sets)
    training = [found for found in sets if found.split == "train"]
    training = training or [found for found in sets if found.split is None]
    if not training:
        raise InputError(
            f"no training images in {source}, only the {sets[0].split} split ({sets[0]}); "
            "download the training files too, and name the folder that holds both"
        )
    chosen = []
    for candidates in (training, [found for found in sets if found.split == "validation"]):
        if len(candidates) > 1:
            raise InputError(
                f"{source} holds {len(candidates)} sets of archives for one split, such as "
                f"{candidates[0]} and {candidates[1]}; name a folder with one, or move the "
                "others away"
            )
        chosen += candidates
    for found in chosen:
        _require_every_file(found)
    return chosen


def _of_the_main_revision(sets: list[ArchiveSet]) -> list[ArchiveSet]:
    """The hub's cache keeps each revision that was ever fetched in snapshots/REVISION/."""

    def is_superseded(found: ArchiveSet) -> bool:
        for revision in found.files[0].parents:
            if revision.parent.name == "snapshots":
                with suppress(OSError, ValueError):
                    name = (revision.parents[1] / "refs" / "main").read_text().strip()
                    return name != revision.name and any(
                        other.split == "train"
                        and revision.with_name(name) in other.files[0].parents
                        for other in sets
                    )
        return False

    return [found for found in sets if not is_superseded(found)]


def _require_every_file(found: ArchiveSet) -> None:
    names = [_parse(path) for path in found.files]
    if unfinished := next((name for name in names if name["unfinished"]), None):
        raise InputError(
            f"{found.folder / unfinished.string} is an unfinished download; finish it, or move "
            "it away"
        )
    present = {path.name for path in found.files}
    stated = _stated_names(found)
    missing = sorted(stated - present) if stated & present else []
    if missing := missing or _gaps(found, names):
        raise InputError(
            f"{found.folder} lacks {missing[0]}{' and more' if missing[1:] else ''} of its "
            "numbered files; download the rest. To try a subset, name one file as the source"
        )
    for path in found.files:
        require_archive(path)


def _gaps(found: ArchiveSet, names: list[re.Match[str]]) -> list[str]:
    first = names[0]
    digits, count = first["number"], first["count"]
    if digits is None or (found.split is None and not (count or names[1:] or digits[0] == "0")):
        return []  # such as imagenet-2012.tar
    numbers = {int(name["number"]) for name in names}
    if count:
        start = int(max(numbers) == int(count))
        end = start + int(count)
    elif not names[1:] and len(digits) > 2 and digits[0] != "0":
        return []  # such as train_256.tar
    else:
        start = int(min(numbers) > 0 and not _NUMBERED_FROM_0.match(first["stem"]))
        end = max(numbers)
    width = len(digits) if digits[0] == "0" else 1
    return [
        f"{first['stem']}{number:0{width}d}{first.string[first.end('number') :]}"
        for number in range(start, min(end, start + len(numbers) + 2))
        if number not in numbers
    ]


def _stated_names(found: ArchiveSet) -> set[str]:
    """timm lists its shards in _info.json, which alone shows that the last ones are missing."""
    for name in ("_info.json", "info.json"):
        with suppress(KeyError, TypeError):
            return set(map(str, _notes(found.folder / name)["splits"][found.split]["filenames"]))
    return set()


def require_archive(path: Path) -> None:
    try:
        instead = contents.not_data(contents.head(path))
    except FileNotFoundError:
        raise InputError(f"{path} is a link to a file that is gone; download it again") from None
    except OSError as error:
        raise walk.unreadable(error) from None
    if instead:
        raise InputError(f"{path} is truncated or is not the data: it is {instead}; fetch it again")
