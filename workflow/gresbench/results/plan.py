"""A plan: the targets, cases and jobs of one invocation. Jobs read it instead of the config."""

import re
import secrets
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, TypedDict

from gresbench.core import files, shapes
from gresbench.core.case import Case
from gresbench.core.errors import DamagedFile
from gresbench.core.jobs import SETUP_MINUTES, EnvironmentChoice, Job, Target, TooLarge
from gresbench.data.sources import Dataset
from gresbench.machine.published import Published
from gresbench.results import damage, formats, plausibility
from gresbench.results.damage import OnDamage

FORMAT_VERSION = 7  # formats.py reads the earlier ones
_ID = re.compile(r"[0-9]+-\w{4}")


@dataclass(frozen=True)
class Plan:
    run: str
    preset: str | None
    targets: dict[str, Target]
    datasets: dict[str, Dataset]
    cases: dict[str, Case]
    jobs: dict[str, Job]  # by target/name
    notes: list[str] = field(compare=False)
    config: dict[str, Any]  # with presets and this machine's devices spelled out
    discovered: dict[str, Any] = field(default_factory=dict)  # `targets`, as sinfo gave them
    conda: bool = False  # --sdm conda
    apptainer_args: str = ""
    environments: list[EnvironmentChoice] = field(default_factory=list)
    too_large: list[TooLarge] = field(default_factory=list)
    published: list[Published] = field(default_factory=list)  # the site's own reference results
    # Two invocations that intend the same have equal plans.
    id: str = field(default="", compare=False)
    packages: dict[str, str] = field(default_factory=dict, compare=False)

    def job(self, target: str, name: str) -> Job:
        return self.jobs[f"{target}/{name}"]

    def framework_of(self, job: Job) -> str:
        """A job's cases all have the same."""
        return self.cases[job.case_ids[0]].framework

    def environment_of(self, target: str, framework: str) -> EnvironmentChoice | None:
        """None in the plans of releases that built no environments."""
        wanted = (target, framework)
        return next((e for e in self.environments if (e.target, e.framework) == wanted), None)

    def environments_for(self, jobs: list[Job]) -> list[EnvironmentChoice]:
        used = {(job.target, self.framework_of(job)) for job in jobs}
        return [chosen for chosen in self.environments if (chosen.target, chosen.framework) in used]

    def dataset_of(self, case: Case) -> Dataset | None:
        return self.datasets[case.dataset] if case.dataset else None

    def time_limit(self, job: Job) -> int | None:
        """In minutes. A job on this machine has none unless its target sets one."""
        target = self.targets[job.target]
        if target.time_limit is None and target.partition is not None:
            return SETUP_MINUTES + job.minutes_per_case * len(job.keys)
        return target.time_limit

    def datasets_to_prepare(self, job: Job) -> list[Dataset]:
        names = {name for case_id in job.case_ids if (name := self.cases[case_id].dataset)}
        return [
            self.datasets[name] for name in sorted(names) if not self.datasets[name].is_converted
        ]

    def following(self, previous: "Plan | None") -> "Plan":
        """This plan, with an id that sorts after the previous one's and is never used twice."""
        number = _number(previous.id) + 1 if previous else 1
        return replace(self, id=f"{number:03d}-{secrets.token_hex(2)}")


def _number(plan_id: str) -> int:
    return int(plan_id.partition("-")[0])


def _path(run: Path, plan_id: str) -> Path:
    return run / "records" / "plans" / f"{plan_id}.json"


def store(plan: Plan, run: Path) -> None:
    if not _path(run, plan.id).exists():
        files.write_stored(_path(run, plan.id), FORMAT_VERSION, asdict(plan), overwrite=False)


def load(run: Path, plan_id: str) -> Plan:
    path = _path(run, plan_id)
    stored, version = files.read_versioned(path, FORMAT_VERSION, formats.FIRST_WITH_CHECKSUM)
    with files.reading(path):
        parts: dict[str, Any] = {
            "targets": {key: Target(**value) for key, value in stored["targets"].items()},
            "datasets": {key: Dataset(**value) for key, value in stored["datasets"].items()},
            "cases": {
                key: formats.case_from(value, version) for key, value in stored["cases"].items()
            },
            "jobs": {key: Job(**value) for key, value in stored["jobs"].items()},
            "environments": [EnvironmentChoice(**each) for each in stored.get("environments", ())],
            "too_large": [TooLarge(**each) for each in stored.get("too_large", ())],
            "published": [Published(**each) for each in stored.get("published", ())],
        }
        plan = Plan(**stored | parts)
        if version < formats.FIRST_WITH_CHECKSUM:
            _check_old(plan)
    if plan.id != plan_id:
        raise damage.misnamed(path)
    return plan


class _Settings(TypedDict):
    """Those of the config that the report and the gates take from a plan."""

    margin: float | None
    reference_target: str | None
    cost_unit: str | None


def _check_old(plan: Plan) -> None:
    shapes.require(plan, Plan)
    shapes.require(plan.config, _Settings)
    if not 0 <= (margin := plan.config.get("margin") or 0) < 1:
        raise ValueError(f"its margin is {margin}")
    for case in plan.cases.values():
        plausibility.check_case(case)
    for name, job in plan.jobs.items():
        if name != job.id or job.target not in plan.targets or {*job.case_ids} - plan.cases.keys():
            raise ValueError(f"its job {name} does not fit its targets and cases")
    if plan.too_large:
        raise ValueError("its format had no `too_large`")


def latest(run: Path, on_damage: OnDamage | None = None) -> Plan | None:
    """Given `on_damage`, the latest that is sound. Otherwise it is an error if that one is not."""
    on_stray, ids = on_damage or damage.warn, []
    for path in damage.stored_files(run / "records" / "plans", on_stray):
        if _ID.fullmatch(path.stem) and path == _path(run, path.stem):
            ids.append(path.stem)
        else:
            on_stray(DamagedFile(path, "no plan has such a name; it may be a stray copy"))
    for plan_id in sorted(ids, key=_number, reverse=True):
        try:
            return load(run, plan_id)
        except DamagedFile as error:
            if on_damage is None:
                raise
            on_damage(error)
    return None
