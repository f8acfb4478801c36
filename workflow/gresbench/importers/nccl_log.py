"""Splits the output of nccl-tests or rccl-tests into tests, and each test's table into rows.

The columns differ between releases and collectives, so they are taken from the table's heading.
A row is printed in three pieces, and any rank's messages can come between them.
"""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from gresbench.importers import crashes
from gresbench.importers.findings import LeftOut
from gresbench.importers.reading import MOST_ROWS, NotUnderstood

TYPE_BYTES = {
    **dict.fromkeys(("int8", "uint8", "char", "f8e4m3", "f8e5m2", "fp8_e4m3", "fp8_e5m2"), 1),
    **dict.fromkeys(("half", "bfloat16"), 2),
    **dict.fromkeys(("int32", "uint32", "int", "float"), 4),
    **dict.fromkeys(("int64", "uint64", "double"), 8),
}
_LAUNCHER_TAG = re.compile(r"\[[\w@.-]{1,80},(\d{1,6})\]<std(?:out|err)>:")
_LABEL = re.compile(r" {0,8}([\w.-]{1,80}): ")  # of srun --label, pdsh and clush
PROGRAM = re.compile(r"\b([a-z_]{1,30})_perf(?:_mpi)?\b")
_SETTINGS = re.compile(r"nThread \d+ nGpus \d+ minBytes")
_SETTING = re.compile(r"\b(agg iters|graph|unalign): (\d{1,9})")
_RANK = re.compile(
    r"Rank +(\d{1,7})(?: +Group +(\d{1,7}))?(?: +Pid +(\d+))? +on +(\S+) +device +\d+"
    r" +\[[^\]]{0,40}\] *(.{0,100})"
)
_HEADING = re.compile(r"\b(?:size\s+count|bytes\s+N)\s+type\s.*")
_ROW = re.compile(
    r"(?<![\w.])(\d{1,15})\s+(\d{1,15})\s+"
    f"({'|'.join(sorted(TYPE_BYTES, key=len, reverse=True))})"
    r"(?:\s+(sum|prod|max|min|avg|mulsum|none))?"
)
_CELL = re.compile(
    r"\s+(-?\d{1,15}(?:\.\d{1,9})?(?:e[+-]\d\d)?(?![\d.:-])|N/A|-?nan|inf)", re.IGNORECASE
)
_NCCL_MESSAGE = re.compile(r":\d+:\d+ \[\d+\] ")  # after the name of its host
_FOOT = re.compile(r"Out of bounds values\s*: (\d{1,12}) ")
_VERSION = re.compile(r"\b([NR]CCL) version[ :]+(\d+\.\d+\.\d+)")
_VERSION_CODE = re.compile(r"\b([nr]ccl)-library=(\d{1,2})(\d\d)(\d\d)\b")
_VARIABLE = re.compile(r"\b(NCCL_\w{1,40}) set by environment to (\S{1,200}?)\.?(?:\s|$)")
_NETWORK = re.compile(r"NCCL INFO Using network (\w{1,40})")
_MEAN = re.compile(r"Avg bus bandwidth\s*: *(\S*)")
_LIKE_A_ROW = re.compile(r"(?<![\w.])\d{1,15}\s+\d{1,15}\s+[a-z]\w{0,20}(?:\s+[a-z]{1,10})?")
_UNKNOWN_ROW = (
    "a row of nccl-tests whose type or operation is not known; "
    "type its figure into a table (see docs/importing.md)"
)
_STRAY_MEAN = "an 'Avg bus bandwidth' without its test; import the whole log of that test"
_FAILURE = re.compile(r"Test (?:NCCL|CUDA|HIP) failure.{0,200}|Test timeout.{0,200}")


class Rank(NamedTuple):
    number: int
    group: str | None
    pid: str | None
    host: str
    device_name: str


class Columns(NamedTuple):
    has_root: bool
    timed: list[str]  # those that come once for out-of-place, and again for in-place
    placements: int
    seconds_in_unit: float  # of the time column

    @property
    def cells(self) -> int:
        return self.has_root + self.placements * len(self.timed)


