"""Generation in the llm suite: the right tokens, and figures that mean what they say."""

import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from gresbench.core.errors import CaseError
from gresbench.measure.harness import Harness
from gresbench.measure.job import run_job
from gresbench.results import plan, records
from gresbench.suites.llm.catalog import MODELS
from helpers import cases_of, plan_of

pytestmark = pytest.mark.slow  # to build any model, PyTorch first imports its compiler
TINY = {"suite": "llm", "model": "llama_tiny", "mode": "inference", "precision": "fp32"}
TINY |= {"batch_size": 2, "compile": False, "warmup_steps": 1, "steps": 2}


def tiny_case(**keys):
    (case,) = cases_of(TINY | keys)
    return case


@pytest.fixture(scope="module")
def torch(torch_session):
    import torch

    return torch


@pytest.fixture(scope="module")
def small(torch):
    import split_generation

    return split_generation


@pytest.fixture(scope="module")
def eager(small):
    decoder = small.a_decoder(small.UNTIED)
    return decoder.model, *small.request(decoder)


@pytest.mark.parametrize("compiled", [False, True])
def test_cached_decoding_equals_uncached(torch, small, compiled, monkeypatch):
    from gresbench.suites.llm.pytorch import decoder as module

    monkeypatch.setattr(module, "PREFILL_TOKENS", 250)  # two sequences, and then one
    decoder = small.a_decoder(small.UNTIED, compiled=compiled)
    addresses = [part.data_ptr() for cache in decoder.caches for part in cache]
    tokens, logits = small.request(decoder)
    model, length = decoder.model, small.PROMPTS.size(1)
    uncached = model.head(model(tokens, torch.arange(tokens.size(1))))[:, length - 1 : -1]
    torch.testing.assert_close(logits, uncached)
    assert tokens.equal(torch.cat((small.PROMPTS, uncached.argmax(-1)), dim=1))
    with torch.compiler.set_stance("fail_on_recompile"):
        torch.testing.assert_close(small.request(decoder), (tokens, logits), rtol=0, atol=0)
    assert addresses == [part.data_ptr() for cache in decoder.caches for part in cache]


def test_the_tokens_are_those_of_transformers(torch, small, eager):
    import transformers

    model, tokens, logits = eager
    shape = model.shape
    config = transformers.LlamaConfig(
        num_hidden_layers=shape.layers,
        hidden_size=shape.width,
        num_attention_heads=shape.heads,
        num_key_value_heads=shape.kv_heads,
        intermediate_size=shape.ffn,
        vocab_size=shape.vocabulary,
        rms_norm_eps=1e-5,
        rope_theta=500_000.0,
        eos_token_id=None,
    )
    theirs = transformers.LlamaForCausalLM(config).eval()
    theirs.model.embed_tokens, theirs.model.norm = model.embedding, model.norm
    theirs.lm_head = model.head
    for layer, block in zip(theirs.model.layers, model.blocks, strict=True):
        groups = block.attention.qkv.weight.view(shape.kv_heads, -1, shape.head_size, shape.width)
        for name, part in zip("qkv", groups.split((2, 1, 1), dim=1), strict=True):
            getattr(layer.self_attn, f"{name}_proj").weight.data = part.flatten(0, 2)
        layer.self_attn.o_proj = block.attention.out
        for name in ("gate", "up", "down"):
            setattr(layer.mlp, f"{name}_proj", getattr(block.feed_forward, name))
    generated = theirs.generate(
        small.PROMPTS,
        max_new_tokens=small.OUTPUT_TOKENS,
        do_sample=False,
        output_logits=True,
        return_dict_in_generate=True,
    )
    assert tokens.equal(generated.sequences)
    torch.testing.assert_close(logits, torch.stack(generated.logits, dim=1))


