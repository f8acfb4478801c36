"""What Snakemake's command line and its profiles ask for."""

import math
import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gresbench.core.errors import InputError
from gresbench.planning.environments import Deployment
from gresbench.slurm import hostlist
from gresbench.snake import internals

# Released profiles have `executor: slurm`. Its plugin is installed only so that they parse.
_FOR_SLURM = ("gresbench", "slurm")
# Those of its options that would make jobs differ from the plan, and what to do instead.
_REFUSED = {
    "slurm_array_jobs": "gives every job the first one's GPUs; leave it out",
    "slurm_qos": "would not be checked or recorded; use `target_defaults: {qos: NAME}`",
    "slurm_reservation": "would not be checked; use `target_defaults: {reservation: NAME}`",
    "slurm_requeue": "would start a job again in silence; leave it out",
}


@dataclass(frozen=True)
class Request:
    config_files: list[Path]
    overrides: dict[str, Any]
    profiles: list[Path]  # their files
    on_slurm: bool
    deployment: Deployment
    only_reports: bool  # --report, which runs no job
    dry_run: bool
    install_command: str  # the `gresbench install` that makes the same plan
    max_jobs: float
    avoided_nodes: list[str]
    names_old_executor: bool
    changes_folder: bool  # --directory
    settings: list[str]  # of --config, or else of a profile's `config`


def read_request(command_line: list[str]) -> Request:
    arguments = internals.parse_arguments(command_line)
    for option, why in _REFUSED.items():
        value = getattr(arguments, option)
        if isinstance(value, str) or value is True:
            raise InputError(f"--{option.replace('_', '-')} {why}")
    if {"measure_on_slurm", "convert", "stage"} & set(arguments.set_resources or ()):
        raise InputError("--set-resources has no effect; the config says what jobs ask for")
    for setting in arguments.config or ():
        if not re.match(r"[A-Za-z_][\w-]*=", setting):
            raise InputError(f"--config takes KEY=VALUE, not '{setting}'")
    methods = {method.name for method in arguments.software_deployment_method or ()}
    conda = "CONDA" in methods or arguments.use_conda
    apptainer = "APPTAINER" in methods or arguments.use_apptainer
    if conda and apptainer:
        raise InputError("--sdm takes conda or apptainer here, not both")
    overrides = internals.parse_config(arguments.config)
    overrides.pop("site", None)  # a profile's, which is read from its file
    deployment = Deployment(conda, apptainer, arguments.apptainer_args or "")
    return Request(
        config_files=[Path(path) for path in arguments.configfile or ()],
        overrides=overrides,
        profiles=[internals.profile_file(name) for name in arguments.profile or ()],
        on_slurm=arguments.executor in _FOR_SLURM,
        deployment=deployment,
        only_reports=bool(arguments.report or arguments.reporter)
        and not arguments.report_after_run,
        dry_run=arguments.dryrun,
        install_command=_install_command(arguments, deployment),
        max_jobs=int(arguments.jobs) if str(arguments.jobs).isdecimal() else math.inf,
        avoided_nodes=_avoided_nodes(arguments),
        names_old_executor=arguments.executor == "slurm",
        changes_folder=arguments.directory is not None,
        settings=_settings(arguments),
    )


def with_our_executor(command_line: list[str]) -> list[str]:
    return _with_options(command_line, "--executor=gresbench")


def with_name(command: str, settings: list[str], name: str) -> str:
    """The same command for the run of that name, whatever the day.

    Snakemake takes only the last --config, and then ignores a profile's, so it repeats `settings`.
    """
    words, setting = shlex.split(command), f"name={name}"
    if typed := [text for text in settings if text.startswith("name=") and text in words]:
        return shlex.join(setting if word in typed else word for word in words)
    others = [text for text in settings if not text.startswith("name=")]
    return shlex.join(_with_options(words, "--config", *others, setting))


def _with_options(command_line: list[str], *options: str) -> list[str]:
    end = command_line.index("--") if "--" in command_line else len(command_line)
    return [*command_line[:end], *options, *command_line[end:]]


def _settings(arguments: Any) -> list[str]:
    return [text for text in arguments.config or () if not text.startswith("site=")]


def _avoided_nodes(arguments: Any) -> list[str]:
    given = arguments.slurm_exclude_failed_nodes  # a plugin's unset option is not None
    try:
        return hostlist.expand(given) if isinstance(given, str) else []
    except ValueError as error:
        raise InputError(f"--slurm-exclude-failed-nodes: {error}") from None


def _install_command(arguments: Any, deployment: Deployment) -> str:
    words = ["gresbench", "install"]
    if arguments.configfile:
        words += ["--configfile", *map(str, arguments.configfile)]
    if settings := _settings(arguments):
        words += ["--config", *settings]
    for profile in arguments.profile or ():
        words += ["--profile", str(profile)]
    if arguments.executor in _FOR_SLURM and not arguments.profile:
        words += ["--executor", arguments.executor]
    if deployment.apptainer:
        words += ["--sdm", "apptainer"]
    return shlex.join(words)
