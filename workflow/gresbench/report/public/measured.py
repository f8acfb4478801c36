"""What may be published of a record. A field or key that is not listed here is withheld."""

import re
from collections.abc import Mapping
from typing import Any

from gresbench.config.presets import PRESETS
from gresbench.core.jobs import Target
from gresbench.core.metric import Metric
from gresbench.core.record import Record
from gresbench.data.sources import GENERATED
from gresbench.environments.builds import BUILDS
from gresbench.machine import counters
from gresbench.report.public import cases, words
from gresbench.report.public.names import Names, vocabulary
from gresbench.report.public.rules import (
    IS_HASH,
    WITHHELD,
    Rules,
    allowing,
    by,
    choice,
    chosen,
    each,
    known,
    listed,
    number,
    numbers,
    of_suite,
    part,
    pseudonym,
    shaped,
    withheld,
)
from gresbench.results.endings import DISK_FULL
from gresbench.suites.vocabulary import Vocabulary, matching

_SETTING = matching(r"(?i)\d{0,9}(,\d{1,3})*|true|false|on|off")
_TIME = shaped(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\+00:00)?")
_ATTEMPT = re.compile(r"(\d{8}T\d{12})?(-[0-9a-f]{4}$)?", re.ASCII)
_VERSION = by(Names.release)
HOST = by(Names.host)
PAIR = by(Names.hosts)
JOB_NAME = pseudonym("job")  # it is made of a model's, a data set's and a node's
PRESET = choice(*PRESETS)


def plan_id(text: str, _names: Names) -> str:
    return text if re.fullmatch(r"[0-9]{3,6}-[0-9a-f]{4}", text) else "001-0000"


def _attempt(text: str, names: Names) -> str:
    """It must still sort by time."""
    found = _ATTEMPT.match(text)
    assert found is not None
    return text if found[0] == text else f"{found[1] or ''}-{names.id('attempt', text)}"


def source(text: str, _names: Names) -> str:
    return text if text == GENERATED else WITHHELD


def packages(given: Mapping[str, str], names: Names) -> dict[str, str]:
    return {name: names.release(text) for name, text in given.items() if words.is_package(name)}


def _libraries(given: Mapping[str, str], names: Names) -> dict[str, str]:
    """None is dropped, since each can keep two environments apart."""
    public = {}
    for name, text in given.items():
        if not words.is_package(name):
            public[names.of("library", name)] = names.of("version", text)
        else:
            public[name] = text if text in ("on", "off") else names.release(text)
    return public


def _variables(given: Mapping[str, str | None], _names: Names) -> dict[str, str | None]:
    """Numbers and switches are settings. Other values may be addresses, paths or module names."""
    return {
        name: value if _SETTING(value) else None
        for name, value in given.items()
        if words.VARIABLES.fullmatch(name)
    }


_SOFTWARE_SOURCE: Rules = {
    "build": choice(*(build for builds in BUILDS.values() for build in builds)),
    **dict.fromkeys(("modules", "python", "container"), withheld),
}
TARGET: Rules = {
    "name": by(Names.target),
    "device_kind": cases.DEVICE_KIND,
    "gpu_type": cases.DEVICE,
    "nodelist": each(HOST),
    "mem_per_device": lambda value, names: value if value == "site" else number(value, names),
    "frameworks": part(dict.fromkeys(BUILDS, part(_SOFTWARE_SOURCE))),
    **_SOFTWARE_SOURCE,
    **{key: chosen(key) for key in ("partition", "qos", "constraint", "cluster")},
    **dict.fromkeys(("account", "reservation", "stage_to"), withheld),
    **numbers("devices_per_node", "cpus_per_device", "time_limit", "nodes", "max_wait"),
    **numbers("exclusive", "share_nodes", "each_node", "each_device", "one_switch", "gpus_by_node"),
    **numbers("device_memory"),
}
TARGET_WITHHELD = ("cost_per_device_hour",)


def target(private: Target, names: Names) -> Target:
    return Target(**listed(TARGET, vars(private), names))


