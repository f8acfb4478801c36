"""The self-test's cases and jobs. They need no config, and so no pydantic."""

from typing import Any

from gresbench.core.case import CEILING, SYNTHETIC, Case, Options, make_case
from gresbench.core.jobs import Job, Target
from gresbench.core.step_options import StepOptions
from gresbench.machine.software import installed_versions
from gresbench.results.plan import Plan
from gresbench.suites.hardware import catalog as hardware
from gresbench.suites.hardware.options import HardwareOptions
from gresbench.suites.selftest import catalog

PRECISIONS = ("fp32", "tf32", "fp16", "bf16")
_TRAINING_BATCH = {"gpu": 512, "cpu": 2}  # enough to keep a GPU busy
_CEILING_STEPS = {"gpu": 40, "cpu": 5}


def make_plan(name: str, target: Target, framework: str) -> Plan:
    kind, devices = target.device_kind, max(target.devices_per_node)
    once = Options(warmup_steps=0, steps=1)
    load = _case(framework, catalog.LOAD, "GFLOP/s", Options(warmup_steps=10))
    exhaustion = _case(framework, catalog.EXHAUSTION, "steps/s", once)
    rounding = [
        _case(framework, catalog.ROUNDING, "steps/s", once, precision=each) for each in PRECISIONS
    ]
    ceilings = _ceilings(framework, kind)
    replicas = _case(
        *(framework, catalog.REPLICAS, "images/s", StepOptions(warmup_steps=2, weight_decay=0.0)),
        mode="training",
        # So that the loss scale runs too, which on a GPU is other code than on a CPU.
        precision="fp16" if (framework, kind) == ("pytorch", "gpu") else "fp32",
        batch_size=_TRAINING_BATCH[kind],
        devices=devices,
    )

    def job(job_name: str, cases: list[Case], held: int = 1, *, each_device: bool = False) -> Job:
        ids = [case.id for case in cases]
        return Job(target.name, job_name, 1, held, ids, each_device=each_device)

    loaded = devices if kind == "gpu" else 1
    jobs = [
        job("load", [load], loaded, each_device=loaded > 1),
        job("rounding", [exhaustion, *rounding]),  # so that a case follows the one that must fail
        job("ceilings", ceilings),
        job("replicas", [replicas], devices),  # last, as an exchange is the likeliest to hang
    ]
    return Plan(
        run=name,
        preset=None,
        targets={target.name: target},
        datasets={},
        cases={case.id: case for case in (load, exhaustion, *rounding, *ceilings, replicas)},
        jobs={each.id: each for each in jobs},
        notes=[],
        config={"data_dir": "data", "benchmarks": []},
        packages=installed_versions(),
    ).following(None)


def _ceilings(framework: str, kind: str) -> list[Case]:
    """The hardware suite's own cases, with a shorter window."""

    def ceiling(model: str, precision: str, size: str | None = None) -> Case:
        options = HardwareOptions(warmup_steps=3, steps=_CEILING_STEPS[kind], size=size)
        return _case(
            *(framework, model, hardware.CEILINGS[model].unit, options),
            suite=hardware.SUITE,
            version=hardware.VERSION,
            precision=precision,
        )

    products = [ceiling("gemm", each) for each in (PRECISIONS if kind == "gpu" else ["fp32"])]
    (size,) = hardware.CEILINGS["memory"].sizes
    return [*products, ceiling("memory", hardware.ANY_PRECISION, size)]


def _case(framework: str, model: str, unit: str, options: Options, **parts: Any) -> Case:
    usual = {"suite": catalog.SUITE, "mode": CEILING, "precision": "fp32", "data": SYNTHETIC}
    parts = usual | {"batch_size": 1, "devices": 1} | parts
    return make_case(framework=framework, model=model, unit=unit, options=options, **parts)
