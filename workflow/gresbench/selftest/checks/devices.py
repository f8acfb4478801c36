"""The GPUs that a record names are those that NVML shows as busy, and no others."""

from gresbench.selftest.evidence import Evidence, Failed, Skipped, device_of
from gresbench.suites.selftest.catalog import LOAD, REPLICAS

_BUSY, _IDLE = 0.5, 0.2  # at least, and at most


def check(evidence: Evidence) -> str:
    if evidence.no_telemetry:
        raise Skipped(evidence.no_telemetry)
    busy, idle, unread = [], [], set()
    for record in evidence.measured(LOAD, REPLICAS):
        named = {gpu["uuid"] for gpu in record.gpus}
        watched = evidence.activity[record.attempt]
        work = "all GPUs were to train"
        if record.case.model == LOAD:
            work = f"only {device_of(record)} was to work"
        for number, gpu in enumerate(watched):
            if gpu.utilisation is None or None in named:
                unread.add(number)
            elif gpu.uuid in named:
                busy.append(gpu.utilisation)
                if gpu.utilisation < _BUSY:
                    raise Failed(f"GPU {number} was only {gpu.utilisation:.0%} busy while {work}")
            else:
                idle.append(gpu.utilisation)
                if gpu.utilisation > _IDLE:
                    raise Failed(
                        f"GPU {number} was {gpu.utilisation:.0%} busy while {work}; "
                        "see with nvidia-smi whether another program is using it"
                    )
        if not unread and sum(gpu.uuid in named for gpu in watched) != record.case.devices:
            raise Failed(f"while {work}, the record named {', '.join(sorted(named)) or 'no GPU'}")
    if unread:
        raise Skipped(f"NVML gave no utilisation for GPU {', '.join(map(str, sorted(unread)))}")
    others = f", and the others at most {max(idle):.0%}" if idle else ""
    return f"each GPU in use was at least {min(busy):.0%} busy{others}"
