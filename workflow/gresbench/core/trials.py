"""Short trials, by which a suite sizes its step before the harness times it."""

import math
from collections.abc import Callable
from typing import Any

from gresbench.core.interfaces import Session

# Of a step that cannot be queued ahead, so that the device idles during the next one's launch.
_BLOCKING_STEP_SECONDS, _MOST_BLOCKING_REPEATS = 0.2, 256
_TRIALS = 4


def seconds_of(step: Callable[[], Any], session: Session) -> float:
    """It starts on an idle device, as a mark that came late would shorten it."""
    start = session.mark()
    session.seconds(start, start)
    step()
    return session.seconds(start, session.mark())


def least_seconds(step: Callable[[], Any], session: Session) -> float:
    return min(seconds_of(step, session) for _ in range(_TRIALS))


def blocking_repeats(
    step_of: Callable[[int], Callable[[], Any]], fewest: int, session: Session
) -> int:
    """How often a step that returns only when it is done should repeat its transfer.

    `step_of` makes a step that repeats it so many times. All ranks get the same answer.
    """
    seconds = least_seconds(step_of(fewest), session) / fewest
    seconds = (session.mean_over_ranks or float)(seconds)
    return max(fewest, min(math.ceil(_BLOCKING_STEP_SECONDS / seconds), _MOST_BLOCKING_REPEATS))
