"""What `report --public` may show of this suite. A config.json's sizes stay, but not its name."""

from gresbench.suites.llm.catalog import MODELS
from gresbench.suites.vocabulary import FLAG, Vocabulary, is_number, matching, one_of

_KERNEL = "(math|flash_attention|efficient_attention|cudnn_attention)"

VOCABULARY = Vocabulary(
    models=MODELS,
    options={
        "shape": matching(r"\d{1,7}(x\d{1,7}){6}(-tied)?"),
        "compile": FLAG,
        "sharding": one_of("none", "node", "full"),
        "activation_checkpointing": one_of("none", "selective", "full"),
        **dict.fromkeys(("tensor_parallel", "sequence_length", "gradient_accumulation"), is_number),
        **dict.fromkeys(("prompt_tokens", "output_tokens"), is_number),
    },
    metrics=["tokens_per_device", "mfu", "ttft_ms", "tpot_ms", "bandwidth_share", "peak_memory"],
    numbers=[
        *("peak_tflops", "peak_gb_per_s"),
        *("estimated_memory_bytes", "used_memory_bytes", "allocation_retries"),
    ],
    kernels=matching(_KERNEL),
)
