"""Made-up records that carry real cards' names. No figure here was measured."""

from gresbench.core.case import CEILING, make_case
from gresbench.core.metric import Metric
from gresbench.suites.hardware.options import HardwareOptions
from gresbench.suites.health.options import HealthOptions
from helpers import a_case, a_record

H100 = "NVIDIA H100 80GB HBM3"


def on_gpus(case, rate, device=H100, *, target="made-up", gpu=None, **more):
    """`gpu` is what the driver said of each."""
    hardware = [{"name": "node1", "gpus": [gpu or {}] * case.devices}]
    settings = {"kind": "gpu", "device": device, "hardware": hardware} | more
    return a_record(case, rate=rate, target=target, **settings)


def resnet(rate, device=H100, *, devices=1, precision="fp16", model="resnet50", **more):
    case = a_case(model, precision=precision, batch=256, devices=devices)
    return on_gpus(case, rate, device, **more)


def _ceiling(suite, model, options, *, unit="GB/s", precision="any", devices=1, nodes=1):
    return make_case(
        suite=suite,
        framework="pytorch",
        model=model,
        mode=CEILING,
        precision=precision,
        data="synthetic",
        batch_size=1,
        batches=1,
        devices=devices,
        nodes=nodes,
        unit=unit,
        options=options,
    )


def gemm(gflops, device=H100, *, precision="bf16", **more):
    case = _ceiling("hardware", "gemm", HardwareOptions(), unit="GFLOP/s", precision=precision)
    return on_gpus(case, gflops, device, **more)


def bandwidth(model, size, rate, device=H100, *, devices=1, nodes=1, **more):
    case = _ceiling("hardware", model, HardwareOptions(size=size), devices=devices, nodes=nodes)
    return on_gpus(case, rate, device, **more)


def burn(gflops, devices=8, **more):
    case = _ceiling(
        "health", "burn", HealthOptions(), unit="GFLOP/s", precision="bf16", devices=devices
    )
    return on_gpus(case, gflops, **more)


def links(test, metric, value, devices=8, nodes=1, **more):
    """Its throughput is another figure than its metric, as that of a copy is."""
    case = _ceiling("health", "links", HealthOptions(test=test), devices=devices, nodes=nodes)
    metrics = [Metric(metric, value, "GB/s", "higher")]
    return on_gpus(case, 1.0, metrics=metrics, found={"message_bytes": 2**30}, **more)
