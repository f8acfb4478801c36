"""Refuses YAML that is too large, or would be misread, before anything is built from it.

It follows the parser's events, so it needs no recursion and expands no alias.
"""

import re
from dataclasses import dataclass, field
from typing import Any

import yaml

from gresbench.core.errors import InputError
from gresbench.keys import limits
from gresbench.keys.limits import LimitError, shortened

_QUICK_PARSER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_CURLY_QUOTES = tuple("\u2018\u2019\u201a\u201c\u201d\u201e\u00ab\u00bb")
_INVISIBLE = "\u00a0\u2007\u2009\u200b\u202f\u2060\u3000\ufeff"
_NUMBER = re.compile(r"[-+]?[0-9][0-9_:.]*")


@dataclass
class _Size:
    """With every alias written out."""

    values: int = 0
    characters: int = 0
    depth: int = 0


@dataclass
class _Collection:
    """A list or mapping whose end has not been read yet."""

    start: Any
    before: _Size  # the total at its start
    depth: int = 1
    children: int = 0
    key: str = ""  # the latest
    keys: set[str] = field(default_factory=set)

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.start, yaml.MappingStartEvent)


def check(text: str, origin: str) -> None:
    """Raises InputError, or a YAMLError if the text is not YAML."""
    try:
        _Checker(text, origin).run(_QUICK_PARSER)
    except yaml.YAMLError:  # PyYAML's own parser builds the values, so it has the last word
        _Checker(text, origin).run(yaml.BaseLoader)


@dataclass
class _Checker:
    text: str
    origin: str
    total: _Size = field(default_factory=_Size)
    parents: list[_Collection] = field(default_factory=list)
    anchors: dict[str, _Size | None] = field(default_factory=dict)  # None until its end
    number_end: int | None = None  # where the previous event ended, if it was a number

    def run(self, parser: Any) -> None:
        event: Any
        for event in yaml.parse(self.text, parser):
            try:
                self._follow(event)
            except InputError as error:
                keys = ".".join(shortened(parent.key) for parent in self.parents if parent.key)
                line = f", line {event.start_mark.line + 1}" if "\n" in self.text else ""
                where = f"{shortened(keys)}: " if keys else ""
                raise type(error)(f"{self.origin}{line}: {where}{error}") from None

    def _follow(self, event: Any) -> None:
        if isinstance(event, yaml.CollectionEndEvent):
            self._close(self.parents.pop())
        elif isinstance(event, yaml.DocumentStartEvent) and self.total.values:
            raise InputError("a second document starts here; remove the `---`, or use two files")
        elif isinstance(event, yaml.NodeEvent):
            self._count_entry(event)
            if isinstance(event, yaml.AliasEvent):
                self._add(self._target_of(str(event.anchor)))
            elif isinstance(event, yaml.ScalarEvent):
                self._scalar(event)
            else:
                self._open(event)

    def _count_entry(self, event: Any) -> None:
        if not self.parents:
            return
        parent = self.parents[-1]
        parent.children += 1
        if parent.children > limits.ENTRIES * (1 + parent.is_mapping):
            parent.key = ""
            raise LimitError(f"has over {limits.ENTRIES:,} entries, which is the limit; list fewer")
        if parent.is_mapping and parent.children % 2 and isinstance(event, yaml.ScalarEvent):
            parent.key = ""
            if event.value in parent.keys:
                raise InputError(f"the key '{shortened(event.value)}' is given twice")
            parent.key = event.value
            parent.keys.add(event.value)

    def _target_of(self, alias: str) -> _Size:
        size = self.anchors.get(alias, _Size())  # the loader reports an unknown one
        if size is None:
            name = shortened(alias)
            raise LimitError(f"*{name} is inside &{name}, so it has no end; remove the alias")
        return size

    def _open(self, event: Any) -> None:
        before = _Size(self.total.values, self.total.characters)
        self._add(_Size(values=1, depth=1))
        self.parents.append(_Collection(event, before))
        if event.anchor:
            self.anchors[event.anchor] = None

    def _close(self, ended: _Collection) -> None:
        if self.parents:
            self.parents[-1].depth = max(self.parents[-1].depth, ended.depth + 1)
        if ended.start.anchor:
            values = self.total.values - ended.before.values
            characters = self.total.characters - ended.before.characters
            self.anchors[ended.start.anchor] = _Size(values, characters, ended.depth)

    def _scalar(self, event: Any) -> None:
        size = _Size(1, len(event.value))
        self._add(size)
        if event.anchor:
            self.anchors[event.anchor] = size
        if event.value and not event.style:  # what is in quotes is meant as it stands
            _refuse_pasted(event.value)
            if _NUMBER.fullmatch(event.value):
                self._number(event)

    def _number(self, event: Any) -> None:
        what = "has a number of {} digits"
        limits.check(len(event.value), limits.DIGITS, what, "give a smaller one")
        # Only a comma fits between two numbers that are one character apart.
        if event.start_mark.index - 1 == self.number_end and re.fullmatch(r"0\d+", event.value):
            raise InputError(
                f"the comma before '{event.value}' splits a number in two; "
                "write 1024 for 1,024, and 0.01 for 0,01"
            )
        self.number_end = event.end_mark.index

    def _add(self, size: _Size) -> None:
        self.total.values += size.values
        self.total.characters += size.characters
        if self.parents:
            self.parents[-1].depth = max(self.parents[-1].depth, size.depth + 1)
        depth, fewer = len(self.parents) + size.depth, "use fewer aliases, or split the run"
        so_far = "up to here, with aliases written out, there are {}"
        limits.check(depth, limits.DEPTH, "is nested {} deep", "check its brackets and indentation")
        limits.check(self.total.values, limits.VALUES, f"{so_far} values", fewer)
        limits.check(self.total.characters, limits.CHARACTERS, f"{so_far} characters", fewer)


def _refuse_pasted(value: str) -> None:
    """YAML keeps these characters as part of the value, which is then another path or pattern."""
    if value.startswith(_CURLY_QUOTES):
        raise InputError(
            f"{shortened(value)} has curly quotes, as text from a word processor often does; "
            "type plain ones"
        )
    for character in (value[0], value[-1]):
        if character in _INVISIBLE:
            raise InputError(
                f"has an invisible character (U+{ord(character):04X}), as text from a web page "
                "often does; type the line again"
            )
