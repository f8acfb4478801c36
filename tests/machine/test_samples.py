import math

import pytest

from gresbench.machine import helper
from gresbench.machine.samples import Sample, Timed, summarise

MEANS = ("utilisation", "mean_power_watts", "energy_joules")


def trace(seconds=30):
    """A GPU that works at 300 W from 10 s to 20 s, and otherwise idles at 50 W."""

    def busy_until(time):
        return min(max(time - 10, 0), 10)

    def sample(time):
        busy, lately = 10 <= time <= 20, busy_until(time) - busy_until(time - 1)
        return Sample(
            time,
            joules=1e6 + 50 * time + 250 * busy_until(time),
            watts=50 + 250 * lately,
            utilisation=lately,
            memory_bytes=8 if busy else 9,
            sm_clock_mhz=1500 if busy else 200,
            reasons=0x4 | 0x8000 if busy else 0x41,
        )

    return [sample(step / 5) for step in range(5 * seconds + 1)]


def means(samples, windows):
    summary = summarise(samples, Timed(windows))
    return [summary[key] for key in MEANS]


def test_only_time_inside_the_window_counts():
    summary = summarise(trace(), Timed([(10.05, 19.9)]))
    assert [summary[key] for key in MEANS] == pytest.approx([1, 300, 300 * 9.85])
    assert (summary["peak_memory_bytes"], summary["min_sm_clock_mhz"]) == (8, 1500)
    assert summary["throttle_reasons"] == ["0x8000", "sw_power_cap"]
    assert summary["max_temperature_c"] is None


def test_the_share_of_samples_that_were_throttled_for_heat():
    samples = [Sample(time, reasons=0x24 if time == 5 else 0x4) for time in range(11)]
    assert summarise(samples, Timed([(0, 10)]))["sw_thermal_share"] == 0.1


def test_a_long_gap_between_windows_is_left_out():
    assert means(trace(), [(22, 30), (0, 8)]) == pytest.approx([0, 50, 800])


def test_overlapping_windows_count_once_and_senseless_ones_not_at_all():
    windows = [(11, 16), (12, 13), (15, 19), (25, 24), (math.nan, 3)]
    assert means(trace(), windows) == pytest.approx([1, 300, 2400])


@pytest.mark.parametrize(
    ("duty", "expected"), [(0.95, pytest.approx([1, 300, 2850], rel=0.01)), (0.5, [None] * 3)]
)
def test_short_windows_have_means_only_if_their_gaps_are_small(duty, expected):
    windows = [(10 + step / 1e4, 10 + (step + duty) / 1e4) for step in range(100_000)]
    assert means(trace(), windows) == expected


@pytest.mark.parametrize(
    "counter", [lambda s: math.nan, lambda s: 7, lambda s: s.joules - 1e6 * (s.time > 15)]
)
def test_power_is_integrated_if_the_counter_is_absent_stuck_or_reset(counter):
    samples = [sample._replace(joules=counter(sample)) for sample in trace()]
    assert means(samples, [(10, 20)]) == pytest.approx([1, 300, 3000])


@pytest.mark.parametrize("windows", [[], [(12, 12.3)], [(12, 31)], [(-1, 15)]])
def test_a_window_that_is_too_short_or_not_wholly_sampled_gives_nothing(windows):
    summary = summarise(trace(), Timed(windows))
    assert [key for key, value in summary.items() if value is not None] == ["samples"]


def test_a_second_has_clocks_but_no_energy():
    summary = summarise(trace(), Timed([(12, 13)]))
    assert (summary["sm_clock_mhz"], summary["energy_joules"]) == (1500, None)


def test_a_stall_across_a_windows_edge_gives_no_means():
    assert means([s for s in trace() if not 2 < s.time < 17], [(10, 20)]) == [None] * 3


def test_six_hours_of_samples_take_under_three_megabytes():
    elapsed = size = 0
    while elapsed < 6 * 3600:
        elapsed += helper.period(elapsed)
        size += 8 * len(Sample._fields)
    assert size < 3e6
