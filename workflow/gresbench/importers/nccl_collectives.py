"""The collectives of nccl-tests, and how to tell one by its table: most logs do not name it."""

from collections.abc import Callable
from typing import NamedTuple


class Collective(NamedTuple):
    passes: int  # how often (n-1)/n of the message crosses the bus; 0 if all of it does, once
    reduces: bool = False
    rooted: bool = False
    split: bool = False  # `count` is one rank's share of `size`
    checks_in_place: bool = True

    def factor(self, ranks: int) -> float:
        """Bus bandwidth over algorithm bandwidth."""
        return self.passes * (ranks - 1) / ranks if self.passes else 1


COLLECTIVES = {
    "all_reduce": Collective(2, reduces=True),
    "all_gather": Collective(1, split=True),
    "reduce_scatter": Collective(1, reduces=True, split=True),
    "broadcast": Collective(0, rooted=True),
    "reduce": Collective(0, reduces=True, rooted=True),
    "alltoall": Collective(1, split=True, checks_in_place=False),
    "gather": Collective(1, rooted=True, split=True),
    "scatter": Collective(1, rooted=True, split=True),
    "sendrecv": Collective(0, checks_in_place=False),
    "hypercube": Collective(0, split=True),
}


class Signs(NamedTuple):
    """What the row with the highest bandwidth shows."""

    algbw: float
    busbw: float
    reduces: bool
    rooted: bool
    split: bool
    checks_in_place: bool | None  # None if the table cannot show it


def fits(name: str, signs: Signs, ranks: int) -> bool:
    """Whether the two bandwidths are in this collective's ratio, as far as they were rounded."""
    expected = signs.algbw * COLLECTIVES[name].factor(ranks)
    rounding = 0.016 if max(signs.algbw, signs.busbw) < 1000 else 1.6
    return abs(expected - signs.busbw) <= rounding + 0.001 * signs.busbw


def candidates(signs: Signs, ranks: int | None) -> list[str]:
    """Each sign narrows the choice, unless it would leave nothing."""
    conditions: list[Callable[[str], bool]] = [
        lambda name: bool(ranks and fits(name, signs, ranks)),
        lambda name: COLLECTIVES[name].rooted == signs.rooted,
        # Since 2022, sendrecv prints an operation that it does not use.
        lambda name: name == "sendrecv" or COLLECTIVES[name].reduces == signs.reduces,
        lambda name: COLLECTIVES[name].split == signs.split,
        lambda name: COLLECTIVES[name].checks_in_place == signs.checks_in_place,
    ]
    names = list(COLLECTIVES)
    for condition in conditions:
        names = list(filter(condition, names)) or names
    return names
