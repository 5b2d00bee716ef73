import numpy as np
import pytest

from nedviewer.detectors.scores import NEIGHBOUR_COUNT, Scores
from nedviewer.evaluation.assessment import RunEvaluation
from nedviewer.figures.threshold_labels import build_metric_cells
from tests.support import make_stream


def evaluate_novelty(events, novelty, detector_threshold=None):
    shape = len(novelty), NEIGHBOUR_COUNT
    scores = Scores(np.array(novelty), np.full(shape, -1), np.zeros(shape), np.ones(len(novelty), bool))
    stream = make_stream(["text"] * len(events), events)
    return RunEvaluation(stream, scores, detector_threshold=detector_threshold)


@pytest.mark.parametrize("detector_threshold", [0.5, None])
def test_default_threshold_ignores_few_labels(detector_threshold):
    novelty = np.linspace(0, 1, 300)
    events = [f"event {index // 3}" for index in range(31)] + [None] * 269
    labelled, unlabelled = (evaluate_novelty(labels, novelty, detector_threshold) for labels in (events, [None] * 300))
    assert labelled.curve.minimum.threshold > 1
    assert labelled.default_threshold == unlabelled.default_threshold == (detector_threshold or novelty[-15])


def test_default_threshold_is_minimum_cost_with_many_labels():
    events = [f"event {index // 6}" for index in range(60)] + [None] * 240
    assert evaluate_novelty(events, [0.8, 0.6, 0.6, 0.6, 0.6, 0.6] * 50, 0.5).default_threshold == 0.8


def test_counts_beside_topic_weighted_rates_exclude_single_story_events():
    evaluation = evaluate_novelty(list("AABBCDE"), [0.9, 0.1, 0.2, 0.8, 0.1, 0.1, 0.9])
    _, missed, false_alarms, *_ = build_metric_cells(evaluation, 0.5)
    assert (missed.value, missed.detail) == ("50.0%", "1 of 2")
    assert (false_alarms.value, false_alarms.detail) == ("50.00%", "1 of 2")
