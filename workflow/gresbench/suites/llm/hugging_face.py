"""Reads a model's shape from a Hugging Face config.json, and refuses what is not a Llama."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gresbench.core.errors import InputError
from gresbench.keys import limits
from gresbench.keys.limits import shortened
from gresbench.suites.llm.catalog import Shape

_FILE = "config.json"
_CACHE_PREFIX = "models--"  # of a model's folder in the hub's cache
_LONGEST_NAME = 60

_SIZE_KEYS = (
    *("num_hidden_layers", "hidden_size", "num_attention_heads"),
    *("intermediate_size", "vocab_size"),
)
_LIMITS = {
    "num_hidden_layers": 1_000,
    "hidden_size": 65_536,
    "num_attention_heads": 1_024,
    "num_key_value_heads": 1_024,
    "head_dim": 256,  # the most that PyTorch's flash attention takes
    "intermediate_size": 1_048_576,
    "vocab_size": 4_194_304,
    "sliding_window": limits.COUNT,
}


def _defaults(*sizes: int, **more: object) -> dict[str, object]:
    return dict(zip(_SIZE_KEYS, sizes, strict=True)) | more


# The model types that do a Llama's work, with what transformers takes for a key that is left out.
DEFAULTS = {
    "llama": _defaults(32, 4096, 32, 11_008, 32_000),
    "granite": _defaults(32, 4096, 32, 11_008, 32_000),
    "mistral": _defaults(32, 4096, 32, 14_336, 32_000, num_key_value_heads=8, sliding_window=4096),
    "ministral": _defaults(
        32, 4096, 32, 14_336, 32_000, num_key_value_heads=8, sliding_window=4096
    ),
    "ministral3": _defaults(34, 4096, 32, 14_336, 131_072, num_key_value_heads=8, head_dim=128),
    "phi3": _defaults(32, 3072, 32, 8192, 32_064),
    "smollm3": _defaults(
        36, 2048, 16, 11_008, 128_256, num_key_value_heads=4, tie_word_embeddings=True
    ),
}
_BUILT_IN = {  # differences that no key shows
    "qwen2": "has biases in its attention",
    "qwen3": "normalises its queries and keys",
    "olmo2": "normalises its queries and keys",
}
_EXPERTS = ("num_local_experts", "num_experts", "n_routed_experts", "moe_num_experts")


@dataclass(frozen=True)
class Model:
    name: str
    shape: Shape
    window: int | None  # attention looks back over at most so many tokens


def read(given: Path) -> Model:
    """`given` is the file, its folder, or the model's folder in the hub's cache."""
    try:
        path = file_of(given)
        return _model(_name(path), _parsed(path))
    except OSError as error:
        raise InputError(f"model: cannot read {error.filename}: {error.strerror}") from None
    except (InputError, ValueError) as error:
        raise InputError(f"model: {given}: {error}") from None


def file_of(given: Path) -> Path:
    if not given.is_dir():
        return given
    if (main := given / "refs" / "main").is_file():
        return given / "snapshots" / main.read_text().strip() / _FILE
    snapshots = list(given.glob(f"snapshots/*/{_FILE}"))
    if len(snapshots) > 1:
        raise InputError("it has several snapshots; name one of them")
    return snapshots[0] if snapshots else given / _FILE


def _name(path: Path) -> str:
    """Links are not followed, since the hub's cache links to files that are named by a hash."""
    folders = [folder.name for folder in path.absolute().parents]
    if cached := [name for name in folders[:3] if name.startswith(_CACHE_PREFIX)]:
        name = cached[0].rpartition("--")[2]
    else:
        name = folders[0] if path.name == _FILE else path.stem
    return re.sub(r"[^\w.-]", "_", name, flags=re.ASCII).strip("._-")[:_LONGEST_NAME] or "model"


def _parsed(path: Path) -> dict[str, Any]:
    if path.stat().st_size > limits.FILE_BYTES or not path.is_file():
        raise InputError(f"it is no JSON file of at most 2 MiB; name the model's {_FILE}")
    try:
        config = json.loads(path.read_bytes())  # which finds the encoding, and drops a BOM
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not JSON ({error}); name the model's {_FILE}") from None
    if not isinstance(config, dict):
        raise InputError(f"it has no keys; name the model's {_FILE}")
    return config


def _model(name: str, whole: dict[str, Any]) -> Model:
    """Of a model that also takes images, only the language model is measured."""
    config = text if isinstance(text := whole.get("text_config"), dict) else whole
    if whole.get("tie_word_embeddings") is True:
        config = config | {"tie_word_embeddings": True}
    if whole.get("quantization_config") or whole.get("quantization"):
        raise InputError(f"it is quantised; name the {_FILE} of the model that it was made from")
    kind = _type_of(config)
    if cause := _difference(kind, config):
        raise InputError(
            f"this {shortened(kind)} model {cause}, so a Llama's figures would not hold for it; "
            "measure it with `suite: command` or `suite: custom`"
        )
    config = DEFAULTS[kind] | config
    return Model(name, _shape(config), _window(config))


def _type_of(config: dict[str, Any]) -> str:
    if kind := config.get("model_type"):
        return str(kind)
    if missing := [key for key in _SIZE_KEYS if key not in config]:
        raise InputError(f"it has no `model_type` and no `{missing[0]}`; name the model's {_FILE}")
    named = re.search(r"(\w+?)ForCausalLM", str(config.get("architectures")))
    return named[1].lower() if named else "llama"


def _difference(kind: str, config: dict[str, Any]) -> str | None:
    if key := next((key for key in _EXPERTS if config.get(key) not in (None, 0, 1)), None):
        return f"is a mixture of experts (`{key}`)"
    if key := next((key for key in ("attention_bias", "mlp_bias") if config.get(key)), None):
        return f"has biases (`{key}`)"
    activation = config.get("hidden_activation") or config.get("hidden_act") or "silu"
    if activation not in ("silu", "swish"):
        return f"has the activation {shortened(activation)} instead of silu"
    if kind in DEFAULTS:
        return None
    return _BUILT_IN.get(kind, f"is none of the types {', '.join(DEFAULTS)}")


def _shape(config: dict[str, Any]) -> Shape:
    layers, width, heads, ffn, vocabulary = (_size(config, key) for key in _SIZE_KEYS)
    kv_heads = _size(config, "num_key_value_heads", heads)
    head_size = _size(config, "head_dim", width // heads)
    if heads % kv_heads:
        raise InputError(f"its {kv_heads} KV heads do not divide its {heads} attention heads")
    if head_size % 2:
        raise InputError(f"its heads have the size {head_size}, and rotation needs an even one")
    if not isinstance(tied := config.get("tie_word_embeddings") or False, bool):
        raise InputError(f"`tie_word_embeddings` must be true or false, not '{shortened(tied)}'")
    return Shape(layers, width, heads, kv_heads, head_size, ffn, vocabulary, tied)


def _window(config: dict[str, Any]) -> int | None:
    if config.get("sliding_window") is None or config.get("use_sliding_window") is False:
        return None
    if (kinds := config.get("layer_types")) and "sliding_attention" not in str(kinds):
        return None
    return _size(config, "sliding_window")


def _size(config: dict[str, Any], key: str, implied: int | None = None) -> int:
    value = implied if config.get(key) is None else config[key]
    if type(value) is not int or value < 1:
        raise InputError(f"`{key}` must be a whole number above 0, not '{shortened(value)}'")
    limits.check(value, _LIMITS[key], f"`{key}` is {{}}", "check the file")
    return value
