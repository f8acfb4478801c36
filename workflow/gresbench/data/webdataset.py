"""Lists a tar's images. In a WebDataset shard, KEY.cls or KEY.json gives the class of KEY.jpg."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from gresbench.core.errors import InputError
from gresbench.data import tars, walk
from gresbench.data.labels import LABEL_KEYS, NAME_KEYS, stated_class
from gresbench.data.walk import ImageFile

_LABEL_FILES = ("cls", "cls.txt", "class", "label", "json", "txt")  # the first that tells is taken
_LABEL_SUFFIXES = tuple(f".{extension}" for extension in _LABEL_FILES)
_SAMPLE = re.compile(r"((?:.*/)?[^./][^./]*)\.([^/]+)")  # the key ends at the name's first dot
_LARGEST_LABEL_FILE = 2**20


def images(path: Path, title: Path) -> Iterator[ImageFile]:
    with path.open("rb", buffering=0) as file:
        members = tars.members(file, str(title), path.stat().st_size)
        label_files: dict[str, dict[str, tars.Member]] = defaultdict(dict)
        for member in members:
            if member.name.endswith(_LABEL_SUFFIXES) and (name := _SAMPLE.fullmatch(member.name)):
                label_files[name[1]][name[2]] = member
        found = walk.images_among(members, file, path, str(title), ())
        if not label_files:
            yield from found
            return
        keys = {
            member.offset: name[1] for member in members if (name := _SAMPLE.fullmatch(member.name))
        }
        seen = set()
        for image in found:
            key = keys.get(image.offset, "")
            labelled = _labelled(image, label_files.get(key, {}), file, title)
            if labelled.stated is not None and key in seen:
                raise InputError(f"{title} has two images for the sample {key}; keep one of them")
            seen.add(key)
            yield labelled
        for key in sorted(label_files.keys() - seen):
            if "cls" in label_files[key]:
                raise InputError(
                    f"{title} has {key}.cls but no image for it, such as {key}.jpg; "
                    "name shards that hold encoded images"
                )


def _labelled(
    image: ImageFile, members: dict[str, tars.Member], file: IO[bytes], title: Path
) -> ImageFile:
    name, stated = image.name, None
    for extension in filter(members.__contains__, _LABEL_FILES):
        member = members[extension]
        text = os.pread(file.fileno(), min(member.size, _LARGEST_LABEL_FILE), member.offset)
        try:
            if extension == "json":
                fields = json.loads(text)
                fields = fields if isinstance(fields, dict) else {}
                name = next((str(fields[key]) for key in NAME_KEYS if fields.get(key)), name)
                value = next((fields[key] for key in LABEL_KEYS if key in fields), None)
            else:
                value = text.decode(errors="replace").strip()
                if extension == "txt" and not (value.isdecimal() or walk.SYNSET.fullmatch(value)):
                    continue  # a caption
            if stated is None and value is not None:
                stated = stated_class(value)
        except (ValueError, RecursionError):
            raise InputError(
                f"{member.name} in {title} does not give a class; fetch the shard again"
            ) from None
    return image if stated is None else image._replace(name=name, stated=stated)
