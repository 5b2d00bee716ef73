"""Evaluation of scores against event labels: `evaluate` and `det_curve`."""

from typing import Any

import pandas as pd

from nedviewer.api.inputs import (
    ScoresLike,
    StoriesLike,
    load_novelty,
    load_stream,
    parse_weighting,
)
from nedviewer.detectors.options import validate_threshold
from nedviewer.evaluation.costs import Costs
from nedviewer.evaluation.measurement import NO_TOPIC_WEIGHTING, measure_scores
from nedviewer.support.errors import InputError


def evaluate(
    stories: StoriesLike, scores: ScoresLike, threshold: float | None = None, *, costs: Costs = Costs(), **reading: Any
) -> pd.DataFrame:
    """Return the minimum detection cost of `scores`, in the rows `topic_weighted` and `story_weighted`.

    `stories` and `reading` are as for `read`, and the stories need event labels. `scores` has one score for each story:
    a DataFrame or file with the columns `id`, `novelty` and optionally `scored`, or a Series indexed by id. `costs`
    defines the cost function.

    The columns are `min_cost`, with its `threshold`, `p_miss` and `p_fa`, and the counts `events`, `targets` and
    `non_targets`. A `threshold` adds `actual_cost`, `actual_p_miss` and `actual_p_fa`. The row `topic_weighted` is
    absent if no event has a later story.

    >>> stories = pd.DataFrame({"text": ["Gale hits", "Gale ends", "Mayor quits"], "event": ["A", "A", "B"]})
    >>> scores = pd.DataFrame({"id": [1, 2, 3], "novelty": [1.0, 0.4, 0.9]})
    >>> evaluate(stories, scores).min_cost.to_dict()
    {'topic_weighted': 0.0, 'story_weighted': 0.0}
    """
    stream = load_stream(stories, reading, is_strict=True)
    threshold = validate_threshold(threshold)
    measurements = measure_scores(stream, load_novelty(scores, stream), costs)
    table = pd.json_normalize([measurement.to_dict(threshold) for measurement in measurements.values()], sep="_")
    return table.set_axis([f"{weighting}_weighted" for weighting in measurements])


def det_curve(
    stories: StoriesLike, scores: ScoresLike, weighting: str = "topic", *, costs: Costs = Costs(), **reading: Any
) -> pd.DataFrame:
    """Return the DET curve of `scores`: a row for each threshold, from "always alarm" to "never alarm".

    `stories`, `scores`, `costs` and `reading` are as for `evaluate`, and `weighting` is "topic" or "story". The columns
    are `threshold`, `p_miss`, `p_fa` and `cost`.
    """
    stream = load_stream(stories, reading, is_strict=True)
    measurement = measure_scores(stream, load_novelty(scores, stream), costs).get(parse_weighting(weighting))
    if measurement is None:
        raise InputError(NO_TOPIC_WEIGHTING)
    curve = measurement.curve
    return pd.DataFrame({"threshold": curve.thresholds, "p_miss": curve.p_miss, "p_fa": curve.p_fa, "cost": curve.cost})
