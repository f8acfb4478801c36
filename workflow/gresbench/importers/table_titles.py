"""What the titles above some rows say of them, where no column does."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from gresbench.importers import table_headings, table_markup
from gresbench.importers.reading import NotUnderstood

FOOTNOTE = re.compile(r"(?i)[*\u2020\u2021\u00b9\u00b2\u00b3]+ ?\w|\[\^?\w\]|(?:notes?|source):")
_MARKDOWN_HEADING = re.compile(r"(#{1,6}) (.*)")
_TITLE_LINES = 3  # directly above a table
_LONGEST_LABEL = 6  # words
# Words that name no other model, mode, GPU, count or batch.
_NEUTRAL = re.compile(
    r"(?i)\b(?:xla|amp|mixed|half|precision|synthetic|real|data|imagenet|tensorflow|pytorch|off|no"
    r"|without|enabled|disabled|our|the|and|of|all|are|is|speed|performance|figures|numbers|table"
    r"|summary|measured|measurements|higher|better)\b"
)
_HINTS = {
    "device_name": re.compile(
        r"(?i)\b(?:titan|[rg]tx|geforce|quadro|radeon|instinct|gaudi\d?|[ti]pu|on (?:the )?cpus?)\b"
    ),
    "training": re.compile(r"(?i)\b(?:forward|fwd|infer|predict|eval|serving|scoring)"),
    "inference": re.compile(
        r"(?i)\b(?:backward|bwd|backprop|train|fine-?tun|gradient|optimi[sz]er)"
    ),
}


class Title(NamedTuple):
    text: str
    is_label: bool = True  # and not a sentence
    follows_rows: bool = False  # with no heading between, so it says how the next rows differ


class Given(NamedTuple):
    values: Mapping[str, str]
    doubts: Mapping[str, str]  # by key, a later title that may give another value


def above_drawn(above: list[str], outline: dict[int, str], follows_rows: bool) -> list[Title]:
    """From the outermost heading to the line directly above the table. Updates `outline`."""
    text: list[str] = []
    for line in above:
        if heading := _MARKDOWN_HEADING.fullmatch(line):
            for level in [level for level in outline if level >= len(heading[1])]:
                del outline[level]
            outline[len(heading[1])], text, follows_rows = heading[2], [], False
        elif not line.startswith(("```", "~~~")):
            text.append(line)
    titles = [Title(table_markup.plain(line)) for line in outline.values()]
    for line in map(table_markup.plain, text[-_TITLE_LINES:]):
        is_note = bool(FOOTNOTE.match(line))
        is_label = len(line.split()) <= _LONGEST_LABEL and not (is_note or line.endswith("."))
        titles.append(Title(line, is_label, follows_rows and not is_note))
    return titles


def below(outer: Given, title: Title) -> Given:
    values = table_headings.under_title(dict(outer.values), title.text)
    named, rest = table_headings.parts_of(title.text)
    doubts = {key: text for key, text in outer.doubts.items() if key in values.keys() - named}
    if table_headings.has_words(_NEUTRAL.sub("", rest)):
        for key in values.keys() - named.keys() - {"unit"}:
            if _may_change(title, key, values[key]):
                doubts[key] = title.text
    return Given(values, doubts)


def _may_change(title: Title, key: str, value: str) -> bool:
    """Of a title that is not understood. There are only two modes, and few words for them."""
    if key == "mode":
        mode = "inference" if value.lower() == "inference" else "training"
        return title.follows_rows or bool(_HINTS[mode].search(title.text))
    is_hinted = key in _HINTS and _HINTS[key].search(title.text)
    return bool(title.is_label or title.follows_rows or is_hinted)


def lacking(given: Given, keys: set[str], line: int) -> dict[str, str]:
    """The values for which the table, whose columns give `keys`, has none."""
    for key in sorted(given.doubts.keys() - keys):
        raise NotUnderstood(
            f"line {line}: a title gives {key} {given.values[key]}, but the text "
            f"'{given.doubts[key][:60]}' below it may mean another; add a column '{key}'"
        )
    return {key: value for key, value in given.values.items() if key not in keys}
