"""One record from several ranks, and ranks that keep step."""

import threading
from dataclasses import replace

import pytest

from gresbench.measure import timer
from gresbench.measure.ranks import merge
from helpers import a_case, a_record


def a_rank(number, digest="same", **more):
    found = {"weights_digest": digest, "first_loss": 7.0 + number}
    hardware = [{"name": f"n{number}", "gpus": []}]
    return a_record(replace(a_case(devices=2), nodes=2), found=found, hardware=hardware, **more)


def test_the_slowest_rank_gives_the_rate_which_is_not_summed():
    assert merge({0: a_rank(0)}) is None
    merged = merge({0: a_rank(0, rate=100), 1: a_rank(1, rate=80)})
    assert (merged.throughput, merged.result["first_loss"]) == (pytest.approx(80), 7.5)


@pytest.mark.parametrize(
    ("other", "status", "message"),
    [
        (a_rank(1, digest="other"), "failed", "different weights"),
        (a_rank(1, device="Older"), "wrong_device", "differ in device_name: Made-up and Older"),
        (a_rank(1, kind="gpu"), "wrong_device", "differ in device_kind"),
        (a_rank(1, status="oom", message="full"), "oom", "rank 1 on n1: full"),
    ],
)
def test_ranks_that_did_not_train_as_one_give_no_figure(other, status, message):
    merged = merge({0: a_rank(0), 1: other})
    assert (merged.status, merged.throughput) == (status, None)
    assert message in merged.message


def test_a_ranks_own_cause_beats_the_broken_exchange_of_the_others():
    reports = {0: a_rank(0, status="failed"), 1: a_rank(1, status="diverged")}
    assert merge(reports).status == "diverged"


def test_ranks_whose_clocks_disagree_take_the_same_steps_and_seldom_confer():
    barrier, values, timings, calls = threading.Barrier(2, timeout=10), [0, 0], {}, []

    def rank(number, pace):
        now = [0.0]

        def step():
            now[0] += pace
            return timer.Step(1.0)

        def mean(value):
            values[number] = value
            barrier.wait()
            agreed = sum(values) / 2
            barrier.wait()
            calls.append(number)
            return agreed

        timings[number] = timer.measure(
            step, bool, warmup_steps=None, steps=None, listener=timer.Listener(),
            clock=lambda: now[0], among_ranks=mean,
        )  # fmt: skip

    threads = [threading.Thread(target=rank, args=pair) for pair in enumerate((0.1, 0.13))]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    first, second = timings[0], timings[1]
    assert first.warmup_seconds == second.warmup_seconds
    assert len(first.steps) == len(second.steps) == pytest.approx(30 / 0.115, abs=2)
    assert calls.count(0) - len(first.warmup_seconds) <= 4
