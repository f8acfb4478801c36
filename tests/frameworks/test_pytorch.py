"""PyTorch's step and ceilings in this process, and how its cases are planned."""

import os
import tempfile
from pathlib import Path

import pytest

from gresbench import frameworks
from gresbench.core.errors import CaseError, InputError
from gresbench.data.shards import open_split
from gresbench.machine import cpus, sysfs
from helpers import ROOT, cases_of, plan_of

BOTH = ["tensorflow", "pytorch"]
BRIEF = {"framework": "pytorch", "warmup_steps": 0, "steps": 2}


def case(**entry):
    (only,) = cases_of({"model": "lenet", "batch_size": 4} | BRIEF | entry)
    return only


def weights(run):
    return [weight.detach().clone() for weight in run.workload.model.parameters()]


def test_each_framework_has_its_own_cases_and_jobs_and_tensorflow_keeps_its_names():
    entry = {"model": "lenet", "framework": BOTH, "xla": True, "compile": True}
    target = {"device_kind": "cpu", "devices_per_node": 1}
    plan = plan_of(targets={"t": target}, benchmarks=[entry], repeats=1)
    assert [case.name for case in plan.cases.values()] == [
        "cnn/lenet/training/tf32/synthetic/b32/1dev/xla",
        "cnn/lenet/training/tf32/synthetic/b32/1dev/compile,framework=pytorch",
    ]
    assert list(plan.jobs) == ["t/cnn-lenet-tf32-1dev-r1", "t/cnn-pytorch-lenet-tf32-1dev-r1"]


def test_a_transformer_in_pytorch_does_not_claim_xla():
    assert "xla" not in case(suite="transformer", model="gpt2_tiny").name


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"framework": "torch"}, "did you mean 'pytorch'"),
        ({"suite": "rnn", "framework": "pytorch"}, "the rnn suite runs only in tensorflow"),
        ({"compile": True}, "`compile` would do nothing here; it needs framework: pytorch"),
        ({"framework": "pytorch", "xla": True}, "it needs framework: tensorflow"),
        ({"framework": "pytorch", "all_reduce": "copy"}, "it needs framework: tensorflow"),
        ({"framework": "pytorch", "optimizer": "rmsprop"}, "skips rmsprop in pytorch"),
        ({"framework": "pytorch", "variable_update": "parameter_server"}, "skips parameter_server"),
    ],
)
def test_what_a_framework_lacks_is_explained(entry, message):
    with pytest.raises(InputError, match=message):
        cases_of(entry)


@pytest.mark.parametrize(
    ("precision", "computed", "dtype"),
    [("tf32", "fp32", "float32"), ("bf16", "bf16", "bfloat16"), ("fp16", "fp16", "float16")],
)
def test_layers_compute_in_the_precision_and_layout_that_is_recorded(
    torch_runner, precision, computed, dtype
):
    import torch

    run, outputs = torch_runner(case(precision=precision)), []
    run.workload.model.conv2d_0.register_forward_hook(lambda *call: outputs.append(call[-1]))
    run.step()
    assert (run.observed()["precision"], run.observed()["data_format"]) == (computed, "NHWC")
    assert outputs[0].dtype == getattr(torch, dtype)
    assert outputs[0].is_contiguous(memory_format=torch.channels_last)
    assert {weight.dtype for weight in weights(run)} == {torch.float32}


def test_fp32_turns_tf32_off_for_products_and_convolutions(torch_runner):
    from torch import backends

    for precision in ("tf32", "fp32"):
        torch_runner(case(precision=precision))
        allowed = (backends.cuda.matmul.allow_tf32, backends.cudnn.allow_tf32)
        assert allowed == (precision == "tf32",) * 2


@pytest.mark.parametrize("scale", [None, 1024])
def test_fp16_takes_the_update_that_fp32_takes(torch_runner, scale):
    import torch

    def update(**entry):
        run = torch_runner(case(**entry))
        before = weights(run)
        assert not run.step().skipped
        return torch.cat([(a - b).flatten() for a, b in zip(weights(run), before, strict=True)])

    exact, mixed = update(), update(precision="fp16", loss_scale=scale)
    assert (mixed - exact).norm() < 0.1 * exact.norm()


def test_a_step_that_overflows_is_skipped_and_the_next_is_sound(torch_runner):
    import torch

    run = torch_runner(case(precision="fp16"))
    before = weights(run)
    hook = run.workload.model.conv2d_0.bias.register_hook(lambda gradient: gradient * torch.inf)
    assert run.step().skipped
    assert all(map(torch.equal, weights(run), before))
    hook.remove()
    assert not run.step().skipped
    assert all(0 < (a - b).abs().max() < 0.1 for a, b in zip(weights(run), before, strict=True))


def test_a_diverging_run_has_no_figure(torch_runner):
    with pytest.raises(CaseError) as error:
        torch_runner(case(learning_rate=1e12, steps=10)).timed()
    assert error.value.status == "diverged"