@dataclass
class Row:
    line: int
    size: int
    count: int
    type: str
    op: str | None
    cells: list[str] = field(default_factory=list)  # from the root on


@dataclass
class Test:
    line: int
    program: str | None = None  # as the test itself says
    command: str | None = None  # the program of a command line that is echoed before it
    settings: dict[str, int | str] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)  # as NCCL itself reports them
    adapters: dict[str, str] = field(default_factory=dict)  # the variables that choose them
    networks: set[str] = field(default_factory=set)
    ranks: list[Rank] = field(default_factory=list)
    library: str | None = None
    version: str | None = None
    columns: Columns | None = None
    rows: list[Row] = field(default_factory=list)
    failed_checks: int | None = None  # from the foot; None if the log stops before it
    mean: str | None = None  # of the bus bandwidth, as printed
    below_minimum: bool = False
    remarks: list[str] = field(default_factory=list)
    failure: str | None = None
    errors: list[crashes.Error] = field(default_factory=list)
    stage: int = 0  # of the opening lines, which come in a fixed order
    prefix: str = ""  # a pattern for what a launcher puts before each line
    hosts: set[str] = field(default_factory=set)


def tests(lines: list[str], left_out: list[LeftOut]) -> list[Test]:
    if not any("busbw" in line or "minBytes" in line for line in lines):
        return []
    found: list[Test] = []
    by_label: dict[str, Test] = {}  # tasks that run apart print their tests at the same time
    command, rows = "", 0
    means: list[tuple[int, str]] = []
    for number, raw in enumerate(lines, start=1):
        if not raw:
            continue
        labelled = _LAUNCHER_TAG.match(raw) or _LABEL.match(raw)
        label, line = labelled[1] if labelled else "", _LAUNCHER_TAG.sub("", raw)
        test = by_label.get(label) or (found[-1] if found else None)
        stage = _stage(line)
        if stage and (test is None or label not in by_label or stage <= test.stage):
            if test and label in by_label and stage == 4 and not test.rows:
                raise _mixed(number)  # two headings, with no row between them
            test = by_label[label] = _started(number, command)
            found.append(test)
            command = ""
        is_error = crashes.is_error(line)
        if "Avg bus" in line and (mean := _MEAN.search(line)):
            if test and test.failed_checks is not None and test.mean is None:
                test.mean, test.below_minimum = mean[1], "FAILED" in line
            means.append((number, mean[1]))
        elif test and test.columns and _is_unknown_row(line, test.columns):
            left_out.append(LeftOut(number, _UNKNOWN_ROW))
        elif not (stage or is_error) and _is_command(line):
            command = line
        elif test:
            test.stage = stage or test.stage
            rows += _read(test, line, number)
            if is_error:
                test.errors.append(crashes.Error(line, lines, number))
        elif "." in line and (row := _ROW.search(line)) and len(_cells(line[row.end() :])) > 3:
            raise NotUnderstood(
                f"line {number}: a row of nccl-tests with no heading above it; import the whole log"
            )
        if rows + len(found) > MOST_ROWS:
            raise NotUnderstood(
                f"holds more than the limit of {MOST_ROWS:,} rows; split it between two tests"
            )
    own = {test.mean for test in found}
    left_out += [LeftOut(number, _STRAY_MEAN) for number, mean in means if mean not in own]
    return [test for test in found if test.ranks or test.columns or test.stage == 2]


def _stage(line: str) -> int:
    if "Collective test starting" in line:
        return 1
    if _SETTINGS.search(line):
        return 2
    if "# Using devices" in line:
        return 3
    return 4 if "busbw" in line and _HEADING.search(line) else 0


def _is_unknown_row(line: str, columns: Columns) -> bool:
    if not (row := _LIKE_A_ROW.search(line)) or len(_cells(line[row.end() :])) < columns.cells:
        return False
    known = _ROW.search(line)
    return not (known and _cells(line[known.end() :]))


def _is_command(line: str) -> bool:
    """The test's last line names its program too, and so may a message of NCCL or of a crash."""
    if "_perf" not in line or "concluded" in line:
        return False
    return bool(PROGRAM.search(line)) and not (_NCCL_MESSAGE.search(line) or "(+0x" in line)


