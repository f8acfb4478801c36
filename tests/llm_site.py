"""A made-up site that ran the llm suite, for tests of the report. No figure here was measured."""

from dataclasses import replace

from gresbench.core.case import make_case
from gresbench.core.jobs import Target
from gresbench.core.metric import Metric
from gresbench.results import plan, records
from gresbench.results.plan import Plan
from gresbench.suites.llm.options import LlmOptions, shape_of
from helpers import a_record

GIB = 2**30
CARDS = {  # name, TFLOP/s, GB/s, price, watts
    "a100": ("NVIDIA A100-SXM4-80GB", 312.0, 2039.0, 1.8, 360),
    "h100": ("NVIDIA H100 80GB HBM3", 989.0, 3350.0, 3.6, 720),
    "l4": ("NVIDIA L4", 121.0, 300.0, 0.5, 72),
    "slice": ("NVIDIA A100-SXM4-80GB MIG 1g.10gb", None, None, None, None),
}
NOISE = (0.99, 1.0, 1.01)


def a_case(model, mode="training", *, devices=1, nodes=1, precision="bf16", batch=1, **options):
    lengths = {"sequence_length": 8192}
    if mode == "inference":
        lengths = {"prompt_tokens": 1024, "output_tokens": 128, "compile": True}
    options = LlmOptions(**lengths | options)
    return make_case(
        suite="llm",
        framework="pytorch",
        unit="tokens/s",
        model=model,
        mode=mode,
        precision=precision,
        data="synthetic",
        batch_size=batch,
        devices=devices,
        nodes=nodes,
        batches=devices // options.tensor_parallel * options.gradient_accumulation,
        options=options,
    )


def target_of(name):
    return Target(name, "gpu", [1], name, cost_per_device_hour=CARDS[name][3])


def record_of(target, case, outcome, repeat=1, **more):
    """`outcome` is a rate, or a status."""
    device, tflops, gb_per_s, _, watts = CARDS[target]
    environment = {"device_kind": "gpu", "device_name": device, "framework": "pytorch"}
    common = {"target": target_of(target), "repeat": repeat, "kind": "gpu", "device": device}
    common |= {"environment": environment, "host": f"{target}-{repeat}", **more}
    if isinstance(outcome, str):
        return a_record(case, status=outcome, message=f"made-up cause: {outcome}", **common)
    rate, options, shape = outcome, LlmOptions.of(case), shape_of(case)
    tokens = case.global_batch_size * (options.sequence_length or options.output_tokens)
    seconds, used = tokens / rate, 40 + repeat
    found = {"samples": 2 * tokens, "elapsed_seconds": 2 * seconds, "step_seconds": [seconds] * 2}
    found |= {"estimated_memory_bytes": 45 * GIB, "used_memory_bytes": used * GIB}
    found["allocation_retries"] = 0
    metrics = [
        Metric("throughput", rate, "tokens/s", "higher"),
        Metric("tokens_per_device", rate / case.devices, "tokens/s", "higher"),
    ]
    if case.training:
        flops = shape.training_flops_per_token(options.sequence_length)
        peak = tflops and tflops * (2 if case.precision == "fp8" else 1)
        found |= {"flops_per_sample": flops, "peak_tflops": peak}
        share = peak and ("mfu", rate / case.devices * flops / peak / 1e12)
    else:
        each = 0.95 * seconds / (options.output_tokens - 1)
        metrics.append(Metric("ttft_ms", 50 * seconds, "ms", "lower"))
        metrics.append(Metric("tpot_ms", 1000 * each, "ms", "lower"))
        found["peak_gb_per_s"] = gb_per_s
        read = 2 * shape.multiplied_parameters / options.tensor_parallel
        share = gb_per_s and ("bandwidth_share", read / each / gb_per_s / 1e9)
    metrics += [Metric(*share, "fraction", "higher")] if share else []
    metrics.append(Metric("peak_memory", used, "GiB", "lower"))
    seen = {"exchange": "nccl", "parameters": shape.parameters, "kernel": "flash_attention"}
    record = a_record(case, seen=seen, found=found, metrics=metrics, **common)
    card = {"energy_joules": watts and watts * 2 * seconds, "throttle_reasons": []}
    return replace(record, telemetry=[card] * case.devices)


def write(run, *outcomes, repeats=3):
    """Each outcome is a target, a case, and its rate or status."""
    targets = {name: target_of(name) for name, _, _ in outcomes}
    config = {"cost_unit": "EUR", "benchmarks": []}
    plan.store(Plan("made-up", None, targets, {}, {}, {}, [], config).following(None), run)
    for target, case, outcome in outcomes:
        for repeat, noise in enumerate(NOISE[:repeats], start=1):
            noisy = outcome if isinstance(outcome, str) else outcome * noise
            records.write(record_of(target, case, noisy, repeat), run)
    return run


def usual():
    split = {"tensor_parallel": 4, "activation_checkpointing": "full"}
    cases = {  # on a100, h100, l4 and slice
        a_case("llama_1b"): (14_000, 40_000, 5000, "too_large"),
        a_case("llama_1b", precision="fp8"): ("unsupported", 38_000, None, None),
        a_case("llama_8b"): ("too_large", "too_large", "too_large", None),
        a_case("llama_8b", devices=4): (10_000, 27_000, "oom", None),
        a_case("llama_8b", devices=8, nodes=2): (14_000, 52_000, None, None),
        a_case("llama_70b", devices=32, nodes=8, **split): (None, 22_000, None, None),
        a_case("llama_1b", "inference"): (400, 700, 90, 60),
        a_case("llama_8b", "inference"): (90, 150, 16, "too_large"),
        a_case("llama_8b", "inference", batch=32): (1700, 3300, "oom", None),
        a_case("llama_70b", "inference", devices=4, tensor_parallel=4): (
            "timeout",
            60,
            "too_large",
            None,
        ),
        a_case("llama_70b", "inference", devices=8, nodes=2, tensor_parallel=4): (
            None,
            90,
            None,
            None,
        ),
    }
    return [
        (target, case, outcomes[place])
        for place, target in enumerate(CARDS)
        for case, outcomes in cases.items()
        if outcomes[place]
    ]
