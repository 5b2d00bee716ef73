import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import det_curve

from nedviewer.detectors.options import validate_threshold
from nedviewer.evaluation.costs import Costs
from nedviewer.evaluation.det import DetCurve
from nedviewer.evaluation.trials import Role, Trials, Weighting
from nedviewer.stream.labels import Labels
from nedviewer.support.errors import InputError
from tests.support import get_shared_file

EXAMPLE_EVENTS = ["A", "A", "B", "AC", "C", "", "A", "D", "D", "A"]
EXAMPLE_NOVELTY = np.array([0.9, 0.2, 0.4, 0.95, 0.7, 0.99, 0.6, 0.8, 0.1, 0.3])

judged_stories = st.lists(
    st.tuples(st.text("ABCDEF", max_size=2), st.integers(0, 12).map(lambda n: n / 12)), min_size=1, max_size=40
)


def compute_curve(events, novelty, weighting, costs=Costs()):
    return DetCurve.from_novelty(np.array(novelty), Trials.from_labels(Labels.from_lists(events)), weighting, costs)


def compute_reference_rates(events, novelty, threshold, weighting):
    """Return the miss and false-alarm rates, computed per story from their definition."""
    misses, false_alarms, seen = {}, {}, set()
    for story_events, score in zip(map(set, events), novelty, strict=True):
        for event in story_events:
            if not story_events & seen:
                misses.setdefault(event, []).append(score < threshold)
            elif story_events <= seen:
                false_alarms.setdefault(event, []).append(score >= threshold)
        seen |= story_events
    if weighting == Weighting.STORY:
        return [np.mean(np.concatenate(list(errors.values()))) for errors in (misses, false_alarms)]
    complete_events = misses.keys() & false_alarms.keys()
    return [np.mean([np.mean(errors[event]) for event in complete_events]) for errors in (misses, false_alarms)]


def test_curve_matches_worked_example():
    roles = Trials.from_labels(Labels.from_lists(EXAMPLE_EVENTS)).roles
    assert np.flatnonzero(roles == Role.TARGET).tolist() == [0, 2, 7]
    assert np.flatnonzero(roles == Role.UNJUDGED).tolist() == [3, 5]
    story = compute_curve(EXAMPLE_EVENTS, EXAMPLE_NOVELTY, Weighting.STORY).find_point(0.5)
    topic = compute_curve(EXAMPLE_EVENTS, EXAMPLE_NOVELTY, Weighting.TOPIC).find_point(0.5)
    assert (story.p_miss, story.p_fa, story.cost) == pytest.approx((1 / 3, 0.4, 2.2933), abs=1e-4)
    assert (topic.p_miss, topic.p_fa, topic.cost) == pytest.approx((0, 1 / 6, 0.8167), abs=1e-4)


@given(judged_stories, st.sampled_from(Weighting), st.floats(-0.1, 1.1))
def test_rates_match_reference(stories, weighting, threshold):
    events, novelty = zip(*stories, strict=True)
    if curve := compute_curve(events, novelty, weighting):
        point = curve.find_point(threshold)
        assert [point.p_miss, point.p_fa] == pytest.approx(
            compute_reference_rates(events, novelty, threshold, weighting)
        )


@given(judged_stories, st.sampled_from(Weighting))
def test_minimum_threshold_reproduces_minimum_cost(stories, weighting):
    events, novelty = zip(*stories, strict=True)
    if curve := compute_curve(events, novelty, weighting):
        minimum = curve.minimum
        assert minimum.cost <= 1
        assert minimum.cost == pytest.approx(
            Costs().compute_cost(*compute_reference_rates(events, novelty, minimum.threshold, weighting))
        )


def test_curve_matches_scikit_learn():
    rng = np.random.default_rng(0)
    events = [[str(event)] for event in rng.integers(150, size=600)]
    is_target = Trials.from_labels(Labels.from_lists(events)).roles == Role.TARGET
    novelty = np.round(rng.normal(size=600) + is_target, 1)
    curve = compute_curve(events, novelty, Weighting.STORY)
    for p_fa, p_miss, threshold in zip(*det_curve(is_target, novelty), strict=True):
        assert (curve.find_point(threshold).p_fa, curve.find_point(threshold).p_miss) == pytest.approx((p_fa, p_miss))


def test_no_alarm_threshold_is_next_float_above_max_score():
    minimum = compute_curve(["A", "A", ""], [0.1, 0.5, 0.7], Weighting.TOPIC).minimum
    assert (minimum.cost, minimum.threshold) == (1, np.nextafter(0.7, 1))


def test_filter_stories_preserves_roles():
    trials = Trials.from_labels(Labels.from_lists("AAB")).filter_stories(np.array([False, True, True]))
    assert trials.roles.tolist() == [Role.UNJUDGED, Role.NON_TARGET, Role.TARGET]


def test_curve_is_none_without_both_roles():
    assert compute_curve("ABC", [0.1, 0.2, 0.3], Weighting.STORY) is None


def test_cost_factors_are_normalized():
    assert Costs().factors == pytest.approx((1, 4.9))
    assert Costs(1, 1, 0.8).factors == pytest.approx((4, 1))


@pytest.mark.parametrize("invalid", [{"miss": 0}, {"false_alarm": np.inf}, {"prior": 1}, {"prior": np.nan}])
def test_costs_reject_invalid_values(invalid):
    with pytest.raises(InputError, match="must"):
        Costs(**invalid)


@pytest.mark.parametrize("invalid", [np.nan, np.inf, "0.5", True, 10**400])
def test_threshold_must_be_finite_number(invalid):
    with pytest.raises(InputError, match="finite number"):
        validate_threshold(invalid)


def test_cost_formula_reproduces_published_values():
    paper = get_shared_file("../papers/zhang-yang-carbonell-2003-new-event-detection.txt").read_text(encoding="utf-8")
    cells = np.array(re.findall(r"(\d\.\d{4}) \((\d\.\d{4}), (\d\.\d{4})\)", paper.partition("APPENDIX")[2]), float)
    cost, p_miss, p_fa = cells.T
    agrees = np.abs(Costs().compute_cost(p_miss, p_fa) - cost) < 4e-4
    assert (len(cells), cells[~agrees].tolist()) == (90, [[0.7075, 0.6316, 0.0271]])  # A misprint for 0.0155.
