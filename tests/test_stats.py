import math

import numpy as np
import pytest
from scipy import stats as reference

from gresbench.analysis import stats


def test_a_rate_is_the_total_work_over_the_total_time():
    assert stats.rate([30, 60]).value == pytest.approx(40)


def test_fewer_than_three_repeats_give_no_interval():
    assert math.isnan(stats.rate([99, 101]).low)
    assert math.isnan(stats.ratio([99, 100, 101], [50, 51]).high)


def test_identical_repeats_give_a_point():
    assert stats.rate([4, 4, 4]) == (4, 4, 4)


def test_a_ratio_has_the_width_of_welchs_interval():
    fast, slow = [190, 200, 215, 204], [99, 100, 101]
    low, high = reference.ttest_ind(
        np.log(fast), np.log(slow), equal_var=False
    ).confidence_interval()
    found = stats.ratio(fast, slow)
    assert found.high / found.low == pytest.approx(math.exp(high - low))
    assert found.value == pytest.approx(reference.hmean(fast) / reference.hmean(slow))


@pytest.mark.parametrize("repeats", [3, 10])
def test_intervals_hold_the_true_rate_95_times_in_100(repeats):
    seconds = np.random.default_rng(0).normal(1, 0.05, (3000, repeats))
    found = [stats.rate(list(1 / own)) for own in seconds]
    assert np.mean([one.low < 1 < one.high for one in found]) == pytest.approx(0.95, abs=0.012)
