"""Which PyTorch build serves which GPUs and drivers, from PyTorch's RELEASE.md."""

from dataclasses import dataclass

from gresbench.environments.cards import AMD, Card

_ROCM = "rocm7.2"


@dataclass(frozen=True)
class _Range:
    oldest: float  # compute capability
    newest: float
    driver: int  # the oldest


_CUDA = {
    "cu126": _Range(5.0, 9.0, 525),
    "cu128": _Range(7.0, 12.0, 525),
    "cu130": _Range(7.5, float("inf"), 580),
}


def obstacle(build: str, cards: list[Card]) -> str | None:
    """Why `build` cannot use these GPUs. What is not known counts as no obstacle."""
    if build == "cpu":
        return "the cpu build cannot use GPUs"
    limits = _CUDA.get("cu130" if build.startswith("cu13") else build)
    for card in cards:
        if card.capability is not None and (card.capability == AMD) != build.startswith("rocm"):
            return f"{build} has no code for {card.name}"
        if limits and card.capability and not limits.oldest <= card.capability <= limits.newest:
            return f"{build} has no code for {card.name}"
        if limits and card.driver and card.driver < limits.driver:
            return f"{build} needs driver {limits.driver} or later, and this one is {card.driver}"
    return None


def best_build(cards: list[Card]) -> tuple[str, str]:
    """A build, and the reason for it. `obstacle` says whether even that one fails."""
    names = ", ".join(card.name for card in cards)
    capabilities = [card.capability for card in cards if card.capability is not None]
    driver = cards[0].driver if cards else None
    if AMD in capabilities:
        return _ROCM, f"the GPUs are AMD's ({names})"
    if not capabilities:
        return "cu128", (
            "the GPU model is not known; cu128 serves V100 to B200, "
            "but a P100 needs cu126 and AMD needs rocm7.2"
        )
    if min(capabilities) < _CUDA["cu128"].oldest:
        return "cu126", f"later builds have no code for {names}"
    if max(capabilities) > _CUDA["cu128"].newest:
        return "cu130", f"cu128 has no code for {names}; the nodes need driver 580 or later"
    if min(capabilities) < _CUDA["cu130"].oldest:
        return "cu128", f"cu130 has no code for {names}"
    if driver is None:
        return "cu128", (
            f"it serves {names} with any driver from 525; "
            "cu130 needs 580, and the nodes' driver cannot be seen from here"
        )
    if driver < _CUDA["cu130"].driver:
        return "cu128", f"driver {driver} is too old for cu130"
    return "cu130", f"it serves {names} with driver {driver}"