def test_inference_changes_no_weight_and_counts_only_the_forward_pass(torch_runner):
    import torch

    run = torch_runner(case(mode="inference"))
    before = weights(run)
    multiply_adds = 28**2 * 32 * 75 + 14**2 * 64 * 800 + 3136 * 512 + 512 * 1001
    assert run.timed()["flops_per_sample"] == 2 * multiply_adds
    assert all(map(torch.equal, weights(run), before))
    assert not run.workload.model.training


def test_real_data_is_trained_on_and_scored(torch_runner, sample_shards):
    split = open_split(sample_shards, "train")
    result = torch_runner(case(data="sample", batch_size=8, accuracy=True), split).timed()
    assert 0 < result["input_wait_share"] < 1
    assert 0 <= result["top_1_accuracy"] <= result["top_5_accuracy"] <= 1
    assert "input_bound" not in torch_runner(case()).timed()


@pytest.mark.parametrize(("late", "share", "is_bound"), [(3, 0.75, True), (0, 0, False)])
def test_the_record_says_how_long_the_device_waited_for_input(
    torch_runner, monkeypatch, late, share, is_bound
):
    import torch

    from gresbench.frameworks.pytorch import feeds, session

    clock = [0.0]

    def spend(seconds):
        clock[0] += seconds

    def batches(*_arguments, **_options):
        spend(100)  # before the first step, which is not timed
        while True:
            spend(late)
            yield torch.zeros((4, 28, 28, 3), dtype=torch.uint8), torch.ones(4, dtype=torch.int64)

    monkeypatch.setattr(session.Session, "mark", lambda _self: clock[0])
    monkeypatch.setattr(feeds, "image_batches", batches)
    run = torch_runner(case(data="sample"), "the shards")
    run.workload.model.register_forward_hook(lambda *_call: spend(1))
    result = run.timed()
    assert (result["input_wait_share"], result["input_bound"]) == (share, is_bound)


def test_the_attention_kernel_is_the_one_that_pytorch_chooses(torch_runner):
    from torch.nn.attention import SDPBackend, sdpa_kernel

    tiny = case(suite="transformer", model="gpt2_tiny")
    assert torch_runner(tiny).observed()["kernel"] == "flash_attention"
    with sdpa_kernel(SDPBackend.MATH):
        assert torch_runner(tiny).observed()["kernel"] == "math"


@pytest.mark.slow
def test_compiling_again_inside_the_window_leaves_no_figure(torch_runner, monkeypatch):
    import torch

    compile_with_inductor = torch.nn.Module.compile
    monkeypatch.setattr(
        torch.nn.Module, "compile", lambda self, **_: compile_with_inductor(self, backend="eager")
    )
    run = torch_runner(case(compile=True))
    batches = (run.workload.synthetic(size)() for size in (4, 4, 5))
    run.harness.benchmark._feed = batches.__next__
    with pytest.raises(RuntimeError, match="recompile"):
        run.timed()


def test_a_checkpoint_holds_the_trained_weights(torch_runner, tmp_path):
    import torch

    run = torch_runner(case())
    run.timed()
    saved = torch.load(run.save(tmp_path))
    assert saved["steps"] == 3
    assert torch.equal(saved["model"]["conv2d_0.weight"], weights(run)[0])


def test_a_case_that_was_not_compiled_is_not_called_compiled(torch_runner):
    import torch

    with torch.compiler.set_stance("force_eager"), pytest.raises(CaseError, match="not compile"):
        torch_runner(case(compile=True)).timed()


def test_compiled_code_stays_on_the_node_unless_the_user_chose_a_place(tmp_path, monkeypatch):
    (node := tmp_path / "node").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(node))
    monkeypatch.delenv("TORCHINDUCTOR_CACHE_DIR", raising=False)
    monkeypatch.setenv("TRITON_CACHE_DIR", "/mine")
    variables = frameworks.get("pytorch").cache_variables(tmp_path / "shared")
    assert Path(variables["TORCHINDUCTOR_CACHE_DIR"]).is_relative_to(node)
    assert "TRITON_CACHE_DIR" not in variables
    assert [path.stat().st_mode & 0o777 for path in node.iterdir()] == [0o700]


@pytest.mark.parametrize(
    ("message", "status"),
    [
        ("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`", "oom"),
        ("HIP out of memory. Tried to allocate 2.00 GiB", "oom"),
        ("\"rsqrt_cpu\" not implemented for 'Half'", "unsupported"),
    ],
)
def test_errors_that_are_outcomes(torch_session, message, status):
    with pytest.raises(CaseError) as error, torch_session.outcomes():
        raise RuntimeError(message)
    assert error.value.status == status


