"""Tells which echoed commands start tf_cnn_benchmarks, and where a terminal has wrapped one."""

import re

from gresbench.importers import echoes, tfcnn_flags
from gresbench.importers.echoes import Echoes, Export, Tool
from gresbench.importers.shell_lines import Watched
from gresbench.importers.streams import Stream
from gresbench.importers.tfcnn_flags import FLAGS, VARIABLES

_SCRIPT = re.compile(r"(?:tf_cnn_benchmarks(?:\.py)?|(?<![\w/-])tf-cnn)(?:'(?= +['-]))?(?=[\s;]|$)")
_INTERPRETER = re.compile(r"(?:python[\d.]*\s+(?:-\w\s+)*\S*|\./|gresbench )$")
_FLAG_FOLLOWS = re.compile(r"\s+(?:['\"]?--?[a-z]|\\\s*$)")
_NARROWEST_TERMINAL = 72


def find(stream: Stream) -> Echoes:
    found = echoes.find(stream, _TOOL)
    found.calls = [
        call
        for call in found.calls
        if not tfcnn_flags.parse(call.arguments).values.keys() & {"help", "helpfull", "h"}
    ]
    # A line that may set such a variable leaves the precision open.
    for line, name, _ in {unread.name: unread for unread in sorted(found.unread)[::-1]}.values():
        if tfcnn_flags.is_of_precision(name):
            found.exports.append(Export(line, name, echoes.NOT_SHOWN))
            for call in found.calls:
                if call.line > line:
                    call.variables.setdefault(name, echoes.NOT_SHOWN)
    return found


def _programs(command: str) -> list[re.Match[str]]:
    def is_started(name: re.Match[str]) -> bool:
        head = command[max(0, name.start() - 300) : name.start()]
        is_script = name[0] != "tf_cnn_benchmarks" or head.endswith("-m ")
        has_flags = _FLAG_FOLLOWS.match(command, name.end())
        return is_script and bool(has_flags or _INTERPRETER.search(head))

    return list(filter(is_started, _SCRIPT.finditer(command)))


def _unwrapped(text: str, previous: str, line: str) -> str | None:
    """The command with this line added, if the line belongs to it."""
    rest = line.strip().removeprefix("> ").lstrip()
    if re.match(r"--[a-z]", rest):
        return f"{text} {rest}"
    if len(previous) < _NARROWEST_TERMINAL or _SCRIPT.search(line):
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


_TOOL = Tool("cnn", _programs, Watched(VARIABLES), _unwrapped)
