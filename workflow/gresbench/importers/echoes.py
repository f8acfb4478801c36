"""Finds the commands of one tool that a log echoes, and the variables that are set for them."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from gresbench.importers import crashes, shell_lines
from gresbench.importers.reading import NotUnderstood
from gresbench.importers.shell_lines import Values, Watched
from gresbench.importers.streams import Stream

WAY_OUT = "keep each command just above its own output, or delete the commands"
NOT_SHOWN = "$"  # the value of a variable that is set in a way that we cannot read
# The shell, `time` and others name a command again after it has ended.
_AFTERWARDS = re.compile(
    r"being timed|\]\+? +(?:Done|Exit)|\d +(?:Terminated|Bus error|Illegal)|(?i:\busage:)"
)
# The libraries name variables in their own advice.
_MESSAGE = re.compile(r"\.(?:cc|h|py):\d+\]|[NR]CCL (?:INFO|WARN)|\bOMP: |Warning: |Avg bus band")
_LAUNCHER = re.compile(r"\b(?:mpirun|mpiexec|horovodrun|srun|jsrun|aprun|ibrun|pdsh|clush)\b")
_PROCESSES = re.compile(r"\s(?:--?np?|--ntasks|--num-proc)[ =]?([0-9]{1,5})\b")
_LOOP = re.compile(r"\b(?:for (\w+) in|for \(\(|while )")
_OTHER_ASSIGNMENT = re.compile(r"\+.{0,200}? \w+=\S*$")
_MOST_LINES, _LONGEST = 100, 20_000  # of one command


class Tool(NamedTuple):
    sign: str  # each line that names its program holds this
    programs: Callable[[str], list[re.Match[str]]]  # where a command starts it
    variables: Watched
    # Given a command, its last line and the next: the longer command, if a terminal wrapped it.
    unwrapped: Callable[[str, str, str], str | None] | None = None


@dataclass
class Call:
    line: int
    program: str
    arguments: list[str]
    variables: Values  # those exported before it, and those set for it alone
    has_launcher: bool
    processes: int | None
    in_loop: bool


class Export(NamedTuple):
    line: int
    name: str
    value: str | None  # None if it is unset


class Unread(NamedTuple):
    """A line that names a watched variable, and may or may not set it."""

    line: int
    name: str
    text: str


@dataclass
class Echoes:
    calls: list[Call] = field(default_factory=list)
    exports: list[Export] = field(default_factory=list)
    prompts: list[int] = field(default_factory=list)  # lines that echo any other command
    unread: list[Unread] = field(default_factory=list)
    looped: list[Export] = field(default_factory=list)  # set to the variable of a loop


def find(stream: Stream, tool: Tool) -> Echoes:
    shell, lines = _Shell(tool), stream.lines
    in_script, end = False, 0
    for at, line in enumerate(lines):
        in_script |= line.startswith(("#!", "#SBATCH"))  # elsewhere, # is root's prompt
        is_comment = in_script and line.lstrip().startswith("#") and "--export" not in line
        if at < end or is_comment or not line:
            continue
        text, end = _whole(lines, at, tool)
        in_loop = tool.sign in text and any(map(_LOOP.search, lines[max(0, at - 2) : at]))
        shell.read(stream.numbers[at], text, in_loop)
    shell.end_assignments()
    shell.echoes.unread += shell.unexported.values()
    return shell.echoes


def _whole(lines: list[str], at: int, tool: Tool) -> tuple[str, int]:
    """The line with those that continue it, and the index of the line after them."""
    text, end, is_call = lines[at], at + 1, False
    while end < min(len(lines), at + _MOST_LINES) and len(text) < _LONGEST:
        line = lines[end]
        is_call = is_call or bool(tool.sign in lines[end - 1] and tool.programs(text))
        is_continued = text.rstrip().endswith("\\")
        if not (is_call or is_continued) or line.startswith(("+", "TensorFlow:", "#")):
            break
        rest = line.strip().removeprefix("> ").lstrip()
        is_open = text.rstrip(" \\").endswith(("&&", "||", ";"))
        if not rest or (is_call and not is_open and tool.programs(line)):
            break
        if is_continued:
            text = f"{text.rstrip()[:-1]} {rest}"
        elif tool.unwrapped and (longer := tool.unwrapped(text, lines[end - 1], line)):
            text = longer
        else:
            break
        end += 1
    return text, end


class _Shell:
    """Follows what each echoed line does to the watched variables."""

    def __init__(self, tool: Tool) -> None:
        self.echoes, self._tool, self._line = Echoes(), tool, 0
        self.unexported: dict[str, Unread] = {}
        self._assigned: Values = {}  # exported or not
        self._exported: Values = {}
        # `set -x` prints `A=1 command` as two lines, the first just like a plain assignment.
        self._pending: dict[str, Export] = {}
        self._before_script: Values = {}  # what `$ A=1 ./run.sh` hides until the next prompt
        self._loop_variable: re.Pattern[str] | None = None

    def read(self, number: int, text: str, in_loop: bool) -> None:
        self._line, calls = number, len(self.echoes.calls)
        prompt = shell_lines.PROMPT.match(text)
        if is_typed := bool(prompt and not prompt["trace"]):
            self._end_script()
        if "for " in text and (loop := _LOOP.search(text)) and loop[1]:
            self._loop_variable = re.compile(rf"\$\{{?{loop[1]}\b")
        if self._tool.sign in text or ("_" in text and self._tool.variables.name.search(text)):
            is_message = _MESSAGE.search(text)
            is_command = not (crashes.is_error(text) or _AFTERWARDS.search(text))
            for at, command in enumerate(shell_lines.commands(text) if is_command else ()):
                if at:
                    self._end_script()
                in_loop |= bool(_LOOP.search(command))
                if not self._call(command, in_loop) and not is_message:
                    self._set(command, is_typed)
        elif self._pending and not _OTHER_ASSIGNMENT.match(text):
            self.end_assignments()
        if prompt and calls == len(self.echoes.calls):
            self.echoes.prompts.append(number)

    def end_assignments(self) -> None:
        """No command of the tool follows them, so they were plain ones, or another program's."""
        for name, (line, _, value) in self._pending.items():
            if self._exported.get(name) is not None:
                self._export({name: value})
            else:
                if name in self.unexported:
                    self.echoes.unread.append(self.unexported[name])
                self.unexported[name] = Unread(line, name, f"{name}={value}")
        self._pending = {}

    def _end_script(self) -> None:
        self._export(self._before_script)
        self._before_script = {}

    def _call(self, command: str, in_loop: bool) -> bool:
        if not (programs := self._tool.programs(command)):
            return False
        if len(programs) > 1:
            raise NotUnderstood(f"line {self._line}: one command starts several runs; {WAY_OUT}")
        head, tail = command[: programs[0].start()], command[programs[0].end() :]
        arguments = shell_lines.arguments(tail.rstrip().removesuffix("\\"), head)
        arguments += ["..."] * tail.rstrip().endswith("\\")
        own = {name: export.value for name, export in self._pending.items()} | self._values(head)
        if tail.lstrip().startswith("-"):
            self._note_unread(tail)
        else:  # a title, such as "all_reduce_perf with A=1"
            own |= self._values(tail)
        variables = self._exported | own
        for name in own:
            self.unexported.pop(name, None)
        self._pending = {}
        launcher = _LAUNCHER.search(head)
        processes = _PROCESSES.search(head, launcher.end()) if launcher else None
        count = int(processes[1]) if processes else None
        self.echoes.calls.append(
            Call(self._line, programs[0][0], arguments, variables, bool(launcher), count, in_loop)
        )
        return True

    def _set(self, command: str, is_typed: bool) -> None:
        if not (names := self._tool.variables.name.findall(command)):
            return
        values = self._values(command)
        setting = shell_lines.setting(command)
        if setting and setting.verb and setting.verb.startswith("unset"):
            self._export(dict.fromkeys(names))
        elif setting and setting.verb:
            self._assigned |= values
            self._export({name: self._assigned[name] for name in names if name in self._assigned})
        elif setting and values and setting.starts_program and is_typed:
            self._before_script = {n: self._exported.get(n) for n in values} | self._before_script
            self._export(values)
        elif setting and values and not setting.starts_program:
            self._assigned |= values
            if not (setting.has_prompt or is_typed):  # as `env` lists it
                self._export(values)
                return
            self._pending |= {name: Export(self._line, name, values[name]) for name in values}
            if is_typed:
                self.end_assignments()
        else:
            self._note_unread(command)

    def _note_unread(self, text: str) -> None:
        self.echoes.unread += [
            Unread(self._line, name[1], text[name.start() : name.start() + 200].strip())
            for name in self._tool.variables.name.finditer(text)
            if not text.endswith(("$", "${"), 0, name.start())  # which only reads it
        ]

    def _values(self, command: str) -> Values:
        values = self._tool.variables.values(command)
        for name, value in values.items():
            if value and self._loop_variable and self._loop_variable.search(value):
                self.echoes.looped.append(Export(self._line, name, value))
        return values

    def _export(self, values: Values) -> None:
        self._exported |= values
        self._assigned |= values
        for name, value in values.items():
            self.echoes.exports.append(Export(self._line, name, value))
            self._pending.pop(name, None)
            self.unexported.pop(name, None)
