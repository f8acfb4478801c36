"""The hardware suite's steps in TensorFlow: they do the work that they count, and read nothing."""

from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import pytest

from gpu_placement import executed, host_waits
from gresbench.core import trials
from gresbench.core.errors import CaseError
from gresbench.data.shards import open_split
from gresbench.measure import timer
from gresbench.measure.harness import Harness
from gresbench.suites.hardware import work
from helpers import plan_of

REPEATS = 12


def ceiling(model, devices=1, **more):
    entry = {"suite": "hardware", "model": model, "warmup_steps": 0, "steps": 4} | more
    targets = {"t": {"partition": "gpu", "devices_per_node": devices}}
    (case,) = plan_of(True, targets=targets, benchmarks=[entry]).cases.values()
    return case


@pytest.fixture
def queued(two_devices, monkeypatch):
    """Builds a ceiling with steps queued as on GPUs. A copy goes to the second device."""
    monkeypatch.setattr(work, "_SHAPES", [(8, 8)])
    monkeypatch.setattr(work, "additions_in_a_step", lambda _kind: REPEATS)
    for module, most, seconds in (
        (work, "_MOST_REPEATS", "_STEP_SECONDS"),
        (trials, "_MOST_BLOCKING_REPEATS", "_BLOCKING_STEP_SECONDS"),
    ):
        monkeypatch.setattr(module, most, REPEATS)
        monkeypatch.setattr(module, seconds, 1000)

    def build(model, data=None, **more):
        host, other = two_devices.names
        names = {"all_reduce": (host, other), "host_copy": (other,)}.get(model, (host,))
        devices = replace(two_devices, names=names, queue_depth=2)
        size = {"size": "1K"} if model in ("memory", "host_copy", "all_reduce") else {}
        return Harness(ceiling(model, len(names), **size | more), devices, data)

    return build


def kernels(step):
    """How often each kind of operation runs, without those that launch nothing."""
    free = {"_Arg", "_Retval", "Const", "NoOp", "Identity", "ReadVariableOp"}
    found = Counter(node.op.removeprefix("_Mkl").removeprefix("Native") for node in executed(step))
    return {name: count for name, count in found.items() if name not in free}


@pytest.mark.parametrize(
    ("model", "operations", "amount_of_one"),
    [
        ("gemm", {"MatMul": REPEATS}, 2 * 8**3),
        ("memory", {"AssignAddVariableOp": REPEATS}, 3 * 1024),
        ("all_reduce", {"CollectiveReduceV2": 2 * REPEATS}, 1024 * 2 * (2 - 1) / 2),
    ],
)
def test_what_is_counted_survives_the_optimiser_and_nothing_else_runs(
    queued, model, operations, amount_of_one
):
    harness = queued(model)
    assert kernels(harness.benchmark.step) == operations
    assert harness.run().result["samples"] == pytest.approx(4 * REPEATS * amount_of_one / 1e9)


@pytest.mark.parametrize(
    ("model", "options"),
    [
        *(("gemm", {"precision": each}) for each in ("fp32", "tf32", "fp16", "bf16")),
        *((model, {}) for model in ("memory", "host_copy", "all_reduce")),
    ],
    ids=str,
)
def test_a_step_has_no_host_read_and_no_branch(queued, monkeypatch, model, options):
    import tensorflow as tf

    benchmark = queued(model, **options).benchmark
    waits = host_waits(benchmark.work.step, host="CPU:0" if model == "host_copy" else None)
    assert len(waits) == (REPEATS if model == "host_copy" else 0)
    assert all("waits for a copy" in wait for wait in waits)
    monkeypatch.setattr(type(tf.constant(0)), "_numpy", lambda _: pytest.fail("a tensor was read"))
    benchmark.step()


def test_gemm_takes_the_best_shape_and_frees_the_others(runner, monkeypatch):
    import weakref

    from gresbench.suites.hardware import tensorflow as ceilings

    made, variable_on = [], ceilings.variable_on

    def noted(device, value):
        variable = variable_on(device, value)
        made.append(weakref.ref(variable.handle))
        return variable

    monkeypatch.setattr(ceilings, "variable_on", noted)
    monkeypatch.setattr(work, "_SHAPES", [(2, 2), (256, 256), (4, 4)])
    monkeypatch.setattr(work, "_MOST_REPEATS", 4)
    monkeypatch.setattr(work, "least_seconds", lambda _step, _session: 1e-3)
    run = runner(ceiling("gemm"))
    assert run.observed()["precision"] == "fp32", "a CPU has no TF32"
    assert run.observed()["kernel"].startswith("256x256x256")
    assert sum(handle() is not None for handle in made) == 2


