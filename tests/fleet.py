"""A made-up site, for tests and benchmarks of the report. No figure here was measured."""

import itertools
import random
from dataclasses import replace

from gresbench.core.case import Options, make_case
from gresbench.core.jobs import Target
from gresbench.results import plan, records
from gresbench.results.plan import Plan
from helpers import a_record

MODELS = ("resnet50", "vgg16", "inception3", "alexnet", "resnet152", "googlenet", "resnet101")
SIZES = ((1, 1), (2, 1), (4, 1), (8, 2))


def cases(count):
    data, precisions = ("synthetic", "imagenet"), ("tf32", "fp16")
    settings = itertools.product(range(64, 6400, 64), MODELS, data, precisions, SIZES)
    return [
        make_case(
            suite="cnn",
            version=1,
            unit="images/s",
            model=model,
            mode="training",
            precision=precision,
            data=data,
            batch_size=batch,
            devices=devices,
            nodes=nodes,
            options=Options(),
        )
        for batch, model, data, precision, (devices, nodes) in itertools.islice(settings, count)
    ]


def write(
    run, *, targets, case_count, repeats=3, steps=20, packages=0, name="made-up", stem="made-up"
):
    """Later targets are faster and dearer. The last is input-bound, and the second lacks memory."""
    chance = random.Random(0)
    places = [
        Target(f"{stem}-{n + 1}", "gpu", [1], f"part{n}", cost_per_device_hour=10 + 4 * n**1.5)
        for n in range(targets)
    ]
    software = {"packages": {f"package-{number}": "1.0.0" for number in range(packages)}}
    config = {"cost_unit": "SU", "benchmarks": []}
    stored = Plan(name, None, {place.name: place for place in places}, {}, {}, {}, [], config)
    plan.store(stored.following(None), run)
    every = itertools.product(enumerate(places), cases(case_count), range(1, repeats + 1))
    for (number, target), case, repeat in every:
        rate = 300 * 1.22**number * (1 + MODELS.index(case.model) % 3) * case.devices
        rate *= (0.98 - 0.008 * number) ** (case.devices - 1) * (
            1.9 if case.precision == "fp16" else 1
        )
        rate *= 0.6 if case.data == "imagenet" and number == targets - 1 else 1
        rate *= chance.lognormvariate(0, 0.01)
        seconds = case.global_batch_size / rate
        hosts = [f"node{number:02}{(repeat + n) % repeats}" for n in range(case.nodes)]
        card = {
            "uuid": f"GPU-{hosts[0]}",
            "memory_bytes": 2**34 * (1 + number // 4),
            "power_limit_watts": 250.0,
        }
        seen = {"energy_joules": (220 + 40 * number) * seconds * steps, "throttle_reasons": []}
        is_short = number == 1 and case.model == "vgg16" and case.precision == "tf32"
        record = a_record(
            case,
            target=target,
            repeat=repeat,
            kind="gpu",
            device=f"Made-up GPU {number + 1}",
            status="oom" if is_short else "ok",
            message="out of memory" if is_short else None,
            found={
                "step_seconds": [seconds] * steps,
                "elapsed_seconds": seconds * steps,
                "samples": steps * case.global_batch_size,
            },
            run=name,
            host=hosts[0],
            allocation={"nodes": sorted(hosts)},
            hardware=[
                {"name": hosts[0], "cpu_model": "Made-up CPU", "gpus": [card] * case.devices}
            ],
            telemetry=[card | seen] * case.devices,
            software=software,
        )
        if case.data == "imagenet":
            dataset = {
                "kind": "real",
                "fingerprint": "madeup",
                "images": 1_281_167,
                "source": "made up",
            }
            record = replace(record, dataset=dataset)
        records.write(record, run)
    return run
