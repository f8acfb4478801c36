"""Tables drawn with bars: Markdown, reStructuredText grids, Org, Jira, psql and boxes."""

import functools
import re

from markdown_it import MarkdownIt

BAR = re.compile("[|\u2502\u2503\u2551]")
_BARS = str.maketrans("\u2502\u2503\u2551", "|||")
_RULE = re.compile(r"[-=+:|\s\u2500-\u257f]+")
_STROKE = re.compile(r"[-=\u2500\u2501\u2550]")
_UNESCAPED_BAR = re.compile(r"(?<!\\)\|")
_MARKUP = re.compile(r"[*`<&\\]|\]\(|_(?:(?![^\W_])|(?<![^\W_]_))")
# The parser is slow on more, and no name or figure has so many.
_MOST_BRACKETS = 3
_MOST_MARKS = 40
_INLINE = MarkdownIt("commonmark")
_TAGS = {"<sup>": "[^", "</sup>": "]", "<s>": "~~", "<del>": "~~", "<strike>": "~~"}


def unquoted(line: str) -> str:
    """With plain bars, and without the marks of a block quote."""
    return (line if line.isascii() else line.translate(_BARS)).lstrip("> \t").rstrip()


def is_rule(line: str) -> bool:
    return bool(_RULE.fullmatch(line) and _STROKE.search(line))


def cells(line: str) -> list[str]:
    if line.startswith("||") and line.endswith("||") and "|" not in line.replace("||", ""):
        line = line.replace("||", "|")  # Jira's header
    parts = _UNESCAPED_BAR.split(line)
    parts = parts[line.startswith("|") : len(parts) - (len(parts) > 1 and not parts[-1])]
    return [plain(part.replace("\\|", "|")) for part in parts]


def count_marks(text: str) -> int:
    return len(_MARKUP.findall(text))


def plain(text: str) -> str:
    """Without bold, code and link marks. Text that is struck out keeps its marks."""
    if text.count("[") <= _MOST_BRACKETS and 0 < count_marks(text) <= _MOST_MARKS:
        text = _rendered(text.strip())
    return " ".join(text.split())


@functools.lru_cache(maxsize=4096)
def _rendered(text: str) -> str:
    pieces = []
    for token in _INLINE.parseInline(text)[0].children or ():
        if token.type in ("text", "code_inline"):
            pieces.append(token.content)
        elif token.type == "html_inline":
            tag = token.content.lower()
            pieces.append(" " if tag.startswith("<br") else _TAGS.get(tag, ""))
    return "".join(pieces)
