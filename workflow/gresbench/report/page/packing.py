"""Keeps the page under 3 MB: its rows and tables are compressed, and its script unpacks them."""

import base64
import gzip
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gresbench.report.page.blocks import Block, Item

MOST_BYTES = 2_950_000
_MOST_PACKED, _MOST_PLAIN = 1_200_000, 300_000  # bytes of rows; the downloads get what is left
_PLAIN_ROWS = (250, 60, 12, 3)  # of each block, for a reader without scripts


@dataclass(frozen=True)
class Packed:
    block: Block
    plain: list[Item]  # those that stand in the page as they are
    data: str
    left_out: int  # of the block's items


def pack(value: Any) -> str:
    text = json.dumps(value, separators=(",", ":"), allow_nan=False)
    return base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()


def of_blocks(blocks: Sequence[Block]) -> list[Packed]:
    """If they are too large even when compressed, the largest lose their last rows."""
    kept = [len(block.items) for block in blocks]
    data = [pack(block.items) for block in blocks]
    while sum(map(len, data)) > _MOST_PACKED:
        largest = max(range(len(blocks)), key=lambda at: len(data[at]))
        if not kept[largest]:
            break
        kept[largest] = kept[largest] * 2 // 3
        data[largest] = pack(blocks[largest].items[: kept[largest]])
    most = next((rows for rows in _PLAIN_ROWS if _plain_bytes(blocks, rows) <= _MOST_PLAIN), 0)
    return [
        Packed(block, block.items[:most], packed, len(block.items) - count)
        for block, packed, count in zip(blocks, data, kept, strict=True)
    ]


def _plain_bytes(blocks: Sequence[Block], rows: int) -> int:
    items = (item for block in blocks for item in block.items[:rows])
    return sum(len(part) for item in items for part in item.parts)