ENVIRONMENT: Rules = {
    "device_kind": cases.DEVICE_KIND,
    "device_name": cases.DEVICE,
    "driver": _VERSION,
    "framework": cases.FRAMEWORK,
    "libraries": _libraries,
    "modules": pseudonym("modules"),
}
SOFTWARE: Rules = {"packages": packages, "libraries": _libraries}
DATA_FACTS: Rules = {
    "kind": cases.DATA_KIND,
    "fingerprint": allowing(IS_HASH),
    "source": source,
    **numbers("images", "bytes", "staged"),
}
ALLOCATION: Rules = {
    "nodes": each(HOST),
    "partition": chosen("partition"),
    "switches": each(pseudonym("switch")),
    **numbers("queue_wait_seconds", "shared", "oversubscribed"),
}
BATCH_TRY: Rules = {"status": cases.STATUS, "message": withheld, **numbers("batch_size", "on_host")}
RESULT: Rules = numbers(
    *("samples", "elapsed_seconds", "step_seconds", "warmup_seconds", "build_seconds", "steps"),
    *("compile_seconds", "steady", "skipped_steps", "first_loss", "last_loss", "flops_per_sample"),
    *("top_1_accuracy", "top_5_accuracy", "input_wait_share", "input_bound"),
    *("rank_elapsed_seconds", "device_step_seconds"),
)
RESULT_WITHHELD = ("weights_digest", "rank_weights_digests")
_OBSERVED: Rules = {
    "precision": cases.PRECISION,
    "convolution_precision": cases.PRECISION,
    "data_format": choice("NHWC", "NCHW"),
    "strategy": choice("mirrored", "off"),
    "exchange": choice("none", "parameter_server", "copy", "nccl", "ring", "gloo"),
    "transport": choice("TCP", "InfiniBand", "RoCE", "NVLink", "AWS Libfabric", "IBext", "UCX"),
    **numbers("layout_optimizer", "xla", "devices", "replicas_in_sync", "device_cpus", "cpus"),
    **numbers("parameters", "gradient_bytes", "decoders", "failed_device"),
}
_TOPOLOGY: Rules = {
    "links": each(choice("self", "NVLink", "board", "PIX", "PXB", "PHB", "NODE", "SYS")),
    "numa_node": number,
    "cpu_affinity": shaped(r"\d{1,4}([,-]\d{1,4})*"),
}
GPU: Rules = {  # never `serial`, by which the vendor can name the buyer
    "name": cases.DEVICE,
    "uuid": pseudonym("GPU"),
    "driver": _VERSION,
    "cuda_driver": _VERSION,
    "pci_bus_id": shaped(r"[0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2}\.\d"),
    "topology": part(_TOPOLOGY),
    **numbers("memory_bytes", "held_bytes", "power_limit_watts", "mig"),
    **numbers("max_pcie_generation", "max_pcie_width", "card_pcie_generation"),
}
_RDMA_PORT: Rules = {
    "device": shaped(r"(mlx[45]_(bond_)?|hfi1_|efa_|irdma|bnxt_re|cxi)\d{1,2}"),
    "link_layer": choice("InfiniBand", "Ethernet"),
    **numbers("port", "gigabits_per_second"),
}
_GOVERNOR = "(performance|powersave|ondemand|conservative|schedutil|userspace)"
NODE: Rules = {
    "name": HOST,
    "cpu_model": cases.DEVICE,
    "governor": shaped(rf"{_GOVERNOR}( \+ {_GOVERNOR})*"),
    "kernel": _VERSION,
    "os": known("os", words.SYSTEMS),
    "python": _VERSION,
    "rdma_ports": each(part(_RDMA_PORT)),
    "variables": _variables,
    "gpus": each(part(GPU)),
    **numbers("sockets", "cores", "threads", "usable_cpus", "memory_bytes"),
}
_THROTTLE_REASON = choice(
    *("applications_clocks_setting", "sw_power_cap", "hw_slowdown", "sync_boost", "board_limit"),
    *("sw_thermal_slowdown", "hw_thermal_slowdown", "hw_power_brake_slowdown", "reliability"),
    "display_clock_setting",
)
TELEMETRY: Rules = {
    "uuid": pseudonym("GPU"),
    "throttle_reasons": each(_THROTTLE_REASON),
    "counters": part(dict.fromkeys(("before", "after"), part(numbers(*counters.NAMES)))),
    **numbers("samples", "utilisation", "peak_memory_bytes", "max_temperature_c"),
    **numbers("sm_clock_mhz", "min_sm_clock_mhz", "memory_clock_mhz", "sw_thermal_share"),
    **numbers("mean_power_watts", "energy_joules", "pcie_generation", "pcie_width"),
}
RECORD: Rules = {
    "run": chosen("run"),
    "plan": plan_id,
    "preset": PRESET,
    "job": JOB_NAME,
    "target": target,
    "case": cases.case,
    "attempt": _attempt,
    "host": HOST,
    "on_node": HOST,
    "on_pair": PAIR,
    "gresbench_version": _VERSION,
    "started": _TIME,
    "ended": _TIME,
    "status": cases.STATUS,
    "environment": part(ENVIRONMENT),
    "dataset": part(DATA_FACTS),
    "allocation": part(ALLOCATION),
    "hardware": each(part(NODE)),
    "software": part(SOFTWARE),
    "telemetry": each(part(TELEMETRY)),
    "batch_search": each(part(BATCH_TRY)),
    **numbers("repeat", "method", "on_device", "job_seconds", "measuring_share"),
}
RECORD_REBUILT = ("environment_id", "observed", "result", "metrics", "message")
RECORD_WITHHELD = ("slurm_job_id",)


def _message(text: str, allowed: Vocabulary) -> str:
    """Only the fixed phrases by which the gates tell whether a node is to blame."""
    causes = [DISK_FULL] * (DISK_FULL in text)
    causes += [phrase for phrase, pattern in allowed.causes.items() if pattern.search(text)]
    return f"{', '.join(causes)}; the rest is {WITHHELD}" if causes else WITHHELD


def record(private: Record, names: Names) -> Record:
    allowed = vocabulary(private.case.suite)
    more = of_suite(allowed)
    observed = {**_OBSERVED, **more, "kernel": allowing(allowed.kernels, "kernel")}
    rules = {**RECORD, "observed": part(observed), "result": part({**RESULT, **more})}
    public: dict[str, Any] = listed(rules, vars(private), names)
    public["message"] = private.message and _message(private.message, allowed)
    metrics = cases.metrics(map(vars, private.metrics), private.case.suite, names, headline=True)
    if stored := private.environment_id:  # a hash, against which a guess could be checked
        is_open = public["environment"] == private.environment and IS_HASH(stored)
        new = stored if is_open else names.id("environment", stored)
        public["environment_id"] = names.environment_ids.setdefault(stored, new)
    return Record(**public, metrics=[Metric(**metric) for metric in metrics])
