"""Tells what a text is by what the parsers find in it, never by the file's name."""

from gresbench.core import files
from gresbench.importers import aibenchmark, mxnet, table, text, tfcnn
from gresbench.importers.reading import NotUnderstood, Reading


def readings(data: bytes) -> list[Reading]:
    content = files.decode(data, "replace")  # a log may hold stray bytes
    lines = text.lines(content)
    found = [*tfcnn.parse(lines), *aibenchmark.parse(lines), *mxnet.parse(lines)]
    if found:
        return sorted(found, key=lambda reading: reading.line)
    if not content.strip():
        raise NotUnderstood("is empty")
    if "\0" in content:
        raise NotUnderstood("is not text; unpack an archive, or save a spreadsheet as CSV in UTF-8")
    try:
        files.decode(data)  # a table may not: two names could differ only in such a byte
    except UnicodeDecodeError:
        number = len(text.lines(content.partition("\ufffd")[0]))
        raise NotUnderstood(
            f"is not a known tool's log, and line {number} is not UTF-8; "
            "if it is a table, save it as UTF-8 (in Excel, as 'CSV UTF-8')"
        ) from None
    if found := table.parse(lines):
        return found
    raise NotUnderstood(
        "holds no output of tf_cnn_benchmarks, AI-Benchmark or MXNet's RNN benchmark, and no "
        "table with the columns model and throughput; figures in prose or in other tables can be "
        "typed into one (see docs/importing.md)"
    )
