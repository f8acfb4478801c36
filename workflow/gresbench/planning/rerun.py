"""Repeating a run elsewhere or later: `gresbench init --from`, and how a plan differs from it."""

from dataclasses import asdict, dataclass, field, replace
from operator import attrgetter
from pathlib import Path
from typing import Any

from gresbench import __version__, bundle, suites
from gresbench.config.load import as_yaml, validate
from gresbench.core import files
from gresbench.core.errors import InputError
from gresbench.core.plurals import counted
from gresbench.core.record import Record
from gresbench.machine.software import installed_versions
from gresbench.planning import rerun_targets
from gresbench.planning.datasets import fingerprint
from gresbench.results import plan, records
from gresbench.results.plan import Plan
from gresbench.suites.planning import planning_of

FORMAT_VERSION = 1
ORIGIN, REQUIREMENTS = "origin.json", "requirements.txt"
_EXAMPLES = 3
_NAMED_FIRST = ("gresbench", "tensorflow ", "torch ", "keras", "nvidia")
_HEADER = """\
# Repeats the run '{run}'. `gresbench plan` says where it would differ.
# On other hardware, remove `targets`, or give each new one only its `partition` and `gpu_type`.
# They then get the old device counts, nodes, CPUs and memory. Rename or remove any
# `reference_target`, and any `only_targets` under `benchmarks`.
# At another site, also change `data_dir` and each data set's `source`.
"""


@dataclass(frozen=True)
class Origin:
    """What a run measured, and with what."""

    run: str
    preset: str | None
    cases: dict[str, str]  # names by id
    packages: dict[str, str]
    fingerprints: dict[str, str]  # by data set
    # Their shapes, the reference first. Earlier releases did not store them.
    targets: dict[str, dict[str, Any]] = field(default_factory=dict)

    def preset_of(self, rerun: Plan) -> str | None:
        """A smoke test is still one when its benchmarks are spelled out."""
        return self.preset if self.cases.keys() & rerun.cases.keys() else None


def requirements(packages: dict[str, str]) -> str:
    return "".join(f"{name}=={version}\n" for name, version in packages.items())


def read(path: Path) -> Origin:
    try:
        origin = Origin(**files.read_stored(path, FORMAT_VERSION))
    except OSError as error:
        raise InputError(f"rerun_of: cannot read {path}: {error.strerror}") from None
    except TypeError as error:
        raise files.damaged(path, error) from None
    checked = validate({"targets": origin.targets or None}, str(path)).config.targets or {}
    shapes = {name: target.model_dump(exclude_none=True) for name, target in checked.items()}
    return replace(origin, targets=shapes)


def set_up(folder: Path, run: Path) -> list[str]:
    """Make a working folder from a run's records/ alone. Returns what its user must know."""
    latest = plan.latest(run)
    if latest is None:
        raise InputError(f"{run} has no records/plans/; name a run's folder, such as results/NAME")
    attempts = map(records.counted, records.read_run(run).values())
    measured = sorted(filter(attrgetter("result"), attempts), key=attrgetter("attempt"))
    origin = _origin(measured, latest)
    bundle.init(folder, also=(ORIGIN, REQUIREMENTS))
    config, notes = _config(latest, run)
    files.write_text(folder / "config.yaml", _HEADER.format(run=latest.run) + as_yaml(config))
    files.write_json(folder / ORIGIN, {"format_version": FORMAT_VERSION, **asdict(origin)})
    pins = {name: version for name, version in origin.packages.items() if name != "gresbench"}
    files.write_text(folder / REQUIREMENTS, requirements(pins))
    return [*notes, *_left_behind(measured, latest), *_other_packages(origin)]


def _left_behind(measured: list[Record], latest: Plan) -> list[str]:
    planned = {(job.target, case_id) for job in latest.jobs.values() for case_id in job.case_ids}
    lost = {
        f"{record.case.name} on {record.target.name}"
        for record in measured
        if (record.target.name, record.case.id) not in planned
    }
    said = f"config.yaml is the run's last, and lacks {counted(len(lost), 'measured case')}"
    return [f"{said}: {_first_few(sorted(lost))}; add what you want to repeat"] if lost else []


