"""How a gate ends: its text, its files and its exit code."""

import json
import os
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from gresbench.core.errors import GresbenchError, InputError, os_message
from gresbench.gates import junit, own_files, prometheus
from gresbench.gates.conclusion import Conclusion
from gresbench.gates.decision import Decision

FORMAT_VERSION = 1
_EXIT_CODES = {"pass": 0, "fail": 1, "undecided": 3}
PAGE_MARK, PLOT_MARK = "gresbench accept", "gresbench trend"  # their `generator` and `Software`
# These show a file to be a gate's.
_MARKS = (b'"verdict"', junit.MARK, prometheus.MARK)
_MARKS_OF_A_VIEW = (
    f'<meta name="generator" content="{PAGE_MARK}">'.encode(),
    f"Software\0{PLOT_MARK}".encode(),
)


@dataclass(frozen=True)
class VerdictFiles:
    json: Path | None = None
    junit: Path | None = None
    prometheus: Path | None = None
    # The gate itself writes these two.
    page: Path | None = None
    plot: Path | None = None
    earlier_page: Path | None = None  # beside the JSON, wherever the new one goes
    contract: Path | None = None  # only read


def section(title: str, lines: list[str]) -> list[str]:
    return [f"{title}:", *(f"  {line}" for line in lines), ""] if lines else []


def run_gate(gate: str, run: Path, decide: Callable[[], Decision], paths: VerdictFiles) -> int:
    """A gate that cannot run leaves no earlier verdict behind, and never exits as a failed one."""
    remove_earlier(paths)
    _require_different(paths)
    try:
        return _finish(gate, run, decide(), paths)
    except GresbenchError as error:
        failure = error
    except OSError as error:
        failure = InputError(os_message(error))
    except Exception:
        traceback.print_exc()
        failure = InputError("the gate broke down, and has no verdict; please report this")
    remove_earlier(paths)  # its page may be there by now
    # To an alert, a file that is missing is only silence.
    _write(_for_tools(Conclusion(gate, str(run), failure.exit_code, str(failure)), paths), paths)
    raise failure from None


def remove_earlier(paths: VerdictFiles) -> None:
    contract = paths.contract and os.path.realpath(paths.contract)
    for marks, each in (
        (_MARKS, (paths.json, paths.junit, paths.prometheus)),
        (_MARKS_OF_A_VIEW, (paths.page, paths.earlier_page, paths.plot)),
    ):
        for path in dict.fromkeys(each):
            if path and os.path.realpath(path) != contract:
                own_files.remove(path, marks)


def _require_different(paths: VerdictFiles) -> None:
    outputs = {
        "--json": paths.json,
        "--junit": paths.junit,
        "--prometheus": paths.prometheus,
        "the page": paths.page,
        "the plot": paths.plot,
    }
    writers: dict[str, str] = {}
    for name, path in outputs.items():
        if path is None:
            continue
        if paths.contract and os.path.realpath(path) == os.path.realpath(paths.contract):
            raise InputError(f"{name} would replace the contract {path}; name another file")
        if (other := writers.setdefault(os.path.realpath(path), name)) != name:
            raise InputError(f"{other} and {name} would both write {path}; name two files")


def _finish(gate: str, run: Path, decision: Decision, paths: VerdictFiles) -> int:
    verdict, summary, damaged = decision.verdict, decision.summary, decision.damaged
    if damaged and verdict == "pass":
        verdict, summary = "undecided", f"{summary} It cannot pass while a file is damaged."
    code, last_line = _EXIT_CODES[verdict], f"{verdict.upper()} {summary}"
    causes = [f"{error.path}: {error.cause}" for error in damaged]
    lines = [
        *decision.lines,
        *section("Left out as damaged; restore each, or move it away and measure again", causes),
        last_line,
    ]
    result = {
        "format_version": FORMAT_VERSION,
        "exit_code": code,
        "verdict": verdict,
        **decision.details,
        "damaged": [{"file": str(error.path), "cause": error.cause} for error in damaged],
    }
    # No file is written until nothing can change the exit code.
    ended = Conclusion(gate, str(run), code, last_line, decision.checks, damaged, decision.measured)
    texts = _for_tools(ended, paths)
    if paths.json:
        texts["json"] = json.dumps(result, indent=1, allow_nan=False) + "\n"
    for line in lines:  # names and messages come from logs, and may hold terminal codes
        print("".join(letter if letter.isprintable() else " " for letter in line))
    sys.stdout.flush()  # a full disk would otherwise change the exit code later
    _write(texts, paths)
    return code


def _for_tools(conclusion: Conclusion, paths: VerdictFiles) -> dict[str, str]:
    texts = {}
    if paths.junit:
        texts["junit"] = junit.render(conclusion)
    if paths.prometheus:
        texts["prometheus"] = prometheus.render(conclusion, paths.prometheus.name)
    return texts


def _write(texts: dict[str, str], paths: VerdictFiles) -> None:
    for option, text in texts.items():
        advice = f"name another file with --{option}"
        own_files.write(getattr(paths, option), text, advice, replace=True)
