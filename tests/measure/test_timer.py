import itertools
import math

import pytest

from gresbench.core.errors import CaseError
from gresbench.measure import timer


class Device:
    """Takes steps of given lengths on a clock of its own, with work left in its queue."""

    def __init__(self, seconds, results=()):
        self.now, self.queued = 0.0, 0.0
        self.seconds = iter(seconds)
        self.results = itertools.chain(results, itertools.repeat(timer.Step(1.0)))

    def step(self):
        self.now += next(self.seconds)
        return next(self.results)

    def wait(self):
        self.now += self.queued

    def measure(self, warmup_steps=None, steps=None):
        return timer.measure(
            self.step,
            self.wait,
            warmup_steps=warmup_steps,
            steps=steps,
            listener=timer.Listener(),
            clock=lambda: self.now,
        )


def test_compilation_and_warm_up_stay_out_and_queued_work_stays_in():
    device = Device([60, 4, 3, 1, 2, 1])
    device.queued = 0.5
    timing = device.measure(warmup_steps=2, steps=3)
    assert (timing.compile_seconds, timing.warmup_seconds) == (60, [4, 3])
    assert (timing.step_seconds, timing.elapsed_seconds) == ([1, 2, 1], 4.5)


def test_by_default_it_warms_up_until_steady_and_times_thirty_seconds():
    timing = Device(itertools.chain([9], [2] * 5, [1] * 5, itertools.repeat(0.5))).measure()
    assert timing.steady
    assert timing.warmup_seconds == [2] * 5 + [1] * 5 + [0.5] * 10
    assert timing.step_seconds == [0.5] * 60


def test_a_warm_up_that_never_settles_ends_and_says_so():
    timing = Device(1.05**step for step in itertools.count()).measure(steps=1)
    assert timing.steady is False
    assert sum(timing.warmup_seconds[:-1]) < 60 <= sum(timing.warmup_seconds)


def test_slow_steps_still_make_five():
    assert len(Device(itertools.repeat(100)).measure(warmup_steps=0).step_seconds) == 5


@pytest.mark.parametrize(
    "results",
    [
        [timer.Step(math.nan)],
        [timer.Step(1.0)] * 3 + [timer.Step(math.inf)],
        [timer.Step(1.0, skipped=True)] * 3,
    ],
)
def test_a_run_that_does_not_train_has_no_rate(results):
    with pytest.raises(CaseError) as error:
        Device(itertools.repeat(1), results).measure(warmup_steps=0, steps=3)
    assert error.value.status == "diverged"
