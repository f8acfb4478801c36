"""The kinds of value that the config's keys take."""

import math
import os
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    GetPydanticSchema,
    PlainSerializer,
    WrapValidator,
)

from gresbench.core.case import LARGEST
from gresbench.data.sources import is_url
from gresbench.keys import limits
from gresbench.keys.limits import shortened
from gresbench.slurm import hostlist


def one_of(names: Collection[str]) -> GetPydanticSchema:
    """Annotated[str, one_of(names)] is a Literal whose choices are known only at run time."""
    return GetPydanticSchema(lambda _type, handler: handler(Literal[tuple(names)]))


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):  # to Python, True is also 1
        raise ValueError("must be a number")
    return value


def _whole(value: Any) -> Any:
    if isinstance(value, str) and re.fullmatch(r"\d{1,3}\.000", value):
        raise ValueError(f"'{value}' could be {value[:-4]} or {value[:-4]}000; write one of those")
    return _not_boolean(value)


def _matching(pattern: str, wanted: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text, re.ASCII):
            raise ValueError(f"'{shortened(text)}' must be {wanted}")
        return text

    return AfterValidator(check)


def _not_a_number(value: Any) -> Any:
    if isinstance(value, int | float):
        raise ValueError(
            f"must be a string, but --config made it the number {value}; start it with a letter"
        )
    return value


def _memory(value: Any) -> int | str:
    if str(value).strip().lower() == "site":
        return "site"
    if (megabytes := _megabytes(value, "16G or 16000M, nor `site`")) < 512:
        raise ValueError(f"'{value}' is {megabytes} MB, too little for TensorFlow; write 16G, say")
    return megabytes


def _device_memory(value: Any) -> int:
    if (megabytes := _megabytes(value, "80G")) < 512:
        raise ValueError(f"'{value}' is only {megabytes} MB; give the unit, as in 80G")
    return megabytes


def _megabytes(value: Any, examples: str) -> int:
    found = re.fullmatch(r"(\d+(?:\.\d+)?) ?(?:([MGT])(?:i?B)?)?", str(value), re.IGNORECASE)
    if not found:
        raise ValueError(f"'{shortened(value)}' is not an amount of memory, such as {examples}")
    amount = float(found[1]) * {"M": 1, "G": 2**10, "T": 2**20}[(found[2] or "M").upper()]
    limits.check(amount, limits.COUNT, f"'{shortened(value)}' is {{}} MB", "check its unit")
    return math.ceil(amount)


def _minutes(value: Any) -> int:
    """The forms of sbatch --time, or a number with m, h or d."""
    text = str(value)
    if found := re.fullmatch(r"(\d+(?:\.\d+)?) ?([mhd])", text):
        minutes = float(found[1]) * {"m": 1, "h": 60, "d": 1440}[found[2]]
    elif found := re.fullmatch(r"(?:(\d+)-)?(\d+(?::\d+){0,2})", text):
        parts = [float(part) for part in found[2].split(":")]
        units = (60, 1, 1 / 60) if found[1] or len(parts) == 3 else (1, 1 / 60)
        minutes = float(found[1] or 0) * 1440
        minutes += sum(part * unit for part, unit in zip(parts, units, strict=False))
    else:
        minutes = 0
    if minutes <= 0:
        raise ValueError(
            f"'{shortened(text)}' is not a time limit, such as 90 (minutes), 2h or 1-12:00:00"
        )
    limits.check(minutes, limits.COUNT, f"'{shortened(text)}' is {{}} minutes", "check its unit")
    return math.ceil(minutes)


def _regular_expression(text: str) -> str:
    try:
        re.compile(text)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"is not a regular expression: {error}") from None
    return text


def expanded_path(path: str) -> str:
    """With ~, and each variable that is a whole part of the path, as in /scratch/$USER/data."""
    parts = path.split("/")
    for index, part in enumerate(parts):
        if variable := re.fullmatch(r"\$(\w+)|\$\{(\w+)\}", part):
            parts[index] = os.environ.get(variable[1] or variable[2], "")
            if not parts[index]:
                raise ValueError(f"the environment variable {part} is not set")
    result = os.path.expanduser("/".join(parts))  # noqa: PTH111, as Path would drop a ./
    if result.startswith("~"):
        raise ValueError(f"there is no home folder {parts[0]}")
    return result


def _source(text: str) -> str:
    """No message here quotes a URL, which may hold a secret."""
    if not is_url(text):
        return expanded_path(text)
    try:
        url = urlsplit(text)
    except ValueError:
        raise ValueError("is not a valid URL") from None
    if "@" in text or url.query or url.fragment:
        raise ValueError(
            "must not hold credentials or a query, since it is stored with the run; use ~/.netrc, "
            "GRESBENCH_DOWNLOAD_USER and GRESBENCH_DOWNLOAD_PASSWORD, or GRESBENCH_DOWNLOAD_TOKEN"
        )
    if url.scheme not in ("http", "https") or not url.hostname:
        raise ValueError("must be a path, or a URL that starts with http:// or https://")
    return text


