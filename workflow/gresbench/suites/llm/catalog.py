"""The suite's models, known without loading a framework."""

from dataclasses import astuple, dataclass
from typing import Self

VERSION = 1  # raise it when a change alters the work that a step does
UNIT = "tokens/s"
# Prefill takes as many sequences at a time as hold these tokens, as servers do. That fills a GPU,
# and leaves its memory to the cache.
PREFILL_TOKENS = 8192
CACHE_CHUNK = 128  # positions; a KV cache holds whole chunks


@dataclass(frozen=True)
class Shape:
    """All of a Llama model that bears on its speed and memory."""

    layers: int
    width: int
    heads: int
    kv_heads: int
    head_size: int
    ffn: int
    vocabulary: int
    tied: bool  # the output layer uses the embedding's weights

    @property
    def qkv_width(self) -> int:
        return (self.heads + 2 * self.kv_heads) * self.head_size

    @property
    def layer_parameters(self) -> int:
        attention = self.qkv_width + self.heads * self.head_size
        return self.width * (attention + 3 * self.ffn + 2)

    @property
    def embedding_parameters(self) -> int:
        return self.vocabulary * self.width

    @property
    def multiplied_parameters(self) -> int:
        """Those that every token meets: all but an embedding that is only looked up."""
        return self.layers * self.layer_parameters + self.width + self.embedding_parameters

    @property
    def parameters(self) -> int:
        return self.multiplied_parameters + (0 if self.tied else self.embedding_parameters)

    @property
    def cache_values_per_token(self) -> int:
        """The keys and values of all layers."""
        return 2 * self.layers * self.kv_heads * self.head_size

    def training_flops_per_token(self, length: int) -> int:
        """6N + 12LdS, as PaLM and torchtitan count. The causal mask does not halve it."""
        attention = 12 * self.layers * self.heads * self.head_size * length
        return 6 * self.multiplied_parameters + attention

    def splits_by(self, tensor_parallel: int) -> bool:
        return self.kv_heads % tensor_parallel == 0 == self.ffn % tensor_parallel

    def __str__(self) -> str:
        """As the option `shape` has it."""
        return "x".join(map(str, astuple(self)[:-1])) + "-tied" * self.tied

    @classmethod
    def parse(cls, text: str) -> Self:
        sizes, _, tied = text.partition("-")
        layers, width, heads, kv_heads, head_size, ffn, vocabulary = map(int, sizes.split("x"))
        return cls(layers, width, heads, kv_heads, head_size, ffn, vocabulary, bool(tied))


def span(length: int, index: int, count: int) -> slice:
    """What one of `count` tensor-parallel devices has of an axis. Their parts may differ by one."""
    return slice(length * index // count, length * (index + 1) // count)


# Llama 3.2 1B and 3B, and Llama 3.1 8B and 70B. The tiny one is for smoke tests.
MODELS = {
    "llama_tiny": Shape(2, 128, 8, 4, 16, 384, 2048, tied=False),
    "llama_1b": Shape(16, 2048, 32, 8, 64, 8192, 128_256, tied=True),
    "llama_3b": Shape(28, 3072, 24, 8, 128, 8192, 128_256, tied=True),
    "llama_8b": Shape(32, 4096, 32, 8, 128, 14_336, 128_256, tied=False),
    "llama_70b": Shape(80, 8192, 64, 8, 128, 28_672, 128_256, tied=False),
}
TINY = "llama_tiny"