def _started(number: int, command: str) -> Test:
    test = Test(number)
    if len(programs := set(PROGRAM.findall(command))) == 1:
        test.command = programs.pop()
    return test


def _read(test: Test, line: str, number: int) -> bool:
    """Takes what the line says of the test. True if it starts a row."""
    if failure := _FAILURE.search(line):
        test.failure = test.failure or failure[0]
    if foot := _FOOT.search(line):
        if test.failed_checks is not None:
            raise _mixed(number)
        test.failed_checks = int(foot[1])
    elif test.failed_checks is None:
        _read_opening(test, line)
    return bool(test.columns) and _read_row(test, _before_message(line, test.hosts), number)


def _read_opening(test: Test, line: str) -> None:
    if version := _VERSION.search(line):
        test.library, test.version = version[1].lower(), version[2]
    elif code := _VERSION_CODE.search(line):
        test.library, test.version = code[1], ".".join(str(int(n)) for n in code.groups()[1:])
    elif rank := _RANK.search(line):
        name = _before_message(rank[5], test.hosts | {rank[4]} if ":" in rank[5] else set())
        test.ranks.append(Rank(int(rank[1]), rank[2], rank[3], rank[4], name.strip()))
        test.hosts.add(rank[4].partition(".")[0])
    elif "Collective test starting" in line and (program := PROGRAM.search(line)):
        test.program = program[1]
    elif "Blocking Enabled" in line:
        test.settings["blocking"] = 1
    elif " set by environment" in line and (variable := _VARIABLE.search(line)):
        test.variables[variable[1]] = variable[2]
    elif "Using network" in line and (network := _NETWORK.search(line)):
        test.networks.add(network[1])
    elif _SETTINGS.search(line):
        for name, value in _SETTING.findall(line):
            if int(value) != (name == "agg iters"):  # the default
                test.settings[name.replace(" ", "_")] = int(value)
    elif "busbw" in line and (heading := _HEADING.search(line)):
        test.columns = _columns(heading[0].split())
        before = line[: heading.start()].rstrip("# \t").strip()
        test.prefix = re.sub(r"\d+", r"\\d+", re.escape(before))


def _columns(headings: list[str]) -> Columns | None:
    starts = [at for at, heading in enumerate(headings) if heading in ("time", "cputime")]
    if not starts:
        return None
    timed = headings[starts[0] : starts[1] if len(starts) > 1 else starts[0] + 4]
    if not {"algbw", "busbw"} <= set(timed):
        return None
    is_oldest = headings[0] == "bytes"  # before 2019, the time was in milliseconds
    return Columns("root" in headings, timed, len(starts), 1e-3 if is_oldest else 1e-6)


def _before_message(line: str, hosts: set[str]) -> str:
    """NCCL's message follows a cell with no space, and its host's name may start with a digit."""
    if not (message := _NCCL_MESSAGE.search(line)):
        return line
    before = line[: message.start()]
    for start in range(max(0, len(before) - 80), len(before)):
        if before[start:] in hosts:
            return before[:start]
    return before


def _read_row(test: Test, line: str, number: int) -> bool:
    assert test.columns
    if start := _ROW.search(line):
        if test.failed_checks is not None:
            raise _mixed(number)
        op = None if start[4] == "none" else start[4]
        row = Row(number, int(start[1]), int(start[2]), start[3], op, _cells(line[start.end() :]))
        del row.cells[test.columns.cells :]
        test.rows.append(row)
    elif test.rows and (lacking := test.columns.cells - len(test.rows[-1].cells)):
        rest = _cells(" " + re.sub(rf"^\s*{test.prefix}", "", line))[:lacking]
        if (lacking - len(rest)) % len(test.columns.timed) == 0:
            test.rows[-1].cells += rest
    return bool(start)


def _cells(text: str) -> list[str]:
    cells, at = [], 0
    while cell := _CELL.match(text, at):
        cells.append(cell[1])
        at = cell.end()
    return cells


def _mixed(number: int) -> NotUnderstood:
    return NotUnderstood(
        f"line {number}: this nccl-tests output is out of order, so the lines of several tests "
        "are mixed, or a heading is lost; give each test a file of its own, or use srun --label"
    )
