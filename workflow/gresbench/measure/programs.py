"""One node's attempt at a case that runs a program: its devices, its GPUs' telemetry, its report.

The suite's program.py starts the program and reads its output. `ranks.merge` then has it turn the
reports of all nodes into the case's figures.
"""

import os
import socket
import time
from dataclasses import replace
from typing import Any

from gresbench import suites
from gresbench.core.case import short_hash
from gresbench.core.errors import CaseError
from gresbench.core.plurals import counted
from gresbench.core.program import Node, Surroundings
from gresbench.core.record import Environment, Record
from gresbench.machine import cpus, gpus, host, idleness, samples, visible
from gresbench.machine.monitor import Monitor
from gresbench.measure import mailbox
from gresbench.measure.attempt import (
    Placement,
    cpus_of_devices,
    failure,
    must_see_no_more_gpus,
    require_cpus,
    watching,
)


def attempt(started: Record, placement: Placement, surroundings: Surroundings) -> Record:
    case, record = started.case, started
    try:
        with watching(started) as monitor:
            record = replace(record, hardware=[host.describe() | {"gpus": monitor.gpus()}])
            if (held := monitor.held_by_others()) is not None:
                mailbox.report_held(held, placement.rank, placement.folder)
            node = _node(started, placement)
            launch = suites.part(case.suite, "program").Launch(case, node, surroundings)
            environment = _environment(started, node, monitor)
            facts = host.describe() | {"gpus": monitor.gpus()} | launch.node_facts
            record = replace(
                record,
                environment=environment,
                environment_id=short_hash(environment),
                hardware=[facts],
                software=launch.software,
                observed={"devices": case.devices, "cpus": facts["usable_cpus"]},
            )
            if launch.has_processes:
                began, start = time.time(), time.perf_counter()
                result = launch.run() | {"began": began}
            else:  # the first node's process uses this node's devices too
                result = _of_the_first_node(placement) | {"printed": []}
                start = time.perf_counter() - (time.time() - result["began"])
            end = start + result["elapsed_seconds"]
            result["unchecked_gpus"] = _require_work(monitor, start, end)
            record = replace(record, telemetry=monitor.summary([(start, end)]))
        return record.ending("ok", result=result)
    except Exception as error:
        return failure(record, error)


def _node(started: Record, placement: Placement) -> Node:
    """Checks this node's devices, binds to their CPUs, and meets the other nodes."""
    case, target, first = started.case, started.target, started.on_device or 0
    ids, masks, count = [], [], case.devices_per_node
    if target.device_kind == "gpu":
        seen = _require_gpus(started, placement.granted)
        ids, masks = seen.ids(range(first, first + count), os.environ), seen.masks
    require_cpus(target, placement)
    if shares := cpus_of_devices(started, placement):
        cpus.confine([cpu for share in shares for cpu in share])
    addresses = mailbox.meet(placement.folder, placement.rank, case.nodes)
    hosts, _, ports = zip(*(address.rpartition(":") for address in addresses), strict=True)
    return Node(
        rank=placement.rank,
        hosts=list(hosts),
        master=f"{hosts[0] if case.nodes > 1 else '127.0.0.1'}:{ports[0]}",
        device_kind=target.device_kind,
        gpu_ids=ids,
        gpu_masks=masks,
        cpus=shares if target.device_kind == "cpu" else [],
        cpus_per_device=target.cpus_per_device or max(len(os.sched_getaffinity(0)) // count, 1),
        on_slurm=target.partition is not None,
    )


def _require_gpus(started: Record, granted: int) -> visible.Visible:
    seen = visible.gpus()
    if seen.number is None or seen.number == granted:
        return seen
    if seen.number > granted and not must_see_no_more_gpus(started):
        return seen
    name = "ROCR_VISIBLE_DEVICES" if seen.is_amd else "CUDA_VISIBLE_DEVICES"
    raise CaseError(
        "wrong_device",
        f"asked for {counted(granted, 'GPU')} but the job sees {seen.number} "
        f"({name}={os.environ.get(name, 'unset')}){seen.cause and f': {seen.cause}'}",
    )


def _environment(started: Record, node: Node, monitor: Monitor) -> Environment:
    """Without the program's software, which may differ from one case to the next."""
    name, driver = cpus.device_name(node.cpus_per_device), None
    if node.device_kind == "gpu":
        cards = monitor.gpus()
        name = " + ".join(sorted({card["name"] or "unknown GPU" for card in cards}))
        driver = gpus.driver_version() or cards[0]["driver"]
    return {
        "device_kind": node.device_kind,
        "device_name": name,
        "driver": driver,
        "framework": started.case.framework,
        "libraries": {},
    }


def _of_the_first_node(placement: Placement) -> dict[str, Any]:
    """Its result. If it fails, the job ends this worker, so idle GPUs do not take the blame."""
    while not ((first := mailbox.reports(placement.folder).get(0)) and first.result):
        time.sleep(mailbox.POLL_SECONDS)
    return dict(first.result)


def _require_work(monitor: Monitor, start: float, end: float) -> int:
    """Returns the number of GPUs that could not be checked."""
    worked = idleness.have_worked(monitor.readings(), start, end)
    if not all(worked):  # the last of the work may not show yet
        time.sleep(max(end + samples.LAG_SECONDS - time.perf_counter(), 0))
        worked = idleness.have_worked(monitor.readings(), start, end)
    cards = zip(monitor.gpus(), worked, strict=True)
    if idle := [card["uuid"] or "unknown" for card, verdict in cards if verdict is False]:
        raise CaseError(
            "wrong_device",
            f"{len(idle)} of {counted(len(worked), 'GPU')} on {socket.gethostname()} stayed idle "
            f"for the program's {end - start:.0f} s ({', '.join(idle)}); check that it is built "
            "for GPUs and uses all of the case's, or choose fewer `devices`",
        )
    return worked.count(None)
