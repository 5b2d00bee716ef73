import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nedviewer.detectors.scores import NEIGHBOUR_COUNT, NO_SCORE, Scores
from nedviewer.evaluation.assessment import Outcome, RunEvaluation
from nedviewer.evaluation.trials import Weighting
from tests.support import make_stream

judged_stories = st.lists(
    st.tuples(st.text("ABCDE", max_size=2), st.sampled_from([NO_SCORE, *np.linspace(0, 1, 9)])), min_size=1, max_size=30
)


def evaluate_stories(stories, times=None, weighting=Weighting.TOPIC):
    events, novelty = zip(*stories, strict=True)
    shape = len(events), NEIGHBOUR_COUNT
    scores = Scores(np.array(novelty), np.full(shape, -1), np.zeros(shape), np.ones(len(events), bool))
    stream = make_stream(["text"] * len(events), [list(story_events) for story_events in events], times=times)
    return RunEvaluation(stream, scores, weighting=weighting)


@given(judged_stories, st.sampled_from(Weighting), st.floats(0, 1.1))
def test_error_costs_sum_to_cost(stories, weighting, threshold):
    evaluation = evaluate_stories(stories, weighting=weighting)
    error_costs = evaluation.error_costs[evaluation.get_error_indices(threshold)]
    assert (np.diff(error_costs) <= 0).all()
    if evaluation.curve:
        assert error_costs.sum() == pytest.approx(evaluation.compute_metrics(threshold).point.cost)


@given(judged_stories, st.floats(0, 1.1))
def test_metrics_count_outcomes(stories, threshold):
    evaluation = evaluate_stories(stories)
    outcomes = evaluation.compute_outcomes(threshold)
    assert evaluation.compute_metrics(threshold).counts == {outcome: (outcomes == outcome).sum() for outcome in Outcome}


@given(judged_stories, st.floats(0, 1.1), st.sampled_from([-1, 1]))
def test_step_threshold_flips_only_next_score(stories, threshold, direction):
    evaluation = evaluate_stories(stories)
    novelty = evaluation.sorted_novelty
    flipped = set(novelty[(novelty >= threshold) != (novelty >= evaluation.step_threshold(threshold, direction))])
    expected = novelty[novelty >= threshold][:1] if direction > 0 else novelty[novelty < threshold][-1:]
    assert flipped == set(expected)


@given(judged_stories, st.integers(0, 30))
def test_threshold_for_alarms_is_lowest_within_limit(stories, max_alarm_count):
    evaluation = evaluate_stories(stories)
    threshold = evaluation.find_threshold_for_alarms(max_alarm_count)
    lower = evaluation.step_threshold(threshold, -1)
    if len(evaluation.sorted_novelty):
        assert evaluation.compute_metrics(threshold).alarm_count <= max_alarm_count
        assert lower == threshold or evaluation.compute_metrics(lower).alarm_count > max_alarm_count


def test_default_threshold_without_labels_flags_top_5_percent():
    evaluation = evaluate_stories([("", score) for score in np.linspace(0, 1, 200)])
    assert evaluation.compute_metrics(evaluation.default_threshold).alarm_count == 10


def test_weighting_falls_back_to_story_without_complete_events():
    evaluation = evaluate_stories([("A", 0.9), ("AB", 0.5), ("B", 0.2)])
    assert (evaluation.weighting, evaluation.complete_event_count) == (Weighting.STORY, 0)
    assert evaluation.curve.minimum.cost == 0


def test_alarms_per_day_counts_last_day_of_date_only_times():
    stories = [("", 1.0), ("", 1.0)]
    assert evaluate_stories(stories, ["2024-03-01", "2024-03-02"]).compute_metrics(0.5).alarms_per_day == 1
    assert evaluate_stories(stories, ["2024-03-01T06", "2024-03-01T18"]).compute_metrics(0.5).alarms_per_day == 4
