"""Scores measured against a stream's labels, under both weightings."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nedviewer.detectors.scores import NO_SCORE
from nedviewer.evaluation.costs import Costs
from nedviewer.evaluation.det import DetCurve
from nedviewer.evaluation.trials import Role, Trials, Weighting
from nedviewer.stream.stream import Stream
from nedviewer.support.arrays import Floats
from nedviewer.support.errors import InputError, OptionRef

NO_TOPIC_WEIGHTING = "No event has both a first story and a later one, so there is no topic-weighted cost."


@dataclass(frozen=True)
class Measurement:
    """A DET curve, with the counts of the events and stories that it includes."""

    curve: DetCurve
    event_count: int
    target_count: int
    non_target_count: int

    def to_dict(self, threshold: float | None) -> dict[str, Any]:
        """Return the minimum cost, the counts and, unless `threshold` is None, the `actual` point, by released key."""
        minimum = self.curve.minimum
        summary: dict[str, Any] = {
            "min_cost": minimum.cost,
            "threshold": minimum.threshold,
            "p_miss": minimum.p_miss,
            "p_fa": minimum.p_fa,
            "events": self.event_count,
            "targets": self.target_count,
            "non_targets": self.non_target_count,
        }
        if threshold is not None:
            point = self.curve.find_point(threshold)
            summary["actual"] = {"cost": point.cost, "p_miss": point.p_miss, "p_fa": point.p_fa}
        return summary


def measure_scores(stream: Stream, novelty: Floats, costs: Costs) -> dict[Weighting, Measurement]:
    """Measure `novelty`, of shape (story count,), against the events of `stream` under `costs`, by weighting.

    Stories whose novelty is NaN are excluded. Topic weighting is omitted if there is no complete event.
    """
    if not stream.events.is_labelled.any():
        raise InputError(
            t"{stream.name}: has no event labels; add an event column, "
            t"or give a file of them with {OptionRef('labels')}"
        )
    trials = Trials.from_labels(stream.events).filter_stories(~np.isnan(novelty))
    novelty = np.nan_to_num(novelty, nan=NO_SCORE)
    measurements = {}
    for weighting in Weighting:
        if curve := DetCurve.from_novelty(novelty, trials, weighting, costs):
            is_weighted = trials.compute_trial_weights(weighting) > 0
            role_counts = np.bincount(
                trials.roles[np.unique(trials.story_indices[is_weighted])], minlength=len(Role)
            ).tolist()
            event_count = len(np.unique(trials.event_codes[is_weighted]))
            measurements[weighting] = Measurement(
                curve, event_count, role_counts[Role.TARGET], role_counts[Role.NON_TARGET]
            )
    if not measurements:
        missing_role = "later story of an event" if trials.is_target.any() else "first story of an event"
        raise InputError(f"{stream.name}: has no scored {missing_role}, so there is no cost to measure")
    return measurements
