"""One invocation of the workflow: its plan, what is left to do, and its hooks.

Snakemake deletes outputs, so no record, download or shard is one. Rules output empty markers under
results/<run>/.work/<plan>/, and only the work that is still missing enters the DAG.
"""

import atexit
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from gresbench.config.load import Loaded, as_yaml, load
from gresbench.core import files
from gresbench.core.errors import InputError, exit_code_of, tell
from gresbench.core.jobs import RESULTS, Job
from gresbench.environments import messages, recipes
from gresbench.environments.builds import Build
from gresbench.machine.software import installed_versions
from gresbench.planning import make_plan, pending_jobs, rerun
from gresbench.planning.space import lack_of_space
from gresbench.results import plan, records
from gresbench.results.plan import Plan
from gresbench.slurm import cluster, preflight
from gresbench.slurm.dispatch import Dispatcher
from gresbench.snake import earlier_methods, internals, launch, nothing_measured
from gresbench.snake.driver import output
from gresbench.snake.driver.watch import Watch
from gresbench.snake.executor import Assignment, Executor
from gresbench.snake.failures import FailureLog
from gresbench.snake.request import Request, read_request, with_name, with_our_executor


@dataclass
class Invocation:
    """It has no plan inside a job of release 0.1.0, which parses the Snakefile to find its rule."""

    plan: Plan | None = None
    pending: list[Job] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)  # a line for each environment that jobs lack
    request: Request | None = None
    is_dated: bool = False
    _watch: Watch | None = None
    _failures: FailureLog | None = None

    @property
    def folder(self) -> Path:
        return RESULTS / (self.plan.run if self.plan else "none")

    @property
    def plan_id(self) -> str:
        return self.plan.id if self.plan else "none"

    @property
    def work(self) -> Path:
        return self.folder / ".work" / self.plan_id

    @property
    def logs(self) -> Path:
        return self.folder / "logs" / self.plan_id

    def measured(self) -> list[Path]:
        """The markers of the jobs that are left."""
        if self.plan is None:
            return []
        place = {name: "slurm" if t.partition else "here" for name, t in self.plan.targets.items()}
        return [
            self.work / place[job.target] / job.target / f"{job.name}.done" for job in self.pending
        ]

    def records(self) -> list[Path]:
        return records.paths(self.folder)

    def on_start(self, workflow: Any) -> None:
        atexit.unregister(output.current.say_last_words)  # they would bury a refusal
        _exit_on_error(lambda: self._start(workflow))
        internals.catch_scheduler_errors(workflow)

    def _start(self, workflow: Any) -> None:
        assert self.plan is not None and self.request is not None
        if self.missing:  # not refused earlier, so that --dry-run and --dag work without them
            raise InputError("\n".join(["no job was started:", *self.missing]))
        self.work.mkdir(parents=True, exist_ok=True)
        command, log = output.current.command, output.current.log_of(self.plan)
        if self.is_dated:  # `status` shows it as the way to go on, perhaps on another day
            command = with_name(command, self.request.settings, self.plan.run)
        self._watch = Watch(self.folder, self.plan, command, log)
        for problem in lack_of_space(self.plan, self.pending):
            tell(problem)  # only an estimate, and a conversion that runs out of room resumes
        packages = installed_versions()
        plan.store(replace(self.plan, packages=packages), self.folder)
        files.write_text(self.folder / "config.resolved.yaml", as_yaml(self.plan.config))
        files.write_text(self.folder / "packages.txt", rerun.requirements(packages))
        self._failures = FailureLog(self.folder, self.plan)
        if any(target.partition for target in self.plan.targets.values()):
            refused = preflight.obstacles(self.plan, self.pending, cluster.survey())
            for line in preflight.summarise(refused):
                tell(f"will not submit {line}")
            internals.lift_job_cap(workflow)
            cap, avoided = self.request.max_jobs, self.request.avoided_nodes
            dispatcher = Dispatcher(self.folder, self.plan, self.pending, refused, cap, avoided)
            on_failure = self._failures.job_failed
            Executor.assignment = Assignment(self.folder, self.plan, dispatcher, on_failure)
            self._watch.job_states = dispatcher.states
        output.current.on_start(self.folder, self.plan)

    def on_success(self) -> None:
        from gresbench.report import tables, terminal

        run = self.folder
        with self._ending([]):
            _exit_on_error(lambda: terminal.show(tables.build(run), run, run))
        atexit.register(output.current.say_last_words)

    def on_error(self) -> None:
        """The report rules wait for every job, so after a failure the report is written here."""
        from gresbench import report

        with self._ending(self.pending):
            _exit_on_error(lambda: report.rebuild(self.folder, self.folder, with_figures=True))
            for log in sorted(self.logs.rglob("*.log")):
                if log.name == output.LOG_NAME:  # what it holds has been said
                    continue
                for message in re.findall(r"(?m)^gresbench: .*", log.read_text(errors="replace")):
                    print(f"{message} ({log})", file=sys.stderr)

    @contextmanager
    def _ending(self, unfinished: list[Job]) -> Iterator[None]:
        """The run counts as running until its report is written."""
        assert self._watch is not None and self._failures is not None
        self._watch.wind_up()
        self._failures.close(unfinished)
        output.current.on_summary()
        try:
            yield
        finally:
            self._watch.close()