def _origin(measured: list[Record], latest: Plan) -> Origin:
    # The packages that measured, if every job had the same. Otherwise those that planned.
    # Those of `gresbench install` are left out: it builds them again, and not in this Python.
    built = {
        (chosen.target, chosen.framework)
        for chosen in latest.environments
        if chosen.kind == "venv" and not chosen.passed_over
    }
    seen = [
        record.software["packages"]
        for record in measured
        if record.software and (record.target.name, record.case.framework) not in built
        if not suites.has_part(record.case.suite, "program")
    ]
    packages = seen[0] if seen and all(other == seen[0] for other in seen) else latest.packages
    version = measured[-1].gresbench_version if measured else latest.packages.get("gresbench")
    names = sorted(latest.targets, key=lambda name: name != latest.config.get("reference_target"))
    return Origin(
        run=latest.run,
        preset=latest.preset,
        cases={case_id: case.name for case_id, case in latest.cases.items()},
        packages=packages | ({"gresbench": version} if version else {}),
        fingerprints={
            record.case.data: record.dataset["fingerprint"]
            for record in measured
            if record.dataset and record.dataset["fingerprint"]
        },
        targets={name: rerun_targets.shape_of(latest.targets[name]) for name in names},
    )


def _config(latest: Plan, run: Path) -> tuple[dict[str, Any], list[str]]:
    """The run's config, with paths that work from the new folder, and what the user must fix."""
    config: dict[str, Any] = dict(latest.config, name=f"{latest.run[:90]}-rerun", rerun_of=ORIGIN)
    for key in ("same_hosts_as", "published"):
        config.pop(key, None)
    home = run.resolve().parent.parent  # the working folder, unless the run has been moved
    notes = []
    if (data := home / config["data_dir"]).is_dir():
        config["data_dir"] = str(data)
    for name, given in config.get("datasets", {}).items():
        if name in latest.datasets:
            given["source"] = latest.datasets[name].source
    for entry in config["benchmarks"]:
        notes += planning_of(entry["suite"]).relocate(entry, home)
    return config, notes


def differences(origin: Origin, rerun: Plan) -> list[str]:
    notes: list[str] = []
    for target in rerun.targets.values() if origin.targets else ():
        notes += rerun_targets.notes(origin.run, origin.targets, target)
    if lost := [name for case_id, name in origin.cases.items() if case_id not in rerun.cases]:
        notes.append(
            f"the plan lacks {counted(len(lost), 'case')} of '{origin.run}': {_first_few(lost)}"
        )
    for name, dataset in rerun.datasets.items():
        before, now = origin.fingerprints.get(name), fingerprint(dataset)
        if before and now is None:
            notes.append(
                f"{name} is not converted yet; in '{origin.run}' its fingerprint was {before}"
            )
        elif before and now != before:
            notes.append(
                f"{name} is not the data of '{origin.run}': fingerprint {now}, not {before}"
            )
    if any(chosen.kind == "own" or chosen.passed_over for chosen in rerun.environments):
        notes += _other_packages(origin)
    return notes


def _other_packages(origin: Origin) -> list[str]:
    here = installed_versions() | {"gresbench": __version__}
    changed = [
        f"{name} {here.get(name, 'absent')} (was {version})"
        for name, version in origin.packages.items()
        if here.get(name) != version and name != "pip"
    ]
    changed.sort(key=lambda text: not text.startswith(_NAMED_FIRST))
    fix = f"`pip install -r {REQUIREMENTS}` restores all but gresbench's own"
    count = f"{counted(len(changed), 'package')} changed since '{origin.run}'"
    return [f"{count}: {_first_few(changed)}; {fix}"] if changed else []


def _first_few(items: list[str]) -> str:
    return ", ".join(items[:_EXAMPLES]) + (", ..." if len(items) > _EXAMPLES else "")
