"""Fits blocks of text into one screen. What a block loses, it says."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from rich.cells import cell_len, chop_cells, set_cell_size

HEIGHT, WIDTH, NAME_WIDTH = 40, 100, 28
Item = list[str]  # lines that are shown together, or not at all


@dataclass
class Block:
    items: Sequence[Item]  # the most important first
    more: Callable[[int], str]  # the line that stands for this many hidden items
    heading: list[str] = field(default_factory=list)
    kept: int = 0  # items that are never hidden
    share: int = 2  # of the lines, against other blocks' shares
    whole_within: int = 0  # if it needs no more lines than this, the others are cut first

    def lines(self, shown: int) -> list[str]:
        if not self.items:
            return []
        hidden = len(self.items) - shown
        body = [line for item in self.items[:shown] for line in item]
        return ["", *self.heading, *body, *([self.more(hidden)] if hidden else [])]


def height(blocks: Sequence[Block]) -> int:
    return sum(len(block.lines(len(block.items))) for block in blocks)


def fitted(blocks: Sequence[Block], room: int) -> list[list[str]]:
    """The lines of each. The block furthest below its share grows next, so none is starved."""
    if height(blocks) <= room:
        return [block.lines(len(block.items)) for block in blocks]
    shown = [min(block.kept, len(block.items)) for block in blocks]
    room -= sum(len(block.lines(count)) for block, count in zip(blocks, shown, strict=True))
    for at, block in enumerate(blocks):
        cost = height([block]) - len(block.lines(shown[at]))
        if height([block]) <= block.whole_within and cost <= room:
            room, shown[at] = room - cost, len(block.items)
    growing = [at for at, block in enumerate(blocks) if shown[at] < len(block.items)]
    while growing:
        at = min(
            growing, key=lambda n: sum(map(len, blocks[n].items[: shown[n]])) / blocks[n].share
        )
        block = blocks[at]
        cost = len(block.lines(shown[at] + 1)) - len(block.lines(shown[at]))
        if fits := cost <= max(room, 0):
            room, shown[at] = room - cost, shown[at] + 1
        if not fits or shown[at] == len(block.items):
            growing.remove(at)
    return [block.lines(count) for block, count in zip(blocks, shown, strict=True)]


def printable(text: str) -> str:
    """Names and messages come from logs, and may hold terminal codes."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def wrapped(text: str, width: int, *, indent: int = 0, most: int | None = None) -> Item:
    """Later lines are indented further. Dots end a text that needs more than `most` lines."""
    lines, line, margin = [], " " * indent, " " * (indent + 2)
    words = printable(text).split()
    for word in (piece for each in words for piece in chop_cells(each, width - len(margin))):
        if line.strip() and cell_len(line) + 1 + cell_len(word) > width:
            lines.append(line)
            line = margin
        line += f" {word}" if line.strip() else word
    lines.append(line)
    if most and len(lines) > most:
        lines[most - 1 :] = [set_cell_size(lines[most - 1], width - 4).rstrip() + " ..."]
    return lines


def shortened(name: str, width: int) -> str:
    """Names often differ only at their ends, so it loses its middle."""
    if cell_len(name) <= width:
        return name
    end = (width - 3) // 2
    return set_cell_size(name, width - 3 - end) + "..." + set_cell_size(name[::-1], end)[::-1]


def with_short_names(text: str, names: Iterable[str]) -> str:
    """Names stay whole if two of them would become the same."""
    short = {name: shortened(name, NAME_WIDTH) for name in sorted(names, key=len, reverse=True)}
    if len(set(short.values())) == len(short):
        for name, brief in short.items():
            text = text.replace(name, brief)
    return text


def aligned(rows: Sequence[Sequence[str]], width: int, texts: int = 1) -> list[Item]:
    """A table. Its first `texts` columns are words, and the first of them folds if it must."""
    rows = [list(map(printable, row)) for row in rows]
    widths = [max(cell_len(row[at]) for row in rows) for at in range(len(rows[0]))]
    widths[0] = min(widths[0], max(width - 2 - sum(each + 2 for each in widths[1:]), 12))
    items = []
    for first, *others in rows:
        head, *rest = (
            wrapped(first, widths[0] + 2, indent=2, most=3)
            if cell_len(first) > widths[0]
            else [f"  {first}"]
        )
        cells = [set_cell_size(head, widths[0] + 2)]
        for at, cell in enumerate(others, start=1):
            padding = " " * (widths[at] - cell_len(cell))
            cells.append(cell + padding if at < texts else padding + cell)
        items.append(["  ".join(cells).rstrip(), *rest])
    return items
