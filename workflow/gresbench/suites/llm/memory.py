"""The memory that a case needs on each device, worked out without loading a framework.

It follows what the steps in pytorch/ keep, and tests/planning/test_llm_memory.py holds it to them.
"""

import math

from gresbench.core.capacity import GIB, MemoryNeed
from gresbench.core.case import Case
from gresbench.suites.llm.catalog import CACHE_CHUNK, PREFILL_TOKENS, Shape
from gresbench.suites.llm.options import LlmOptions, shape_of, shards_of

RUNTIME = "runtime"  # the one part that holds no tensor
_RUNTIME_BYTES = 0.75 * GIB  # PyTorch and its libraries, or a GPU's context and workspaces
_GAPS = 0.05  # what the allocator reserves, over what it hands out
_FLOAT32 = 4

Parts = dict[str, float]


def bytes_per_device(case: Case) -> int:
    return need(case).expected


def need(case: Case) -> MemoryNeed:
    parts, at_least = (_training if case.training else _inference)(
        case, shape_of(case), LlmOptions.of(case)
    )
    parts[RUNTIME] = _RUNTIME_BYTES + _GAPS * sum(parts.values())
    return MemoryNeed({name: int(size) for name, size in parts.items() if size}, int(at_least))


def _value_bytes(case: Case) -> int:
    """Of what the layers pass on. fp8 is only inside their matrix products."""
    return _FLOAT32 if case.precision in ("fp32", "tf32") else 2


def _training(case: Case, shape: Shape, options: LlmOptions) -> tuple[Parts, float]:
    """The peak is at the start of the backward pass, or at its end with all the gradients."""
    split, value = options.tensor_parallel, _value_bytes(case)
    weights = _FLOAT32 * shape.parameters / split / shards_of(case)
    tokens = case.batch_size * options.sequence_length
    kept, certainly_kept = (tokens * value * each for each in _kept_per_token(shape, options))
    logits = tokens * value * shape.vocabulary / split
    earlier_gradients = weights if options.gradient_accumulation > 1 else 0
    at_start, at_end = _working_copies(case, shape, options)
    start = {
        # FSDP makes them on a stream of its own, and a GPU's allocator has a pool for each stream.
        # So the activations never get the memory that the last step's gradients had.
        "gradients": weights if case.devices > split else earlier_gradients,
        "gathered layers": at_start,
        "activations": kept,
        "logits": logits * (2 if options.compile else 1),
    }
    end = {"gradients": weights, "gathered layers": at_end}
    peak = max(start, end, key=lambda parts: sum(parts.values()))
    at_least = 3 * weights + max(weights, earlier_gradients + certainly_kept + logits)
    return {"weights": weights, "optimizer": 2 * weights, **peak}, at_least


def _kept_per_token(shape: Shape, options: LlmOptions) -> tuple[float, float]:
    """The values that wait for the backward pass: as expected, and the fewest that can."""
    width, ffn, split = shape.width, shape.ffn, options.tensor_parallel
    queries, keys = shape.heads * shape.head_size, shape.kv_heads * shape.head_size
    products = (width + 2 * queries + 2 * keys + 2 * ffn) / split  # no compiler computes them twice
    others = width + ffn if options.compile else width + queries + keys + 2 * ffn
    layer = products + others / split + 2 * width
    in_flight = 3 * ffn / split + 2 * width
    if options.activation_checkpointing == "none":
        return shape.layers * layer + in_flight, shape.layers * products
    if options.activation_checkpointing == "selective":
        kept, fewest = width + 2 * queries + 2 * keys + ffn, width + queries
    else:
        kept = fewest = width
    return shape.layers * kept / split + layer + in_flight, shape.layers * fewest / split


def _working_copies(case: Case, shape: Shape, options: LlmOptions) -> tuple[float, float]:
    """Whole weights and gradients, at the start of the backward pass and at its end."""
    split, value = options.tensor_parallel, _value_bytes(case)
    model, layer = shape.parameters / split, shape.layer_parameters / split
    embedding = shape.embedding_parameters / split
    gradient = (value + _FLOAT32) * embedding  # of the head, or of the embedding
    if case.devices == split:  # one replica, whose layers cast their own weights
        cast = model if options.activation_checkpointing == "none" else layer + embedding
        return (value * cast if value < _FLOAT32 else 0) + gradient, gradient * shape.tied
    ends = value * embedding * (1 if shape.tied else 2)
    if shards_of(case) == 1:
        return value * model + gradient, ends + gradient
    return ends + 3 * value * layer + gradient, ends + gradient


def _inference(case: Case, shape: Shape, options: LlmOptions) -> tuple[Parts, float]:
    split, value, batch = options.tensor_parallel, _value_bytes(case), case.batch_size
    layers = shape.layers * shape.layer_parameters / split
    ends = shape.embedding_parameters * (1 if shape.tied else 1 + 1 / split)
    weights = layers * (1 if case.precision == "fp8" else value) + ends * value
    positions = options.prompt_tokens + options.output_tokens - 1
    per_position = batch * value * shape.cache_values_per_token / split
    at_a_time = min(batch, max(1, PREFILL_TOKENS // options.prompt_tokens))
    prefill = at_a_time * options.prompt_tokens * value
    parts = {
        "weights": weights,
        "KV cache": per_position * math.ceil(positions / CACHE_CHUNK) * CACHE_CHUNK,
        "activations": prefill * (3 * shape.ffn / split + 5 * shape.width),
        "logits": 3 * batch * value * shape.vocabulary / split,
    }
    # Each weight is made whole in float32, the largest first.
    building = {"weights": ends * value, "building": _FLOAT32 * shape.embedding_parameters}
    peak = max(parts, building, key=lambda each: sum(each.values()))
    return peak, weights + per_position * positions + prefill * 2 * shape.ffn / split
