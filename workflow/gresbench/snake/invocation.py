"""One invocation of the workflow: its plan, what is left to do, and its hooks.

Snakemake deletes outputs, so no record, download or shard is one. Rules output empty markers under
results/<run>/.work/<plan>/, and only the work that is still missing enters the DAG.
"""

import re
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any

import yaml

from gresbench import files, plan, records
from gresbench.config.load import load
from gresbench.errors import InputError, exit_code_of
from gresbench.hardware.software import installed_versions
from gresbench.plan import Job, Plan
from gresbench.planner import make_plan, pending_jobs
from gresbench.snake import internals

RESULTS = Path("results")


@dataclass
class Invocation:
    """In a SLURM job, which parses the Snakefile only to find its own rule, it has no plan."""

    plan: Plan | None = None
    pending: list[Job] = field(default_factory=list)
    _lock: IO[bytes] | None = None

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

    def on_start(self) -> None:
        _exit_on_error(self._start)

    def _start(self) -> None:
        assert self.plan is not None
        self.work.mkdir(parents=True, exist_ok=True)
        # Snakemake's own lock outlives a kill and then blocks the next run. This one does not.
        self._lock = files.lock(self.work.parent / "lock", wait=False)
        if self._lock is None:
            raise InputError(f"another invocation is working on {self.folder}; wait for it to end")
        packages = installed_versions()
        plan.store(replace(self.plan, packages=packages), self.folder)
        resolved = yaml.safe_dump(self.plan.config, sort_keys=False, default_flow_style=None)
        files.write_text(self.folder / "config.resolved.yaml", resolved)
        pins = "".join(f"{name}=={version}\n" for name, version in packages.items())
        files.write_text(self.folder / "packages.txt", pins)

    def on_success(self) -> None:
        from gresbench.report import tables, terminal

        _exit_on_error(lambda: terminal.show(tables.build(self.folder), self.folder, self.folder))

    def on_error(self) -> None:
        """The report rules wait for every job, so after a failure the report is written here."""
        from gresbench import report

        _exit_on_error(lambda: report.rebuild(self.folder, self.folder, with_figures=True))
        for log in sorted(self.logs.rglob("*.log")):
            for message in re.findall(r"(?m)^gresbench: .*", log.read_text(errors="replace")):
                print(f"{message} ({log})", file=sys.stderr)


def begin(workflow: Any) -> Invocation:
    internals.quote_interpreter()
    invocation = Invocation()
    if internals.is_main_process(workflow):
        _exit_on_error(lambda: _plan(invocation, internals.take_request(workflow)))
    return invocation


def _plan(invocation: Invocation, request: internals.Request) -> None:
    # Not the `configfile:` directive, which would merge config.yaml into the user's own file.
    loaded = load(request.config_files or [Path("config.yaml")], request.overrides)
    wanted = make_plan(loaded, on_slurm=request.on_slurm)
    folder = RESULTS / wanted.run
    invocation.pending = pending_jobs(wanted, records.read_run(folder))
    previous = plan.latest(folder)
    # A new id makes new markers, so the tables are rebuilt even if only the plan has changed.
    unchanged = wanted == previous and not invocation.pending
    invocation.plan = previous if unchanged else wanted.following(previous)
    status = f"{len(invocation.pending)} of {len(wanted.jobs)} jobs to run; results are in {folder}"
    for line in (*wanted.notes, status):
        print(f"gresbench: {line}", file=sys.stderr)


def _exit_on_error(action: Any) -> None:
    if code := exit_code_of(action):
        sys.exit(code)
