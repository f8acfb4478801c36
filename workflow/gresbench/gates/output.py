"""How a gate ends: its text, its JSON and its exit code."""

import traceback
from collections.abc import Callable
from pathlib import Path

from gresbench.core import files
from gresbench.core.errors import GresbenchError, InputError, os_message, tell
from gresbench.gates.decision import Decision

FORMAT_VERSION = 1
_EXIT_CODES = {"pass": 0, "fail": 1, "undecided": 3}


def section(title: str, lines: list[str]) -> list[str]:
    return [f"{title}:", *(f"  {line}" for line in lines), ""] if lines else []


def run_gate(decide: Callable[[], Decision], json_file: Path | None) -> int:
    """A gate that cannot run leaves no earlier verdict behind, and never exits as a failed one."""
    try:
        if json_file:
            _remove_earlier(json_file)
        return _finish(decide(), json_file)
    except GresbenchError:
        raise
    except OSError as error:
        raise InputError(os_message(error)) from None
    except Exception:
        traceback.print_exc()
        raise InputError("the gate broke down, and has no verdict; please report this") from None


def _remove_earlier(json_file: Path) -> None:
    try:
        if json_file.is_file() and b'"verdict"' in json_file.read_bytes():
            json_file.unlink()
    except OSError as error:
        tell(f"{json_file} cannot be removed ({error.strerror}), and may hold an earlier verdict")


def _finish(decision: Decision, json_file: Path | None) -> int:
    verdict, summary, damaged = decision.verdict, decision.summary, decision.damaged
    if damaged and verdict == "pass":
        verdict, summary = "undecided", f"{summary} It cannot pass while a file is damaged."
    causes = [f"{error.path}: {error.cause}" for error in damaged]
    lines = [
        *decision.lines,
        *section("Left out as damaged; restore each, or move it away and measure again", causes),
        f"{verdict.upper()} {summary}",
    ]
    for line in lines:  # names and messages come from logs, and may hold terminal codes
        print("".join(letter if letter.isprintable() else " " for letter in line))
    result = {
        "format_version": FORMAT_VERSION,
        "exit_code": _EXIT_CODES[verdict],
        "verdict": verdict,
        **decision.details,
        "damaged": [{"file": str(error.path), "cause": error.cause} for error in damaged],
    }
    try:
        if json_file:
            files.write_json(json_file, result)
    except OSError as error:
        tell(f"{json_file} was not written ({error.strerror}); name another file with --json")
    return _EXIT_CODES[verdict]
