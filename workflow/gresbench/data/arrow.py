"""Lists the images in Hugging Face's Arrow files, and rewrites Parquet as Arrow.

Arrow stores each image as it is, so it can be read by offset like a tar's member.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from gresbench.core.errors import InputError
from gresbench.data.labels import CLASSES, LABEL_KEYS, NAME_KEYS, imagenet_labels, stated_class
from gresbench.data.numbering import numbers_in, with_label
from gresbench.data.walk import ImageFile

_IMAGE_KEYS = ("image", "img", "jpg", "jpeg", "png", "webp", "image_bytes", "bytes")
_FILE_MARK, _END_OF_STREAM = b"ARROW1", b"\xff\xff\xff\xff\0\0\0\0"
_ROWS_AT_ONCE = 256


@contextmanager
def _reading(title: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError) as error:
        if getattr(error, "errno", None):  # from the system, such as a full disk
            raise
        raise _damaged(title) from None


def _damaged(title: Path) -> InputError:
    return InputError(
        f"{title} is truncated, damaged or not {title.suffix[1:].title()}; fetch it again"
    )


def write_from_parquet(path: Path, out: IO[bytes]) -> None:
    options = {"buffer_size": 2**20, "pre_buffer": False, "page_checksum_verification": True}
    with _reading(path), pa.parquet.ParquetFile(path, **options) as table:
        _columns(table.schema_arrow, path)
        with pa.ipc.new_stream(out, table.schema_arrow) as stream:
            for batch in table.iter_batches(_ROWS_AT_ONCE, use_threads=False):
                stream.write_batch(batch)


def _columns(schema: Any, title: Path) -> tuple[str, str, str | None]:
    """The names of the image's column, the label's, and the file name's."""
    image, label, name = (
        next((key for key in keys if key in schema.names), None)
        for keys in (_IMAGE_KEYS, LABEL_KEYS, NAME_KEYS)
    )
    if image and label:
        kind = schema.field(image).type
        if pa.types.is_struct(kind) and kind.get_field_index("bytes") >= 0:
            kind = kind.field("bytes").type
        if kind in (pa.binary(), pa.large_binary()):
            return image, label, name
    raise InputError(
        f"{title} needs encoded images in a column 'image' and classes in 'label', but has "
        f"{', '.join(f'{field.name} ({field.type})' for field in schema)}; name other files"
    )


def images(path: Path, title: Path) -> Iterator[ImageFile]:
    with _reading(title), pa.memory_map(str(path)) as file:
        whole = file.read_buffer()
        if whole[: len(_FILE_MARK)].to_pybytes() == _FILE_MARK:
            reader = pa.ipc.open_file(whole)
            batches = map(reader.get_batch, range(reader.num_record_batches))
        elif whole[-len(_END_OF_STREAM) :].to_pybytes() == _END_OF_STREAM:
            reader = batches = pa.ipc.open_stream(whole)
        else:  # the reader would take a cut between two batches for the end
            raise _damaged(title)
        image_key, label_key, name_key = _columns(reader.schema, title)
        classes = _class_names(reader.schema, label_key)
        for batch in batches:
            batch.validate(full=True)
            data, paths = batch[image_key], [None] * len(batch)
            if pa.types.is_struct(data.type):
                fields = dict(zip(data.type.names, data.flatten(), strict=True))
                data = fields["bytes"]
                paths = fields["path"].to_pylist() if "path" in fields else paths
            names = batch[name_key].to_pylist() if name_key else paths
            spans = _spans(data, whole, title)
            rows = zip(spans, paths, names, batch[label_key].to_pylist(), strict=True)
            for span, origin, name, label in rows:
                stated = _class_of(label, classes, title)
                if span:
                    yield ImageFile((), str(origin or name or ""), path, *span, stated)
                else:
                    yield _on_disk(origin, title)._replace(stated=stated)


def _spans(column: Any, whole: Any, title: Path) -> list[tuple[int, int] | None]:
    """Each value's offset in the mapped file, and its size. The values themselves are not read."""
    if column.null_count == len(column):
        return [None] * len(column)
    _, offsets, values = column.buffers()
    width = np.int64 if column.type == pa.large_binary() else np.int32
    bounds = np.frombuffer(offsets, width, column.offset + len(column) + 1)[
        column.offset :
    ].tolist()
    base = values.address - whole.address if bounds[-1] else 1
    if not 0 < base < whole.size:
        raise InputError(f"{title} is a compressed Arrow file; write it again with `save_to_disk`")
    return [
        (base + start, end - start) if is_valid else None
        for (start, end), is_valid in zip(
            pairwise(bounds), column.is_valid().to_pylist(), strict=True
        )
    ]


def _on_disk(origin: str | None, title: Path) -> ImageFile:
    """The cache of a data set that was loaded from folders holds only the images' paths."""
    path = title.parent / (origin or "")
    if not path.is_file():
        raise InputError(
            f"{title} holds the path of an image ({origin}) but not the image, and there is no "
            "such file; name the images themselves, or what `save_to_disk` writes"
        )
    return ImageFile((), path.name, path.parent, 0, path.stat().st_size)


def _class_names(schema: Any, label_key: str) -> list[str]:
    """What each number of a ClassLabel stands for. Empty if the file does not say."""
    with suppress(KeyError, TypeError, ValueError, AttributeError):
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
        names = list(map(str, features[label_key]["names"]))
        if len(names) == CLASSES and names[0].startswith("tench"):
            return list(imagenet_labels())
        if imagenet_labels().keys() >= set(names):
            return names
        if 0 in (numbers := numbers_in(names)).values():  # folders that were sorted as text
            return [with_label(numbers[name], name) for name in names]
        if not all(map(str.isdecimal, names)):
            return [with_label(label, name) for label, name in enumerate(names)]
        if min(map(int, names)) == 0:  # from numbered folders, which were sorted as text
            return [with_label(int(name), name) for name in names]
        return names
    return []


def _class_of(label: object, classes: list[str], title: Path) -> str:
    with suppress(ValueError, IndexError):
        stated = stated_class(label)
        return classes[int(stated)] if classes and stated.isdecimal() else stated
    raise InputError(f"{title} has the label {str(label)[:40]}, which is none of its classes")
