"""What the submit host can tell of a target's GPUs."""

import re
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from gresbench.core.errors import GresbenchError
from gresbench.core.jobs import Target
from gresbench.machine import gpus
from gresbench.slurm import pools
from gresbench.slurm.cluster import Survey

AMD = 0.0  # in place of a compute capability

# By compute capability. The first match counts: an RTX 6000 Ada is no Quadro RTX 6000.
_MODELS = (
    (AMD, r"mi ?\d{2,3}[ax]?|instinct|radeon|rocm|gfx\d+[a-f]?"),
    (12.0, r"(rtx ?)?pro ?\d{4}|(rtx ?)?6000 ?pro|(rtx ?)?50[6-9]0|gb10"),
    (10.0, r"g?b[123]00|blackwell"),
    (9.0, r"g?h[12]00|h800|h20|hopper"),
    (8.9, r"l4|l20|l40s?|(rtx ?)?(40[6-9]0|\d{4} ?ada)"),
    (8.6, r"a2|a10g?|a16|a40|(rtx ?)?(a[2-6][05]00|30[6-9]0)"),
    (8.0, r"a100|a800|a30|ampere"),
    (7.5, r"t4|(rtx ?)?20[678]0|rtx ?[68]000|titan ?rtx|turing"),
    (7.0, r"g?v100s?|titan ?v|volta"),
    (6.0, r"p100|p40?|(gtx ?)?10[678]0|titan ?xp|pascal"),
    (5.0, r"m[146]0|gtx ?9[678]0|maxwell"),
    (3.5, r"k[248]0[cmx]?|kepler"),
)

# The sizes that each model is sold in, in GB. An MI250 is two devices.
_SIZES = (
    (r"mi ?35[05]x?|g?b300", (288,)),
    (r"mi ?325x?", (256,)),
    (r"mi ?300x?", (192,)),
    (r"mi ?(210|250x?)", (64,)),
    (r"mi ?100", (32,)),
    (r"g?b200", (180, 192)),
    (r"gh200", (96, 144)),
    (r"h200", (141,)),
    (r"h100", (80, 94, 96)),
    (r"(rtx ?)?(pro ?6000|6000 ?pro)", (96,)),
    (r"a100|a800", (40, 80)),
    (r"l20|l40s?|a40|(rtx ?)?(a6000|6000 ?ada)|rtx ?8000", (48,)),
    (r"rtx ?6000", (24, 48, 96)),  # sites give this name to three generations
    (r"(rtx ?)?5090|v100s", (32,)),
    (r"v100", (16, 32)),
    (r"l4|a10g?|a30|p40|(rtx ?)?(a5[05]00|[34]090)|titan ?rtx", (24,)),
    (r"t4|a2|a16|(rtx ?)?a4000", (16,)),
    (r"p100", (12, 16)),
    (r"(rtx ?|gtx ?)?[12]080", (8, 11)),
)
_MIG_PROFILE = re.compile(r"(?<![a-z\d])[1-7]g (\d+)gb")


@dataclass(frozen=True)
class Card:
    name: str
    capability: float | None  # None if the name is not a known model's
    driver: int | None = None  # NVIDIA's, which is seen only on this machine


def named(name: str, driver: int | None = None) -> Card:
    """From a name as sites write it, such as tesla_v100-sxm2-32gb or gpu_a100."""
    words = _words(name)
    found = (capability for capability, pattern in _MODELS if _mentions(pattern, words))
    return Card(name, next(found, None), driver)


def sizes_in_gb(name: str) -> list[int]:
    """The memory that a device of this name may have. Empty if the name does not tell."""
    words = _words(name)
    if profile := _MIG_PROFILE.search(words):
        return [int(profile[1])]
    sizes = [size for pattern, sold in _SIZES if _mentions(pattern, words) for size in sold]
    stated = [size for size in sizes if re.search(rf"\b{size} ?(gb?)?\b", words)]
    return sorted(set(stated or sizes))


def _words(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", " ", name.lower())


def _mentions(pattern: str, words: str) -> bool:
    return bool(re.search(rf"(\b|nvidia|tesla|gpu)({pattern})(\b|ti|sxm|pcie|nvl|x\d)", words))


def of_target(target: Target, survey: Survey | None) -> list[Card]:
    """Empty if nothing tells. With `survey`, sinfo is asked when the config names no model."""
    if target.partition is None:
        return _on_this_machine()
    if cards := _known([target.gpu_type or ""]):
        return cards
    if survey:
        with suppress(GresbenchError):  # the checks before submission report it
            nodes = pools.of_target(survey(), target)
            types = {name for node in nodes for name in node.gpus}
            features = {feature for node in nodes for feature in node.features}
            if cards := _known([] if target.gpu_type else types) or _known(features):
                return cards
    return _known(re.split(r"[|&,]", target.constraint or "")) or _known([target.partition])


def _known(names: Iterable[str]) -> list[Card]:
    return [card for card in map(named, sorted(names)) if card.capability is not None]


def _on_this_machine() -> list[Card]:
    # Drivers before about 510 do not know compute_cap.
    rows = _nvidia_smi("name,driver_version,compute_cap") or _nvidia_smi("name,driver_version")
    cards = [
        Card(name, float(capability), int(driver)) if capability else named(name, int(driver))
        for name, driver, capability in dict.fromkeys(rows)
    ]
    return cards or ([Card("AMD", AMD)] if gpus.amd_driver_version() else [])


def _nvidia_smi(fields: str) -> list[tuple[str, str, str]]:
    """Each GPU's name, its driver's major version, and its capability or an empty string."""
    return re.findall(r"(?m)^([^,\n]+), (\d+)\.[\d.]+(?:, (\d+\.\d+))?", _query(fields))


def memory_on_this_machine() -> list[int]:
    """The bytes of each whole NVIDIA card. Empty unless every card tells."""
    found = [re.fullmatch(r"(\d+) MiB", line) for line in _query("memory.total").splitlines()]
    return [int(each[1]) * 2**20 for each in found if each] if all(found) else []


def _query(fields: str) -> str:
    command = ["nvidia-smi", f"--query-gpu={fields}", "--format=csv,noheader"]
    with suppress(OSError, subprocess.SubprocessError):
        return subprocess.run(
            command, capture_output=True, text=True, timeout=60, check=True
        ).stdout
    return ""
