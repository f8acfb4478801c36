"""How a gate ends: its text, its files and its exit code."""

import errno
import json
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from gresbench.core import files
from gresbench.core.errors import GresbenchError, InputError, os_message, tell
from gresbench.gates import junit, prometheus
from gresbench.gates.conclusion import Conclusion
from gresbench.gates.decision import Decision

FORMAT_VERSION = 1
_EXIT_CODES = {"pass": 0, "fail": 1, "undecided": 3}
_MARKS = (b'"verdict"', junit.MARK, prometheus.MARK)  # these show a file to be a gate's


@dataclass(frozen=True)
class VerdictFiles:
    json: Path | None = None
    junit: Path | None = None
    prometheus: Path | None = None

    def by_option(self) -> dict[str, Path]:
        return {option: path for option, path in vars(self).items() if path}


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
    # To an alert, a file that is missing is only silence.
    _write(_for_tools(Conclusion(gate, str(run), failure.exit_code, str(failure)), paths), paths)
    raise failure from None


def remove_earlier(paths: VerdictFiles) -> None:
    for path in paths.by_option().values():
        try:
            earlier = path.read_bytes() if path.is_file() else b""
            if any(mark in earlier for mark in _MARKS):
                path.unlink()
        except OSError as error:
            tell(f"{path} cannot be removed ({error.strerror}), and may hold an earlier verdict")


def _require_different(paths: VerdictFiles) -> None:
    options: dict[Path, str] = {}
    for option, path in paths.by_option().items():
        if (other := options.setdefault(path.absolute(), option)) != option:
            raise InputError(f"--{other} and --{option} would both write {path}; name two files")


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
        path = paths.by_option()[option]
        try:
            if path.exists() and not path.is_file():  # a rename would replace a device or a pipe
                raise OSError(errno.EINVAL, "it is not a plain file")
            files.write_text(path, text)
        except OSError as error:
            tell(f"{path} was not written ({error.strerror}); name another file with --{option}")
