"""Cuts a tf_cnn_benchmarks log into runs, and collects what each one printed."""

import bisect
import re
import statistics
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

from gresbench.core.case import SYNTHETIC
from gresbench.importers import crashes, limits, tfcnn_flags
from gresbench.importers.echoes import Call
from gresbench.importers.shell_lines import Values
from gresbench.importers.streams import Stream
from gresbench.importers.tfcnn_flags import Settings

_HEADER = {
    "version": r"TensorFlow:\s+(\d+\.\d+)\s*$",
    "model": r"\bModel:\s+([A-Za-z][\w.-]*)\s*$",
    "dataset": r"\bDataset:\s+(\w+(?: \(\w+\))?)\s*$",
    "mode": r"\bMode:\s+(training|forward[ -]only|evaluation|BenchmarkMode\.\w+)\s*$",
    "global_batch": r"Batch size:\s+(\d{1,9})(?:\.0)? global",
    "batch": r"(?<![\d.,])(\d{1,9})(?:\.0)? per device",
    "batches": r"Num batches:\s+(\d{1,9})\s*$",
    "devices": r"\bDevices:\s+(\[.*)",
    "data_format": r"Data format:\s+(N[CHW]{3})",
    "optimizer": r"\bOptimizer:\s+(\w+)\s*$",
    "variable_update": r"\bVariables:\s+(\w+)\s*$",
    "all_reduce": r"AllReduce:\s+(\S+)\s*$",
}
_FIELDS = {key: re.compile(pattern) for key, pattern in _HEADER.items()}
# Ranks write over each other's line ends.
_MERGED = re.compile(
    r"(?<=\S)(?=(?:TensorFlow|Model|Dataset|Mode|SingleSess|Batch size|Num batches|Num epochs"
    r"|Devices|NUMA bind|Data format|Layout optimizer|Optimizer|Variables|AllReduce): |={10})"
)
_STEP = re.compile(
    r"(?<!\d)(\d{1,9})\s+images/sec:\s+(\d{1,12}\.\d)\s+\+/-\s+\S+\s+\(jitter = [^)]{1,20}\)"
    r"\s*(-?(?:nan|inf|\d{1,40}\.\d{3}))?",
    re.IGNORECASE,
)
# The tool prints two decimals. With fewer, the line is cut short or a wrapper's. With more, it is
# a wrapper's, unless they are the start of another rank's line.
_TOTAL = re.compile(r"(?i:total images/sec):\s*(\d{1,12}(?:\.\d\d?)?)(\d++(?![-:]|\s+images/sec))?")
_ACCURACY = re.compile(r"(?:Accuracy|Precision) @ 1 = (\d\.\d+) \w+ @ 5 = (\d\.\d+)")
_GPU = re.compile(r"(?:GPU|gpu):(\d{1,4})\b[^>]{0,80}>[^,]{0,40}, name: ([^,]+),")
_NO_GPU = re.compile(r"Skipping registering GPU devices|failed call to (?:cu|hip)Init")
_BEGUN = re.compile(r"Running warm up|Step\s+Img/sec")
_SCRIPT = re.compile(r'File "[^"]*(?:tf_cnn_benchmarks|benchmark_cnn)\.py"')
_CLOCK = re.compile(r"(\d\d:\d\d:\d\d\.\d{6}): [IWEF] ")
_DATE = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(?=\.\d+: )")
_CONVERTED = re.compile(r"Converted [1-9]\d*/\d+ nodes to float16 precision")
_RANKS_AGREE = 0.05  # a total further from the first is no other rank's


class Total(NamedTuple):
    line: int
    value: float
    decimals: int = 2  # as the tool prints it


@dataclass
class DeviceLog:
    """What TensorFlow itself says of the devices, before the header or after it."""

    gpus: dict[int, set[str]] = field(default_factory=dict)
    no_gpu: bool = False
    clock: str | None = None
    converted: bool = False  # the graph, to fp16, by automatic mixed precision
    created: float | None = None  # when it created the last one, in seconds


