"""The estimate of an LLM case's memory, against published figures and the real steps."""

import pytest

from gresbench.core.capacity import GIB
from gresbench.suites.llm import memory
from gresbench.suites.llm.plan import case_of


def a_case(model, devices=1, **entry):
    return case_of({"model": model} | entry, devices, 1)


@pytest.mark.parametrize(
    ("model", "state_gb", "cache_kib"),
    [("llama_1b", 20, 32), ("llama_3b", 51, 112), ("llama_8b", 128, 128), ("llama_70b", 1129, 320)],
)
def test_the_state_and_the_cache_have_their_known_sizes(model, state_gb, cache_kib):
    assert round(memory.need(a_case(model, sequence_length=1)).at_least / 1e9) == state_gb
    served = a_case(model, mode="inference", prompt_tokens=1000, output_tokens=25)
    assert memory.need(served).parts["KV cache"] == cache_kib * 1024 * 1024


def test_torchtitans_published_run_is_expected_to_fit_in_what_it_took():
    """It took 77 GiB. This suite needs less, since it keeps no logits in float32."""
    keys = {"batch_size": 2, "sequence_length": 8192, "activation_checkpointing": "selective"}
    assert 50 < memory.bytes_per_device(a_case("llama_8b", 8, compile=True, **keys)) / GIB < 77


def test_under_fsdp_the_gradients_count_beside_the_activations():
    """They are in another stream's pool, so 8B does not fit two cards of 80 GiB as it is."""
    need = memory.need(a_case("llama_8b", 2))
    assert need.parts["gradients"] == need.parts["weights"] > need.parts["activations"] / 3
    assert need.at_least < 80 * GIB < 90 * GIB < need.expected
    for one_replica in (a_case("llama_1b"), a_case("llama_1b", 2, tensor_parallel=2)):
        assert "gradients" not in memory.need(one_replica).parts


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Set timeout is now only")  # of a fake process group
@pytest.mark.parametrize(
    "case",
    [
        a_case("llama_8b", 8),
        a_case("llama_1b", activation_checkpointing="full"),
        a_case("llama_1b", 4, tensor_parallel=2, sharding="none"),
        a_case("llama_8b", 2, mode="inference", compile=False, batch_size=8, tensor_parallel=2),
    ],
    ids=lambda case: case.name,
)
def test_the_real_step_needs_about_the_estimate_and_never_less_than_is_certain(case):
    from llm_memory import peak_bytes

    need, used = memory.need(case), peak_bytes(case)
    assert need.at_least < used
    tensors = need.expected - need.parts[memory.RUNTIME]
    if case.training and case.devices > 1:  # reserved at the peak, but not in use
        tensors -= need.parts["gradients"]
    # On a CPU, RMSNorm keeps more for the backward pass than on the GPU that the estimate is for.
    assert tensors == pytest.approx(used, rel=0.15)
