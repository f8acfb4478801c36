"""{devices} and the like, in a command and its variables. Other braces stay as they are."""

import difflib
import re
from collections.abc import Mapping

OF_THE_CASE = ("precision", "batch_size", "global_batch_size")
NAMES = (
    *("devices", "nodes", "devices_per_node", "cpus_per_device", "device_kind", "hosts"),
    *("rank", "local_rank", "node_rank", "world_size", "master_addr", "master_port", "gpu_ids"),
    *OF_THE_CASE,
)
_OTHER_WORDS = {
    **dict.fromkeys(("gpus", "ngpus", "num_gpus", "n_gpus", "gpu_count", "ntasks"), "devices"),
    **dict.fromkeys(("gpus_per_node", "nproc_per_node"), "devices_per_node"),
    **dict.fromkeys(("cpus", "threads"), "cpus_per_device"),
    "gpu": "gpu_ids",
    "batch": "batch_size",
    "port": "master_port",
    "num_nodes": "nodes",
}
_LIKENESS = 0.8
# Not a shell's ${name}. Doubled braces keep a name from being replaced.
_BRACED = re.compile(r"(?<!\$)\{(?:\{( *[\w-]+ *)\}|( *[\w-]+ *))\}")


def used_in(text: str) -> set[str]:
    """Raises ValueError for a near miss."""
    words = {found[2] for found in _BRACED.finditer(text) if found[2]}
    for word in sorted(words - set(NAMES)):
        if meant := _nearest(word):
            raise ValueError(
                f"there is no placeholder {{{word}}}; did you mean {{{meant}}}? "
                f"To pass it on as it is, write {{{{{word}}}}}"
            )
    return words & set(NAMES)


def filled(text: str, values: Mapping[str, object]) -> str:
    def replacement(found: re.Match[str]) -> str:
        if found[1]:
            return f"{{{found[1]}}}" if _nearest(found[1]) else found[0]
        return str(values[found[2]]) if found[2] in NAMES else found[0]

    return _BRACED.sub(replacement, text)


def _nearest(word: str) -> str | None:
    plain = word.strip().lower().replace("-", "_")
    close = difflib.get_close_matches(plain, NAMES, n=1, cutoff=_LIKENESS)
    return _OTHER_WORDS.get(plain) or next(iter(close), None)
