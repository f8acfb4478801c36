"""llm_training_transformers.py SETTINGS: transformers' Llama, stepped as its Trainer would.

That is: scaled-dot-product attention, autocast, clipping and fused AdamW. It has nothing of
gresbench in it, and answers each line with a rate.
"""

import json
import sys
import time

import torch
from transformers import AutoModelForCausalLM, LlamaConfig

given = json.loads(sys.argv[1])
device, shape = "cuda" if given["kind"] == "gpu" else "cpu", given["shape"]
size = (given["batch"], given["sequence_length"])
config = LlamaConfig(
    vocab_size=shape["vocabulary"],
    hidden_size=shape["width"],
    intermediate_size=shape["ffn"],
    num_hidden_layers=shape["layers"],
    num_attention_heads=shape["heads"],
    num_key_value_heads=shape["kv_heads"],
    head_dim=shape["head_size"],
    tie_word_embeddings=shape["tied"],
    max_position_embeddings=size[1],
    use_cache=False,
)
with torch.device(device):
    model = AutoModelForCausalLM.from_config(config, attn_implementation="sdpa").train()
optimizer = torch.optim.AdamW(model.parameters(), 1e-5, (0.9, 0.95), weight_decay=0.1, fused=True)
if given["compile"]:
    model.compile(dynamic=False)


def step():
    tokens = torch.randint(shape["vocabulary"], size, device=device)
    with torch.autocast(device, torch.bfloat16, enabled=given["precision"] == "bf16"):
        loss = model(tokens, labels=tokens).loss
    loss.backward()
    torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    optimizer.step()
    optimizer.zero_grad()


def seconds(steps):
    start = time.perf_counter()
    for _ in range(steps):
        step()
    torch.get_device_module(device).synchronize()
    return time.perf_counter() - start


for _ in sys.stdin:
    seconds(1 + given["warmup_steps"])
    print(given["steps"] * size[0] * size[1] / seconds(given["steps"]))
