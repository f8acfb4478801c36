"""Finds the tf_cnn_benchmarks commands that a log echoes, and the variables set for them."""

import re
import shlex
from dataclasses import dataclass, field
from typing import NamedTuple

from gresbench.importers import crashes, tfcnn_flags
from gresbench.importers.streams import Stream
from gresbench.importers.tfcnn_flags import FLAGS, VARIABLES, Flags

_SCRIPT = re.compile(r"(?:tf_cnn_benchmarks(?:\.py)?|(?<![\w/-])tf-cnn)(?:'(?= +['-]))?(?=\s|$)")
_INTERPRETER = re.compile(r"(?:python[\d.]*\s+(?:-\w\s+)*\S*|\./|gresbench )$")
# The shell, `time` and others name a command again after it has ended.
_AFTERWARDS = re.compile(
    r"being timed|\]\+? +(?:Done|Exit)|\d +(?:Terminated|Bus error|Illegal)|(?i:\busage:)"
)
_LAUNCHER = re.compile(r"\b(?:mpirun|mpiexec|horovodrun|srun|jsrun|aprun|ibrun|pdsh|clush)\b")
_PROCESSES = re.compile(r"\s(?:--?np?|--ntasks|--num-proc)[ =]?([0-9]{1,5})\b")
_LOOP = re.compile(r"\b(?:for \w+ in|for \(\(|while )")
_NAME = "|".join(VARIABLES)
_VARIABLE = re.compile(rf"\b(?:{_NAME})\b")
_ASSIGNMENT = re.compile(
    rf"""(')?(?<![A-Z0-9])({_NAME})(?:=|["']\] ?= ?)((?(1)[^']*|(?:'[^']*'|"[^"]*"|[^\s,;"']*)))"""
)
_SETTING = re.compile(
    r"(?:(?P<prompt>.{0,200}?[$#%>+] +)|\s*)"
    r"(?:(?P<verb>export|declare -x|%env|env:|unset) +|(?=os\.environ\[|[A-Z][A-Z0-9_]*=))"
)
_OTHER_ASSIGNMENT = re.compile(r"\++ \w+=")
_SHELL_OPERATOR = re.compile(r"[;&|<>()]+")
_NARROWEST_TERMINAL = 72
_MOST_LINES = 100  # of one command


@dataclass
class Command:
    line: int
    flags: Flags
    variables: dict[str, str] = field(default_factory=dict)  # set for this command alone
    has_launcher: bool = False
    processes: int | None = None
    in_loop: bool = False


class Export(NamedTuple):
    line: int
    name: str
    value: str | None  # None if it is unset


def find(stream: Stream) -> tuple[list[Command], list[Export]]:
    commands: list[Command] = []
    exports: list[Export] = []
    assigned: dict[str, str] = {}  # shell variables, exported or not
    exported: set[str] = set()
    # `set -x` prints `A=1 command` as two lines, the first just like a plain assignment.
    pending: dict[str, str] = {}
    in_script, end = False, 0
    for at, (number, line) in enumerate(zip(stream.numbers, stream.lines, strict=True)):
        in_script |= line.startswith(("#!", "#SBATCH"))  # elsewhere, # is root's prompt
        if at < end or (in_script and line.lstrip().startswith("#")):
            continue
        if "cnn" in line and (found := _command(stream, at, end)):
            command, end = found
            command.variables = pending | command.variables
            commands.append(command)
            pending = {}
        elif "_" in line and _VARIABLE.search(line) and (setting := _SETTING.match(line)):
            values, names = _assignments(line), _VARIABLE.findall(line)
            if line.rstrip().endswith("\\") and not setting["verb"]:
                continue  # the start of a command
            assigned |= values
            if setting["verb"] == "unset":
                exports += [Export(number, name, None) for name in names]
                exported -= set(names)
            elif setting["verb"] or not setting["prompt"]:
                exports += [Export(number, n, assigned[n]) for n in names if n in assigned]
                exported |= set(names)
            else:
                pending |= values
        elif pending and not _OTHER_ASSIGNMENT.match(line):
            exports += [Export(number, *pair) for pair in pending.items() if pair[0] in exported]
            pending = {}
    return commands, exports


