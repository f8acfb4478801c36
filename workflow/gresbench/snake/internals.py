"""Everything that touches the internals of Snakemake and its SLURM plugin.

pyproject.toml pins the versions that this is tested against.
"""

import contextlib
import io
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import snakemake.cli
import snakemake_executor_plugin_slurm as slurm_plugin
import snakemake_executor_plugin_slurm_jobstep as jobstep_plugin

from gresbench.errors import InputError


@dataclass(frozen=True)
class Request:
    """What the command line and its profiles ask for."""

    config_files: list[Path]
    overrides: dict[str, Any]
    on_slurm: bool


def parse_arguments(arguments: list[str]) -> Any:
    said = io.StringIO()
    try:
        with contextlib.redirect_stderr(said):  # or the profiles are announced twice
            return snakemake.cli.parse_args(arguments)[1]
    except SystemExit:
        sys.stderr.write(said.getvalue())
        raise


def is_main_process(workflow: Any) -> bool:
    """Every SLURM job parses the Snakefile again, in a process that is not the main one."""
    return bool(workflow.is_main_process)


def take_request(workflow: Any) -> Request:
    """Read the request, and keep its config from being passed on to jobs.

    They would reload the files, which may be edited by then, and sbatch's shell would expand the
    values. The workflow does not know its executor yet, so the command line is parsed again.
    """
    arguments = parse_arguments(sys.argv[1:])
    if workflow.deployment_settings.deployment_method:
        raise InputError(
            "--software-deployment-method is not supported; "
            "jobs use the Python that runs Snakemake, so run it from the environment to measure"
        )
    if isinstance(arguments.slurm_array_jobs, str):
        raise InputError("--slurm-array-jobs gives every job the first one's GPUs; leave it out")
    settings = workflow.config_settings
    request = Request(
        config_files=[Path(path) for path in settings.configfiles],
        overrides=dict(settings.config or {}),
        on_slurm=arguments.executor == "slurm",
    )
    settings.configfiles, settings.config_args = [], []
    _poll_steadily(arguments.seconds_between_status_checks)
    return request


def _poll_steadily(seconds: int) -> None:
    """Make the plugin keep to --seconds-between-status-checks.

    Left alone it backs off to 180 s, and can then wait for ever for a job that SLURM has forgotten.
    """
    interval = property(lambda _self: seconds, lambda _self, _value: None)
    slurm_plugin.Executor.next_seconds_between_status_checks = interval


def quote_interpreter() -> None:
    """The plugins put its path in a shell command as it is, so a space in it breaks every job."""
    for executor in (slurm_plugin.Executor, jobstep_plugin.Executor):
        executor.get_python_executable = lambda _self: shlex.quote(sys.executable)
