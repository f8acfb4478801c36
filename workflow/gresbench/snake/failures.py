"""Writes a cause and a log for every job that did not finish, even on a full disk."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from gresbench.core import files
from gresbench.core.jobs import Job, log_of
from gresbench.results import endings, records
from gresbench.results.endings import Ending
from gresbench.results.plan import Plan
from gresbench.slurm import resources
from gresbench.slurm.job_states import Outcome

_RESERVE_BYTES = 4 * 2**20
_LINES_FROM_SLURM = 40


class FailureLog:
    def __init__(self, run: Path, plan: Plan) -> None:
        self._run, self._plan = run, plan
        self._failures: dict[str, tuple[Outcome, Path | None]] = {}
        self._was_full = False
        # Removed at the end, so that there is room for the causes and the tables.
        self._reserve = run / ".work" / "reserve"
        self._reserve.write_bytes(os.urandom(_RESERVE_BYTES))  # zeros would be compressed away

    def job_failed(self, job_id: str, outcome: Outcome, slurm_log: Path | None) -> None:
        self._failures[job_id] = outcome, slurm_log
        if files.is_full(self._reserve.parent):
            self._was_full = True
        elif job := self._plan.jobs.get(job_id):
            with suppress(OSError):
                self._explain(job)

    def close(self, pending: list[Job]) -> None:
        self._was_full |= bool(pending) and files.is_full(self._reserve.parent)
        self._reserve.unlink(missing_ok=True)
        for job in pending:
            if not records.is_finished(self._run, job):
                with suppress(OSError):
                    self._explain(job)

    def _explain(self, job: Job) -> None:
        log = log_of(self._plan.id, job.target, job.name)
        outcome, slurm_log = self._failures.get(job.id, (Outcome(None), None))
        cause = outcome.failure or self._missing_data(job)
        if outcome.failure and (said := _last_message([self._run / log])):
            cause = f"{cause}: {said}"
        if cause is None:
            cause = "the workflow was stopped first"
            if (self._run / log).exists():
                cause = "the job was killed or interrupted"
        if self._was_full:
            cause += f"; {endings.DISK_FULL}"
        if endings.write(Ending(self._plan.id, job.id, cause, log, outcome.slurm_id), self._run):
            (self._run / log).parent.mkdir(parents=True, exist_ok=True)
            with (self._run / log).open("a") as file:
                if slurm_log and slurm_log.exists():
                    print(f"\nThe end of {slurm_log}:", *_tail(slurm_log), sep="\n", file=file)
                print(cause, file=file)

    def _missing_data(self, job: Job) -> str | None:
        for dataset in self._plan.datasets_to_prepare(job):
            logs = (self._run / "logs" / self._plan.id).glob(f"*-{dataset.name}.log")
            outcome, _ = self._failures.get(resources.conversion_id(dataset.name), (None, None))
            why = _last_message(logs) or (outcome and outcome.failure)
            return f"the data set {dataset.name} was not prepared" + (f": {why}" if why else "")
        return None


def _last_message(logs: Iterable[Path]) -> str | None:
    """The last of our own errors in these logs."""
    lines = (line for log in logs if log.exists() for line in _tail(log))
    ours = [line.removeprefix("gresbench: ") for line in lines if line.startswith("gresbench: ")]
    return ours[-1] if ours else None


def _tail(log: Path) -> list[str]:
    return log.read_text(errors="replace").splitlines()[-_LINES_FROM_SLURM:]
