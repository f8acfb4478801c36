"""The one timer: compilation, warm-up and the timed windows, each apart."""

import math
import statistics
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future

from gresbench.core.interfaces import Benchmark, Mark, Mean, Session, StepResult
from gresbench.core.timing import Lengths, Step, Timing, require_few_skips

# With no `warmup_steps`, warm-up ends when the medians of two adjacent groups of steps agree.
_GROUP_STEPS, _GROUP_SECONDS = 5, 1.0
_AGREEMENT = 0.02


class Listener:
    """Hears how a measurement is going. This one says nothing."""

    def warming_up(self) -> None: ...

    def measuring(self) -> None: ...

    def stepped(self, timing: Timing) -> None:
        """One more timed step has finished, and has been read."""


class _HostClock:
    """Times steps that return when they have finished. A device's marks would only add to them."""

    queue_depth = 0

    def mark(self) -> float:
        return time.perf_counter()

    def seconds(self, start: float, end: float) -> float:
        return end - start


class _Queue:
    """Takes steps, and stays at most the clock's `queue_depth` ahead of the device.

    A step's time runs from the end of the step before it, if that had not been seen to finish.
    """

    def __init__(self, benchmark: Benchmark, clock: Session | _HostClock) -> None:
        self._benchmark, self._clock, self._depth = benchmark, clock, clock.queue_depth
        self._unfinished: deque[tuple[Mark, Mark, StepResult]] = deque()
        self._unread: list[Callable[[], Step]] = []  # of finished steps
        self._steps_read = 0
        self.reached: Mark = None  # the end of the last step that is known to have finished

    def start(self) -> Mark:
        """A mark that the device has reached, so that no later work can slip in before it."""
        mark = self._clock.mark()
        self._clock.seconds(mark, mark)
        return mark

    def step(self, timing: Timing, listener: Listener) -> None:
        start = self._unfinished[-1][1] if self._unfinished else self.start()
        result = self._benchmark.step()
        self._unfinished.append((start, self._clock.mark(), result))
        self._finish(timing, listener, leave=self._depth)

    def drain(self, timing: Timing, listener: Listener) -> None:
        """Wait for every step, and read what each gave. Never call it while the clock runs."""
        self._finish(timing, listener, leave=0)
        for read in self._unread:
            self._count(read(), timing, listener)
        self._unread.clear()

    def untimed_step(self) -> float:
        """Take a step outside the windows, and return its seconds."""
        alone = Timing()
        self.step(alone, Listener())
        self.drain(alone, Listener())
        return alone.step_seconds[0]

    def _finish(self, timing: Timing, listener: Listener, *, leave: int) -> None:
        while len(self._unfinished) > leave:
            start, self.reached, result = self._unfinished.popleft()
            timing.step_seconds.append(self._clock.seconds(start, self.reached))
            if callable(result):
                self._unread.append(result)
            else:
                step = result.result() if isinstance(result, Future) else result
                self._count(step, timing, listener)

    def _count(self, step: Step, timing: Timing, listener: Listener) -> None:
        self._steps_read += 1
        step.require_finite(f"at step {self._steps_read} of the run")
        timing.steps.append(step)
        listener.stepped(timing)


def measure(
    benchmark: Benchmark,
    session: Session,
    *,
    mean: Mean | None = None,
    listener: Listener | None = None,
) -> Timing:
    """Several processes must take the same steps, so they decide by the `mean` of their times."""
    clock = _HostClock() if benchmark.waits_for_result else session
    timing, queue, lengths = Timing(), _Queue(benchmark, clock), benchmark.lengths
    listener, shared = listener or Listener(), mean or float
    in_step = None if benchmark.keeps_own_pace else mean

    listener.warming_up()
    timing.compile_seconds = queue.untimed_step()
    if benchmark.warmup_steps is None:
        timing.warmup_seconds, timing.steady = _warm_until_steady(
            lambda: shared(queue.untimed_step()), lengths
        )
    else:
        timing.warmup_seconds = [queue.untimed_step() for _ in range(benchmark.warmup_steps)]

    listener.measuring()
    for steps in benchmark.windows():
        session.wait()
        shared(0.0)  # so that all processes start together
        earlier_steps = len(timing.step_seconds)
        to_take = max(lengths.fewest_timed_steps, clock.queue_depth + 1) if steps is None else steps
        began, start = time.perf_counter(), queue.start()
        while to_take:
            for _ in range(to_take):
                queue.step(timing, listener)
            to_take = 0
            if steps is None:
                spent = (in_step or float)(clock.seconds(start, queue.reached))
                if spent < lengths.timed_seconds:
                    # Several processes take the rest in one go, as asking each other takes time.
                    finished = len(timing.step_seconds) - earlier_steps
                    to_take = (
                        math.ceil(finished * (lengths.timed_seconds / spent - 1)) if in_step else 1
                    )
        session.wait()
        timing.elapsed_seconds += clock.seconds(start, clock.mark())
        timing.windows.append((began, time.perf_counter()))
        queue.drain(timing, listener)
    require_few_skips(timing.skipped, len(timing.steps))
    return timing


def _warm_until_steady(step: Callable[[], float], lengths: Lengths) -> tuple[list[float], bool]:
    """The seconds of each step, and whether they settled before time ran out."""
    seconds: list[float] = []
    previous, group, spent = None, [], 0.0
    while spent < lengths.longest_warmup_seconds:
        seconds.append(step())
        group.append(seconds[-1])
        spent += seconds[-1]
        if len(group) >= _GROUP_STEPS and sum(group) >= _GROUP_SECONDS:
            median = statistics.median(group)
            if previous is not None and abs(median / previous - 1) <= _AGREEMENT:
                return seconds, True
            previous, group = median, []
    return seconds, False
