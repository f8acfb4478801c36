"""python -m gresbench.measure.single FILE KIND [CASE]: the processes behind `AIBenchmark`.

It writes the record of one test to FILE or, without a case, a description of the device.
"""

import json
import os
import socket
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

from gresbench import __version__, files, records
from gresbench.case import Case
from gresbench.engine import load_tensorflow
from gresbench.errors import CaseError
from gresbench.measure.attempt import Seat, each_device_alone
from gresbench.plan import Target


def _every_cpu() -> list[list[int]]:
    return [sorted(os.sched_getaffinity(0))]


def describe(kind: str) -> dict[str, Any]:
    load_tensorflow()
    from gresbench.engine import devices

    if kind == "cpu":
        return devices.open_cpus(_every_cpu()).environment()
    try:
        environment = devices.open_gpus(1, exactly=False).environment()
    except CaseError as error:
        return {"message": str(error)}
    return environment | {"gpu_bytes": devices.gpu_bytes()}


def measure(kind: str, case: str) -> dict[str, Any]:
    started = records.Record(
        run="",
        plan="",
        preset=None,
        job="",
        target=Target("local", kind, [1]),
        case=Case.from_stored(json.loads(case)),
        repeat=1,
        attempt=records.new_attempt(),
        host=socket.gethostname(),
        gresbench_version=__version__,
        started=records.now(),
    )
    return asdict(each_device_alone(started, Seat(_every_cpu(), granted=1)))


if __name__ == "__main__":
    file, kind, *case = sys.argv[1:]
    files.write_json(Path(file), measure(kind, *case) if case else describe(kind))
