"""Where a driver's output goes: where it was, or to a log, with a live view or with no terminal.

Snakemake and its jobs write to the descriptors 1 and 2, which are pointed at the log. Our notes go
to `sys.stderr`, which is replaced once Snakemake has taken the original for itself.
"""

import io
import os
import shlex
import shutil
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from gresbench.core.errors import InputError, tell
from gresbench.results.plan import Plan
from gresbench.snake.driver.live import LiveView

LOG_NAME = "driver.log"


class Output:
    """Leaves it where it is."""

    def __init__(self, command: list[str]) -> None:
        self.command = shlex.join(command)
        self.last_words: str | None = None

    def say_last_words(self) -> None:
        """After all of Snakemake's."""
        if self.last_words:
            with suppress(OSError):
                sys.stdout.flush()
            tell(self.last_words)

    def log_of(self, plan: Plan) -> str | None:
        """Within the run's folder."""
        return None

    def on_plan(self) -> None:
        """Snakemake is reading the Snakefile."""

    def on_start(self, run: Path, plan: Plan) -> None:
        """Every check has passed, and the jobs come next."""

    def on_summary(self) -> None:
        """The jobs have ended."""

    def on_exit(self, code: int) -> None:
        """Snakemake has ended, perhaps without any of the above."""


current = Output(["snakemake", *sys.argv[1:]])  # `gresbench run` sets its own


class _Lines(io.TextIOBase):
    """Hands on whole lines, from any thread."""

    def __init__(self, take: Callable[[str], None]) -> None:
        self._take, self._partial = take, threading.local()

    def write(self, text: str) -> int:
        whole, newline, self._partial.text = (getattr(self._partial, "text", "") + text).rpartition(
            "\n"
        )
        if newline:
            self._take(whole + newline)
        return len(text)


class _ToLog(Output):
    def __init__(self, command: list[str]) -> None:
        super().__init__(command)
        self._stdout, self._stderr = _copy_of(sys.stdout), _copy_of(sys.stderr)
        self._folder, self._log = Path.cwd(), Path()  # --directory changes the working folder
        self._has_started = False
        # Until the config has been accepted there is no run to hold a log.
        self._early, self._early_notes = tempfile.TemporaryFile(), io.StringIO()  # noqa: SIM115
        _point_output_at(self._early.fileno())

    def log_of(self, plan: Plan) -> str:
        return f"logs/{plan.id}/{LOG_NAME}"

    def on_plan(self) -> None:
        sys.stderr = _Lines(self._note)

    def _note(self, lines: str) -> None:
        if self._has_started:
            with suppress(OSError):
                os.write(2, lines.encode(errors="backslashreplace"))
        else:
            self._early_notes.write(lines)
        with suppress(OSError):
            self._show(lines)

    def _show(self, lines: str) -> None:
        self._stderr.write(lines)

    def on_start(self, run: Path, plan: Plan) -> None:
        self._log = run / self.log_of(plan)
        self._log.parent.mkdir(parents=True, exist_ok=True)
        with self._log.open("ab") as log, self._early:
            self._early.seek(0)
            shutil.copyfileobj(self._early, log)
            log.write(self._early_notes.getvalue().encode(errors="backslashreplace"))
            log.flush()
            _point_output_at(log.fileno())
        self._has_started = True

    def on_exit(self, code: int) -> None:
        # Nothing to do, or an error of Snakemake's. After one of ours, the rest is only noise.
        if not self._has_started:
            sys.stderr = self._stderr
            if code not in (InputError.exit_code, 130) and not self._early.closed:
                self._early.seek(0)
                with suppress(OSError):
                    self._stderr.write(self._early.read().decode(errors="replace"))

    def _as_typed(self, path: Path) -> str:
        return str(path if Path.cwd() == self._folder else path.absolute())


class WithLiveView(_ToLog):
    _view: LiveView | None = None

    def _show(self, lines: str) -> None:
        if view := self._view:
            view.print_above(lines)
        else:
            super()._show(lines)

    def on_start(self, run: Path, plan: Plan) -> None:
        super().on_start(run, plan)
        tell(f"Ctrl-C stops the run. Snakemake's output is in {self._as_typed(self._log)}")
        self._view = LiveView(self._stdout, run, plan)

    def on_summary(self) -> None:
        if view := self._view:
            self._view = None
            view.close()
        sys.stdout = self._stdout

    def on_exit(self, code: int) -> None:
        had_no_summary = self._view is not None
        self.on_summary()
        if had_no_summary:
            tell(f"Snakemake ended early; see {self._as_typed(self._log)}")
        super().on_exit(code)


class Detached(_ToLog):
    def __init__(self, command: list[str], release_the_parent: Callable[[], None]) -> None:
        super().__init__(command)
        self._release_the_parent = release_the_parent

    def _show(self, lines: str) -> None:
        if not self._has_started:
            super()._show(lines)

    def on_start(self, run: Path, plan: Plan) -> None:
        if job := os.environ.get("SLURM_JOB_ID"):
            tell(f"this shell is in SLURM job {job}, and the driver will end when that does")
        super().on_start(run, plan)
        folder = shlex.quote(self._as_typed(run))
        # Whoever reads the command's output waits until these are closed.
        with suppress(OSError), self._stdout, self._stderr:
            self._stdout.write(
                f"Run {plan.run} goes on without this terminal, as process {os.getpid()}.\n"
                f"  Follow it:  gresbench status {folder}\n"
                f"  Its log:    tail -f {shlex.quote(self._as_typed(self._log))}\n"
                f"  Stop it:    gresbench stop {folder}\n"
            )
            if self.last_words:  # the driver goes on only to write the report
                self._stderr.write(f"gresbench: {self.last_words}\n")
        self._release_the_parent()


def _copy_of(stream: TextIO) -> TextIO:
    stream.flush()
    return os.fdopen(
        os.dup(stream.fileno()), "w", 1, encoding=stream.encoding, errors="backslashreplace"
    )


def _point_output_at(descriptor: int) -> None:
    for standard in (1, 2):
        os.dup2(descriptor, standard)
