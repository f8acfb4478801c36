"""Everything that touches the internals of Snakemake and its SLURM plugin.

pyproject.toml pins the versions that this is tested against.
"""

import contextlib
import functools
import inspect
import io
import re
import shlex
import sys
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import snakemake.cli
import snakemake.common
import snakemake.resources
import snakemake_executor_plugin_slurm as slurm_plugin
import snakemake_executor_plugin_slurm_jobstep as jobstep_plugin
import snakemake_interface_executor_plugins.utils as plugin_utils

from gresbench.core.errors import InputError, tell
from gresbench.planning.environments import Deployment
from gresbench.slurm import commands, hostlist, resources
from gresbench.slurm.commands import SlurmError
from gresbench.slurm.dispatch import Dispatcher, Outcome

# Options of the plugin that would make jobs differ from the plan, and what to do instead.
_REFUSED = {
    "slurm_array_jobs": "gives every job the first one's GPUs; leave it out",
    "slurm_qos": "would not be checked or recorded; use `target_defaults: {qos: NAME}`",
    "slurm_reservation": "would not be checked; use `target_defaults: {reservation: NAME}`",
    "slurm_requeue": "would start a job again in silence; leave it out",
}


@dataclass(frozen=True)
class Request:
    """What the command line and its profiles ask for."""

    config_files: list[Path]
    overrides: dict[str, Any]
    profiles: list[Path]  # their files
    on_slurm: bool
    deployment: Deployment
    only_reports: bool  # --report, which runs no job
    dry_run: bool
    install_command: str  # the `gresbench install` that makes the same plan


def parse_arguments(arguments: list[str]) -> Any:
    output = io.StringIO()
    try:
        with contextlib.redirect_stderr(output):  # otherwise the profiles are announced twice
            return snakemake.cli.parse_args(arguments)[1]
    except SystemExit:
        sys.stderr.write(output.getvalue())
        raise


def read_request(command_line: list[str]) -> Request:
    arguments = parse_arguments(command_line)
    for option, why in _REFUSED.items():
        value = getattr(arguments, option)
        if isinstance(value, str) or value is True:
            raise InputError(f"--{option.replace('_', '-')} {why}")
    for setting in arguments.config or ():
        if not re.match(r"[A-Za-z_][\w-]*=", setting):
            raise InputError(f"--config takes KEY=VALUE, not '{setting}'")
    methods = {method.name for method in arguments.software_deployment_method or ()}
    conda = "CONDA" in methods or arguments.use_conda
    apptainer = "APPTAINER" in methods or arguments.use_apptainer
    if conda and apptainer:
        raise InputError("--sdm takes conda or apptainer here, not both")
    overrides = dict(snakemake.cli.parse_config(arguments.config) or {})
    overrides.pop("site", None)  # a profile's, which is read from its file
    deployment = Deployment(conda, apptainer, arguments.apptainer_args or "")
    return Request(
        config_files=[Path(path) for path in arguments.configfile or ()],
        overrides=overrides,
        profiles=[Path(snakemake.cli.get_profile_dir(name)[1]) for name in arguments.profile or ()],
        on_slurm=arguments.executor == "slurm",
        deployment=deployment,
        only_reports=bool(arguments.report or arguments.reporter)
        and not arguments.report_after_run,
        dry_run=arguments.dryrun,
        install_command=_install_command(arguments, deployment),
    )


def _install_command(arguments: Any, deployment: Deployment) -> str:
    words = ["gresbench", "install"]
    if arguments.configfile:
        words += ["--configfile", *map(str, arguments.configfile)]
    if settings := [text for text in arguments.config or () if not text.startswith("site=")]:
        words += ["--config", *settings]
    for profile in arguments.profile or ():
        words += ["--profile", str(profile)]
    if arguments.executor == "slurm" and not arguments.profile:
        words += ["--executor", "slurm"]
    if deployment.apptainer:
        words += ["--sdm", "apptainer"]
    return shlex.join(words)


def is_main_process(workflow: Any) -> bool:
    """Every SLURM job parses the Snakefile again, in a process that is not the main one."""
    return bool(workflow.is_main_process)


def take_request(workflow: Any) -> Request:
    """Read the request, and keep its config from being passed on to jobs.

    They would reload the files, which may be edited by then, and sbatch's shell would expand the
    values. The workflow does not know its executor yet, so the command line is parsed again.
    """
    settings = workflow.config_settings
    settings.configfiles, settings.config_args = [], []
    return read_request(sys.argv[1:])


def cache_resource_signature() -> None:
    """Without this, Snakemake inspects this method twice for each resource of each job."""
    evaluate = snakemake.resources.Resource.evaluate
    _self, *others = inspect.signature(evaluate).parameters.items()
    setattr(evaluate, snakemake.common.FUNC_OVERWRITE_PARAMS_ATTR, dict(others))


