"""How a gate ends: its text, its JSON and its exit code."""

from pathlib import Path
from typing import Any

from gresbench.core import files
from gresbench.core.errors import tell

FORMAT_VERSION = 1
_EXIT_CODES = {"pass": 0, "fail": 1, "undecided": 3}


def section(title: str, lines: list[str]) -> list[str]:
    return [f"{title}:", *(f"  {line}" for line in lines), ""] if lines else []


def finish(result: dict[str, Any], lines: list[str], json_file: Path) -> int:
    code = _EXIT_CODES[result["verdict"]]
    for line in lines:  # names and messages come from logs, and may hold terminal codes
        print("".join(letter if letter.isprintable() else " " for letter in line))
    try:
        files.write_json(json_file, {"format_version": FORMAT_VERSION, "exit_code": code, **result})
    except OSError as error:
        tell(f"{json_file} was not written ({error.strerror}); name another file with --json")
    return code
