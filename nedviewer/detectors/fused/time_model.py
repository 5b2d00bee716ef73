"""Online estimation of a stream's time scale, and of how strongly its matches depend on time.

With the decay k(gap) = (scale / (scale + gap))², a hypothesis (scale, share) gives the gap of a match the likelihood
ratio 1 - share + share · k(gap) / mean k, where the mean is over the history.
"""

from typing import Protocol

import numpy as np

from nedviewer.detectors.base import DetectorState
from nedviewer.detectors.explanation import Estimate
from nedviewer.detectors.fused.features import FeatureValues
from nedviewer.stream.clock import StreamClock
from nedviewer.support.arrays import AppendOnlyArray, Floats, Ints, get_validated_array
from nedviewer.support.jit import kernel

CHANCE_RECENCY = 0.25
"""Subjects are bursty, so even chance matches are newer than the average story."""

_SCALES = 1e6 * 2.0 ** np.arange(-2, 34)  # In microseconds.
_SHARES = np.array([0, 0.3, 0.6, 0.8, 0.9, 0.97])
_NULL_LOG_PRIOR = 2.0  # In favour of a share of 0.
_HALF_LIFE_PER_SCALE = 8
_MIN_SCALE_PER_STEP = 0.25
_MIN_MATCH_COSINE, _CONFIDENT_COSINE = 0.2, 0.5
_MIN_SHARE = 0.05  # Below it, recency cannot promote a candidate, so the recent search is skipped.
_MAX_RECENT_STORY_COUNT = 8192  # Keeps the time of the recent search linear in the stream's length.
_MAX_STRATUM_COUNT = 64
_UNIT_MICROSECONDS = {"days": 86_400e6, "hours": 3600e6, "minutes": 60e6, "seconds": 1e6}


class TimeModel(Protocol):
    """Computes the features that depend on time. `story_indices` and `history_starts` have shape (stories,)."""

    def extend(self, history_starts: Ints, nearest_indices: Ints, nearest_cosines: Floats) -> None:
        """Advance over the next stories, given their `history_starts`, `nearest_indices` and `nearest_cosines`."""

    def get_checkpoint(self) -> DetectorState:
        """Return the arrays from which `restore_checkpoint` continues."""

    def restore_checkpoint(self, arrays: DetectorState, max_story_count: int) -> int:
        """Continue a new model from any checkpoint in `arrays` of at most `max_story_count` stories.

        Returns the number of stories restored. Raises ValueError if the checkpoint is inconsistent.
        """

    def get_recent_starts(self, story_indices: Ints) -> Ints:
        """Return the oldest story of the recent search of each of `story_indices`, or 0 to skip that search."""

    def compute_features(
        self, story_indices: Ints, history_starts: Ints, now: Ints, candidates: Ints, dissimilarity: Floats
    ) -> FeatureValues:
        """Return "staleness" and the recency features of `candidates` (stories, candidates) at the times `now`.

        They are scaled by `dissimilarity`, because a reprint may arrive at any time.
        """

    def get_estimates(self, story_index: int) -> tuple[Estimate, ...]:
        """Return the parameters that apply to `story_index`, for display."""