def quote_for_the_shell() -> None:
    """In a job's command, the plugins leave Python's path bare, and quote other text by `repr`.

    A space in the path would break every job, and the shell would expand a $ in the text.
    """
    format_value = plugin_utils.format_cli_value

    def quoted(value: Any, quote: bool = False, base64_encode: bool = False) -> Any:
        is_bare = isinstance(value, str) and not plugin_utils.is_quoted(value)
        if is_bare and quote and not base64_encode:
            return shlex.quote(value)
        return format_value(value, quote, base64_encode)

    plugin_utils.format_cli_value = quoted
    for executor in (slurm_plugin.Executor, jobstep_plugin.Executor):
        executor.get_python_executable = lambda _self: shlex.quote(sys.executable)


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


def take_job_cap(workflow: Any) -> float:
    """The value of --jobs, which Snakemake then stops applying.

    It would count the jobs that the dispatcher holds back, and one busy target could take them all.
    """
    cap = workflow.resource_settings.nodes
    workflow.scheduler.resources["_nodes"] = sys.maxsize
    return float(cap or sys.maxsize)


def avoided_nodes(workflow: Any) -> list[str]:
    try:
        return hostlist.expand(workflow.executor_settings.exclude_failed_nodes or "")
    except ValueError as error:
        raise InputError(f"--slurm-exclude-failed-nodes: {error}") from None


def hand_over_to(dispatcher: Dispatcher, on_failure: Callable[[str, Outcome, Any], None]) -> None:
    """The plugin still writes and runs each sbatch line. The dispatcher says when, and follows it.

    Left alone, the plugin waits for ever on a job that is preempted, forgotten or cannot start,
    backs off to a poll in 180 s, and guesses an account. `on_failure` also gets SLURM's log.
    """

    def run_jobs(self: Any, jobs: list[Any]) -> None:
        for job in jobs:
            self.run_job_pre(job)
            self.report_job_submission(slurm_plugin.SubmittedJobInfo(job, aux={}))

    async def check_active_jobs(self: Any, active: list[Any]) -> AsyncIterator[Any]:
        infos = {_job_id(info.job): info for info in active}
        ready = {job_id: functools.partial(_submit, self, info) for job_id, info in infos.items()}
        ended = dispatcher.poll(dict(ready)) if ready else {}
        for job_id, info in infos.items():
            if job_id not in ended:
                yield info
            elif failure := ended[job_id].failure:
                on_failure(job_id, ended[job_id], info.aux.get("slurm_logfile"))
                self.report_job_error(info, msg=f"{job_id}: {failure}. ")
            else:
                with contextlib.suppress(
                    OSError
                ):  # an adopted job touched an earlier plan's marker
                    Path(info.job.output[0]).touch()
                self.report_job_success(info)

    def get_account_arg(_self: Any, job: Any) -> Any:
        """The plugin's check of it needs slurmdbd."""
        account = job.resources.get("slurm_account")
        yield f" -A {shlex.quote(account)}" if account else ""

    sbatch_line = slurm_plugin.get_submit_command
    slurm_plugin.get_submit_command = lambda *given, **named: (
        f"timeout {commands.SECONDS} {sbatch_line(*given, **named)}"
    )
    executor = slurm_plugin.Executor
    executor.run_jobs, executor.check_active_jobs = run_jobs, check_active_jobs
    executor.get_account_arg = get_account_arg
    executor.cancel_jobs = lambda _self, _active: dispatcher.cancel()
    executor.next_seconds_between_status_checks = property(
        lambda self: self.workflow.remote_execution_settings.seconds_between_status_checks,
        lambda _self, _value: None,
    )


def _job_id(job: Any) -> str:
    names = job.wildcards_dict
    if "dataset" in names:
        return resources.conversion_id(names["dataset"])
    return f"{names['target']}/{names['job']}"


def _submit(executor: Any, info: Any, name: str, excluded: set[str]) -> str:
    submitted: list[Any] = []
    errors: list[str] = []
    executor.run_uuid = name  # which it gives to --job-name
    executor._failed_nodes = {shlex.quote(hostlist.compress(excluded))} if excluded else set()
    executor._report_job_submission_threadsafe = submitted.append
    executor._report_job_error_threadsafe = lambda _info, message: errors.append(message)
    # Through --wrap, a shell would expand any $ in the folder's path.
    executor.workflow.executor_settings.pass_command_as_script = True
    executor.run_job(info.job)
    executor._failed_nodes = set()
    if errors:
        output = re.search(r"message was '(.*?)'\.\n +sbatch call", errors[0], re.DOTALL)
        raise SlurmError(
            commands.one_line(output[1] if output else errors[0]) or "sbatch gave no answer"
        )
    info.external_jobid, info.aux = submitted[0].external_jobid, submitted[0].aux
    return str(info.external_jobid)
