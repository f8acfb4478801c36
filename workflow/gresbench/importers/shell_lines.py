"""Takes one echoed shell line apart: its prompt, its commands, and what they do to variables."""

import re
import shlex
from collections.abc import Iterable
from typing import NamedTuple

Values = dict[str, str | None]  # None for a variable that is unset

_TIME = r"(?:\[?\d[\d:.,TZ+ -]{6,40}\]?:? )?"
_TRACE = r"\+\S{0,200}+(?: {1,4}\S{0,200}[\d:\])>]){0,4} +"  # any PS4 of `set -x`
PROMPT = re.compile(
    rf"{_TIME}(?:\([\w.-]{{1,60}}\) )?"
    r"(?:(?P<trace>\+++)(?:[\w\[(./]\S{0,200})? |\$ |% |PS [^>]{1,200}> "
    r"|\[?[\w.-]{1,60}@[\w.-]{1,80}[: ][^$#%>]{0,200}[$#%>] |[\w.-]{1,60}[$%] )(?= *[\w./$])"
)
_SETTING = re.compile(
    rf"(?:(?P<prompt>{_TRACE}|.{{0,200}}?(?:[$#%>+] +|(?=\$env:))|.{{0,200}}?{_TRACE})|{_TIME}\s*)"
    r"(?:(?:do|then|else) +)?"
    r"(?:(?P<verb>export(?! -n)|(?:declare|typeset) -x|%(?:set_)?env|env:|setenv|unset(?:env)?"
    r"|set -g?x|#SBATCH(?= +--export)) +|(?P<direct>(?=os\.environ\[|\$[Ee]nv:))"
    r"|(?=(?:env +)?[A-Z][A-Z0-9_]*=))"
)
_WORD = r"""(?:'[^']*'|"[^"]*"|[^\s"'])"""
_THEN_A_COMMAND = re.compile(rf"(?:env +)?(?:\w+={_WORD}*+ +)++[A-Za-z./~$][^\s=]*(?:\s|$)")
_SEPARATOR = re.compile(r"""'[^']*'|"[^"]*"|\\.|(;|&&|\|\||(?<=\s)&(?=\s))""")
_OPERATOR = re.compile(r"[;&|<>()]+")
_REMOVAL = re.compile(r"(?:\s-u ?|--unset[= ])\w++(?!=)|\bunset(?:env)? [\w -]+")
_IN_CONTAINER = "(?:(?:SINGULARITY|APPTAINER)ENV_)?"


class Setting(NamedTuple):
    """A command that starts by setting variables."""

    verb: str | None  # such as export; None for a plain assignment
    has_prompt: bool
    starts_program: bool  # as `A=1 ./run.sh` does


class Watched:
    """The variables that change a tool's figures."""

    def __init__(self, names: Iterable[str]) -> None:
        name = f"{_IN_CONTAINER}({'|'.join(names)})"
        self.name = re.compile(rf"\b{name}\b")
        # A comma is part of a value, but for one before another assignment: srun --export=A=1,B=2
        self._assignment = re.compile(
            rf"""(')?\b{name}(?:=|["']\] ?= ?| = )"""
            r"""((?(1)[^']*|(?:'[^']*'|"[^"]*"|(?:(?!,\w+=|,ALL\b)[^\s;"'])*)))"""
        )
        self._without_sign = re.compile(
            rf"(?:setenv|set -g?x|%(?:set_)?env) +{name} +([^\s=][^;&|]*)"
        )

    def values(self, text: str) -> Values:
        removed = " ".join(_REMOVAL.findall(text)).replace("-u", " ")
        found: Values = dict.fromkeys(self.name.findall(removed))
        pairs = [pair[1:] for pair in self._assignment.findall(text)]
        pairs += self._without_sign.findall(text)
        return found | {name: value.strip("'\" ,") for name, value in pairs}


def commands(line: str) -> list[str]:
    """Those that `;`, `&&`, `||` or `&` join."""
    found, start = [], 0
    for separator in _SEPARATOR.finditer(line):
        if separator[1]:
            found.append(line[start : separator.start()])
            start = separator.end()
    return [*found, line[start:]]


def setting(command: str) -> Setting | None:
    if not (found := _SETTING.match(command)):
        return None
    verb = "export" if found["direct"] is not None else found["verb"]
    starts_program = not verb and _THEN_A_COMMAND.match(command, found.end())
    return Setting(verb, bool(found["prompt"]), bool(starts_program))


def arguments(tail: str, head: str) -> list[str]:
    """The words after a program's name, up to a pipe or a redirection."""
    for quote in "'\"":
        if head.count(quote) % 2 and tail.count(quote) % 2:  # as in bash -c '...'
            tail = tail.rpartition(quote)[0]
    lexer = shlex.shlex(re.sub(r"\s\d>", " >", tail), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    words: list[str] = []
    try:
        for word in lexer:
            if _OPERATOR.fullmatch(word):
                return [*words, "..."] if word == "(" else words  # $(...) hides what follows
            words.append(word)
    except ValueError:  # a quote is not closed
        words.append("...")
    return words
