"""The file of `accept --require`: the absolute figures that a delivery must meet."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import BeforeValidator, Field, ValidationError, model_validator

from gresbench.config import load, reading
from gresbench.config.numbers import plain_number, refuse_split_numbers
from gresbench.core.errors import InputError
from gresbench.keys import limits
from gresbench.keys.section import Section
from gresbench.keys.values import Pattern, Text

Bound = Literal["at_least", "at_most"]
_BOUNDS: tuple[Bound, ...] = ("at_least", "at_most")
_EXAMPLE = '- {case: "resnet50/training/fp16/.*/1dev", at_least: 2500}'


@dataclass(frozen=True)
class Requirement:
    """An entry with both bounds gives two, under one number."""

    number: int
    line: int
    case: str
    target: str | None
    metric: str | None  # None is each case's headline
    bound: Bound
    limit: float


@dataclass(frozen=True)
class Contract:
    file: Path
    sha256: str
    requirements: list[Requirement]


_Figure = Annotated[float, Field(ge=-limits.AMOUNT, le=limits.AMOUNT, allow_inf_nan=False)]
_Limit = Annotated[_Figure | None, BeforeValidator(plain_number)]


class _Entry(Section):
    case: Annotated[Pattern, Field(min_length=1)]
    target: Text | None = None
    metric: Text | None = None
    at_least: _Limit = None
    at_most: _Limit = None

    @model_validator(mode="before")
    @classmethod
    def _whole_numbers(cls, given: Any) -> Any:
        refuse_split_numbers(given if isinstance(given, dict) else ())
        return given

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        for key in sorted(self.model_fields_set):
            if getattr(self, key) is None:
                raise ValueError(f"{key}: has no value; give one, or remove the key")
        if self.at_least is None and self.at_most is None:
            raise ValueError("needs `at_least` or `at_most`")
        if self.at_least is not None and self.at_most is not None and self.at_least > self.at_most:
            raise ValueError("`at_least` is above `at_most`, so nothing could pass")
        return self


def read(path: Path) -> Contract:
    text = reading.text_of(path)
    entries = reading.parse(text, path)
    if not entries or not isinstance(entries, list):
        raise InputError(f"{path} must hold a list of requirements, such as: {_EXAMPLE}")
    root = yaml.compose(text, yaml.BaseLoader)
    assert root is not None
    lines = [node.start_mark.line + 1 for node in root.value]
    requirements = []
    for number, (given, line) in enumerate(zip(entries, lines, strict=True), 1):
        try:
            entry = _Entry.model_validate(given)
        except ValidationError as error:
            raise load.refusal(error, f"{path}, line {line}") from None
        requirements += [
            Requirement(number, line, entry.case, entry.target, entry.metric, bound, limit)
            for bound in _BOUNDS
            if (limit := getattr(entry, bound)) is not None
        ]
    return Contract(path, hashlib.sha256(text.encode()).hexdigest(), requirements)
