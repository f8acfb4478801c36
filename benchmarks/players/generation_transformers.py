"""generation_transformers.py SETTINGS default|best: answers each line with tokens a second."""

import json
import os
import sys
import time

import torch
from transformers import AutoModelForCausalLM, CompileConfig, LlamaConfig

from gresbench.suites.llm.catalog import Shape

given, is_best = json.loads(sys.argv[1]), sys.argv[2] == "best"
shape, on_gpu = Shape.parse(given["shape"]), given["kind"] == "gpu"
torch.set_num_threads(len(os.sched_getaffinity(0)))
config = LlamaConfig(
    num_hidden_layers=shape.layers,
    hidden_size=shape.width,
    num_attention_heads=shape.heads,
    num_key_value_heads=shape.kv_heads,
    head_dim=shape.head_size,
    intermediate_size=shape.ffn,
    vocab_size=shape.vocabulary,
    tie_word_embeddings=shape.tied,
    eos_token_id=None,  # so that no sequence ends early
)
dtype = {"bf16": torch.bfloat16, "fp32": torch.float32}[given["precision"]]
with torch.device("cuda" if on_gpu else "cpu"):
    model = AutoModelForCausalLM.from_config(config, dtype=dtype).eval()
    prompts = torch.randint(shape.vocabulary, (given["batch"], given["prompt_tokens"]))
options = {"max_new_tokens": given["output_tokens"], "do_sample": False}
if is_best:
    compilation = CompileConfig(fullgraph=True, dynamic=False)
    compilation._compile_all_devices = True  # or it would leave a CPU eager
    options |= {"cache_implementation": "static", "compile_config": compilation}


def request():
    tokens = model.generate(prompts, **options).cpu()
    return tokens.numel() - prompts.numel()


for _ in sys.stdin:
    request()  # untimed, as gresbench's first is
    assert not is_best or torch._dynamo.utils.counters["stats"]["unique_graphs"], "not compiled"
    start = time.perf_counter()
    generated = sum(request() for _ in range(given["requests"]))
    print(generated / (time.perf_counter() - start))
