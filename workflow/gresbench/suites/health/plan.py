"""The health suite's config keys. Each test's own plan.py turns them into cases."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from gresbench.keys.benchmark import Benchmark
from gresbench.keys.limits import shortened
from gresbench.keys.section import Many
from gresbench.keys.values import Count, Text, one_of
from gresbench.suites.health import catalog
from gresbench.suites.planning import Planning, Settings

_MODEL_OF_PART = {part: model for model, parts in catalog.PARTS.items() for part in parts}
_MODEL_OF_KEY = {
    "precision": "burn",
    **dict.fromkeys(("folder", "data_size", "streams"), "storage"),
}


def _size(value: Any) -> str:
    """In its shortest form, so that 1024M and 1G are one case."""
    found = re.fullmatch(r"(\d{1,6}) ?([MGT])(?:i?B)?", str(value).strip(), re.IGNORECASE)
    if not found or not (size := catalog.size_in_bytes(found[1] + found[2].upper())):
        raise ValueError(f"'{shortened(value)}' must be a whole size, such as 512M, 64G or 1T")
    prefix = next(unit for unit in reversed(catalog.PREFIXES) if size % catalog.PREFIXES[unit] == 0)
    return f"{size // catalog.PREFIXES[prefix]}{prefix}"


def _folder(text: str) -> str:
    if not text.isprintable() or re.search(r"\$(?!\w|\{\w+\})", text):
        raise ValueError("must be a printable path, with each variable as $NAME or ${NAME}")
    if not text.startswith(("/", "~", "$")):
        raise ValueError(f"'{shortened(text)}' must start with /, ~ or a variable such as $TMPDIR")
    return text.rstrip("/") or "/"


Test = Annotated[str, one_of(catalog.TESTS)]
Part = Annotated[str, one_of(_MODEL_OF_PART)]
Precision = Literal["fp32", "tf32", "fp16", "bf16", "fp8"]
Size = Annotated[str, BeforeValidator(_size)]
Folder = Annotated[Text, AfterValidator(_folder)]


class HealthBenchmark(Benchmark):
    """Whether each node is sound. A case takes all of a node's devices."""

    suite: Literal["health"]
    model: Many[Test] = list(catalog.TESTS)
    """What to test. If you give only `test`, the models that have those parts are used."""
    test: Many[Part] | None = None
    """Only these parts. read, checkpoint and small_files belong to storage, and the others to
    links. Omitted: all."""
    precision: Many[Precision] | None = None  # type: ignore[assignment]
    """For burn. fp8 needs PyTorch. Omitted: all that burn offers."""
    seconds: Count | None = None
    """How long each case is timed for. Omitted: burn 180, links 10, storage 20."""
    folder: Many[Folder] | None = None
    """Where storage is tested. The node expands variables such as `$TMPDIR`. Omitted: in
    results/."""
    data_size: Many[Size] | None = None
    """What storage keeps in the folder at a time, for each node, such as 64G. Omitted: 4G."""
    streams: Many[Annotated[Count, Field(le=256)]] | None = None
    """How many files storage reads or writes at once on each node. Omitted: 16."""

    @model_validator(mode="after")
    def _timed_by_seconds(self) -> Self:
        for key in ("steps", "warmup_steps"):
            if getattr(self, key) is not None:
                raise ValueError(f"`{key}` would do nothing here; `seconds` sets a case's length")
        return self

    @model_validator(mode="after")
    def _parts_of_its_models(self) -> Self:
        if self.test is None:
            return self
        named = list(dict.fromkeys(_MODEL_OF_PART[part] for part in self.test))
        if "model" not in self.model_fields_set:
            self.model = named
        for part in self.test:
            if _MODEL_OF_PART[part] not in self.model:
                raise ValueError(f"`test: {part}` needs `model: {_MODEL_OF_PART[part]}`")
        for model, parts in catalog.PARTS.items():
            if model in self.model and model not in named:
                raise ValueError(f"`test` names no part of {model}, which has {', '.join(parts)}")
        return self


_PLANS = {test: catalog.part(test, "plan") for test in catalog.TESTS}


def _spell_out(settings: Settings) -> list[Settings]:
    model = settings["model"]
    if model in catalog.PARTS and settings["test"] not in (None, *catalog.PARTS[model]):
        return []
    return list(_PLANS[model].spell_out(settings))


def _without_effect(settings: Settings) -> dict[str, str]:
    model = settings["model"]
    needs = {key: f"model: {owner}" for key, owner in _MODEL_OF_KEY.items() if owner != model}
    if model not in catalog.PARTS:
        needs["test"] = f"model: {' or '.join(catalog.PARTS)}"
    return needs | dict(_PLANS[model].without_effect(settings))


PLANNING = Planning(
    HealthBenchmark,
    case=lambda settings, devices: _PLANS[settings["model"]].case(settings, devices),
    spell_out=_spell_out,
    without_effect=_without_effect,
    device_counts=lambda counts: [max(counts)],
    one_node_only=lambda _settings: None,
    group=lambda _case: "",
    minutes=lambda case: _PLANS[case.model].minutes(case),
    seconds=lambda case, _target, _slowness: _PLANS[case.model].seconds(case),
    precisions_share_a_job=True,
    between_pairs=lambda case: case.options.get("test") == "node_pair",
)
