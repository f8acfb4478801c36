"""What the echoed command and the variables of an nccl-tests run say of its settings."""

import re
from collections import Counter

from gresbench.importers import echoes, launches, nccl_variables, streams
from gresbench.importers.echoes import Call, Tool
from gresbench.importers.launches import Output
from gresbench.importers.nccl_log import PROGRAM, Test
from gresbench.importers.shell_lines import Values, Watched

# The flags that change the figure and that the output does not show, with their defaults.
_FLAGS = {
    "-R": ("local_register", "0"),
    "-a": ("average", "1"),
    "-x": ("cta_policy", ""),
    "-D": ("device_implementation", "0"),
    "-V": ("device_cta_count", "16"),
}
_FLAG = re.compile(r"(-[A-Za-z]|--\w+)=?(.*)")
_FLAG_FOLLOWS = re.compile(r"\s+(?:--?[A-Za-z]|\\\s*$)")
_NOT_A_COMMAND = re.compile(r"Collective test|:\d+:\d+ \[\d+\] |\(\+0x")

Settings = tuple[dict[str, str], dict[str, str]]  # the options of its case, and its adapters


def _programs(command: str) -> list[re.Match[str]]:
    """A name with no flags, path or variable only names the collective."""
    if _NOT_A_COMMAND.search(command):
        return []
    names = list(PROGRAM.finditer(command))
    with_flags = [name for name in names if _FLAG_FOLLOWS.match(command, name.end())]
    return with_flags or (names[-1:] if re.search(r"\w=|\./", command) else [])


_TOOL = Tool("_perf", _programs, Watched([*nccl_variables.DEFAULTS, *nccl_variables.ADAPTERS]))


def settle(tests: list[Test], lines: list[str]) -> None:
    """Adds to each test's settings and adapters."""
    parts = streams.split(lines)
    labels = {number: part.label for part in parts if part.label for number in part.numbers}
    outputs = [
        Output(test.line, test.rows[-1].line if test.rows else test.line, labels.get(test.line, ""))
        for test in tests
    ]
    found = launches.of(outputs, {part.label: echoes.find(part, _TOOL) for part in parts})
    followers = Counter(id(launch.calls) for launch in found)
    used: set[int] = set()
    for test, output, launch in zip(tests, outputs, found, strict=True):
        test.remarks += launch.remarks
        settings = _settings(test, launch.variables, [])
        if launch.calls:
            call = _call_of(test, launch.calls, is_alone=followers[id(launch.calls)] == 1)
            own = _settings(test, call.variables, call.arguments)
            if id(call) not in used or call.in_loop or output.label or len(launch.calls) > 1:
                settings = own
            elif own != settings:
                test.remarks.append(f"line {call.line}: {launches.FIRST_RUN_ONLY}")
            used.add(id(call))
        test.settings |= settings[0]
        test.adapters |= settings[1]


def _call_of(test: Test, calls: list[Call], is_alone: bool) -> Call:
    calls = launches.candidates(calls, is_alone)
    *others, last = [c for c in calls if c.program.startswith(f"{test.program}_perf")] or calls
    settings = _settings(test, last.variables, last.arguments)
    for call in others:
        if _settings(test, call.variables, call.arguments) != settings:
            raise launches.unclear(test.line, call, last)
    for name, value in _flags(last.arguments).items():
        if "$" in value and last.in_loop and not is_alone:
            raise launches.varying(last.line, f"--{name}")
    return last


def _settings(test: Test, variables: Values, arguments: list[str]) -> Settings:
    """What NCCL itself says of a variable comes first."""
    options, adapters = _flags(arguments), {}
    for name, value in (variables | test.variables).items():
        if value and name in nccl_variables.ADAPTERS:
            adapters[name] = value
        elif value and value != nccl_variables.DEFAULTS.get(name, value):
            # A case's name cannot hold the ^ that excludes.
            options[name.removeprefix("NCCL_").lower()] = value.lower().replace("^", "not-")
    return options, adapters


def _flags(arguments: list[str]) -> dict[str, str]:
    given = {}
    for word, following in zip(arguments, [*arguments[1:], ""], strict=False):
        if flag := _FLAG.fullmatch(word):
            given[flag[1]] = flag[2] or following
    values = {
        name: (given.get(short) or given.get(f"--{name}") or default, default)
        for short, (name, default) in _FLAGS.items()
    }
    return {name: value for name, (value, default) in values.items() if value != default}
