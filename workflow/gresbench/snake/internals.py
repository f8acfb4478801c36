"""Every reach into Snakemake beyond its public plugin interface.

`REACHES` lists them, and a test fails when one of them moves. pyproject.toml pins the version.
"""

import contextlib
import io
import sys
from pathlib import Path
from typing import Any

import snakemake.cli

from gresbench.config.reading import read_setting
from gresbench.core.errors import tell

REACHES = {
    "snakemake.cli:parse_args": "a Snakefile is told neither its executor nor its profiles",
    "snakemake.cli:parse_config": "to read --config as Snakemake does",
    "snakemake.cli:get_profile_dir": "to find a profile's file, which holds its site",
    "snakemake.workflow:Workflow.is_main_process": "jobs of release 0.1.0 parse the Snakefile",
    "snakemake.jobs:Job.conda_env": "where --sdm conda has put a job's environment",
    "snakemake.scheduling.job_scheduler:JobScheduler.schedule": "wrapped, to report a crash",
    "snakemake.scheduling.job_scheduler:JobScheduler._executor": "to cancel jobs after a crash",
    "snakemake.scheduling.job_scheduler:JobScheduler.resources": "to lift the cap of --jobs",
}


def parse_arguments(arguments: list[str]) -> Any:
    output = io.StringIO()
    try:
        with contextlib.redirect_stderr(output):  # otherwise the profiles are announced twice
            return snakemake.cli.parse_args(arguments)[1]
    except SystemExit:
        sys.stderr.write(output.getvalue())
        raise


def parse_config(settings: list[str] | None) -> dict[str, Any]:
    for setting in settings or ():
        read_setting(setting)  # for its checks
    return dict(snakemake.cli.parse_config(settings) or {})


def profile_file(name: str) -> Path:
    return Path(snakemake.cli.get_profile_dir(name)[1])


def has_profile(name: str) -> bool:
    return snakemake.cli.get_profile_dir(name) is not None


def is_main_process(workflow: Any) -> bool:
    return bool(workflow.is_main_process)


def conda_folder(job: Any) -> str | None:
    return str(job.conda_env.address) if job.conda_env else None


def catch_scheduler_errors(workflow: Any) -> None:
    """When it fails itself, as on a full disk, Snakemake abandons its jobs and skips `onerror`."""
    scheduler = workflow.scheduler
    schedule = scheduler.schedule

    def guarded() -> bool:
        try:
            return bool(schedule())
        except Exception as error:
            tell(f"Snakemake cannot go on: {error}")
            with contextlib.suppress(Exception):
                scheduler._executor.cancel()
            return False

    scheduler.schedule = guarded


def lift_job_cap(workflow: Any) -> None:
    """The dispatcher applies --jobs. Snakemake would count the jobs that it holds back too."""
    workflow.scheduler.resources["_nodes"] = sys.maxsize
