"""The self-test from start to end: plan, measure, judge, store and print."""

import sys
import textwrap
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import chdir
from dataclasses import asdict
from pathlib import Path

from gresbench.core import files
from gresbench.core.errors import InputError
from gresbench.core.jobs import RESULTS, Target
from gresbench.core.plurals import counted
from gresbench.results import plan as stored_plans
from gresbench.results.plan import Plan
from gresbench.selftest.evidence import Evidence
from gresbench.selftest.observe import observe
from gresbench.selftest.plan import make_plan
from gresbench.selftest.target import FindPython, choose_framework, this_machine
from gresbench.selftest.verdicts import CHECKS, Verdict, judge

FORMAT_VERSION = 1
VERDICTS = "selftest.json"
_COLUMNS = 100


def main(wanted: str | None, output: Path | None, find_python: FindPython = lambda _: None) -> int:
    began = time.monotonic()
    framework, python = choose_framework(wanted, find_python)
    run = output or RESULTS / time.strftime("selftest-%Y%m%d-%H%M%S")
    if (run / "records").exists():  # whose cases would pass without being measured again
        raise InputError(f"--output: {run} is a run already; name a new folder")
    files.make_writable_folder(run, "--output")
    target = this_machine(framework, python)
    print(f"Testing {framework} on {_devices(target)}, in {python or sys.executable}", flush=True)
    plan = make_plan(run.resolve().name, target, framework)
    stored_plans.store(plan, run)
    evidence = _observe(run, plan)
    verdicts = [judge(check, evidence) for check in CHECKS]
    passed = all(verdict.status != "failed" for verdict in verdicts)
    seconds = time.monotonic() - began
    environments = (record.environment for record in evidence.records if record.environment)
    stored = {
        "format_version": FORMAT_VERSION,
        "passed": passed,
        "framework": framework,
        "device_kind": target.device_kind,
        "devices": max(target.devices_per_node),
        "environment": next(environments, None),
        "seconds": round(seconds, 1),
        "checks": list(map(asdict, verdicts)),
    }
    files.write_json(run / VERDICTS, stored)
    _print(verdicts, target, seconds, run)
    return 0 if passed else 1


def _observe(run: Path, plan: Plan) -> Evidence:
    if len(str(run).split()) == 1:
        return observe(run, plan)
    with chdir(run):  # the run's path goes into a compiler's flags, which a space would split
        return observe(Path(), plan)


def _devices(target: Target) -> str:
    noun = "GPU" if target.device_kind == "gpu" else "CPU device"
    return counted(max(target.devices_per_node), noun)


def _print(verdicts: Sequence[Verdict], target: Target, seconds: float, run: Path) -> None:
    print()
    for verdict in verdicts:
        status = verdict.status.upper() if verdict.status == "failed" else verdict.status
        head = f"{status:8} {verdict.check:14} "
        lines = textwrap.wrap(verdict.message, _COLUMNS - len(head), break_long_words=False)
        print(head + f"\n{' ' * len(head)}".join(lines))
    counts = Counter(verdict.status for verdict in verdicts)
    tally = ", ".join(f"{counts[status]} {status}" for status in ("passed", "failed", "skipped"))
    print(f"\n{tally}, on {_devices(target)}, in {seconds:.0f} s.")
    if target.device_kind != "gpu":
        print("No GPU was found, so this says nothing about GPUs.")
    print(f"The verdicts are in {run / VERDICTS}. `gresbench report` opens its folder.")
