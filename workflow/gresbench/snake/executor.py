"""The executor plugin, on Snakemake's public interface for them.

Snakemake hands over each job whose input is ready. The dispatcher says when and where it is
submitted, and follows it. What a job asks for and runs comes from the stored plan.
"""

import asyncio
import contextlib
import functools
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from snakemake_interface_executor_plugins.executors.base import SubmittedJobInfo
from snakemake_interface_executor_plugins.executors.remote import RemoteExecutor
from snakemake_interface_executor_plugins.settings import CommonSettings

from gresbench.core import files
from gresbench.results.plan import Plan
from gresbench.slurm import resources, sbatch
from gresbench.slurm.commands import SlurmError
from gresbench.slurm.dispatch import Dispatcher
from gresbench.slurm.job_states import Outcome
from gresbench.snake import internals, job_script

common_settings = CommonSettings(
    non_local_exec=True,
    implies_no_shared_fs=False,
    job_deploy_sources=False,
    auto_deploy_default_storage_provider=False,
)
_NAP_SECONDS = 0.1


@dataclass(frozen=True)
class Assignment:
    """What the executor is to work on. Snakemake creates it, so this cannot be an argument."""

    run: Path
    plan: Plan
    dispatcher: Dispatcher
    on_failure: Callable[[str, Outcome, Path | None], None]  # also gets SLURM's own log

    def job_id(self, marker: Path) -> str | None:
        """Of the job that makes a marker. None for any other file."""
        work = self.run / ".work" / self.plan.id
        if marker.parent == work and marker.suffix in (".converted", ".staged"):
            return resources.conversion_id(marker.stem)
        if marker.parent.parent == work / "slurm":
            return f"{marker.parent.name}/{marker.stem}"
        return None

    def slurm_log(self, slurm_id: str) -> Path:
        return self.run / "logs" / self.plan.id / f"slurm-{slurm_id}.out"

    def submit(self, job_id: str, conda: str | None, name: str, excluded: set[str]) -> str:
        script = self.run / ".work" / self.plan.id / "scripts" / f"{job_id}.sh"
        try:
            files.write_text(script, job_script.text(self.run, self.plan, job_id, conda))
            self.slurm_log("").parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise SlurmError(f"its script cannot be written: {error.strerror}") from None
        request = resources.of_job(self.plan, job_id)
        return sbatch.submit(request, script, name, self.slurm_log("%j"), excluded)


class Executor(RemoteExecutor):
    assignment: ClassVar[Assignment | None] = None  # `onstart` sets it
    _has_news = _is_ending = False

    def run_job(self, job: Any) -> None:
        marker = Path(next(iter(job.output), ""))
        if self.assignment and (job_id := self.assignment.job_id(marker)):
            conda = internals.conda_folder(job) if self.assignment.plan.conda else None
            aux = {"id": job_id, "marker": marker, "conda": conda}
            self.report_job_submission(SubmittedJobInfo(job, aux=aux))
            self._has_news = True
        else:
            advice = "gresbench submits only its own rules; give this one `localrule: True`. "
            self.report_job_error(SubmittedJobInfo(job), msg=advice)

    async def check_active_jobs(self, active_jobs: list[Any]) -> AsyncIterator[Any]:
        if not (active_jobs and (assignment := self.assignment)):
            return
        by_id = {info.aux["id"]: info for info in active_jobs}
        ended = assignment.dispatcher.poll(
            {
                job_id: functools.partial(assignment.submit, job_id, info.aux["conda"])
                for job_id, info in by_id.items()
            }
        )
        for job_id, info in by_id.items():
            if (outcome := ended.get(job_id)) is None:
                yield info
            elif outcome.failure:
                log = assignment.slurm_log(outcome.slurm_id) if outcome.slurm_id else None
                assignment.on_failure(job_id, outcome, log)
                info.external_jobid = outcome.slurm_id
                self.report_job_error(info, msg=f"{job_id}: {outcome.failure}. ")
            else:
                with contextlib.suppress(OSError):  # Snakemake then says that it is missing
                    info.aux["marker"].touch()
                self.report_job_success(info)

    async def sleep(self) -> None:
        """Between two polls. New jobs, and the end of the run, cut it short."""
        end = time.monotonic() + self.next_seconds_between_status_checks
        await asyncio.sleep(_NAP_SECONDS)
        while not self._has_news and time.monotonic() < end:
            await asyncio.sleep(_NAP_SECONDS)
        self._has_news = self._is_ending

    def cancel_jobs(self, active_jobs: list[Any]) -> None:
        if self.assignment:
            self.assignment.dispatcher.cancel()

    def shutdown(self) -> None:
        self._is_ending = self._has_news = True
        super().shutdown()