@dataclass
class Run:
    device_log: DeviceLog
    label: str = ""
    line: int = 0  # of its first output
    last_line: int = 0
    header: dict[str, list[str]] = field(default_factory=dict)  # a value for each rank
    steps: list[tuple[int, float, str]] = field(default_factory=list)  # number, rate, loss
    step_lines: list[int] = field(default_factory=list)
    printed_totals: list[Total] = field(default_factory=list)
    accuracy: tuple[float, float] | None = None
    accuracy_after: int = 0  # how many steps were printed before it
    errors: list[crashes.Error] = field(default_factory=list)
    begun: bool = False
    in_traceback: bool = False  # a traceback names the benchmark's script
    commands: list[Call] = field(default_factory=list)  # those echoed last before it
    variables: Values = field(default_factory=dict)  # those exported before it
    settings: Settings = field(default_factory=Settings)
    is_from_command: bool = False  # its header was cut, and the command stands in
    remarks: list[str] = field(default_factory=list)

    def value(self, key: str) -> str | None:
        return self.header[key][-1] if key in self.header else None

    def count(self, key: str) -> int | None:
        return int(self.value(key) or 0) or None

    @property
    def totals(self) -> list[float]:
        return [total.value for total in self.printed_totals]

    @property
    def own_totals(self) -> list[float]:
        """Every Horovod rank may print the global total. Other processes each print their own."""
        is_global = self.is_horovod or self.is_distributed or "devices" not in self.header
        if self.printed_totals and is_global:
            return [statistics.median_low(self.totals)]
        return list(dict.fromkeys(self.totals))

    @property
    def listed(self) -> list[tuple[str, str]]:
        """The kind and index of each device in the header."""
        return re.findall(r"(gpu|cpu):(\d{1,4})\b", (self.value("devices") or "").lower())

    @property
    def processes(self) -> int:
        """How many the total covers. Each prints the rate of its steps alone."""
        total, each = self.count("global_batch"), self.count("batch")
        if not (total and each and (self.is_horovod or self.is_distributed)):
            return len(self.listed) or 1 if self.is_horovod else 1
        return max(1, total // each // (1 if self.is_horovod else len(self.listed) or 1))

    @property
    def is_horovod(self) -> bool:
        return self.value("variable_update") == "horovod" or "horovod" in str(self.value("devices"))

    @property
    def is_distributed(self) -> bool:
        return "job:worker" in (self.value("devices") or "")

    @property
    def is_synthetic(self) -> bool:
        return SYNTHETIC in (self.value("dataset") or "")

    @property
    def has_header(self) -> bool:
        return "model" in self.header and len(self.header) > 2

    @property
    def is_benchmark(self) -> bool:
        return bool(self.has_header or self.steps or self.printed_totals or self.in_traceback)

    def absorb(self, others: "list[Run]") -> None:
        """Take in the output of processes that ran beside this one, in the order of the file."""
        # Perhaps only one of them evaluates.
        evaluated = [r for r in (self, *others) if r.accuracy and r.accuracy_after == len(r.steps)]
        for other in others:
            self.line = min(self.line, other.line)
            self.last_line = max(self.last_line, other.last_line)
            self.steps += other.steps
            self.step_lines += other.step_lines
            self.printed_totals += other.printed_totals
            self.errors += other.errors
            self.device_log.converted |= other.device_log.converted
            self.device_log.no_gpu |= other.device_log.no_gpu
            for key, values in other.header.items():
                self.header.setdefault(key, [])[:0] = values
            for index, names in other.device_log.gpus.items():
                self.device_log.gpus.setdefault(index, set()).update(names)
        if evaluated:
            self.accuracy, self.accuracy_after = evaluated[-1].accuracy, len(self.steps)
        order = sorted(range(len(self.steps)), key=self.step_lines.__getitem__)
        self.steps = [self.steps[at] for at in order]
        self.step_lines.sort()


def split(stream: Stream, command_lines: list[list[int]]) -> list[Run]:
    """`command_lines` holds sorted lists of the lines at which commands are echoed."""
    runs, later = [Run(DeviceLog(), stream.label)], DeviceLog()
    next_command = _next(command_lines, 0)
    for at, (number, merged) in enumerate(zip(stream.numbers, stream.lines, strict=True)):
        if number >= next_command:
            next_command = _next(command_lines, number)
            if runs[-1].begun or runs[-1].in_traceback:
                runs.append(Run(later, stream.label))
                later = DeviceLog()
            elif not runs[-1].is_benchmark and "version" not in runs[-1].header:
                runs[-1] = Run(runs[-1].device_log, stream.label)
        for line in _MERGED.split(merged) if ": " in merged else [merged]:
            is_header = "TensorFlow:" in line and _FIELDS["version"].search(line)
            if is_header and not runs[-1].is_benchmark and "version" not in runs[-1].header:
                runs[-1] = Run(runs[-1].device_log, stream.label)  # drop another program's output
            elif _is_over(runs[-1]) if is_header else _starts_again(runs[-1], line):
                runs.append(Run(later, stream.label))
                later = DeviceLog()
            run = runs[-1]
            _read_devices(later if run.begun or run.in_traceback else run.device_log, line)
            if "float16" in line and _CONVERTED.search(line):  # which is done in the warm-up
                (later if run.steps or run.printed_totals else run.device_log).converted = True
            if _read_output(run, line, number, crashes.Error(line, stream.lines, at + 1)):
                run.line, run.last_line = run.line or number, number
        limits.check(len(runs), limits.RUNS, "runs")
    if len(runs) == 1 and not runs[0].device_log.gpus:  # standard error may have been appended
        runs[0].device_log.gpus = later.gpus
        runs[0].device_log.no_gpu |= later.no_gpu
        runs[0].device_log.converted |= later.converted
    return [run for run in runs if run.is_benchmark]


def _next(command_lines: list[list[int]], after: int) -> float:
    later = (
        lines[at] for lines in command_lines if (at := bisect.bisect(lines, after)) < len(lines)
    )
    return min(later, default=float("inf"))


def _is_over(run: Run) -> bool:
    """Whether another header starts a new run, and is not another rank's."""
    if run.steps or run.printed_totals or run.in_traceback:
        return True
    if run.is_horovod:
        return bool(run.begun and run.errors)
    return run.begun or "variable_update" in run.header


def _starts_again(run: Run, line: str) -> bool:
    """Whether a run starts here whose first lines were cut."""
    if not run.printed_totals:
        return False
    if _BEGUN.search(line) or _FIELDS["model"].search(line):
        return True
    step = _STEP.search(line) if run.steps and "images/sec" in line else None
    return bool(step and int(step[1]) == run.steps[0][0] < run.steps[-1][0])


def _read_devices(device_log: DeviceLog, line: str) -> None:
    if "name: " in line and (gpu := _GPU.search(line)):
        device_log.gpus.setdefault(int(gpu[1]), set()).add(gpu[2].strip())
        device_log.created = _seconds(line)
    device_log.no_gpu |= bool(_NO_GPU.search(line))
    if device_log.clock is None and (clock := _CLOCK.search(line)):
        device_log.clock = clock[1]


def _seconds(line: str) -> float | None:
    found = _DATE.search(line)
    try:
        return datetime.fromisoformat(found[0]).replace(tzinfo=UTC).timestamp() if found else None
    except ValueError:
        return None


def _read_output(run: Run, line: str, number: int, as_error: crashes.Error) -> bool:
    """Whether the line is the tool's own."""
    if "mages/sec" in line:
        steps = [(int(n), float(rate), loss.lower()) for n, rate, loss in _STEP.findall(line)]
        totals = [
            Total(number, float(value), len((value + more).partition(".")[2]))
            for value, more in _TOTAL.findall(line)
        ]
        run.steps += steps
        run.step_lines += [number] * len(steps)
        run.printed_totals += totals
        run.begun |= bool(steps or totals)
        return bool(steps or totals)
    if accuracy := _ACCURACY.search(line):
        run.accuracy, run.accuracy_after = (float(accuracy[1]), float(accuracy[2])), len(run.steps)
    elif _BEGUN.search(line):
        run.begun = True
        return True
    elif crashes.is_error(line):
        run.errors.append(as_error)
    elif _SCRIPT.search(line):
        run.in_traceback |= bool(run.errors)
        return run.in_traceback
    elif not run.steps and not run.printed_totals and (":" in line or "per device" in line):
        fields = [(key, found) for key, field in _FIELDS.items() if (found := field.search(line))]
        for key, found in fields:
            run.header.setdefault(key, []).append(found[1].strip())
        return bool(fields)
    return False


def joined(runs: list[Run], strays: list[Total]) -> list[Run]:
    """Processes that ran side by side print their headers first, and their totals together.

    Totals that none of them can have printed are moved to `strays`.
    """
    found: list[Run] = []
    for run in runs:
        others: list[Run] = []
        totals = sum(total.decimals == 2 for total in run.printed_totals)
        while found and len(others) < totals - 1 and not run.is_horovod:
            if found[-1].printed_totals or found[-1].errors:
                break
            others.append(found.pop())
        if others:
            run.absorb(others[::-1])
            batches = {id(each.commands): each.commands for each in (*others[::-1], run)}
            run.commands = [command for batch in batches.values() for command in batch]
        strays += _take_strays(run)
        if run.is_benchmark:
            limits.check(
                len(run.own_totals) * (len(run.steps) + len(run.printed_totals)),
                limits.MIXED_STEPS,
                "step lines times processes in one run",
            )
            found.append(run)
    return found


def _is_its_commands(run: Run) -> bool:
    """Whether totals that follow a command, with nothing between, can only be its own."""
    if not run.commands:
        return False
    command = run.commands[-1]
    is_global = tfcnn_flags.parse(command.arguments).values.get("variable_update") == "horovod"
    return is_global or (len(run.printed_totals) == 1 and not command.has_launcher)


def _take_strays(run: Run) -> list[Total]:
    totals = run.printed_totals
    if not totals:
        return []
    if not (run.has_header or run.steps or _is_its_commands(run)):
        run.printed_totals = []
        return totals
    own = [total for total in totals if total.decimals == 2]
    if not own and not run.errors and run.steps and run.steps[-1][0] == run.count("batches"):
        own = [total for total in totals[:1] if total.decimals > 2]  # a fork's own format
    if run.is_horovod or run.is_distributed or not run.has_header:
        first = own[0].value if own else 0
        agreeing = [total for total in own if abs(total.value - first) <= _RANKS_AGREE * first]
        own = own if run.is_distributed else agreeing
    if run.has_header:
        printed_steps = Counter(number for number, *_ in run.steps).values()
        own = own[: max(run.processes, len(run.header["model"]), *printed_steps)]
    run.printed_totals = own
    return list((Counter(totals) - Counter(own)).elements())