def _assignments(text: str) -> dict[str, str]:
    return {name: value.strip("'\"") for _, name, value in _ASSIGNMENT.findall(text)}


def _command(stream: Stream, at: int, earliest: int) -> tuple[Command, int] | None:
    """The command whose script this line names, and the index of the line after it."""
    lines = stream.lines
    line = lines[at]
    if not (names := list(_SCRIPT.finditer(line))) or crashes.is_error(line):
        return None
    head, tail = line[: names[-1].start()], line[names[-1].end() :]
    has_flags = re.match(r"\s+(?:['\"]?--?[a-z]|\\\s*$)", tail)
    is_script = names[-1][0] != "tf_cnn_benchmarks" or head.endswith("-m ")
    if not is_script or not (has_flags or _INTERPRETER.search(head[-300:])):
        return None
    if _AFTERWARDS.search(head):
        return None
    start = at
    while start > max(earliest, at - _MOST_LINES) and lines[start - 1].rstrip().endswith("\\"):
        start -= 1
        head = f"{lines[start].rstrip()[:-1]} {head}"
    end = at + 1
    while end < min(len(lines), at + _MOST_LINES):
        if (longer := _continued(tail, lines[end - 1], lines[end])) is None:
            break
        tail, end = longer, end + 1
    flags = tfcnn_flags.parse(_words(tail, head))
    if flags.values.keys() & {"help", "helpfull", "h"}:
        return None
    flags.is_whole &= not tail.rstrip().endswith("\\")
    launcher = _LAUNCHER.search(head)
    processes = _PROCESSES.search(head, launcher.end()) if launcher else None
    return Command(
        stream.numbers[at],
        flags,
        _assignments(head),
        has_launcher=bool(launcher),
        processes=int(processes[1]) if processes else None,
        in_loop=any(map(_LOOP.search, [head, *lines[max(earliest, start - 2) : start]])),
    ), end


def _continued(text: str, previous: str, line: str) -> str | None:
    """The command with this line added, if the line belongs to it."""
    rest = line.strip().removeprefix("> ").lstrip()
    if not rest or _SCRIPT.search(line) or line.startswith(("+", "TensorFlow:")):
        return None
    if previous.rstrip().endswith("\\"):
        return f"{text.rstrip()[:-1]} {rest}"
    if re.match(r"--[a-z]", rest):
        return f"{text} {rest}"
    if len(previous) < _NARROWEST_TERMINAL:
        return None
    # A terminal wraps a line anywhere, and a mail program between words.
    last, first = text.rpartition(" ")[2], line.partition(" ")[0]
    name, _, value = (last + first).lstrip("-").partition("=")
    if last.lstrip("-") in FLAGS and first[:1] not in ("=", "_"):
        has_value = FLAGS[last.lstrip("-")] not in ("true", "false")
        return f"{text} {rest}" if has_value else None
    is_flag = last.startswith("-") and (name in FLAGS or name.removeprefix("no") in FLAGS)
    ends_flag = is_flag and ("=" not in last or value.lower() in ("true", "false"))
    return text + line if ends_flag or re.match(r"\S* --[a-z]|\S+ \S+ --[a-z]", line) else None


def _words(tail: str, head: str) -> list[str]:
    """The script's arguments, up to a pipe or a redirection."""
    for quote in "'\"":
        if head.count(quote) % 2 and tail.count(quote) % 2:  # as in bash -c '...'
            tail = tail.rpartition(quote)[0]
    lexer = shlex.shlex(re.sub(r"\s\d>", " >", tail), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    words: list[str] = []
    try:
        for word in lexer:
            if _SHELL_OPERATOR.fullmatch(word):
                return [*words, "..."] if word == "(" else words  # $(...) hides what follows
            words.append(word)
    except ValueError:  # a quote is not closed
        words.append("...")
    return words