def begin(workflow: Any) -> Invocation:
    invocation = Invocation()
    if internals.is_main_process(workflow):
        output.current.on_plan()
        _exit_on_error(lambda: _plan(invocation, read_request(sys.argv[1:])))
    return invocation


def config_of(request: Request) -> Loaded:
    # Not the `configfile:` directive, which would merge config.yaml into the user's own file.
    return load(request.config_files or [Path("config.yaml")], request.overrides, request.profiles)


def _plan(invocation: Invocation, request: Request) -> None:
    if request.names_old_executor and not request.dry_run:  # Snakemake has chosen it by now
        options = with_our_executor(sys.argv[1:])
        if request.changes_folder:  # back to where the command line's paths start
            os.chdir(os.environ.get("PWD", os.curdir))
        os.execv(sys.executable, [sys.executable, "-m", "snakemake", *options])
    invocation.request, loaded = request, config_of(request)
    invocation.is_dated = loaded.is_dated
    if request.only_reports:  # of the run as it stands, finished or not, and with or without SLURM
        invocation.plan = plan.latest(RESULTS / loaded.config.name)
        if invocation.plan is None:
            raise InputError(f"there is no run '{loaded.config.name}' to report on yet")
        return
    wanted = make_plan(loaded, on_slurm=request.on_slurm, deployment=request.deployment)
    folder = RESULTS / wanted.run
    attempts = records.read_run(folder)
    invocation.pending = pending_jobs(wanted, attempts)
    previous = plan.latest(folder)
    # A new id makes new markers, so the tables are rebuilt even if only the plan has changed.
    unchanged = wanted == previous and not invocation.pending
    invocation.plan = previous if unchanged else wanted.following(previous)
    status = f"{len(invocation.pending)} of {len(wanted.jobs)} jobs to run; results are in {folder}"
    needed = wanted.environments_for(invocation.pending)
    invocation.missing = messages.problems(needed, request.install_command)
    notes = [*wanted.notes, *messages.notes(needed, request.install_command)]
    notes += earlier_methods.notes(wanted, attempts)
    for line in (*notes, *(invocation.missing if request.dry_run else ()), status):
        tell(line)
    for chosen in needed:
        if chosen.kind == "conda" and chosen.build:
            recipes.write_conda_file(Build(chosen.framework, chosen.build))
    if not (invocation.pending or launch.only_looks(internals.parse_arguments(sys.argv[1:]))):
        shown = [records.counted(attempts[key]) for job in wanted.jobs.values() for key in job.keys]
        output.current.last_words = nothing_measured.message(
            wanted, folder, shown, is_dated=loaded.is_dated
        )
        atexit.register(output.current.say_last_words)  # with no job, Snakemake calls no hook


def _exit_on_error(action: Callable[[], None]) -> None:
    if code := exit_code_of(action):
        sys.exit(code)