def _or_largest(value: Any, as_count: Any) -> Any:
    if isinstance(value, str) and not value.strip().lstrip("+-")[:1].isdigit():
        if value.strip().lower() != LARGEST:
            raise ValueError(f"'{shortened(value)}' must be a number, or {LARGEST}")
        return LARGEST
    return as_count(value)


def _fraction(value: Any) -> Any:
    found = re.fullmatch(r"(\d+(?:\.\d+)?) ?%", str(value))
    return float(found[1]) / 100 if found else _not_boolean(value)


def _hosts(value: Any) -> list[str]:
    parts = value if isinstance(value, list) else [value]
    if not all(isinstance(part, str) for part in parts):
        raise ValueError("must be nodes' names, such as gpu[01-04],gpu07")
    try:
        names = hostlist.expand(",".join(parts))
    except hostlist.TooLargeError as error:
        raise limits.LimitError(str(error)) from None
    if not names:
        raise ValueError("names no node")
    return names


def few_listed_nodes(targets: Any) -> Any:
    """Counts the nodes in all targets' `nodelist`s, before any is written out."""
    total = 0
    for target in targets.values() if isinstance(targets, dict) else ():
        if isinstance(target, dict) and (hosts := target.get("nodelist")):
            with suppress(ValueError, TypeError):  # which the key itself reports
                total += hostlist.count(hosts if isinstance(hosts, str) else ",".join(hosts))
    what = "their `nodelist`s name {} nodes in all"
    limits.check(total, limits.LISTED_NODES, what, "check their ranges, or make several runs")
    return targets


def _program(text: str) -> str:
    """A path is made absolute, with its links kept: a virtual environment's Python is one."""
    path = expanded_path(text)
    return str(Path(path).absolute()) if "/" in path else path


_Positive = Annotated[int, Field(gt=0)]
Count = Annotated[_Positive, Field(le=limits.COUNT), BeforeValidator(_whole)]
CountOrZero = Annotated[int, Field(ge=0, le=limits.COUNT), BeforeValidator(_whole)]
Repeats = Annotated[_Positive, Field(le=limits.REPEATS), BeforeValidator(_whole)]
DeviceCount = Annotated[_Positive, Field(le=limits.DEVICES_PER_NODE), BeforeValidator(_whole)]
NodeCount = Annotated[_Positive, Field(le=limits.NODES), BeforeValidator(_whole)]
CpuCount = Annotated[_Positive, Field(le=limits.CPUS), BeforeValidator(_whole)]
LayerCount = Annotated[_Positive, Field(le=limits.LAYERS), BeforeValidator(_whole)]
BatchSize = Annotated[
    Count,
    WrapValidator(_or_largest, json_schema_input_type=Count | Literal["max"]),
    PlainSerializer(lambda value: value),
]
_Finite = Annotated[float, Field(le=limits.AMOUNT, allow_inf_nan=False)]
Amount = Annotated[_Finite, Field(gt=0), BeforeValidator(_not_boolean)]
AmountOrZero = Annotated[_Finite, Field(ge=0), BeforeValidator(_not_boolean)]
Probability = Annotated[float, Field(ge=0, lt=1), BeforeValidator(_not_boolean)]
Margin = Annotated[
    float, Field(gt=0, lt=1), BeforeValidator(_fraction, json_schema_input_type=str | float)
]
Memory = Annotated[
    int | Literal["site"], BeforeValidator(_memory, json_schema_input_type=str | int)
]
DeviceMemory = Annotated[int, BeforeValidator(_device_memory, json_schema_input_type=str | int)]
Minutes = Annotated[int, BeforeValidator(_minutes, json_schema_input_type=str | int)]
Text = Annotated[str, Field(min_length=1, max_length=limits.TEXT)]
Pattern = Annotated[str, Field(max_length=limits.PATTERN), AfterValidator(_regular_expression)]
PathText = Annotated[Text, AfterValidator(expanded_path)]
Source = Annotated[Text, AfterValidator(_source)]
Name = Annotated[
    str,
    _matching(
        r"[A-Za-z0-9][\w.-]{0,99}",
        "letters, digits, '.', '_' and '-', at most 100, since it names a folder",
    ),
    BeforeValidator(_not_a_number),
]
# These reach sbatch's options.
_Word = Annotated[str, Field(max_length=limits.SLURM_NAME)]
SlurmName = Annotated[_Word, _matching(r"\w[\w.@+-]*", "one name, of letters, digits and ._@+-")]
GpuType = Annotated[_Word, _matching(r"\w[\w.+-]*", "the type alone, such as A100 in gpu:A100:4")]
Constraint = Annotated[_Word, _matching(r"[\w.,:&|*()\[\]+-]+", "a SLURM feature expression")]
Hosts = Annotated[list[str], BeforeValidator(_hosts, json_schema_input_type=str | list[str])]
Module = Annotated[_Word, _matching(r"[\w./][\w./@+:=~-]*", "one module's name, such as cuda/12.2")]
Program = Annotated[Text, AfterValidator(_program)]
Checksum = Annotated[
    str,
    AfterValidator(lambda text: re.sub(r"^(md5|sha256):", "", text.lower())),
    _matching(r"[0-9a-f]{32}|[0-9a-f]{64}", "an MD5 or SHA-256 sum in hexadecimal"),
]
