"""The hardware suite's config keys, and the cases that they stand for."""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from gresbench.core.case import CEILING, SYNTHETIC, Case
from gresbench.core.errors import InputError
from gresbench.data.sources import SAMPLE
from gresbench.keys.benchmark import Benchmark
from gresbench.keys.limits import shortened
from gresbench.keys.section import Many
from gresbench.keys.values import Name, one_of
from gresbench.suites.hardware import catalog
from gresbench.suites.hardware.options import HardwareOptions
from gresbench.suites.planning import NotApplicable, Planning, Settings, Skipped, case_from

_MINUTES = 3


def _size(value: Any) -> str:
    """In its shortest form, so that 1024K and 1M are one case."""
    found = re.fullmatch(r"(\d{1,20}) ?([KMG])(?:i?B)?", str(value).strip(), re.IGNORECASE)
    if not found or not 0 < (size := int(found[1]) * catalog.PREFIXES[found[2].upper()]) <= 2**32:
        raise ValueError(f"'{shortened(value)}' must be a size from 1K to 4G, such as 64K or 256M")
    prefix = next(unit for unit in reversed(catalog.PREFIXES) if size % catalog.PREFIXES[unit] == 0)
    return f"{size // catalog.PREFIXES[prefix]}{prefix}"


Ceiling = Annotated[str, one_of(catalog.CEILINGS)]
Size = Annotated[str, BeforeValidator(_size)]


class HardwareBenchmark(Benchmark):
    """The ceilings that other results are held against."""

    suite: Literal["hardware"]
    model: Many[Ceiling] = ["gemm", "memory", "host_copy", "all_reduce", "read", "decode"]
    """What to measure. See docs/ceilings.md."""
    size: Many[Size] | None = None
    """The size of the array or message, from 1K to 4G. Omitted: 512M for memory; 256M for
    host_copy; 64K, 1M, 16M and 256M for all_reduce."""
    data: Many[Name] = [SAMPLE]
    """The images that read and decode take."""


def _spell_out(settings: Settings) -> list[Settings]:
    ceiling = catalog.CEILINGS[settings["model"]]
    if ceiling.reads_data and settings["data"] == SYNTHETIC:
        raise InputError(f"data: {settings['model']} needs images, such as imagenet or {SAMPLE}")
    if settings["size"] or not ceiling.sizes:
        return [settings]
    return [settings | {"size": size} for size in ceiling.sizes]


def _without_effect(settings: Settings) -> dict[str, str]:
    ceiling, needs = catalog.CEILINGS[settings["model"]], {}
    if settings["model"] != "gemm":
        needs["precision"] = "model: gemm"
    if not ceiling.sizes:
        needs["size"] = "one of the models memory, host_copy, all_reduce"
    if not ceiling.reads_data:
        needs["data"] = "model: read or decode"
    return needs


def _case(settings: Settings, devices: int) -> Case:
    model, ceiling = settings["model"], catalog.CEILINGS[settings["model"]]
    if (model == "all_reduce") != (devices > 1):
        wanted = "two or more devices" if model == "all_reduce" else "one device"
        loss = "; so no result will have a share of the ceiling" * (model == "gemm")
        raise NotApplicable(f"{model}, which takes {wanted}{loss}")
    if model == "host_copy" and settings["device_kind"] == "cpu":
        raise Skipped("host_copy, since CPU devices share the host's memory")
    implied = {
        "mode": CEILING,
        "precision": settings["precision"] if model == "gemm" else catalog.ANY_PRECISION,
        "data": settings["data"] if ceiling.reads_data else SYNTHETIC,
        "batch_size": catalog.IMAGES_IN_A_BATCH if ceiling.reads_data else 1,
    }
    return case_from(
        settings | implied, devices, HardwareOptions, version=catalog.VERSION, unit=ceiling.unit
    )


PLANNING = Planning(
    HardwareBenchmark,
    _case,
    _spell_out,
    _without_effect,
    one_node_only=lambda _settings: None,
    group=lambda case: case.dataset or "",  # so that a failed download holds nothing else back
    minutes=lambda _case: _MINUTES,
)
