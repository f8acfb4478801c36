"""Made-up targets and plans, for the tests of the llm suite's planning."""

from gresbench.config.load import validate
from gresbench.planning import make_plan
from gresbench.results import plan as plans
from helpers import cases_of


def gpus(name, *counts, **more):
    return {"partition": "gpu", "gpu_type": name, "devices_per_node": list(counts or [1])} | more


def planned(benchmarks, more=None, **targets):
    if isinstance(benchmarks, dict):
        benchmarks = [{"suite": "llm"} | benchmarks]
    config = {"name": "now", "targets": targets, "benchmarks": benchmarks} | (more or {})
    return make_plan(validate(config, "config.yaml"), on_slurm=True, survey=list)


def queued(plan, target):
    ids = (key for job in plan.jobs.values() if job.target == target for key in job.case_ids)
    return [plan.cases[case_id] for case_id in dict.fromkeys(ids)]


def llm_cases(devices=1, **entry):
    return cases_of({"suite": "llm", "model": "llama_tiny"} | entry, devices=devices)


def stored(plan, folder):
    plans.store(plan.following(plans.latest(folder)), folder)
