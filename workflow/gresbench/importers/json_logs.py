"""Takes a log out of the JSON around it: Docker's json-file logs, and Jupyter notebooks."""

import json
import re
from typing import Any

from gresbench.importers import limits
from gresbench.importers.reading import NotUnderstood

_DOCKER = re.compile(r'^\{ ?"(?:log|stream|time)": ?"', re.MULTILINE)
_NOTEBOOK = re.compile(r'\s*+\{\s*+"(?:cells|metadata|nbformat|nbformat_minor)"\s*:')
_WHOLE_PART = re.compile(r'"log": ?"((?:[^"\\\0-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+)')
_RESULT = re.compile(r"images/sec: |\| batch=|For BS = |busbw")
_START = 20_000  # characters. A log that was rotated or cut may start in the middle of a line


def unwrapped(content: str) -> str | None:
    """None if it is neither."""
    if _NOTEBOOK.match(content) and '"cells"' in content:
        return _of_notebook(content)
    if _DOCKER.search(content, 0, _START) and '"log"' in content[:_START]:
        return _of_docker(content)
    return None


def loads(document: str) -> Any:
    """Raises a ValueError if it is not JSON."""
    limits.check(sum(map(document.count, ",[{")), limits.JSON_VALUES, "JSON values")
    try:
        return json.loads(document)
    except RecursionError:
        raise NotUnderstood(
            "holds JSON that is nested past the limit of about 1,000 levels; "
            "save the benchmark's output as plain text"
        ) from None


def _of_docker(content: str) -> str:
    """A long line is stored in pieces, and only the last ends in a newline."""
    lines: list[str] = []
    pieces: dict[str, list[str]] = {}  # for stdout and for stderr
    for line in filter(str.strip, content.replace("\r", "\n").split("\n")):
        try:
            entry = loads(line)
            piece, stream = entry["log"] + "", str(entry.get("stream"))
        except (ValueError, KeyError, TypeError):  # cut short, or another program's line
            whole = _WHOLE_PART.search(line)
            piece, stream = (json.loads(f'"{whole[1]}"') if whole else line) + "\n", ""
        pieces.setdefault(stream, []).append(piece)
        if piece.endswith("\n"):
            lines.append("".join(pieces.pop(stream)))
    return "".join(lines) + "\n".join(map("".join, pieces.values()))


def _of_notebook(content: str) -> str:
    try:
        return "\n".join(map(_of_cell, loads(content)["cells"]))
    except (ValueError, KeyError, TypeError, AttributeError):
        raise NotUnderstood(
            "is a Jupyter notebook that is damaged, or older than format 4; "
            "save it again, or copy the cell's output into a text file"
        ) from None


def _of_cell(cell: dict[str, Any]) -> str:
    """Its source, for the commands and variables in it, and then its output."""
    source = "".join(cell.get("source", ""))
    if cell["cell_type"] != "code":
        return source if _RESULT.search(source) else ""
    output = "".join(map(_of_output, cell.get("outputs", ())))
    if not output and "tf_cnn_benchmarks" in source:  # it was not run
        return ""
    code = [line for line in source.split("\n") if not line.lstrip().startswith("#")]
    return "\n".join([*code, output])


def _of_output(output: dict[str, Any]) -> str:
    if output["output_type"] == "stream":  # which may end in the middle of a line
        return "".join(output["text"])
    if output["output_type"] == "error":
        return f"\n{output['ename']}: {output['evalue']}\n"
    return f"\n{''.join(output.get('data', {}).get('text/plain', ''))}\n"