def test_tensor_parallel_equals_one_device(torch, small, eager, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with ExitStack() as stack:
        ranks = []
        for rank in "01":
            command = [sys.executable, Path(small.__file__), rank, str(port), tmp_path / rank]
            ranks.append(stack.enter_context(subprocess.Popen(command)))
            stack.callback(ranks[-1].kill)
        assert [rank.wait(timeout=600) for rank in ranks] == [0, 0]
    on_one = [small.request(small.a_decoder(small.TIED)), eager[1:]]
    halves = [torch.load(tmp_path / rank) for rank in "01"]
    for (tokens, logits), first, second in zip(on_one, *halves, strict=True):
        assert tokens.equal(first[0]) and tokens.equal(second[0])
        torch.testing.assert_close(torch.cat((first[1], second[1]), dim=-1), logits)


def test_a_job_counts_each_replica_once(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    target = {"device_kind": "cpu", "devices_per_node": 2}
    entry = TINY | {"tensor_parallel": [1, 2], "devices": 2}
    made = plan_of(targets={"t": target}, benchmarks=[entry], repeats=1).following(None)
    plan.store(made, tmp_path / "run")
    for job in made.jobs.values():
        run_job(tmp_path / "run", made, job)
    found = [records.counted(each) for each in records.read_run(tmp_path / "run").values()]
    assert [record.message for record in found] == [None, None]
    tokens = {record.observed["exchange"]: record.result["samples"] for record in found}
    assert tokens == {"none": 2 * 2 * 2 * 16, "gloo": 2 * 2 * 16}, "replicas, steps, batch, tokens"
    assert found[0].observed["kernel"] == "flash_attention"
    names = [metric.name for metric in found[0].metrics]
    assert names == ["throughput", "tokens_per_device", "ttft_ms", "tpot_ms", "peak_memory"]


def test_the_figures_are_those_of_the_timed_requests(torch_session, monkeypatch):
    """On a made-up clock: prefill takes 40 ms and a token 2 ms, or ten times that in warm-up."""
    from gresbench.suites.llm.pytorch import figures

    clock = SimpleNamespace(now=0.0, requests=0)

    def taking(seconds, work, *, starts_a_request=False):
        def timed():
            clock.requests += starts_a_request
            clock.now += seconds * (10 if clock.requests <= 2 else 1)
            work()

        return timed

    monkeypatch.setattr(type(torch_session), "mark", lambda _self: clock.now)
    monkeypatch.setattr(figures.Peaks, "of", lambda *_: figures.Peaks(gb_per_s=10))
    harness = Harness(tiny_case(), torch_session)
    decoder = harness.benchmark.decoder
    decoder.prefill = taking(0.040, decoder.prefill, starts_a_request=True)
    decoder.decode = taking(0.002, decoder.decode)
    result, metrics, _ = harness.run()
    values = {metric.name: metric.value for metric in metrics}
    assert [values["ttft_ms"], values["tpot_ms"]] == pytest.approx([40, 2])
    assert result["step_seconds"] == pytest.approx([(40 + 15 * 2) / 1000] * 2)
    assert values["throughput"] == pytest.approx(2 * 16 / 0.070)
    shape, lengths = MODELS["llama_tiny"], range(33, 48)
    cache = 2 * shape.cache_values_per_token * sum(lengths) / len(lengths)
    read = 4 * (shape.multiplied_parameters + cache)
    assert values["bandwidth_share"] == pytest.approx(read / 0.002 / 10e9)


def test_the_first_token_waits_for_the_host_to_launch_prefill(torch_session, monkeypatch):
    """A made-up GPU runs a prefill in 10 ms, which the host takes 25 ms to launch."""
    clock = SimpleNamespace(host=0.0, device=0.0)

    def launch(on_the_host, on_the_device):
        clock.device = max(clock.device, clock.host) + on_the_device
        clock.host += on_the_host

    def seconds(_session, start, end):
        clock.host = max(clock.host, end)
        return end - start

    stand_ins = {
        "queue_depth": 3,
        "mark": lambda _session: max(clock.host, clock.device),
        "seconds": seconds,
        "wait": lambda session: seconds(session, 0, clock.device),
    }
    for name, stand_in in stand_ins.items():
        monkeypatch.setattr(type(torch_session), name, stand_in)
    harness = Harness(tiny_case(steps=6), torch_session)
    harness.benchmark.decoder.prefill = lambda: launch(0.025, 0.010)
    harness.benchmark.decoder.decode = lambda: launch(0, 0.002)
    values = {metric.name: metric.value for metric in harness.run().metrics}
    assert [values["ttft_ms"], values["tpot_ms"]] == pytest.approx([25, 2])


@pytest.mark.parametrize("mode", ["training", "inference"])
def test_only_the_timed_steps_count_towards_the_allocators_retries(
    torch_session, monkeypatch, mode
):
    harness, steps = Harness(tiny_case(mode=mode), torch_session), []
    step = harness.benchmark.step
    harness.benchmark.step = lambda: steps.append(None) or step()
    monkeypatch.setattr(type(torch_session), "allocation_retries", lambda _self: 3 * len(steps))
    assert harness.run().result["allocation_retries"] == 3 * TINY["steps"] < 3 * len(steps)


@pytest.mark.parametrize("model", MODELS)
def test_every_size_is_built_without_memory(torch, model):
    from torch._subclasses import FakeTensorMode

    from gresbench.suites.llm.pytorch.decoder import Decoder
    from gresbench.suites.llm.pytorch.inference_split import Split, part_of_model

    shape, split = MODELS[model], Split(4, 3)
    with FakeTensorMode():
        part = part_of_model(shape, split, torch.bfloat16, torch.device("cpu"), 0)
        prompts = torch.zeros((32, 1024), dtype=torch.long)
        decoder = Decoder(part, split, prompts, 129, compiled=False)
    matrices = [each for each in part.blocks.parameters() if each.dim() == 2] + [part.head.weight]
    norms = (2 * shape.layers + 1) * shape.width
    assert 4 * sum(each.numel() for each in matrices) == shape.multiplied_parameters - norms
    cached = sum(each.numel() for cache in decoder.caches for each in cache)
    assert 4 * cached == 32 * 1152 * shape.cache_values_per_token


def test_a_request_reads_nothing_back_from_the_device(torch, small):
    """A fake tensor has no values, so to read one is an error."""
    from torch._subclasses import FakeTensorMode

    with FakeTensorMode(allow_non_fake_inputs=True):
        decoder = small.a_decoder(small.UNTIED)
        decoder.prefill()
        decoder.decode()
        with pytest.raises(RuntimeError):
            decoder.position.item()


def test_a_cuda_graph_does_each_step_once(torch, monkeypatch):
    """`torch.cuda` is a stand-in. As on a GPU, a capture only notes what would run."""
    from gresbench.suites.llm.pytorch.cuda_graph import Replayed

    done, queues = [], []

    class Graph(list):
        def replay(self):
            done.extend(self)

    @contextmanager
    def capture(graph, **_options):
        queues.append(graph)
        yield
        queues.pop()

    stand_ins = {"CUDAGraph": Graph, "graph": capture, "stream": nullcontext}
    for name, stand_in in (stand_ins | {"Stream": object, "synchronize": object}).items():
        monkeypatch.setattr(torch.cuda, name, stand_in)
    step = Replayed(lambda: queues[-1].append("replayed") if queues else done.append("run"))
    for _ in range(3):
        step()
    assert done == ["run", "replayed", "replayed"]


def test_fp8_holds_half_the_bytes_and_gives_close_logits(torch, torch_session, small, monkeypatch):
    """torchao is told that it has a card with fp8, and PyTorch's CPU kernel stands in for it."""
    from torchao.float8 import inference

    from gresbench.suites.llm.pytorch import fp8, quantized
    from gresbench.suites.llm.pytorch.inference_split import Split

    monkeypatch.setattr(fp8, "require_hardware", lambda _session: None)
    with pytest.raises(CaseError, match="multiples of 16"):
        quantized.to_fp8(replace(small.UNTIED, ffn=200), Split(), torch_session)
    monkeypatch.setattr(inference, "is_MI300", lambda: True)
    to_fp8 = quantized.to_fp8(small.UNTIED, Split(), torch_session)
    plain, halved = (
        small.a_decoder(small.UNTIED, dtype=torch.bfloat16, quantize=q) for q in (None, to_fp8)
    )
    sizes = [
        sum(map(quantized.bytes_of, each.model.blocks.parameters())) for each in (halved, plain)
    ]
    assert 0.5 < sizes[0] / sizes[1] < 0.53
    rounded, exact = (small.request(each)[1].float() for each in (halved, plain))
    assert rounded.isfinite().all()
    assert 0 < (rounded[:, 0] - exact[:, 0]).norm() < 0.15 * exact[:, 0].norm()


def failure(case, session, spoil=lambda _decoder: None):
    with pytest.raises(CaseError) as error:
        harness = Harness(case, session)
        spoil(harness.benchmark.decoder)
        harness.run()
    return f"{error.value.status}: {error.value}"


def test_fp8_on_a_cpu_is_unsupported(torch_session):
    assert failure(tiny_case().varied(precision="fp8"), torch_session).startswith("unsupported")


def test_an_overflow_gives_no_figure(torch_session):
    def spoil(decoder):
        decoder.model.blocks[0].feed_forward_norm.weight.fill_(6e4)

    assert failure(tiny_case(precision="fp16"), torch_session, spoil).startswith("diverged")


def test_devices_that_disagree_give_no_figure(torch_session):
    class OtherTokens(SimpleNamespace):
        def argmax(self, logits, _vocabulary):
            return logits.argmax(-1)

    def spoil(decoder):
        decoder.split = OtherTokens(count=2, gathered=lambda tokens: tokens + 1)

    assert "different tokens" in failure(tiny_case(), torch_session, spoil)


def test_a_decode_step_that_was_not_compiled_fails(torch, torch_session):
    with torch.compiler.set_stance("force_eager"):
        assert "did not compile" in failure(tiny_case(compile=True), torch_session)


@pytest.mark.parametrize("mode", ["training", "inference"])
def test_a_node_without_a_compiler_is_told_the_way_out(torch, torch_session, mode):
    without = torch._inductor.config.patch({"cpp.cxx": (None, "no-such-compiler")})
    with without, pytest.raises(CaseError, match="`compile: false`"):
        Harness(tiny_case(mode=mode, compile=True, batch_size=5), torch_session).run()
