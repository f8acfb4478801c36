"""Config entries of the command suite, and ways to measure them."""

from pathlib import Path

from gresbench.measure.job import run_job
from gresbench.results import plan, records
from helpers import plan_of

RATE = r"rate: ([\d.]+)"
ENTRY = {"suite": "command", "model": "m", "command": ["prog"], "metric": RATE, "unit": "it/s"}


def shell(script, **more):
    return ENTRY | {"command": ["sh", "-c", script]} | more


def stored_plan(*entries, name="x", repeats=1, **target):
    target = {"device_kind": "cpu", "devices_per_node": 1} | target
    made = plan_of(name=name, repeats=repeats, targets={"t": target}, benchmarks=list(entries))
    plan.store(made := made.following(None), Path("results", name))
    return made


def records_of(made):
    run = Path("results", made.run)
    for job in made.jobs.values():
        run_job(run, made, job)
    found = (record for attempts in records.read_run(run).values() for record in attempts)
    return sorted(found, key=lambda record: record.attempt)


def measure(*entries, **settings):
    return records_of(stored_plan(*entries, **settings))
