"""The three families, each from its input to logits, with a row for each prediction."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.attention import SDPBackend

from gresbench.core.case import Case
from gresbench.suites.transformer.catalog import PATCH_SIZE, WEIGHT_DEVIATION, Model


def _table(rows: int, width: int) -> nn.Parameter:
    return nn.Parameter(torch.randn(rows, width) * WEIGHT_DEVIATION)


def _dense(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.normal_(layer.weight, std=WEIGHT_DEVIATION)
    nn.init.zeros_(layer.bias)
    return layer


def _norm(size: Model) -> nn.LayerNorm:
    return nn.LayerNorm(size.width, eps=1e-5 if size.family == "gpt2" else 1e-12)


class _Block(nn.Module):
    """Self-attention and a feed-forward layer. BERT normalises after each, the others before."""

    def __init__(self, size: Model) -> None:
        super().__init__()
        self._heads, self._family, width = size.heads, size.family, size.width
        self.first_norm, self.second_norm = _norm(size), _norm(size)
        self.project_in, self.project_out = _dense(width, 3 * width), _dense(width, width)
        self.widen, self.narrow = _dense(width, 4 * width), _dense(4 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        if self._family == "bert":
            x = self.first_norm(x + self._self_attention(x))
            return self.second_norm(x + self._feed_forward(x))
        x = x + self._self_attention(self.first_norm(x))
        return x + self._feed_forward(self.second_norm(x))

    def _self_attention(self, x: Tensor) -> Tensor:
        parts = self.project_in(x).unflatten(-1, (3, self._heads, -1)).unbind(2)
        queries, keys, values = (part.transpose(1, 2) for part in parts)
        attended = functional.scaled_dot_product_attention(
            queries, keys, values, is_causal=self._family == "gpt2"
        )
        return self.project_out(attended.transpose(1, 2).flatten(2))

    def _feed_forward(self, x: Tensor) -> Tensor:
        approximate = "tanh" if self._family == "gpt2" else "none"
        return self.narrow(functional.gelu(self.widen(x), approximate=approximate))


def attention_kernel(size: Model, case: Case, dtype: torch.dtype, device: torch.device) -> str:
    """The one that PyTorch chooses here, such as flash_attention. It falls back in silence."""
    shape = (case.batch_size, size.heads, size.length, size.width // size.heads)
    heads = torch.empty(shape, dtype=dtype, device=device, requires_grad=case.training)
    choice = torch._fused_sdp_choice(heads, heads, heads, is_causal=size.family == "gpt2")
    return str(SDPBackend(choice).name).lower()


class _Transformer(nn.Module):
    def __init__(self, size: Model) -> None:
        super().__init__()
        self.size = size
        self.positions = _table(size.length, size.width)
        self.blocks = nn.Sequential(*(_Block(size) for _ in range(size.layers)))
        self.last_norm = _norm(size)


class Gpt2(_Transformer):
    def __init__(self, size: Model) -> None:
        super().__init__(size)
        self.words = _table(size.vocabulary, size.width)

    def forward(self, tokens: Tensor) -> Tensor:
        x = self.blocks(functional.embedding(tokens, self.words) + self.positions)
        return functional.linear(self.last_norm(x).flatten(0, 1), self.words)


class Bert(_Transformer):
    """With the head for masked words. Any positions cost the same, so it predicts the first."""

    def __init__(self, size: Model) -> None:
        super().__init__(size)
        self.words, self.segments = _table(size.vocabulary, size.width), _table(2, size.width)
        self.first_norm = _norm(size)
        self.transform = _dense(size.width, size.width)
        self.bias = nn.Parameter(torch.zeros(size.vocabulary))

    def forward(self, tokens: Tensor) -> Tensor:
        x = functional.embedding(tokens, self.words) + (self.segments[0] + self.positions)
        masked = self.blocks(self.first_norm(x))[:, : self.size.predictions].flatten(0, 1)
        masked = self.last_norm(functional.gelu(self.transform(masked)))
        return functional.linear(masked, self.words, self.bias)


class Vit(_Transformer):
    def __init__(self, size: Model) -> None:
        super().__init__(size)
        self.embed = _dense(3 * PATCH_SIZE**2, size.width)
        self.class_token = _table(1, size.width)
        self.classify = _dense(size.width, size.vocabulary)

    def forward(self, images: Tensor) -> Tensor:
        grid = images.unflatten(3, (-1, PATCH_SIZE)).unflatten(2, (-1, PATCH_SIZE))
        patches = grid.permute(0, 2, 4, 3, 5, 1).flatten(3).flatten(1, 2)  # colours last in each
        first = self.class_token.expand(len(images), 1, -1)
        x = self.blocks(torch.cat([first, self.embed(patches)], 1) + self.positions)
        return self.classify(self.last_norm(x[:, 0]))


FAMILIES = {"gpt2": Gpt2, "bert": Bert, "vit": Vit}
