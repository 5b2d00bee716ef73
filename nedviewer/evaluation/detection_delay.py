"""The stories of each labelled event, and the delay until its first alarm."""

from dataclasses import dataclass
from enum import Enum
from functools import cached_property

import numpy as np

from nedviewer.evaluation.assessment import RunEvaluation
from nedviewer.evaluation.trials import Role
from nedviewer.support.arrays import Ints, Mask


class DetectionStatus(Enum):
    """When an event raised its first alarm."""

    ON_TIME = "On time"  # The first story is an alarm.
    LATE = "Late"  # The first story is a miss, but a later one is an alarm.
    NEVER = "Never"
    UNSCORED = "Unscored"  # The first story is not a target, as in a warm-up.


@dataclass(frozen=True)
class DetectionDelay:
    """The delay from a missed first story to the event's first alarm."""

    first_index: int
    alarm_index: int
    story_count: int
    """The number of the event's stories before the alarm."""
    seconds: float | None


class EventTimeline:
    """A lane (timeline row) for each event with a scored story in `evaluation`, numbered in order of first story."""

    def __init__(self, evaluation: RunEvaluation) -> None:
        self._evaluation = evaluation
        self._labels = labels = evaluation.stream.events
        entry_count = labels.offsets[len(evaluation)]
        story_indices, events = labels.story_indices[:entry_count], labels.codes[:entry_count]
        first_entry = np.full(len(labels.names), entry_count)
        np.minimum.at(first_entry, events, np.arange(entry_count))
        first_entries = np.sort(first_entry[first_entry < entry_count])
        self._events = events[first_entries]
        self._lane_by_event = np.full(len(labels.names), -1)
        self._lane_by_event[self._events] = np.arange(len(first_entries))
        lanes = self._lane_by_event[events]
        self.first_stories: Ints = story_indices[first_entries]
        self.sizes: Ints = np.bincount(lanes, minlength=len(first_entries))
        self._members = story_indices[np.argsort(lanes, kind="stable")]
        self._offsets = np.append(0, np.cumsum(self.sizes))
        self._is_scored = evaluation.roles[self.first_stories] == Role.TARGET
        self._first_novelty = evaluation.novelty[self.first_stories]
        self._max_novelty = np.full(len(first_entries), -np.inf)
        np.maximum.at(self._max_novelty, lanes, evaluation.novelty[story_indices])

    def __len__(self) -> int:
        return len(self._events)

    @cached_property
    def lanes_by_size(self) -> Ints:
        return np.argsort(-self.sizes, kind="stable")

    def get_name(self, lane: int) -> str:
        """Return the event name of `lane`."""
        return self._labels.names[self._events[lane]]

    def get_story_indices(self, lane: int) -> Ints:
        """Return the story indices of `lane`, ascending."""
        return self._members[self._offsets[lane] : self._offsets[lane + 1]]

    def get_story_lanes(self, story_index: int) -> Ints:
        """Return the lanes that contain the scored story `story_index`."""
        return self._lane_by_event[self._labels.get_codes(story_index)]

    def classify_detections(self, threshold: float) -> dict[DetectionStatus, Mask]:
        """Return for each status a mask, of shape (lane count,), of the lanes that have it at `threshold`."""
        is_on_time, is_detected = self._first_novelty >= threshold, self._max_novelty >= threshold
        return {
            DetectionStatus.ON_TIME: self._is_scored & is_on_time,
            DetectionStatus.LATE: self._is_scored & is_detected & ~is_on_time,
            DetectionStatus.NEVER: self._is_scored & ~is_detected,
            DetectionStatus.UNSCORED: ~self._is_scored,
        }

    def compute_delay(self, lane: int, threshold: float) -> DetectionDelay:
        """Return the delay of `lane`, whose status at `threshold` must be `LATE`."""
        story_indices, times = self.get_story_indices(lane), self._evaluation.stream.stories.inlier_times
        missed_count = int(np.argmax(self._evaluation.novelty[story_indices] >= threshold))
        first_index, alarm_index = int(story_indices[0]), int(story_indices[missed_count])
        seconds = float((times[alarm_index] - times[first_index]) / np.timedelta64(1, "s"))
        return DetectionDelay(first_index, alarm_index, missed_count, None if np.isnan(seconds) else seconds)
