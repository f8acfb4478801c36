"""Sorts a log's lines by the label that a launcher put before each: a rank, a host or a pod."""

import re
from collections import Counter
from dataclasses import dataclass, field

_TIME = r"\[?(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z|[+-]\d\d:?\d\d)?\]?:? "
_TAG = r"\[([\w.@,-]{1,80})\] ?<std(?:out|err)>"
_FORMS = (
    rf"[\w :.]{{0,40}}{_TAG}:?",  # mpirun --tag-output, horovodrun
    r"\[(\d{1,5}|pod/[\w./-]{1,300})\](?: |$)",  # mpiexec -prepend-rank, kubectl logs --prefix
    r"((?:[A-Za-z][\w.-]{0,80} {1,5})?\d{1,5}):(?: |$)",  # srun --label, mpiexec --label
    r"([A-Za-z][\w.@-]{0,120}|\d{1,3}(?:\.\d{1,3}){3}):(?: |$)",  # pdsh, clush
    r"([A-Za-z][\w.-]{0,120}) {1,60}\|(?: |$)",  # docker compose
    r"([\w./+=-]{1,300}\.(?:log|out|txt|o\d{1,12})):(?:\d{1,7}:)?",  # grep over several files
)
_LABEL = re.compile(rf" {{0,8}}(?:{_TIME})? {{0,8}}(?:{'|'.join(_FORMS)})")
_LATER_TAG = re.compile(r"(?<=[^\]\s])(?=\[[\d,]{1,20}\]<std(?:out|err)>)")
# Much else looks like a label. One counts only if it also stands before a line of a known tool.
_TOOL_LINE = re.compile(
    r"TensorFlow:  ?\d|Model:  |Running warm up|images/sec: |AI-Benchmark|\| batch=|For BS = "
    r"|# nThread|busbw|bus bandwidth"
)
_LEVEL = re.compile(r"(?i)debug|info|warn(?:ing)?|error|stdout|stderr")
_JOB_ENDED = re.compile(r"CANCELLED AT|DUE TO TIME LIMIT|oom[-_]kill")
_FEWEST_LINES = 3  # for each label, on average. With fewer, they are line numbers or times
_MOST_LABELS = 3  # on one line, as when pdsh starts mpirun


@dataclass
class Stream:
    label: str  # empty for the lines that have none
    lines: list[str] = field(default_factory=list)  # without the label
    numbers: list[int] = field(default_factory=list)  # of those lines in the file

    def add(self, number: int, line: str) -> None:
        self.numbers.append(number)
        self.lines.append(line)


def split(lines: list[str]) -> list[Stream]:
    whole = Stream("")
    for number, line in enumerate(lines, start=1):
        for part in _LATER_TAG.split(line) if line.count("<std") > 1 else (line,):
            whole.add(number, part)
    streams = [whole]
    for _ in range(_MOST_LABELS):
        parts = [_by_label(stream) for stream in streams]
        if all(part is None for part in parts):
            break
        streams = [s for old, new in zip(streams, parts, strict=True) for s in new or [old]]
    return streams


def as_by_srun(streams: list[Stream], length: int) -> list[str]:
    """The file's lines again, with each label replaced by a number as `srun --label` prints it."""
    lines = [""] * length
    for task, stream in enumerate(streams):
        for number, line in zip(stream.numbers, stream.lines, strict=True):
            if not lines[number - 1]:
                lines[number - 1] = f"{task}: {line}" if stream.label else line
    return lines


def _label(line: str) -> tuple[str, str]:
    found = _LABEL.match(line)
    if not found or _LEVEL.fullmatch(label := found[found.lastindex or 0]):
        return "", line
    return label, line[found.end() :]


def _by_label(stream: Stream) -> list[Stream] | None:
    """None if it has no labels."""
    candidates = map(_label, filter(_TOOL_LINE.search, stream.lines))
    labels = {label for label, rest in candidates if label and _TOOL_LINE.search(rest)}
    if not labels:
        return None
    labelled = [_label(line) for line in stream.lines]
    counts = Counter(label for label, _ in labelled if label in labels)
    if counts.total() < _FEWEST_LINES * len(labels):
        return None
    plain = Stream(stream.label)
    parts = {name: Stream(f"{stream.label} {name}".strip()) for name in counts}
    if len(labels) == 1:
        parts = dict.fromkeys(labels, plain)
    running: set[str] = set()
    for number, line, (label, rest) in zip(stream.numbers, stream.lines, labelled, strict=True):
        if label in parts:
            parts[label].add(number, rest)
            running.add(label)
            continue
        plain.add(number, line)
        if len(labels) > 1 and _JOB_ENDED.search(line):  # the scheduler says it once, for all
            while running:
                parts[running.pop()].add(number, line)
    return [plain, *parts.values()] if len(labels) > 1 else [plain]
