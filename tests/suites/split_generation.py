"""split_generation.py RANK PORT FILE: one of two processes that generate with half a model each."""

import sys

import torch

from gresbench.core.interfaces import Peers
from gresbench.frameworks.pytorch import distributed
from gresbench.suites.llm.catalog import Shape
from gresbench.suites.llm.pytorch.decoder import Decoder
from gresbench.suites.llm.pytorch.inference_split import Split, part_of_model

CPU, OUTPUT_TOKENS = torch.device("cpu"), 12
# Two devices do not divide the vocabulary. Decoding crosses into the cache's second chunk.
UNTIED, TIED = (Shape(2, 128, 8, 4, 16, 192, 301, tied) for tied in (False, True))
PROMPTS = torch.randint(301, (3, 122), generator=torch.Generator().manual_seed(0))


def a_decoder(shape, split=None, *, compiled=False, dtype=torch.float32, quantize=None):
    split = split or Split()
    model = part_of_model(shape, split, dtype, CPU, 0, quantize)
    return Decoder(model, split, PROMPTS, OUTPUT_TOKENS, compiled=compiled)


@torch.no_grad()
def request(decoder):
    """All tokens, and the logits that chose the new ones."""
    decoder.prefill()
    logits = [decoder.logits.clone()]
    for _ in range(OUTPUT_TOKENS - 1):
        decoder.decode()
        logits.append(decoder.logits.clone())
    return decoder.tokens.clone(), torch.stack(logits, dim=1)


if __name__ == "__main__":
    torch.set_num_threads(1)
    distributed.join(Peers(int(sys.argv[1]), [f"127.0.0.1:{sys.argv[2]}"] * 2), CPU)
    halves = Split.join(2)
    decoders = [a_decoder(TIED, halves), a_decoder(UNTIED, halves, compiled=True)]
    torch.save(list(map(request, decoders)), sys.argv[3])
    torch.distributed.barrier()
