"""Made-up runs of the health suite, for tests of the gates and the report. Nothing was measured."""

import random
from dataclasses import replace

from delivery import card
from gresbench.core.case import CEILING, SYNTHETIC, make_case
from gresbench.core.jobs import Job, Target
from gresbench.core.metric import Metric
from gresbench.machine.counters import NAMES
from gresbench.results import endings, plan, records
from gresbench.results.endings import Ending
from gresbench.results.plan import Plan
from gresbench.suites.health.options import HealthOptions
from helpers import a_record

GPUS, SECONDS = 4, 180
TARGET = Target("h100", "gpu", [GPUS], "new", each_node=True)
HOSTS = [f"gpu{n:02}" for n in range(1, 7)]
BUSY = "did not start within its `max_wait` of 60 minutes; it waited for resources"


def _case(model, unit, precision="any", *, nodes=1, path=None, **options):
    return make_case(
        suite="health",
        framework="pytorch",
        mode=CEILING,
        data=SYNTHETIC,
        model=model,
        unit=unit,
        precision=precision,
        batch_size=1,
        devices=GPUS * nodes,
        nodes=nodes,
        folder=path,
        options=HealthOptions(**options),
    )


BURN, FP8 = (_case("burn", "GFLOP/s", precision) for precision in ("fp16", "fp8"))
PAIR = _case("links", "GB/s", nodes=2, test="node_pair")
COPY = _case("links", "GB/s", test="host_to_device")
READ = _case("storage", "GB/s", path="/scratch/alice", test="read", folder="scratch-alice")


def _record(case, hosts, rate, *, wrong=0, headline="throughput", **more):
    cards = [{"name": host, "gpus": [card(host, n) for n in range(GPUS)]} for host in hosts]
    result = {"samples": rate * SECONDS, "elapsed_seconds": SECONDS} | more.pop("found", {})
    settings = {
        "run": "delivery",
        "target": TARGET,
        "kind": "gpu",
        "device": "NVIDIA H100 80GB HBM3",
        "host": hosts[0],
        "hardware": cards,
        "allocation": {"nodes": list(hosts)},
        **({"on_pair": ",".join(hosts)} if hosts[1:] else {"on_node": hosts[0]}),
        "metrics": [
            Metric(headline, rate, case.unit, "higher"),
            Metric("wrong_results", wrong, "values", "lower"),
        ],
    }
    return a_record(case, found=result, **settings | more)


def burn(host, repeat, chance, *, slow=None, wrong=None, ecc=None):
    """The keywords name a device."""
    rates = [6e5 * chance.gauss(0.6 if n == slow else 1, 0.003) for n in range(GPUS)]
    counts = [7 * (n == wrong) for n in range(GPUS)]
    found = {
        **dict.fromkeys(("device_rates", "device_first_rates", "device_last_rates"), rates),
        **dict.fromkeys(("device_differing_products", "device_wrong_results"), counts),
        "device_products": [9000] * GPUS,
        "device_wrong_entries": [0] * GPUS,
        "device_operand_bytes": [2**30] * GPUS,
        "span_seconds": 60,
        "disputed_results": 0,
    }
    sound = dict.fromkeys(NAMES, 0) | {"nvlinks_up": 18, "pcie_replays": None}
    seen = {"sm_clock_mhz": 1980, "pcie_generation": 5, "pcie_width": 16, "max_temperature_c": 71}
    telemetry = [
        seen
        | {"throttle_reasons": ["sw_power_cap"]}
        | {"counters": {"before": sound, "after": sound | {"ecc_uncorrected": 2 * (n == ecc)}}}
        for n in range(GPUS)
    ]
    more = {"repeat": repeat, "found": found, "telemetry": telemetry}
    return _record(BURN, [host], sum(rates), wrong=sum(counts), **more)


def _of_node(host, repeat, chance, of_burn, disk):
    yield burn(host, repeat, chance, **of_burn)
    yield _record(FP8, [host], 1, repeat=repeat, status="unsupported", metrics=[])
    links = [chance.gauss(50, 0.1) for _ in range(GPUS)]
    found = {"link_bandwidth": links, "link_wrong_results": [0] * GPUS}
    yield _record(COPY, [host], sum(links) / GPUS, headline="bandwidth", repeat=repeat, found=found)
    rate = disk * chance.gauss(5, 0.01)
    yield _record(READ, [host], rate, repeat=repeat, seen={"file_system": "xfs"})


def _pairs():
    """Three rounds in which each node has another partner."""
    for repeat in (1, 2, 3):
        for at in range(3):
            yield repeat, [HOSTS[at], HOSTS[3 + (at + repeat) % 3]]


def write(run, *, burns=None, disks=None, slow_network=None, busy=None, seed=0, **more):
    """`burns` and `disks` are by host. `slow_network` is a set of one node, or of a pair."""
    chance = random.Random(seed)
    made = [
        record
        for host in HOSTS
        for repeat in (1, 2, 3)
        for record in _of_node(
            host, repeat, chance, (burns or {}).get(host, {}), (disks or {}).get(host, 1)
        )
    ]
    for repeat, pair in _pairs():
        rate = chance.gauss(20 if slow_network and slow_network <= set(pair) else 48, 0.1)
        made.append(_record(PAIR, pair, rate, headline="bus_bandwidth", repeat=repeat))
    jobs = [
        Job(
            target=TARGET.name,
            name=f"job{at}",
            case_ids=[record.case.id],
            repeat=record.repeat,
            devices=record.case.devices,
            minutes_per_case=5,
            hosts=record.nodes,
            on_node=record.on_node,
            on_pair=record.on_pair,
        )
        for at, record in enumerate(made)
    ]
    cases = {record.case.id: record.case for record in made}
    planned = {job.id: job for job in jobs}
    stored = Plan(run.name, None, {"h100": TARGET}, {}, cases, planned, [], {"benchmarks": []})
    plan.store(stored := stored.following(None), run)
    for job, record in zip(jobs, made, strict=True):
        if busy in record.nodes:
            endings.write(Ending(plan=stored.id, job=job.id, cause=BUSY, log="logs/job.log"), run)
        else:
            records.write(replace(record, run=run.name, plan=stored.id, **more), run)
    return run
