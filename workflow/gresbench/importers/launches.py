"""Matches each output in a log with the commands and variables that were echoed above it."""

import bisect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from gresbench.importers.echoes import WAY_OUT, Call, Echoes, Export, Unread
from gresbench.importers.reading import NotUnderstood
from gresbench.importers.shell_lines import Values

MOST_COMMANDS = 50  # different ones in a row, with no output between them
FIRST_RUN_ONLY = (
    "this command is used only for the first run below it; "
    "copy it above each other run that it started"
)


class Output(NamedTuple):
    line: int
    last_line: int
    label: str


@dataclass
class Launch:
    calls: list[Call]  # one list for all outputs below them
    variables: Values  # exported
    remarks: list[str] = field(default_factory=list)


def of(outputs: Sequence[Output], echoes: Mapping[str, Echoes]) -> list[Launch]:
    """The commands last echoed before each output, under its own label or under none."""
    events: list[tuple[int, str, Export | Call | Output | None]] = []
    for label, found in echoes.items():
        events += [(export.line, label, export) for export in found.exports]
    for label, found in echoes.items():
        events += [(call.line, label, call) for call in found.calls]
        events += [(line, label, None) for line in found.prompts]
    events += [(output.line, output.label, output) for output in outputs]
    launches: list[Launch] = []
    latest: dict[str, list[Call]] = {}
    variables: dict[str, Values] = {}
    answered: dict[str, int] = {}  # where the output that follows a label's latest commands ends
    for line, label, event in sorted(events, key=lambda event: event[0]):
        if event is None:  # what comes after another command is that one's output
            if line > answered.get(label, line):
                latest.pop(label, None)
        elif isinstance(event, Export):
            variables.setdefault(label, {})[event.name] = event.value
        elif isinstance(event, Call):
            if answered.pop(label, None) is not None or label not in latest:
                latest[label] = []
            if label:
                event.variables = variables.get("", {}) | event.variables
            if len(latest[label]) > 1 and _are_alike(latest[label][-1], event):
                latest[label].pop()  # each of many ranks may echo it
            latest[label].append(event)
        else:
            echoed = [latest[key] for key in ("", label) if key in latest]
            calls = max(echoed, key=lambda batch: batch[-1].line, default=[])
            launches.append(Launch(calls, variables.get("", {}) | variables.get(label, {})))
            answered |= {key: max(event.last_line, answered.get(key, 0)) for key in ("", label)}
    if launches:
        _check_loops(outputs, echoes)
        launches[0].remarks += _unread(outputs, echoes)
    return launches


def candidates(calls: list[Call], is_alone: bool) -> list[Call]:
    """Those that may have started an output. `is_alone` if it is the only one below them."""
    found = [call for call in calls if not is_alone or call.line == calls[-1].line]
    if len(found) > MOST_COMMANDS:
        raise NotUnderstood(f"line {found[0].line}: too many commands in a row; {WAY_OUT}")
    return found


def unclear(line: int, one: Call, other: Call) -> NotUnderstood:
    which = f"the command in line {one.line} or of the one in line {other.line}"
    if one.line == other.line:
        which = f"either command in line {one.line}"
    return NotUnderstood(f"line {line}: this run may be of {which}, and they differ; {WAY_OUT}")


def varying(line: int, what: str) -> NotUnderstood:
    return NotUnderstood(
        f"line {line}: {what} is a variable, so the runs below may differ in it; "
        "put each run's own command above its output"
    )


def _are_alike(one: Call, other: Call) -> bool:
    return all(vars(one)[key] == vars(other)[key] for key in ("program", "arguments", "variables"))


def _check_loops(outputs: Sequence[Output], echoes: Mapping[str, Echoes]) -> None:
    for export in (export for found in echoes.values() for export in found.looped):
        if len(outputs) > 1 and export.line < outputs[-2].line:
            raise varying(export.line, f"the value of {export.name}")


def _unread(outputs: Sequence[Output], echoes: Mapping[str, Echoes]) -> list[str]:
    """Refuses a line that may set a variable for only some of the runs. Remarks on the others."""
    starts: dict[str, list[int]] = {"": [output.line for output in outputs]}
    for output in filter(lambda output: output.label, outputs):
        starts.setdefault(output.label, []).append(output.line)
    remarks = []
    for label, found in echoes.items():
        count = len(lines := starts.get(label, []))
        by_text: dict[str, dict[int, Unread]] = {}  # and by the number of runs above it
        for unread in sorted(found.unread):
            by_text.setdefault(unread.text, {}).setdefault(
                bisect.bisect(lines, unread.line), unread
            )
        for places in by_text.values():
            between = [places[at] for at in places if 0 < at < count]
            is_with_each = len(between) == count - 1 and (0 in places or count in places)
            if between and not is_with_each:
                line, name, _ = between[0]
                raise NotUnderstood(
                    f"line {line}: it is not clear what this line does to {name}, so the runs "
                    f"may differ in it; write it as 'export {name}=VALUE' or 'unset {name}', "
                    "or delete it"
                )
            if count and 0 in places:
                line, name, _ = places[0]
                remarks.append(
                    f"line {line}: it is not clear what this line does to {name}, so it is not "
                    f"part of the case; if it sets it, write it as 'export {name}=VALUE'"
                )
    return remarks[:MOST_COMMANDS]
