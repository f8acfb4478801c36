"""A made-up record with every part, and a marker to plant in it, for the tests of --public."""

from dataclasses import fields, is_dataclass, replace

from gresbench.core.jobs import Target
from gresbench.core.metric import Metric
from gresbench.report.public.names import Names
from helpers import ROOT, a_case, a_record

STORED = ROOT / "tests" / "stored"
MARK = "zqxmark"
PRICE = 7.654321


def names_for(private=(), keep=(), hide=(), targets=()):
    return Names(private=private, targets=targets, keep=keep, hide=hide)


def a_full_record(**more):
    """With every part that a record can have."""
    card = {
        "name": "NVIDIA A100-SXM4-80GB",
        "uuid": "GPU-1234",
        "driver": "535.104.05",
        "cuda_driver": "12.2",
        "pci_bus_id": "0000:07:00.0",
        "topology": {"links": ["self"], "cpu_affinity": "0-15"},
    }
    node = {
        "name": "gpu7.hpc.example",
        "cpu_model": "AMD EPYC 7763 64-Core Processor",
        "governor": "performance",
        "kernel": "5.14.0-362.8.1.el9_3.x86_64",
        "os": "Rocky Linux 9.3 (Blue Onyx)",
        "python": "3.11.7",
        "gpus": [card],
        "rdma_ports": [{"device": "mlx5_0", "link_layer": "InfiniBand"}],
        "variables": {"OMP_NUM_THREADS": "8"},
    }
    texts = {f.name: "x" for f in fields(Target) if f.type == str | None}
    target = Target("a100", "gpu", [1], **texts, nodelist=["gpu7"], modules=["tf"])
    target = replace(target, cost_per_device_hour=PRICE, frameworks={"pytorch": {"python": "x"}})
    libraries = {"cudnn": "9.10.2.21"}
    record = a_record(
        replace(a_case(data="imagenet", optimizer="adam"), train_dir="x", definition="x.py:f"),
        target=target,
        kind="gpu",
        device=card["name"],
        seen=dict.fromkeys(("kernel", "exchange", "transport", "strategy"), "x"),
        found={"weights_digest": "x"},
        host="gpu7",
        on_node="gpu7",
        preset="quick",
        message="x",
        slurm_job_id="1",
        dataset={"kind": "real", "fingerprint": "f", "images": 9, "source": "x"},
        metrics=[Metric("throughput", 100, "images/s", "higher")],
        allocation={"nodes": ["gpu7"], "partition": "x", "switches": ["leaf"]},
        hardware=[node],
        software={"packages": {"torch": "2.13.0+cu128"}, "libraries": libraries},
        telemetry=[{"uuid": "GPU-1234", "throttle_reasons": ["sw_power_cap"]}],
        batch_search=[{"batch_size": 8, "status": "oom", "message": "x", "on_host": False}],
    )
    environment = record.environment | {"driver": "535.1", "libraries": libraries, "modules": "x"}
    return replace(record, environment=environment, **more)


def planted(value, but=(), key=None):
    """With the marker in each text but those of the keys `but`, and new keys in each dictionary."""
    if key in but:
        return value
    if is_dataclass(value):
        return replace(value, **{k: planted(v, but, k) for k, v in vars(value).items()})
    if isinstance(value, dict) and value and all(map(is_dataclass, value.values())):
        return {k: planted(v, but) for k, v in value.items()}
    if isinstance(value, dict) and key not in ("frameworks", "datasets"):
        return {k: planted(v, but, k) for k, v in value.items()} | {MARK: MARK}
    if isinstance(value, dict):
        return {k: planted(v, but, k) for k, v in value.items()}
    if isinstance(value, list):
        return [planted(item, but) for item in value]
    return f"{value}-{MARK}" if isinstance(value, str) else value
