"""Times a step: compilation, warm-up and the measured window, each apart."""

import math
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from gresbench.core.errors import CaseError

# With no `warmup_steps`, warm-up ends when the medians of two adjacent windows agree.
WINDOW_STEPS = 5
WINDOW_SECONDS = 1.0
AGREEMENT = 0.02
LONGEST_WARMUP_SECONDS = 60.0
# With no `steps` or `epochs`, the measured window is at least this long.
TIMED_SECONDS = 30.0
FEWEST_TIMED_STEPS = 5


@dataclass(frozen=True)
class Lengths:
    """Of the phases that a case leaves open."""

    longest_warmup_seconds: float = LONGEST_WARMUP_SECONDS
    timed_seconds: float = TIMED_SECONDS
    fewest_timed_steps: int = FEWEST_TIMED_STEPS


USUAL = Lengths()


@dataclass(frozen=True)
class Step:
    """What one step gave, as a mean over the replicas."""

    loss: float | None  # None if the workload has none
    accuracy: tuple[float, ...] = ()  # top-1 and top-5, if asked for
    skipped: bool = False  # the gradients overflowed, so the weights were left alone


@dataclass
class Timing:
    compile_seconds: float = 0.0  # the first step, which traces, optimises and tunes
    warmup_seconds: list[float] = field(default_factory=list)
    steady: bool | None = None  # None if the warm-up had a fixed length
    step_seconds: list[float] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    elapsed_seconds: float = 0.0  # the measured window, with the gaps between its steps
    windows: list[tuple[float, float]] = field(default_factory=list)  # when it was, for telemetry

    @property
    def skipped(self) -> int:
        return sum(step.skipped for step in self.steps)

    def add(self, seconds: float, step: Step, end: float | None = None) -> None:
        """Count a timed step of a loop that `measure` does not drive. Its gaps are not timed."""
        end = end or time.perf_counter()
        self.windows.append((end - seconds, end))
        _require_finite(step, f"after {self.elapsed_seconds + seconds:.1f} s of the measurement")
        self.step_seconds.append(seconds)
        self.steps.append(step)
        self.elapsed_seconds += seconds

    def result(self, samples: float, build_seconds: float) -> dict[str, Any]:
        """What every record holds, and `windows`."""
        return {
            "build_seconds": build_seconds,
            "compile_seconds": self.compile_seconds,
            "warmup_seconds": self.warmup_seconds,
            "steady": self.steady,
            "step_seconds": self.step_seconds,
            "elapsed_seconds": self.elapsed_seconds,
            "samples": samples,
            "skipped_steps": self.skipped,
            "first_loss": self.steps[0].loss,
            "last_loss": self.steps[-1].loss,
            "windows": self.windows,
        }


def _require_finite(step: Step, when: str) -> None:
    if step.loss is not None and not math.isfinite(step.loss):
        raise CaseError("diverged", f"the loss was {step.loss} {when}")


def require_few_skips(skipped: int, steps: int) -> None:
    """A skipped step does less work than a real one, so a run of them has no meaningful rate."""
    if 2 * skipped > steps:
        raise CaseError(
            "diverged", f"fp16 gradients overflowed in {skipped} of {steps} timed steps"
        )


class Listener:
    """Hears how a measurement is going. This one says nothing."""

    def warming_up(self) -> None: ...

    def measuring(self) -> None: ...

    def stepped(self, timing: Timing) -> None: ...


def measure(
    step: Callable[[], Step],
    wait_for_devices: Callable[[], None],
    *,
    warmup_steps: int | None,
    steps: int | None,
    listener: Listener,
    lengths: Lengths = USUAL,
    clock: Callable[[], float] = time.perf_counter,
    among_ranks: Callable[[float], float] | None = None,
) -> Timing:
    """Ranks must all take the same steps, so they decide by times that `among_ranks` gives all."""
    timing, shared = Timing(), among_ranks or float
    taken = 0

    def timed_step() -> tuple[float, Step]:
        nonlocal taken
        start = clock()
        result = step()
        seconds = clock() - start
        taken += 1
        _require_finite(result, f"at step {taken} of the run")
        return seconds, result

    listener.warming_up()
    timing.compile_seconds, _ = timed_step()
    if warmup_steps is None:
        timing.steady = _warm_until_steady(
            lambda: shared(timed_step()[0]), timing.warmup_seconds, lengths.longest_warmup_seconds
        )
    else:
        timing.warmup_seconds = [timed_step()[0] for _ in range(warmup_steps)]

    listener.measuring()
    wait_for_devices()
    shared(0.0)  # so that all ranks start together
    start, to_take = clock(), steps or lengths.fewest_timed_steps
    while to_take:
        for _ in range(to_take):
            seconds, result = timed_step()
            timing.step_seconds.append(seconds)
            timing.steps.append(result)
            listener.stepped(timing)
        to_take = 0
        if steps is None and (spent := shared(clock() - start)) < lengths.timed_seconds:
            # Ranks take the rest in one go, as asking each other after every step would be timed.
            rest = math.ceil(len(timing.steps) * (lengths.timed_seconds / spent - 1))
            to_take = max(rest, 1) if among_ranks else 1
    wait_for_devices()
    timing.elapsed_seconds = clock() - start
    timing.windows = [(start, start + timing.elapsed_seconds)]
    require_few_skips(timing.skipped, len(timing.steps))
    return timing


def _warm_until_steady(
    timed_step: Callable[[], float], seconds: list[float], longest: float
) -> bool:
    """Append steps' times to `seconds`. Returns whether they settled before time ran out."""
    previous, window, spent = None, [], 0.0
    while spent < longest:
        seconds.append(timed_step())
        window.append(seconds[-1])
        spent += seconds[-1]
        if len(window) >= WINDOW_STEPS and sum(window) >= WINDOW_SECONDS:
            median = statistics.median(window)
            if previous is not None and abs(median / previous - 1) <= AGREEMENT:
                return True
            previous, window = median, []
    return False
