from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nedviewer.figures.figure import Axis, to_epoch_seconds
from nedviewer.figures.ticks import compute_ticks


def measure_label(text):
    return 7 * len(text) + 8


def compute_labels(axis, span, pixel_length=500):
    return [text for _, text in compute_ticks(axis, span, pixel_length, measure_label)]


@pytest.mark.parametrize(
    ("start", "end", "expected"),
    [
        ("2012-11-01", "2016-09-01", ["2013", "2014", "2015", "2016"]),
        ("2020-12-29T12", "2021-01-02T12", ["30 Dec 2020", "31 Dec", "1 Jan 2021", "2 Jan"]),
        ("2020-03-01T17", "2020-03-02T07", ["1 Mar 18:00", "21:00", "2 Mar", "03:00", "06:00"]),
    ],
)
def test_date_ticks_show_larger_unit_when_it_changes(start, end, expected):
    assert (
        compute_labels(Axis(scale="time"), tuple(to_epoch_seconds(np.array([start, end], "datetime64[s]")))) == expected
    )


def test_linear_integer_and_log_ticks_are_round():
    assert compute_labels(Axis(), (-0.25, 0.65), 300) == ["−0.2", "0.0", "0.2", "0.4", "0.6"]
    assert compute_labels(Axis(scale="integer"), (0.5, 3.5)) == ["1", "2", "3"]
    assert compute_labels(Axis(scale="log"), (0, 2)) == ["1", "2", "5", "10", "20", "50", "100"]


@given(
    st.sampled_from(["linear", "integer", "time"]), st.floats(-1e11, 3e11), st.floats(1e-3, 1e12), st.integers(1, 3000)
)
def test_ticks_are_within_span_and_never_overlap(scale, start, length, pixel_length):
    span = (start, start + length)
    axis_ticks = compute_ticks(Axis(scale=scale), span, pixel_length, measure_label)
    assert all(span[0] <= position <= span[1] for position, _ in axis_ticks)
    for (left, first), (right, second) in pairwise(axis_ticks):
        assert (right - left) / (span[1] - span[0]) * pixel_length >= 0.49 * (
            measure_label(first) + measure_label(second)
        )