class OnlineTimeModel:
    """A `TimeModel` whose scale and share are posterior means, given the confident matches of the earlier stories."""

    def __init__(self, clock: StreamClock) -> None:
        self._clock = clock
        self._log_posterior = np.zeros((len(_SCALES), len(_SHARES)))
        self._log_posterior[:, 0] = _NULL_LOG_PRIOR
        self._step_sums = np.zeros(2)  # The count of the clock's positive steps, and the sum of their logarithms.
        # Row i is the state before story i: its scale, its share, and the lower bound of its recent search.
        self._parameters = AppendOnlyArray(np.float64, 2, initial=[_SCALES[0], 0])
        self._min_recent_starts = AppendOnlyArray(np.int64, initial=[0])

    def extend(self, history_starts: Ints, nearest_indices: Ints, nearest_cosines: Floats) -> None:
        start, clock = len(self._parameters) - 1, self._clock
        self._parameters.extend(
            _update_posterior(
                clock.confirmed_times,
                clock.history_times,
                start,
                history_starts,
                nearest_indices.astype(np.int64),
                nearest_cosines.astype(np.float64),
                self._log_posterior,
                self._step_sums,
                *self._parameters.view[-1],
            )
        )
        # The search needs non-decreasing starts, so its range follows an increase of the half-life gradually.
        starts = self._compute_half_life_starts(start + np.arange(len(history_starts)))
        self._min_recent_starts.extend(np.maximum(np.maximum.accumulate(starts), self._min_recent_starts.view[-1]))

    def get_checkpoint(self) -> DetectorState:
        return {
            "time.parameters": self._parameters.view,
            "time.recent starts": self._min_recent_starts.view,
            "time.posterior": self._log_posterior.copy(),
            "time.step sums": self._step_sums.copy(),
        }

    def restore_checkpoint(self, arrays: DetectorState, max_story_count: int) -> int:
        if "time.parameters" not in arrays:
            return 0
        parameters = get_validated_array(arrays, "time.parameters", np.float64, -1, 2)
        if not 0 < (story_count := len(parameters) - 1) <= max_story_count:
            return 0
        starts = get_validated_array(arrays, "time.recent starts", np.int64, len(parameters))
        if ((starts < 0) | (starts > np.arange(len(starts)))).any():
            raise ValueError("time.recent starts must be from 0 to each story's own index")
        shape = self._log_posterior.shape
        self._log_posterior = get_validated_array(arrays, "time.posterior", np.float64, *shape).copy()
        self._step_sums = get_validated_array(arrays, "time.step sums", np.float64, 2).copy()
        self._parameters.extend(parameters[1:])
        self._min_recent_starts.extend(starts[1:])
        return story_count

    def get_recent_starts(self, story_indices: Ints) -> Ints:
        starts = self._compute_half_life_starts(story_indices)
        min_starts = self._min_recent_starts.view.take(story_indices, mode="clip")
        return np.where(self._get_parameters(story_indices)[1] >= _MIN_SHARE, np.maximum(starts, min_starts), 0)

    def compute_features(
        self, story_indices: Ints, history_starts: Ints, now: Ints, candidates: Ints, dissimilarity: Floats
    ) -> FeatureValues:
        scales, shares = self._get_parameters(story_indices)
        if not shares.any():
            return dict.fromkeys(["staleness", "recency"], np.zeros(candidates.shape))
        times = self._clock.history_times
        mean_decay, mean_freshness = _compute_history_means(times, now, story_indices, history_starts, scales)
        gaps = (now[:, np.newaxis] - times.take(candidates, mode="clip")) / scales[:, np.newaxis]
        weight = dissimilarity * shares[:, np.newaxis]
        expected_freshness = mean_freshness + CHANCE_RECENCY * (1 - mean_freshness)
        return {
            "staleness": weight * np.maximum(1 - 1 / (np.square(1 + gaps) * mean_decay), 0),
            "recency": weight * (1 / (1 + gaps / _HALF_LIFE_PER_SCALE) - expected_freshness),
        }

    def get_estimates(self, story_index: int) -> tuple[Estimate, ...]:
        scale, share = (float(column[0]) for column in self._get_parameters(np.array([story_index])))
        if not self._clock.arrival_times[: story_index + 1].any():
            return (Estimate("Time", "Not used: no two times differ so far."),)
        worth = f"Counts at {share:.0%} of its full weight"
        if share < _MIN_SHARE:
            return (Estimate("Time", f"{worth}: the matches so far show no time scale."),)
        half_life = _format_duration(_HALF_LIFE_PER_SCALE * scale)
        return (Estimate("Time", f"{worth}, with a half-life of {half_life}, estimated from the matches so far."),)

    def _get_parameters(self, story_indices: Ints) -> tuple[Floats, Floats]:
        scales, shares = self._parameters.view.take(story_indices, axis=0, mode="clip").T.copy()
        return scales, shares

    def _compute_half_life_starts(self, story_indices: Ints) -> Ints:
        """Return the oldest story within one half-life of each of `story_indices`, or 0 if time has no weight."""
        scales, shares = self._get_parameters(story_indices)
        now = self._clock.confirmed_times.take(story_indices, mode="clip")
        starts = np.searchsorted(self._clock.history_times, now - (_HALF_LIFE_PER_SCALE * scales).astype(np.int64))
        return np.where(shares >= _MIN_SHARE, starts.clip(story_indices - _MAX_RECENT_STORY_COUNT, story_indices), 0)


def _format_duration(microseconds: float) -> str:
    unit = next((unit for unit, size in _UNIT_MICROSECONDS.items() if microseconds >= 2 * size), "seconds")
    return f"{microseconds / _UNIT_MICROSECONDS[unit]:,.0f} {unit}"


