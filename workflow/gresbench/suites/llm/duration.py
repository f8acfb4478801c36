"""How long a case is expected to take, from its work. The rates are rules of thumb."""

from gresbench.core.case import Case
from gresbench.core.jobs import Target
from gresbench.core.timing import Lengths
from gresbench.suites.llm.options import LlmOptions, shape_of

# What a V100 achieves, and one CPU core.
_FLOPS_16_BIT, _FLOPS_32_BIT, _BYTES_PER_SECOND = 50e12, 10e12, 500e9
_CORE_FLOPS, _CORE_BYTES_PER_SECOND = 30e9, 5e9
_CORE_WEIGHTS_PER_SECOND = 50e6  # that it draws at random
_LAUNCH_SECONDS = 0.4e-3  # for the kernels of one layer, without a CUDA graph
_START_SECONDS, _COMPILE_SECONDS = 30, 90
_WARMUP_STEPS = {"training": 10, "inference": 2}
_RECOMPUTING = {"none": 1, "selective": 1.15, "full": 1.33}
_TRIES, _LARGEST_BATCH = 10, {"training": 4, "inference": 128}  # of a search, on a usual device


def seconds(case: Case, target: Target, slowness: float) -> float:
    options, lengths = LlmOptions.of(case), Lengths()
    step = _step_seconds(case, target, slowness)
    start = _START_SECONDS + _COMPILE_SECONDS * options.compile + step
    if target.device_kind == "cpu":
        start += shape_of(case).parameters / _CORE_WEIGHTS_PER_SECOND
    if options.warmup_steps is None:
        warmup = min(_WARMUP_STEPS[case.mode] * step, lengths.longest_warmup_seconds + 2 * step)
    else:
        warmup = options.warmup_steps * step
    timed = max(lengths.timed_seconds, lengths.fewest_timed_steps * step)
    timed = options.steps * step if options.steps else timed
    return start + warmup + timed + _TRIES * (start + step) * case.largest_batch


def _step_seconds(case: Case, target: Target, slowness: float) -> float:
    shape, options = shape_of(case), LlmOptions.of(case)
    is_32_bit = case.precision in ("fp32", "tf32")
    if target.device_kind == "cpu":
        cores = target.cpus_per_device or 1
        flops, bandwidth = cores * _CORE_FLOPS, cores * _CORE_BYTES_PER_SECOND
    else:
        flops = (_FLOPS_32_BIT if is_32_bit else _FLOPS_16_BIT) / slowness
        bandwidth = _BYTES_PER_SECOND / slowness
    batch = _LARGEST_BATCH[case.mode] if case.largest_batch else case.batch_size
    if case.training:
        length = options.sequence_length
        tokens = batch * length * options.gradient_accumulation
        work = tokens * shape.training_flops_per_token(length) / options.tensor_parallel
        return work * _RECOMPUTING[options.activation_checkpointing] / flops
    length = options.prompt_tokens + options.output_tokens
    forward = batch * length * shape.training_flops_per_token(length) / 3
    values = shape.multiplied_parameters + batch * length * shape.cache_values_per_token
    read = options.output_tokens * values * (4 if is_32_bit else 2)
    launches = 0 if options.compile else options.output_tokens * shape.layers
    on_the_device = (forward / flops + read / bandwidth) / options.tensor_parallel
    return on_the_device + launches * _LAUNCH_SECONDS
