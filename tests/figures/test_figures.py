import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from nedviewer.detectors.scores import NO_SCORE
from nedviewer.figures.det import build_det_figure, build_det_line
from nedviewer.figures.histogram import HistogramBuilder
from nedviewer.figures.marks import Bars, Line, Points
from nedviewer.figures.score_axis import build_score_axis, to_axis_fraction, to_threshold
from nedviewer.figures.threshold_labels import format_threshold
from nedviewer.figures.timeline import StreamAxis
from nedviewer.figures.tradeoff import CostFigureBuilder, DetFigureBuilder
from tests.evaluation.helpers import create_evaluation
from tests.support import make_stream


@pytest.fixture(scope="module")
def evaluation():
    rng = np.random.default_rng(0)
    return create_evaluation(
        rng.normal(np.tile([2, 0, 0, 0], 2000)), [str(story_index // 4) for story_index in range(8000)]
    )


def test_det_axes_are_probit_and_clamp_rates_of_0_and_1():
    figure = build_det_figure([])
    assert (figure.x.limits, figure.y.limits) == (pytest.approx((0.001, 0.9)), pytest.approx((0.01, 0.9)))
    assert figure.y.to_position([0, 0.05, 0.5, 1]) == pytest.approx(norm.ppf([0.01, 0.05, 0.5, 0.9]), abs=1e-6)
    assert figure.y.to_value(norm.ppf(0.2)) == pytest.approx(0.2)


def test_det_limits_expand_for_extreme_rates():
    good = build_det_figure([Points([0.00002], [0.003])])
    assert good.x.limits[0] <= 0.00002 and good.y.limits[0] <= 0.003
    assert build_det_figure([Points([0.2], [0.97])]).y.limits[1] >= 0.97


def test_downsampled_det_line_approximates_full_curve():
    scores = np.linspace(-4, 6, 200_000)
    p_fa, p_miss = norm.sf(scores), norm.cdf(scores - 2)
    line = build_det_line(p_fa, p_miss)
    assert len(line.x) < 3000
    steps = np.hypot(np.diff(norm.ppf(line.x)), np.diff(norm.ppf(line.y)))
    assert steps[(line.x[1:] > 1e-4) & (line.y[1:] > 0.01)].max() < 0.05


def test_iso_cost_line_has_cost_of_operating_point(evaluation):
    line, *_, point = DetFigureBuilder(evaluation.curve).build_overlay(1.5)
    expected = evaluation.curve.find_point(1.5)
    assert (point.x, point.y) == ([expected.p_fa], [expected.p_miss])
    assert len(line.x) > 10
    assert line.y + 4.9 * line.x == pytest.approx(expected.cost)


def test_nearest_threshold_at_minimum_is_its_threshold(evaluation):
    minimum = evaluation.curve.minimum
    assert DetFigureBuilder(evaluation.curve).find_nearest_threshold(minimum.p_fa, minimum.p_miss) == minimum.threshold


def test_cost_curve_is_exact_and_equals_sum_of_components(evaluation):
    marks = CostFigureBuilder(evaluation.curve, build_score_axis(evaluation)).figure.marks
    misses, false_alarms, total = (mark for mark in marks if isinstance(mark, Line))
    assert total.y.tolist() == [evaluation.curve.find_point(threshold).cost for threshold in total.x]
    assert misses.y + false_alarms.y == pytest.approx(total.y)
    assert total.y.min() == evaluation.curve.minimum.cost


def test_histogram_bars_change_colour_at_the_threshold(evaluation):
    bars = {mark.colour: mark for mark in HistogramBuilder(evaluation).build_overlay(1.0) if isinstance(mark, Bars)}
    assert bars["miss"].right.max() <= 1.0 <= bars["hit"].left.min()
    assert bars["correct_reject"].right.max() <= 1.0 <= bars["false_alarm"].left.min()
    assert (bars["hit"].top > 0).all() and (bars["false_alarm"].top < 0).all()


def test_score_axis_ignores_unscored_stories():
    low, high = build_score_axis(create_evaluation([1.0, NO_SCORE, 0.5], ["a", "b", "a"])).limits
    assert 0.4 < low < 0.5 and 1.0 < high < 1.1


def test_score_axis_is_logit_for_saturated_scores(evaluation):
    odds = np.exp(np.random.default_rng(0).normal(np.tile([6, -6], 500), 3))
    saturated = create_evaluation(odds / (1 + odds), [str(story_index // 2) for story_index in range(1000)])
    assert (build_score_axis(saturated).scale, build_score_axis(evaluation).scale) == ("logit", "linear")
    assert to_axis_fraction(saturated, 0.999) - to_axis_fraction(saturated, 0.99) > 0.1
    assert to_threshold(saturated, to_axis_fraction(saturated, 0.999)) == pytest.approx(0.999)
    assert [saturated.compute_metrics(to_threshold(saturated, fraction)).alarm_count for fraction in (0, 1)] == [
        1000,
        0,
    ]
    bars = [mark for mark in HistogramBuilder(saturated).build_overlay(1.0) if isinstance(mark, Bars)]
    assert sum(np.abs(mark.top).sum() for mark in bars) == pytest.approx(200)


def test_stream_axis_interpolates_undated_story():
    stream = make_stream(["a", "b", "c"], times=["2020-01-01", "NaT", "2020-01-03"])
    assert np.diff(StreamAxis(stream.stories, by_time=True).positions).tolist() == [86400, 86400]
    assert StreamAxis(stream.stories, by_time=False).positions.tolist() == [1, 2, 3]


@given(st.lists(st.floats(-2, 2), min_size=1, max_size=30), st.data())
def test_formatted_threshold_raises_same_alarms(scores, data):
    sorted_novelty = np.sort(scores)
    threshold = data.draw(st.sampled_from([*scores, float(np.nextafter(sorted_novelty[-1], 9)), 0.123456789]))
    assert (
        (sorted_novelty >= float(format_threshold(threshold, sorted_novelty))) == (sorted_novelty >= threshold)
    ).all()
