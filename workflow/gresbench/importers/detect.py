"""Tells what a text is by what the parsers find in it, never by the file's name."""

import itertools
import re
from pathlib import Path

from gresbench.core import files
from gresbench.importers import (
    aibenchmark,
    json_logs,
    limits,
    mxnet,
    nccl,
    streams,
    table,
    text,
    tfcnn,
    tfcnn_log_dir,
)
from gresbench.importers.findings import Findings, LeftOut
from gresbench.importers.reading import MOST_ROWS, NotUnderstood, Reading
from gresbench.importers.streams import Stream

# A tool's parser runs only if the file holds one of these.
_SIGNS = {
    tfcnn.TOOL: ("mages/sec:", "Model:", "tf_cnn_benchmarks.py", "benchmark_cnn.py"),
    aibenchmark.TOOL: ("AI-Benchmark", "batch=", "TF Version:", " Score: "),
    mxnet.TOOL: ("For BS = ",),
    nccl.TOOL: ("busbw", "minBytes"),
}
_ONE_FOR_EACH_RUN = ("total images/sec", "TensorFlow: ", ">>   AI-Benchmark", "# nThread")
_ONE_FOR_EACH_RESULT = ("| batch=", "For BS = ")
_RESULT = re.compile(r"total images/sec: |\| batch=\d|For BS = \d")
_HEADING = re.compile(r"(?i)\b(?:model|network|resnet|vgg|inception|alexnet)")
_SEPARATOR = re.compile(r"[,;\t|]")
_MOST_HEADINGS = 200  # lines of a log that are tried as a table's header
_TRIED_ROWS = 4
_TOO_FAR = (
    f"a result past column {text.LONGEST_LINE:,}, where nothing is read; restore the line ends"
)
_A_TABLE = "a table inside a log; move the table to a file of its own, or remove it"


def in_file(path: Path) -> Findings:
    return findings(text.read(path), path)


def readings(data: bytes) -> list[Reading]:
    return findings(data).readings


def findings(data: bytes, path: Path | None = None) -> Findings:
    """With at least one reading."""
    content = files.decode(data, "replace")  # a log may hold stray bytes
    text.check_length(content)
    if name := tfcnn_log_dir.kind(content):
        return tfcnn_log_dir.parse(name, content, path)
    _check_counts(content)
    if (inner := json_logs.unwrapped(content)) is not None:
        text.check_length(content := inner)
    found = _in_log(content)
    found.is_rearranged |= inner is not None
    if found.readings:
        found.readings.sort(key=lambda reading: reading.line)
        return found
    if not found.left_out:
        _check_is_text(data, content)
    unread: list[LeftOut] = []
    if rows := table.parse(text.lines(content), unread):
        if found.left_out:
            _check_is_text(data, content)
        return Findings(rows, unread)
    raise NotUnderstood(
        "; ".join(found.losses())
        or "holds no output of tf_cnn_benchmarks, AI-Benchmark, MXNet's RNN benchmark or "
        "nccl-tests, and no table with the columns model and throughput; figures in prose or in "
        "other tables can be typed into one (see docs/importing.md)"
    )


def _check_counts(content: str) -> None:
    limits.check(max(map(content.count, _ONE_FOR_EACH_RUN)), limits.RUNS, "runs")
    limits.check(sum(map(content.count, _ONE_FOR_EACH_RESULT)), MOST_ROWS, "results")


def _check_is_text(data: bytes, content: str) -> None:
    if not content.strip():
        raise NotUnderstood("is empty")
    if "\0" in content:
        raise NotUnderstood("is not text; unpack an archive, or save a spreadsheet as CSV in UTF-8")
    try:
        files.decode(data)  # a table may hold no stray byte: two names could differ only in it
    except UnicodeDecodeError:
        number = len(text.lines(content.partition("\ufffd")[0]))
        raise NotUnderstood(
            f"is not a known tool's log, and line {number} is not UTF-8; "
            "if it is a table, save it as UTF-8 (in Excel, as 'CSV UTF-8')"
        ) from None


def _in_log(content: str) -> Findings:
    found = Findings()
    plain = text.plain(content)
    tools = [tool for tool, signs in _SIGNS.items() if any(sign in plain for sign in signs)]
    if not tools:
        return found
    lines = plain.split("\n")
    for at, line in enumerate(lines):
        if len(line) > text.LONGEST_LINE and _RESULT.search(line, text.LONGEST_LINE - 200):
            found.left_out.append(LeftOut(at + 1, _TOO_FAR))
        lines[at] = text.shortened(line)
    parts = streams.split(lines)
    found.is_rearranged = len(parts) > 1
    if tfcnn.TOOL in tools:
        tfcnn.parse(parts, found)
    for stream in parts:
        _in_stream(stream, tools, found)
    if nccl.TOOL in tools:
        found.readings += nccl.parse(streams.as_by_srun(parts, len(lines)), found.left_out)
    limits.check(len(found.readings), limits.RUNS, "runs")
    if found.readings and (number := _table_among(lines)):
        found.left_out.append(LeftOut(number, _A_TABLE))
    return found


def _in_stream(stream: Stream, tools: list[str], found: Findings) -> None:
    """These parsers count the lines that they are given, and not those of the file."""
    left_out: list[LeftOut] = []
    runs = aibenchmark.parse(stream.lines, left_out) if aibenchmark.TOOL in tools else []
    runs += mxnet.parse(stream.lines, left_out) if mxnet.TOOL in tools else []
    for run in runs:
        run.line = stream.numbers[run.line - 1]
    found.readings += runs
    found.left_out += [LeftOut(stream.numbers[line - 1], why) for line, why in left_out]


def _table_among(lines: list[str]) -> int | None:
    """The line at which one starts."""
    likely = (
        at
        for at, line in enumerate(lines)
        if _SEPARATOR.search(line) and "File " not in line and _HEADING.search(line)
        if not any(sign in line for sign in ("Model: ", "[[", "--model"))
    )
    for at in itertools.islice(likely, _MOST_HEADINGS):
        if _starts_table(lines[at : at + _TRIED_ROWS]):
            return at + 1
    return None


def _starts_table(lines: list[str]) -> bool:
    """Whether the first line is a header that the table's parser knows, above a row of figures."""
    separator = max(",;\t|", key=lines[0].count)
    rows = itertools.takewhile(lambda line: separator in line, lines[1:])
    if not (body := list(rows)) or not any(map(str.isdecimal, "".join(body))):
        return False
    try:
        return bool(table.parse([lines[0], *body]))
    except NotUnderstood:
        return True
