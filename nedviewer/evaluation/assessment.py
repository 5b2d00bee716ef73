"""Evaluation of scores against labels. Scores are sorted once, so each threshold needs only a binary search."""

import math
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from nedviewer.detectors.scores import NO_SCORE, Scores
from nedviewer.evaluation.costs import Costs
from nedviewer.evaluation.det import DetCurve, OperatingPoint
from nedviewer.evaluation.trials import Role, Trials, Weighting
from nedviewer.stream.stream import Stream
from nedviewer.support.arrays import Floats, Ints, Mask

_DEFAULT_ALARM_FRACTION = 0.05
# With fewer trials, one error moves the minimum cost by 0.1 or more under the default costs.
_MIN_TARGET_COUNT, _MIN_NON_TARGET_COUNT = 10, 50


class Outcome(IntEnum):
    """Twice the story's `Role`, plus 1 if it is an alarm."""

    UNJUDGED = 0
    UNJUDGED_ALARM = 1
    MISS = 2
    HIT = 3
    CORRECT_REJECT = 4
    FALSE_ALARM = 5

    @property
    def label(self) -> str:
        return ("unjudged", "alarm", "miss", "hit", "correct reject", "false alarm")[self]


@dataclass(frozen=True)
class ThresholdMetrics:
    """The metrics at one threshold. `counts` includes the stories that the weighting excludes."""

    counts: dict[Outcome, int]
    point: OperatingPoint | None
    span_days: float | None
    sample_totals: tuple[float, float] | None = None
    """If the labels are a sample, the estimated numbers of targets and of non-targets in the stream."""

    @property
    def alarm_count(self) -> int:
        return sum(self.counts[outcome] for outcome in (Outcome.HIT, Outcome.FALSE_ALARM, Outcome.UNJUDGED_ALARM))

    @property
    def precision(self) -> float | None:
        """The fraction of judged alarms that are hits."""
        hits: float = self.counts[Outcome.HIT]
        false_alarms: float = self.counts[Outcome.FALSE_ALARM]
        if self.sample_totals and self.point:
            hits, false_alarms = (
                self.sample_totals[0] * (1 - self.point.p_miss),
                self.sample_totals[1] * self.point.p_fa,
            )
        return hits / (hits + false_alarms) if hits + false_alarms else None

    @property
    def alarms_per_day(self) -> float | None:
        return self.alarm_count / self.span_days if self.span_days else None