@kernel
def _sample_gaps(times: Ints, now: int, history_start: int, story_index: int, strata: Floats) -> int:
    """Fill the rows of `strata` with a gap and a weight, and return their count.

    They are a quadrature of the history's gaps: the midpoints of strata that grow geometrically with age.
    """
    story_count, stratum_count, start = story_index - history_start, 0, 0
    while start < story_count:
        stop = min(story_count, start + 1 + start // 2)
        strata[stratum_count, 0] = now - times[story_index - 1 - (start + stop - 1) // 2]
        strata[stratum_count, 1] = (stop - start) / story_count
        stratum_count, start = stratum_count + 1, stop
    return stratum_count


@kernel
def _compute_mean_decay(scale: float, strata: Floats, stratum_count: int) -> float:
    total = 0.0
    for stratum in range(stratum_count):
        total += strata[stratum, 1] * (scale / (scale + strata[stratum, 0])) ** 2
    return total if stratum_count else 1.0


@kernel
def _compute_history_means(times: Ints, now: Ints, story_indices: Ints, history_starts: Ints, scales: Floats) -> Floats:
    """Return the mean decay and the mean freshness of each story's history: shape (2, stories, 1)."""
    means, strata = np.zeros((2, len(now), 1)), np.empty((_MAX_STRATUM_COUNT, 2))
    for row in range(len(now)):
        stratum_count = _sample_gaps(times, now[row], history_starts[row], story_indices[row], strata)
        means[0, row, 0] = _compute_mean_decay(scales[row], strata, stratum_count)
        for stratum in range(stratum_count):
            means[1, row, 0] += strata[stratum, 1] / (1 + strata[stratum, 0] / (_HALF_LIFE_PER_SCALE * scales[row]))
    return means


@kernel
def _update_posterior(
    confirmed_times: Ints,
    history_times: Ints,
    start: int,
    history_starts: Ints,
    nearest_indices: Ints,
    nearest_cosines: Floats,
    log_posterior: Floats,
    step_sums: Floats,
    scale: float,
    share: float,
) -> Floats:
    """Add the stories from `start` to `log_posterior` and `step_sums`.

    Returns the scale and the share after each story: shape (stories, 2).
    """
    parameters, strata = np.empty((len(history_starts), 2)), np.empty((_MAX_STRATUM_COUNT, 2))
    for row in range(len(parameters)):
        now = confirmed_times[start + row]  # The clock starts at 0, so this is also the stream's span.
        step = now - confirmed_times[max(start + row - 1, 0)]
        if step > 0:
            step_sums[0] += 1
            step_sums[1] += np.log(step)
        confidence = min((nearest_cosines[row] - _MIN_MATCH_COSINE) / (_CONFIDENT_COSINE - _MIN_MATCH_COSINE), 1.0)
        if confidence > 0 and now > 0:
            stratum_count = _sample_gaps(history_times, now, history_starts[row], start + row, strata)
            gap = now - history_times[nearest_indices[row]]
            for i, trial_scale in enumerate(_SCALES):
                decay = (trial_scale / (trial_scale + gap)) ** 2
                ratio = decay / _compute_mean_decay(trial_scale, strata, stratum_count)
                for j in range(1, len(_SHARES)):
                    log_posterior[i, j] += confidence * np.log(1 + _SHARES[j] * (ratio - 1))
            min_scale = _MIN_SCALE_PER_STEP * np.exp(step_sums[1] / step_sums[0])
            scale, share = _compute_posterior_means(log_posterior, min_scale, now, scale)
        parameters[row, 0], parameters[row, 1] = scale, share
    return parameters


@kernel
def _compute_posterior_means(
    log_posterior: Floats, min_scale: float, span: int, default_scale: float
) -> tuple[float, float]:
    """Return the scale and the share. Scales outside `min_scale` to `span` are not identifiable, and are excluded."""
    start = 0
    while start + 1 < len(_SCALES) and _SCALES[start] < min_scale:
        start += 1
    stop, peak = start, -np.inf
    while stop == start or (stop < len(_SCALES) and _SCALES[stop] <= span):
        for j in range(len(_SHARES)):
            peak = max(peak, log_posterior[stop, j])
        stop += 1
    total = share_sum = log_scale_sum = 0.0
    for i in range(start, stop):
        for j in range(len(_SHARES)):
            if log_posterior[i, j] > peak - 30:
                mass = np.exp(log_posterior[i, j] - peak)
                total += mass
                share_sum += mass * _SHARES[j]
                log_scale_sum += mass * _SHARES[j] * np.log(_SCALES[i])
    return np.exp(log_scale_sum / share_sum) if share_sum > 0 else default_scale, share_sum / total
