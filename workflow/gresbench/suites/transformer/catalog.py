"""The suite's models, known without loading a framework."""

from dataclasses import dataclass

SUITE = "transformer"
VERSION = 1  # raise it when a change alters the work that a step does
IMAGE_SIZE, PATCH_SIZE = 224, 16
LEARNING_RATE = 1e-4
WEIGHT_DEVIATION = 0.02  # of the first weights
_MASKED_SHARE = 0.15


@dataclass(frozen=True)
class Model:
    family: str  # gpt2, bert or vit
    layers: int
    width: int
    heads: int
    length: int  # of a sequence
    vocabulary: int  # or classes
    batch_size: int  # the default, per device

    @property
    def takes_images(self) -> bool:
        return self.family == "vit"

    @property
    def predictions(self) -> int:
        """For each sequence."""
        return {"gpt2": self.length, "bert": round(_MASKED_SHARE * self.length), "vit": 1}[
            self.family
        ]

    @property
    def unit(self) -> str:
        return "images/s" if self.takes_images else "tokens/s"


MODELS = {
    "gpt2_tiny": Model("gpt2", 2, 64, 2, 64, 512, 8),
    "gpt2_124m": Model("gpt2", 12, 768, 12, 1024, 50_257, 4),
    "gpt2_355m": Model("gpt2", 24, 1024, 16, 1024, 50_257, 1),
    "bert_base": Model("bert", 12, 768, 12, 512, 30_522, 8),
    "vit_b16": Model("vit", 12, 768, 12, 1 + (IMAGE_SIZE // PATCH_SIZE) ** 2, 1000, 32),
}
TITLES = {
    "gpt2_tiny": "GPT-2 tiny",
    "gpt2_124m": "GPT-2 124M",
    "gpt2_355m": "GPT-2 355M",
    "bert_base": "BERT base",
    "vit_b16": "ViT-B/16",
}
