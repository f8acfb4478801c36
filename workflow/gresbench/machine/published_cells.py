"""One row of a table of published results. A cell that could mean two things is refused."""

import re
from collections.abc import Collection

from gresbench.core import numbers
from gresbench.core.errors import suggestion
from gresbench.machine import rated_peaks
from gresbench.machine.published import (
    FLOOR,
    GIGABYTES,
    LINK,
    MATMUL,
    MEASURED,
    TERAFLOPS,
    UNITS,
    VALUES_OF_ALL_DEVICES,
    Published,
    letters,
    without_memory,
)

REQUIRED = ("gpu", "work", "devices", "value", "unit", "source")
COLUMNS = (
    *REQUIRED,
    *("precision", "nodes", "kind", "variant", "size", "framework", "batch_size", "data"),
    "settings",
)
_PRECISIONS = ("fp32", "tf32", "fp16", "bf16", "fp8", "fp64")
_NOTHING = ("", "-", "\u2013", "\u2014", "n/a", "na", "null", "none", "any")
_OF_A_MODEL = re.compile(r"(\S+) (training|inference)")
_MODEL_UNITS = ("images/s", "tokens/s")
_FLOPS = re.compile(r"([GT])FLOP(?:/?S|S/S)", re.IGNORECASE)
_SIZE = re.compile(r"([1-9]\d{0,11}) ?(?:([KMG])(?:i?B)?|B)?", re.IGNORECASE)
_LONGEST_CELL = 500
_SIZES_OF_A_V100 = (16.0, 32.0)  # the one card whose rating gives no size


def parse(given: dict[str, str], decimal_mark: str | None) -> Published:
    """Raises a ValueError that names the cell, and says what to write."""
    cells = {name: "" if given[name].lower() in _NOTHING else given[name] for name in COLUMNS}
    for name, cell in cells.items():
        if name in REQUIRED and not cell:
            raise ValueError(f"`{name}` is empty")
        if len(cell) > _LONGEST_CELL:
            raise ValueError(f"`{name}` is longer than {_LONGEST_CELL} characters")
    work = _work(cells["work"])
    unit, scale = _unit(cells["unit"], work)
    try:
        value = numbers.read(cells["value"], decimal_mark) * scale
    except ValueError as error:
        raise ValueError(f"`value`: '{cells['value']}' {error}") from None
    devices, nodes = _count(cells, "devices") or 1, _count(cells, "nodes") or 1
    if devices % nodes:
        raise ValueError(f"`devices` is the total, and {devices} do not divide among {nodes} nodes")
    if work == LINK and (devices, nodes) != (2, 1):
        raise ValueError(f"{LINK} is the rate of one pair; write 2 devices on 1 node")
    if work in VALUES_OF_ALL_DEVICES and devices < 2:
        raise ValueError(f"{work} needs at least 2 devices")
    has_precision = work == MATMUL or work not in UNITS
    if has_precision and not cells["precision"]:
        raise ValueError(f"{work} needs a `precision`: {', '.join(_PRECISIONS)}")
    return Published(
        gpu=_card(cells["gpu"]),
        work=work,
        value=value,
        unit=unit,
        source=cells["source"],
        devices=devices,
        nodes=nodes,
        kind=_one_of(cells, "kind", (MEASURED, FLOOR)) or MEASURED,
        precision=_one_of(cells, "precision", _PRECISIONS) if has_precision else None,
        variant=cells["variant"] or None,
        size_bytes=_size(cells["size"]),
        framework=cells["framework"] or None,
        batch_size=_count(cells, "batch_size"),
        data=_one_of(cells, "data", ("synthetic", "real")),
        settings=cells["settings"] or None,
    )


def _card(cell: str) -> str:
    """Its name among the rated peaks. Any other card must have the name that its driver gives."""
    if rated_peaks.is_slice(cell):
        raise ValueError(f"`gpu`: '{cell}' is a MIG slice, and only whole cards are compared")
    cards = [rating.name for rating in rated_peaks.ratings()]
    names = {letters(name): name for card in cards for name in (card, without_memory(card))}
    short = re.sub(r"(?i)^((nvidia|amd|tesla|geforce|instinct) )+", "", cell)
    if name := names.get(letters(short)):
        return name
    if (rating := rated_peaks.find(cell)) and cell != short:
        return rating.name
    family = re.sub(r"(?i)[ -]\d+ ?GB?$", "", short).lower()
    if name := _with_its_memory(short):
        return name
    if variants := [card for card in cards if card.lower().startswith(f"{family} ")]:
        raise ValueError(f"`gpu`: '{cell}' does not say which card; write {' or '.join(variants)}")
    return rating.name if rating else cell


def _with_its_memory(cell: str) -> str | None:
    """H100 SXM, of H100 SXM 80GB. Another size of memory would be another card."""
    for rating in rated_peaks.ratings():
        sizes = [rating.memory_gb] if rating.memory_gb else _SIZES_OF_A_V100
        spelled = [
            letters(f"{rating.name} {size:g}{unit}") for size in sizes for unit in ("G", "GB")
        ]
        if letters(cell) in spelled:
            return rating.name
    return None


def _work(cell: str) -> str:
    if name := {letters(name): name for name in UNITS}.get(letters(cell)):
        return name
    if _OF_A_MODEL.fullmatch(cell.lower()):
        return cell.lower()
    hint = suggestion(cell, [*UNITS, "MODEL training", "MODEL inference"])
    raise ValueError(f"`work`: unknown '{cell}'; {hint}")


def _unit(cell: str, work: str) -> tuple[str, float]:
    """Ours, and what turns the value into it."""
    wanted = UNITS.get(work)
    if wanted == TERAFLOPS and (found := _FLOPS.fullmatch(cell)):
        return TERAFLOPS, 1 if found[1].upper() == "T" else 1e-3
    if wanted == GIGABYTES and cell in (GIGABYTES, "GB/S"):  # Gb/s is an eighth of it
        return GIGABYTES, 1
    if wanted is None and (unit := cell.lower().removesuffix("ec")) in _MODEL_UNITS:
        return unit, 1
    allowed = " or ".join([wanted] if wanted else _MODEL_UNITS)
    raise ValueError(f"`unit`: {work} is counted in {allowed}, not '{cell}'; convert the value")


def _count(cells: dict[str, str], name: str) -> int | None:
    try:
        return numbers.read_count(cells[name], None) if cells[name] else None
    except ValueError:
        raise ValueError(f"`{name}`: '{cells[name]}' is not a whole number such as 8") from None


def _one_of(cells: dict[str, str], name: str, allowed: Collection[str]) -> str | None:
    if (word := cells[name].lower()) and word not in allowed:
        raise ValueError(f"`{name}`: unknown '{cells[name]}'; choose from: {', '.join(allowed)}")
    return word or None


def _size(cell: str) -> int | None:
    if not cell:
        return None
    if not (found := _SIZE.fullmatch(cell)):
        raise ValueError(f"`size`: '{cell}' is not a size such as 256M or 8G")
    return int(found[1]) << 10 * " KMG".index((found[2] or " ").upper())
