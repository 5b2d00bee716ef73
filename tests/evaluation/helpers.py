"""Evaluations of synthetic scores."""

import numpy as np

from nedviewer.detectors.scores import Scores
from nedviewer.evaluation.assessment import RunEvaluation
from tests.support import make_stream


def create_evaluation(novelty, events, times=None):
    story_count = len(novelty)
    scores = Scores(
        np.array(novelty, float),
        np.full((story_count, 10), -1),
        np.zeros((story_count, 10)),
        np.ones(story_count, bool),
    )
    return RunEvaluation(make_stream(["x"] * len(events), events, times=times), scores)