@pytest.mark.parametrize(
    ("near", "shares"),
    [
        ([{2, 3}, {0, 1}], [[2, 3, 6, 7], [0, 1, 4, 5]]),
        ([{0, 1}, {0, 1}], [[0, 2, 4, 6], [1, 3, 5, 7]]),  # each gets one near core and one far
        ([set(), {0, 1}], [[2, 3, 6, 7], [0, 1, 4, 5]]),
        ([set()] * 5, [[0, 4, 1, 5, 2, 6, 3, 7]] * 5),
    ],
)
def test_each_gpu_gets_an_equal_share_of_whole_cores_near_it(near, shares):
    assert cpus.deal_near([[0, 4], [1, 5], [2, 6], [3, 7]], near) == shares


def test_the_cpus_near_a_gpu_come_from_the_kernel(tmp_path, monkeypatch):
    monkeypatch.setattr(sysfs, "ROOT", tmp_path)
    (card := tmp_path / "bus/pci/devices/0000:3b:00.0").mkdir(parents=True)
    (card / "local_cpulist").write_text("0-2,8,16-17\n")
    assert sysfs.near_cpus("0000:3b:00.0") == {0, 1, 2, 8, 16, 17}
    assert sysfs.near_cpus("0000:4c:00.0") == sysfs.near_cpus(None) == set()


def ceiling(model, **entry):
    (only,) = cases_of({"suite": "hardware", "model": model} | BRIEF | entry)
    return only


def test_gemm_counts_the_products_that_run(torch_runner, monkeypatch):
    from torch.utils.flop_counter import FlopCounterMode

    from gresbench.suites.hardware import work

    monkeypatch.setattr(work, "_SHAPES", [(2, 2), (512, 256)])
    run = torch_runner(ceiling("gemm"))
    with FlopCounterMode(display=False) as counter:
        run.step()
    assert run.observed()["kernel"].startswith("512x256x256")
    assert run.timed()["samples"] == pytest.approx(2 * counter.get_total_flops() / 1e9)


def test_memory_counts_two_reads_and_a_write(torch_runner):
    samples = torch_runner(ceiling("memory", size="1M")).timed()["samples"]
    assert samples == pytest.approx(2 * 3 * 2**20 / 1e9)


def test_the_input_is_read_or_decoded_on_one_core(torch_runner, sample_shards, monkeypatch):
    from gresbench.suites.hardware import pytorch as ceilings

    cores = []
    monkeypatch.setattr(ceilings, "confine", cores.append)  # or every later test would have one
    monkeypatch.setattr("torch.set_num_threads", lambda _count: None)
    split = open_split(sample_shards, "train")
    read, decode = (torch_runner(ceiling(model), split) for model in ("read", "decode"))
    assert decode.work.step()[0].shape == (64, 224, 224, 3)
    assert len(read.work.step()) == 64
    assert cores == [[min(os.sched_getaffinity(0))]] * 2


@pytest.fixture
def custom(torch_runner, tmp_path):
    def build(body, arguments="", **entry):
        path = tmp_path / "net.py"
        path.write_text(
            f"import torch\nfrom torch import nn\ndef build({arguments}):\n    {body}\n"
        )
        return torch_runner(case(suite="custom", model=f"{path}:build", **entry))

    return build


def test_the_example_module_trains(torch_runner):
    example = f"{ROOT}/examples/autoencoder_pytorch.py:build"
    result = torch_runner(case(suite="custom", model=example)).timed()
    assert result["last_loss"] < result["first_loss"]
    assert result["samples"] == 2 * 4


@pytest.mark.parametrize(
    ("body", "flops"),
    [
        ("return nn.Linear(3, 5), torch.rand(2, 3), torch.tensor([0, 4])", 2 * 2 * 15),
        ("return nn.Linear(3, 5), torch.rand(9, 3).double().numpy(), torch.rand(9, 5)", 2 * 2 * 15),
        ("return nn.Bilinear(3, 3, 1), [torch.rand(2, 3)] * 2, torch.rand(2, 1)", None),
        ("return nn.LSTM(3, 3), torch.rand(2, 3), None, lambda out, _: out[0].mean()", None),
    ],
)
def test_custom_modules_train_on_what_they_bring(custom, body, flops):
    result = custom(body).timed()
    assert result["last_loss"] < result["first_loss"]
    assert result["flops_per_sample"] == flops


def test_one_function_can_serve_both_frameworks(custom):
    body = "return nn.Linear(len(framework), 1), {'input': torch.rand(2, 7)}, None"
    run = custom(body, "framework", mode="inference")
    assert (run.observed()["parameters"], run.timed()["last_loss"]) == (8, None)


def test_a_custom_modules_choice_of_precision_is_recorded(custom):
    body = "return nn.Linear(3, 1).double(), torch.rand(2, 3).double(), torch.rand(2, 1).double()"
    assert custom(body).observed()["precision"] == "fp64"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return nn.Linear(3, 1)", r"returned \(Linear\); for PyTorch, return"),
        ("return nn.Linear(3, 2), torch.rand(2, 3), None", "must return its loss"),
        ("return nn.Linear(3, 2), 'text', None", "examples must be tensors"),
    ],
)
def test_a_custom_module_that_cannot_train_is_explained(custom, body, message):
    with pytest.raises(InputError, match=message):
        custom(body).timed()
