from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nedviewer.stream.clock import StreamClock, find_range_outliers, find_suspect_times

DAY = 86_400_000_000
FUTURE, PAST = 9000, -17000


def make_times(days):
    offsets = np.array([("NaT" if day is None else day) for day in days], "timedelta64[D]")
    return np.datetime64("2016-05-01", "us") + offsets


def run_clock(days):
    clock = StreamClock()
    clock.extend(make_times(days))
    return (clock.confirmed_times // DAY).tolist(), (clock.history_times // DAY).tolist()


@pytest.mark.parametrize(
    ("days", "expected"),
    [
        ([None, 0, 2, 1, None, 25], [0, 0, 2, 2, 2, 25]),
        ([0, 1, FUTURE, 3, PAST, 5, 365, 7], [0, 1, 1, 3, 3, 5, 5, 7]),
        ([0, 1, FUTURE, None, 3], [0, 1, 1, 1, 3]),
        ([0, 1, 2, PAST, PAST, 5], [0, 1, 2, 2, 2, 5]),
        ([FUTURE, 0, 1, 2, 3], [0, 0, 1, 2, 3]),
        ([0, PAST, 1, 2], [0, 0, 1, 2]),
    ],
)
def test_clock_ignores_wrong_dates(days, expected):
    assert run_clock(days) == (expected, expected)


def test_long_gap_is_accepted_after_confirmation():
    assert run_clock([0, 1, 400, 401, 402]) == ([0, 1, 1, 401, 402], [0, 1, 400, 401, 402])


def test_story_ahead_of_clock_arrives_at_its_timestamp():
    clock = StreamClock()
    clock.extend(make_times([0, 1, FUTURE, 3, 400, 401]))
    assert (clock.arrival_times // DAY).tolist() == [0, 1, FUTURE, 3, 400, 401]


def test_clock_recovers_after_consecutive_future_dates():
    confirmed, _ = run_clock([0, 1, FUTURE, FUTURE, 2, 3, 4, 5, 6])
    assert np.diff(confirmed[-3:]).tolist() == [1, 1]


@given(st.lists(st.sampled_from([None, PAST, FUTURE, 0, 1, 20, 45, 400, 401]), max_size=20), st.integers(0, 20))
def test_clock_is_monotonic_causal_and_independent_of_batches(days, split):
    confirmed, history = run_clock(days)
    clock = StreamClock()
    clock.extend(make_times(days[:split]))
    assert (clock.confirmed_times // DAY).tolist() == confirmed[:split]
    assert (clock.history_times // DAY).tolist()[:-1] == history[:split][:-1]
    clock.extend(make_times(days[split:]))
    assert ((clock.confirmed_times // DAY).tolist(), (clock.history_times // DAY).tolist()) == (confirmed, history)
    interleaved = np.column_stack([confirmed, history]).ravel()
    assert (np.diff(interleaved) >= 0).all()


@given(st.lists(st.sampled_from([None, PAST, FUTURE, 0, 1, 20, 45, 70, 120, 400, 401]), max_size=20), st.integers(1, 4))
def test_vectorized_blocks_equal_scalar_loop(days, block_size):
    expected = run_clock(days)  # The first block is never vectorised.
    with patch("nedviewer.stream.clock._BLOCK_SIZE", block_size):
        assert run_clock(days) == expected


@pytest.mark.parametrize(
    ("days", "expected"),
    [
        ([PAST, *range(40), FUTURE, FUTURE + 900], [0, 41, 42]),
        ([PAST, 0, 0, 0, 0, None], [0]),
        ([*range(20), *range(400, 420)], []),
        (range(0, 3650, 365), []),
    ],
)
def test_range_outliers_are_few_and_isolated(days, expected):
    assert np.flatnonzero(find_range_outliers(make_times(days))).tolist() == expected


def test_wrong_date_inside_range_is_suspect():
    days = list(range(0, 1000, 5))
    days[10] += 365
    assert find_suspect_times(make_times(days)).tolist() == [10]