class RunEvaluation:
    """An immutable evaluation of the first `len(scores)` stories. Construct a large one in a worker thread."""

    def __init__(
        self,
        stream: Stream,
        scores: Scores,
        costs: Costs = Costs(),
        weighting: Weighting = Weighting.TOPIC,
        detector_threshold: float | None = None,
    ) -> None:
        """Evaluate `scores` against the events of `stream`, under `costs` and `weighting`.

        `detector_threshold` is the default threshold of the detector that produced `scores`, if it has one.
        """
        if len(scores) > len(stream):  # A live run has advanced since `stream` was captured.
            scores = scores[: len(stream)]
        self.detector_threshold = detector_threshold
        self.stream = stream
        self.scores = scores
        self.novelty = scores.novelty
        self.costs = costs
        self.trials = Trials.from_labels(stream.events).filter_stories(scores.is_evaluated)
        self.roles = self.trials.roles
        self._is_target, self._is_judged = self.roles == Role.TARGET.value, self.roles != Role.UNJUDGED.value
        self._no_alarm_outcomes = 2 * self.roles
        self._cached_alarms: tuple[float, Mask] | None = None
        self._cached_errors: tuple[float, Ints] | None = None
        self.complete_event_count = int(self.trials.is_complete_event.sum())
        """The number of events that have both a target and a non-target."""
        self.weighting = weighting if self.complete_event_count else Weighting.STORY
        """The effective weighting. Topic weighting needs a complete event."""
        self.curve = DetCurve.from_novelty(self.novelty, self.trials, self.weighting, costs)
        self.error_costs: Floats = self.trials.get_story_weights(self.weighting) * np.where(
            self._is_target, *costs.factors
        )
        """The cost that each story adds if it is an error, or 0 if the weighting excludes it."""
        self.sorted_novelty: Floats = np.sort(self.novelty[self.novelty != NO_SCORE])
        """The scores other than `NO_SCORE`, ascending."""
        self.span_days = _compute_span_days(stream, self.novelty)
        self._sorted_novelty_by_role = {role: np.sort(self.novelty[self.roles == role.value]) for role in Role}
        is_weighted = self.error_costs > 0
        self._weighted_targets = np.sort(self.novelty[is_weighted & self._is_target])
        self._weighted_non_targets = np.sort(self.novelty[is_weighted & ~self._is_target])
        self._sample_totals: tuple[float, float] | None = None
        if self.is_sampled:
            weights, is_target = self.trials.compute_trial_weights(Weighting.STORY), self.trials.is_target
            self._sample_totals = float(weights[is_target].sum()), float(weights[~is_target].sum())

    @property
    def is_sampled(self) -> bool:
        """Whether the labels are a sample, whose weights the rates and the cost use."""
        return self.trials.sample_weights is not None

    def __len__(self) -> int:
        return len(self.novelty)

    def get_alarm_mask(self, threshold: float) -> Mask:
        """Return the mask of alarms at `threshold`. It is cached, shared between callers and read-only."""
        cached = self._cached_alarms
        if cached is None or cached[0] != threshold:
            cached = self._cached_alarms = threshold, self.novelty >= threshold
            cached[1].flags.writeable = False
        return cached[1]

    def compute_outcomes(self, threshold: float) -> Ints:
        """Return each story's `Outcome` value at `threshold`, with shape (story count,)."""
        return self._no_alarm_outcomes + self.get_alarm_mask(threshold).view(np.int8)

    def get_outcome(self, story_index: int, threshold: float) -> Outcome:
        """Return the outcome of `story_index` at `threshold`."""
        return Outcome(2 * self.roles.item(story_index) + int(self.novelty.item(story_index) >= threshold))

    def compute_metrics(self, threshold: float) -> ThresholdMetrics:
        """Return the outcome counts and the operating point at `threshold`."""
        counts = {}
        for role, sorted_novelty in self._sorted_novelty_by_role.items():
            below_count = int(sorted_novelty.searchsorted(threshold))
            counts[Outcome(2 * role)], counts[Outcome(2 * role + 1)] = below_count, len(sorted_novelty) - below_count
        return ThresholdMetrics(
            counts, self.curve.find_point(threshold) if self.curve else None, self.span_days, self._sample_totals
        )

    def count_weighted_errors(self, threshold: float) -> tuple[tuple[int, int], tuple[int, int]]:
        """Return (misses, targets) and (false alarms, non-targets) at `threshold`, over the weighted stories."""
        targets, non_targets = self._weighted_targets, self._weighted_non_targets
        false_alarm_count = len(non_targets) - int(non_targets.searchsorted(threshold))
        return (int(targets.searchsorted(threshold)), len(targets)), (false_alarm_count, len(non_targets))

    def get_error_mask(self, threshold: float) -> Mask:
        """Return the mask of misses and false alarms at `threshold`."""
        return self._is_judged & (self.get_alarm_mask(threshold) != self._is_target)

    def get_error_indices(self, threshold: float) -> Ints:
        """Return the story indices of the errors, by descending cost and then descending distance from `threshold`."""
        cached = self._cached_errors  # A review calls this after each verdict.
        if cached is None or cached[0] != threshold:
            error_indices = np.flatnonzero(self.get_error_mask(threshold))
            order = np.lexsort((-np.abs(self.novelty[error_indices] - threshold), -self.error_costs[error_indices]))
            cached = self._cached_errors = threshold, error_indices[order]
            cached[1].flags.writeable = False
        return cached[1]

    @property
    def has_reliable_minimum(self) -> bool:
        """Whether the labels can set the threshold: there are enough trials, or every story is labelled."""
        return self.curve is not None and (
            (
                len(self._weighted_targets) >= _MIN_TARGET_COUNT
                and len(self._weighted_non_targets) >= _MIN_NON_TARGET_COUNT
            )
            or (bool(self.stream.events.is_labelled.all()) and self.curve.minimum.p_miss < 1)
        )

    @property
    def default_threshold(self) -> float:
        """The minimum cost if it is reliable; else the detector's default; else the top 5% of scores."""
        if self.curve and self.has_reliable_minimum:
            return self.curve.minimum.threshold
        if self.detector_threshold is not None:
            return self.detector_threshold
        return (
            float(self.sorted_novelty[-math.ceil(_DEFAULT_ALARM_FRACTION * len(self.sorted_novelty))])
            if self.sorted_novelty.size
            else 1.0
        )

    def find_threshold_for_alarms(self, max_alarm_count: float) -> float:
        """Return the lowest threshold that raises at most `max_alarm_count` alarms."""
        if not self.sorted_novelty.size:
            return self.default_threshold
        if max_alarm_count >= len(self.sorted_novelty):
            return float(self.sorted_novelty[0])
        return self.step_threshold(float(self.sorted_novelty[-int(max_alarm_count) - 1]), 1)

    def step_threshold(self, threshold: float, direction: int) -> float:
        """Return the nearest value above (`direction` 1) or below (-1) `threshold` that changes a decision, if any."""
        below_count = int(np.searchsorted(self.sorted_novelty, threshold))
        if direction < 0:
            return float(self.sorted_novelty[below_count - 1]) if below_count else threshold
        if below_count == len(self.sorted_novelty):
            return threshold
        next_index = int(np.searchsorted(self.sorted_novelty, self.sorted_novelty[below_count], side="right"))
        return float(
            self.sorted_novelty[next_index]
            if next_index < len(self.sorted_novelty)
            else np.nextafter(self.sorted_novelty[-1], np.inf)
        )


def _compute_span_days(stream: Stream, novelty: Floats) -> float | None:
    times = stream.stories.inlier_times[: len(novelty)]
    times = times[~np.isnat(times) & (novelty != NO_SCORE)]
    if not len(times):
        return None
    span = float((times.max() - times.min()) / np.timedelta64(1, "D"))
    # Dates without a time of day cover full days, so the last day is included.
    return span + 1 if (times == times.astype("datetime64[D]")).all() else span or None
