"""The command that starts a case's workers: on its nodes, with its modules, in its Python.

The job itself stays outside any container, where SLURM's commands work. So does the worker of a
case that runs a program: only the program gets the modules, the container and the Python.
"""

import csv
import io
import os
import shlex
import sys
from dataclasses import replace
from pathlib import Path

from gresbench.core.case import NO_FRAMEWORK, Case
from gresbench.core.errors import CaseError
from gresbench.core.jobs import RESULTS, Target, overridden
from gresbench.core.program import Surroundings
from gresbench.measure import caches
from gresbench.results.plan import Plan

BOOT = Path(__file__).with_name("boot.py")
# Its arguments are the modules, --, and the command. None of them is read as code.
_WITH_MODULES = """\
type module >/dev/null 2>&1 || source /etc/profile
while [[ $1 != -- ]]; do
    module load "$1" || { echo "gresbench: the module $1 did not load" >&2; exit 1; }
    shift
done
shift
exec "$@"
"""


def command(plan: Plan, target: Target, case: Case, folder: Path) -> list[str]:
    target = target.for_framework(case.framework)
    arguments = [str(BOOT), str(folder.absolute())]
    if case.program:
        arguments = [sys.executable, *arguments]
    else:
        wrapper = _wrapper(plan, target, case, Path.cwd(), folder)
        arguments = [*wrapper, _python(plan, target, case), *arguments]
    if case.nodes > 1:
        arguments = [*_srun(target, case), *arguments]
    return arguments


def surroundings(plan: Plan, target: Target, case: Case) -> Surroundings | None:
    """Of a case's program. Its own keys replace the target's, as a framework's do."""
    if (program := case.program) is None:
        return None
    base = Path(program.get("base_dir", "")).absolute()
    own = {key: v for key, v in program.items() if key in ("modules", "python", "container")}
    target = replace(target.for_framework(case.framework), **overridden(own))
    if container := target.container:
        container = str(base / container if "container" in own else Path(container).absolute())
    python = target.python
    if python and "/" in python:
        python = str(base / python)
    has_framework = case.framework != NO_FRAMEWORK
    if has_framework and not (python or container):
        python = _python(plan, target, case)
    workdir = base / program.get("workdir", "")
    wrapper = _wrapper(plan, replace(target, container=container), case, workdir, base)
    isolated = bool(container) or (has_framework and plan.conda)
    return Surroundings(str(workdir), wrapper, python, container, isolated)


def _wrapper(plan: Plan, target: Target, case: Case, workdir: Path, folder: Path) -> list[str]:
    """Runs what follows it with the target's modules, and in its container."""
    if not target.container:
        return with_modules(target.modules, [])
    apptainer = _apptainer(plan, target, case, workdir, folder)
    return with_modules(target.modules, [*apptainer, target.container])


def with_modules(modules: list[str], arguments: list[str]) -> list[str]:
    if not modules:
        return arguments
    return ["bash", "-c", _WITH_MODULES, "modules", *modules, "--", *arguments]


def environment(plan: Plan, target: Target, case: Case) -> dict[str, str]:
    variables = dict(os.environ)
    if not case.program and (plan.conda or target.for_framework(case.framework).container):
        variables["PYTHONNOUSERSITE"] = "1"  # or ~/.local would hide the pinned packages
    if case.nodes > 1:  # a rank would look for the other ranks through a site's web proxy
        variables = {k: v for k, v in variables.items() if not k.lower().endswith("_proxy")}
    return variables


def _python(plan: Plan, target: Target, case: Case) -> str:
    if target.python or target.container:
        return target.python or "python3"
    chosen = plan.environment_of(target.name, case.framework)
    if chosen and chosen.path and chosen.kind == "venv" and not chosen.passed_over:
        python = Path(chosen.path, "bin", "python")
        if not python.exists():
            raise CaseError(
                "failed",
                f"{python} is not on this node; keep the environments in a folder that the nodes "
                "share, and run `gresbench install`",
            )
        return str(python)
    if not plan.conda:
        return sys.executable
    if "CONDA_PREFIX" not in os.environ:
        raise CaseError("failed", "--sdm conda was asked for, but no conda environment is active")
    return str(Path(os.environ["CONDA_PREFIX"], "bin", "python"))


def _srun(target: Target, case: Case) -> list[str]:
    return [
        *("srun", f"--nodes={case.nodes}", f"--ntasks={case.nodes}", "--ntasks-per-node=1"),
        f"--cpus-per-task={(target.cpus_per_device or 1) * case.devices_per_node}",
        *("--kill-on-bad-exit=1", "--export=ALL", "--mpi=none", "--label"),
    ]


def _apptainer(plan: Plan, target: Target, case: Case, workdir: Path, folder: Path) -> list[str]:
    arguments = ["apptainer", "exec", "--pwd", str(workdir)]
    if target.device_kind == "gpu":
        arguments.append("--rocm" if Path("/dev/kfd").exists() else "--nv")
    if case.train_dir:
        Path(case.train_dir).mkdir(parents=True, exist_ok=True)
    dataset = plan.dataset_of(case)
    needed = [
        *(workdir, BOOT.resolve().parent.parent, folder.resolve(), case.train_dir),
        caches.folder_of(RESULTS / plan.run).parent,
        *((dataset.folder, dataset.source) if dataset else ()),
        case.definition_file and Path(case.definition_file).parent,
        target.stage_to and os.path.expandvars(target.stage_to),
        case.folder and os.path.expandvars(os.path.expanduser(case.folder)),  # noqa: PTH111
    ]
    # A link out of the working folder, as to scratch, must lead somewhere inside too.
    for path in dict.fromkeys(Path(place).resolve() for place in needed if place):
        if path.exists():
            line = io.StringIO()
            csv.writer(line, lineterminator="").writerow(
                ["type=bind", f"src={path}", f"dst={path}"]
            )
            arguments += ["--mount", line.getvalue()]
    return [*arguments, *shlex.split(plan.apptainer_args)]
