"""`gresbench run`: Snakemake, in a working folder."""

import os
import runpy
import sys
from pathlib import Path
from typing import Any

from gresbench.core.errors import InputError
from gresbench.snake import internals, precheck
from gresbench.snake.driver import output
from gresbench.snake.driver.detach import run_detached
from gresbench.snake.request import read_request, with_our_executor

DETACH = "--detach"
# With these Snakemake runs no job, or needs the terminal, so its output stays where it is.
NOT_A_RUN = (
    *("archive", "cleanup_metadata", "cleanup_shadow", "conda_cleanup_envs"),
    *("conda_create_envs_only", "container_cleanup_images", "containerize", "d3dag", "dag"),
    *("debug", "delete_all_output", "delete_temp_output", "detailed_summary", "dryrun"),
    *("filegraph", "generate_unit_tests", "lint", "list_changes", "list_conda_envs"),
    *("list_input_changes", "list_params_changes", "list_rules", "list_target_rules"),
    *("list_untracked", "no_hooks", "print_compilation", "rulegraph", "summary", "touch", "unlock"),
)


def run(options: list[str]) -> int:
    command, detach = ["gresbench", "run", *options], DETACH in options
    options = [option for option in options if option != DETACH]
    arguments = internals.parse_arguments(options)
    if arguments.snakefile is None and not Path("Snakefile").exists():
        raise InputError("there is no Snakefile here; make a working folder: gresbench init DIR")
    for path in arguments.configfile or ():
        precheck.require_readable_by_snakemake(Path(path))
    request = read_request(options)
    if request.names_old_executor:
        options = with_our_executor(options)
    if arguments.executor in (None, "local") and arguments.cores is None and arguments.jobs is None:
        options = ["--cores=all", *options]
    is_a_run = not (request.only_reports or only_looks(arguments))
    if is_a_run and detach:
        return run_detached(lambda release: _snakemake(options, output.Detached(command, release)))
    if is_a_run and _is_in_a_terminal():
        return _snakemake(options, output.WithLiveView(command))
    return _snakemake(options, output.Output(command))


def only_looks(arguments: Any) -> bool:
    return any(getattr(arguments, option) for option in NOT_A_RUN)


def _is_in_a_terminal() -> bool:
    if not (os.isatty(1) and os.isatty(2)) or os.environ.get("TERM") in ("dumb", "unknown"):
        return False
    try:
        return os.tcgetpgrp(1) == os.getpgrp()  # after `&`, the view would draw over the prompt
    except OSError:  # a terminal with no job control
        return True


def _snakemake(options: list[str], destination: output.Output) -> int:
    """In this process, so that signals reach it, and the Snakefile finds `destination`."""
    output.current, sys.argv = destination, ["snakemake", *options]
    code = 1
    try:
        runpy.run_module("snakemake", run_name="__main__")
    except SystemExit as end:
        code = int(end.code or 0)
    except KeyboardInterrupt:
        code = 130
        raise
    finally:
        destination.on_exit(code)
    return code