def test_every_copy_crosses_and_few_are_in_flight(queued, monkeypatch):
    monkeypatch.setattr(work, "_BYTES_IN_FLIGHT", 2 * 1024)
    harness = queued("host_copy")
    nodes = {node.name: node for node in executed(harness.benchmark.step)}
    sent = [nodes[node.input[0]] for node in nodes.values() if node.op == "_Send"]
    reads = [node for node in sent if node.op == "ReadVariableOp"]
    assert len({node.name for node in reads}) == REPEATS
    waiting = [node for node in reads if any(name.startswith("^") for name in node.input)]
    assert len(waiting) == REPEATS - 2
    assert harness.run().result["samples"] == pytest.approx(4 * REPEATS * 1024 / 1e9)


def test_a_call_costs_nothing_for_each_collective(queued):
    """What a graph takes from Python at each call is an argument, or a closure that makes one."""
    step = queued("all_reduce", size="1K").benchmark.work.step
    assert not step.graph.deferred_external_captures
    assert len(step.graph.inputs) == 2 * (1 + work._MOST_IN_FLIGHT), "a message and the lanes"


@pytest.mark.parametrize(("size", "buffers"), [("64K", 8), ("256M", 2), ("4G", 1)])
def test_transfers_in_flight_hold_little_memory(size, buffers):
    assert work.transfers_in_flight(ceiling("all_reduce", 2, size=size)) == buffers


@pytest.mark.parametrize(
    ("seconds", "others", "repeats"),
    [(20e-6, None, 256), (2**-9, None, 103), (1, None, 2), (20e-6, 2**-9, 103)],
)
def test_a_blocking_step_is_long_and_the_same_on_every_rank(seconds, others, repeats):
    clock = SimpleNamespace(now=0.0)
    session = SimpleNamespace(
        mark=lambda: clock.now,
        seconds=lambda start, end: end - start,
        mean_over_ranks=others and (lambda _own: others),
    )

    def step_of(times):
        return lambda: setattr(clock, "now", clock.now + times * seconds)

    assert trials.blocking_repeats(step_of, 2, session) == repeats


@pytest.mark.parametrize("model", ["memory", "host_copy"])
def test_steps_that_did_nothing_fail_after_the_window(queued, model):
    harness = queued(model)
    harness.benchmark.work = replace(harness.benchmark.work, step=lambda: None)
    with pytest.raises(CaseError, match=r"the devices computed \[0.0, 0.0\]"):
        harness.run()


def test_a_sum_that_lacks_a_device_fails(queued, monkeypatch):
    from gresbench.frameworks.tensorflow import exchange

    benchmark = queued("all_reduce").benchmark
    monkeypatch.setattr(exchange, "collective_sum", lambda messages, _devices: messages)
    with pytest.raises(CaseError, match="where 2 is right"):
        benchmark.check(timer.Timing())


def test_a_long_run_of_additions_is_held_to_what_float32_can_count():
    import numpy as np

    total = np.float32(2**24 - 2)
    for count in range(2**24 - 1, 2**24 + 3):
        total += np.float32(1)
        assert work.sum_of_ones(count) == int(total)


def test_the_input_is_read_or_decoded_on_one_core(runner, sample_shards, monkeypatch):
    from gresbench.suites.hardware import tensorflow as ceilings

    cores = []
    monkeypatch.setattr(ceilings, "confine", cores.append)  # or every later test would have one
    split = open_split(sample_shards, "train")
    read, decode = (runner(ceiling(model, steps=1), split) for model in ("read", "decode"))
    assert decode.work.step()[0].shape == (decode.work.amount, 224, 224, 3)
    assert kernels(read.step) == {"IteratorGetNext": read.work.amount / 64}
    assert read.work.step()["image/encoded"].numpy()[63].startswith(b"\xff\xd8")
    assert list(map(len, cores)) == [1, 1]
