"""Errors that reach the user as one message, with no traceback."""

import difflib
import io
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from gresbench.core.causes import cause_in


class GresbenchError(Exception):
    """A failure whose message is all that the user needs."""

    exit_code = 1


class InputError(GresbenchError):
    """Bad usage, config or data. The message names the cause and the fix."""

    exit_code = 2


class DamagedFile(InputError):
    """A stored file that cannot be believed."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(path, cause)
        self.path, self.cause = path, cause

    def __str__(self) -> str:
        return f"{self.path} is damaged ({self.cause}); restore it or move it away"


class CaseError(GresbenchError):
    """A case ended without a throughput, for the reason that `status` names."""

    def __init__(self, status: str, message: str) -> None:
        super().__init__(message)
        self.status = status


def suggestion(word: str, known: Iterable[str]) -> str:
    """The nearest known word as a question, or all of them if none is near."""
    by_lower_case = {choice.lower(): choice for choice in known}
    if nearest := difflib.get_close_matches(word.lower(), by_lower_case, n=1):
        return f"did you mean '{by_lower_case[nearest[0]]}'?"
    return f"choose from: {', '.join(by_lower_case.values())}"


def gist(error: BaseException) -> str:
    """The line that gives the cause."""
    return cause_in(str(error)) or (gist(error.__cause__) if error.__cause__ else "")


def os_message(error: OSError) -> str:
    return f"{error.filename}: {error.strerror}" if error.filename else str(error)


def tell(message: str) -> None:
    with suppress(OSError):  # it may be a log on a full disk
        print(f"gresbench: {message}", file=sys.stderr, flush=True)


def exit_code_of(command: Callable[[], int | None]) -> int:
    """Run a command, and turn the errors that we expect into a message and an exit code."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may hold letters that the locale lacks
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return command() or 0
    except GresbenchError as error:
        tell(str(error))
        return error.exit_code
    except OSError as error:
        tell(os_message(error))
        return 1
    except KeyboardInterrupt:
        tell("interrupted")
        return 130
