"""The time features of feature set 1, which runs, models and settings from 0.1.0 use."""

import numpy as np

from nedviewer.detectors.base import DetectorState
from nedviewer.detectors.explanation import Estimate
from nedviewer.detectors.fused.features import FeatureValues
from nedviewer.detectors.fused.time_model import CHANCE_RECENCY
from nedviewer.detectors.history_window import HistoryWindow
from nedviewer.stream.clock import StreamClock
from nedviewer.support.arrays import Floats, Ints

_RECENT_WINDOW = HistoryWindow(3, "d")
_DAY_MICROSECONDS = 86_400e6
_HALF_LIVES = {"hours": 0.25 * _DAY_MICROSECONDS, "days": 2 * _DAY_MICROSECONDS, "weeks": 16 * _DAY_MICROSECONDS}
_SAMPLE_QUANTILES = (np.arange(16) + 0.5) / 16


class FixedTimeModel:
    """A `TimeModel` with three constant half-lives."""

    def __init__(self, clock: StreamClock) -> None:
        self._clock = clock

    def extend(self, history_starts: Ints, nearest_indices: Ints, nearest_cosines: Floats) -> None:
        """There is no state to update."""

    def get_checkpoint(self) -> DetectorState:
        return {}

    def restore_checkpoint(self, arrays: DetectorState, max_story_count: int) -> int:
        return 0

    def get_recent_starts(self, story_indices: Ints) -> Ints:
        return _RECENT_WINDOW.compute_starts(self._clock, story_indices)

    def compute_features(
        self, story_indices: Ints, history_starts: Ints, now: Ints, candidates: Ints, dissimilarity: Floats
    ) -> FeatureValues:
        story_indices, history_starts, now = (column[:, np.newaxis] for column in (story_indices, history_starts, now))
        if (now == self._clock.arrival_times[0]).all():
            return dict.fromkeys(["staleness", *_HALF_LIVES], np.zeros(candidates.shape))
        sample = history_starts + ((story_indices - history_starts) * _SAMPLE_QUANTILES).astype(np.int64)
        gaps, sample_gaps = (
            (now - self._clock.history_times.take(indices, mode="clip")).astype(np.float64)
            for indices in (candidates, sample)
        )
        feature_values: FeatureValues = {"staleness": dissimilarity * gaps / (gaps + _HALF_LIVES["days"])}
        for name, half_life in _HALF_LIVES.items():
            typical = (half_life / (sample_gaps + half_life)).mean(axis=1, keepdims=True)
            expected = typical + CHANCE_RECENCY * (1 - typical)
            feature_values[name] = dissimilarity * (half_life / (gaps + half_life) - expected)
        return feature_values

    def get_estimates(self, story_index: int) -> tuple[Estimate, ...]:
        return (Estimate("Time", "Fixed half-lives of 6 hours, 2 days and 16 days (feature set 1)."),)
