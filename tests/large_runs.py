"""Made-up runs of about 12,000 records, in the shapes that strain the page."""

import random
from dataclasses import replace

import fleet
import health_site
from gresbench.results import records
from helpers import a_record


def many_targets(run):
    return fleet.write(run, targets=49, case_count=245, repeats=1, steps=2)


def many_cases(run):
    return fleet.write(run, targets=5, case_count=2400, repeats=1, steps=2)


def many_failures(run):
    """Each has a message of its own."""
    chance = random.Random(0)
    for case in fleet.cases(1000):
        for number in range(12):
            message = f"the worker ended in the kernel {chance.randbytes(30).hex()}"
            outcome = {"status": "failed", "message": message} if number else {}
            records.write(a_record(case, target=f"made-up-{number}", **outcome), run)
    return run


def each_device(run):
    chance, cases = random.Random(0), fleet.cases(12)[::4]
    for host in (f"gpu{number:03}" for number in range(500)):
        for device in range(8):
            card = {"uuid": f"GPU-{chance.randbytes(16).hex()}", "memory_bytes": 2**36}
            for case in cases:
                record = a_record(
                    case,
                    rate=chance.gauss(1000, 15),
                    kind="gpu",
                    host=host,
                    hardware=[{"name": host, "gpus": [card]}],
                    telemetry=[
                        card | {"energy_joules": chance.gauss(300, 9), "throttle_reasons": []}
                    ],
                )
                records.write(replace(record, on_node=host, on_device=device), run)
    return run


def health(run):
    chance = random.Random(0)
    for number in range(4000):
        for repeat in (1, 2, 3):
            slow = None if number % 50 else 1
            records.write(health_site.burn(f"gpu{number:04}", repeat, chance, slow=slow), run)
    return run


SHAPES = (many_targets, many_cases, many_failures, each_device, health)
