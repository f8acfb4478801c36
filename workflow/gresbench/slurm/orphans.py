"""The jobs that a killed Snakemake left in the queue."""

import functools
from pathlib import Path

from gresbench.core.errors import InputError, tell
from gresbench.results import plan
from gresbench.results.plan import Plan
from gresbench.slurm import queue, resources
from gresbench.slurm.queue import Queued


def adopt(run: Path, current: Plan, wanted: set[str]) -> dict[str, Queued]:
    """By job id, those that do what `current` would, and so keep their places. Cancels the rest."""
    load, adopted = functools.cache(plan.load), {}
    for job in queue.read().values():
        if job.owner != queue.tag_of(run) or job.has_ended or job.state == "COMPLETING":
            continue
        try:
            is_same = job.job in wanted and _work(load(run, job.plan), job.job) == _work(
                current, job.job
            )
        except (OSError, InputError):  # the run's folder was removed, and its name used again
            is_same = False
        if is_same and job.job not in adopted:
            tell(f"taking over SLURM job {job.id} ({job.job}) from an earlier invocation")
            adopted[job.job] = job
        else:
            tell(f"cancelling SLURM job {job.id} ({job.job}), which the config no longer asks for")
            queue.cancel(job.id)
    return adopted


def _work(stored: Plan, job_id: str) -> object:
    """All that decides what a job does."""
    if job := stored.jobs.get(job_id):
        cases = [stored.cases[case_id] for case_id in job.case_ids]
        datasets = [stored.dataset_of(case) for case in cases]
        return job, stored.targets[job.target], cases, datasets, stored.conda, stored.apptainer_args
    dataset = resources.converted_by(stored, job_id)
    return dataset and (dataset, resources.for_converting(stored, dataset))
