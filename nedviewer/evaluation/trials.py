"""Target and non-target trials, as NIST's TDT scorer defines them."""

from dataclasses import dataclass, field
from enum import IntEnum, StrEnum
from functools import cached_property

import numpy as np

from nedviewer.stream.labels import Labels
from nedviewer.support.arrays import Floats, Ints, Mask


class Role(IntEnum):
    """A target is the first story of its events, and a non-target is a later one."""

    UNJUDGED = 0
    TARGET = 1
    NON_TARGET = 2


class Weighting(StrEnum):
    """Whether error rates are averaged over events (topics) or over stories."""

    TOPIC = "topic"
    STORY = "story"


@dataclass(frozen=True, eq=False)
class Trials:
    """One trial for each event of each judged story, in stream order."""

    story_count: int
    event_count: int
    story_indices: Ints
    event_codes: Ints
    is_target: Mask
    sample_weights: Floats | None = None
    """The `Labels.sample_weights`, by story index."""
    _story_weights: dict[Weighting, Floats] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def from_labels(cls, labels: Labels) -> Trials:
        """Return the trials for the event `labels` of a stream."""
        story_indices, event_codes = labels.story_indices, labels.codes
        first_story = np.full(len(labels.names), len(labels))
        np.minimum.at(first_story, event_codes, story_indices)
        is_first = first_story[event_codes] == story_indices
        new_event_counts = np.bincount(story_indices[is_first], minlength=len(labels))
        # A story that is first in only some of its events is neither a target nor a non-target.
        is_unambiguous = ((new_event_counts == 0) | (new_event_counts == np.diff(labels.offsets)))[story_indices]
        if labels.sample_weights is not None:
            is_unambiguous &= ~np.isnan(labels.sample_weights[story_indices])
        return cls(
            len(labels),
            len(labels.names),
            story_indices[is_unambiguous],
            event_codes[is_unambiguous],
            is_first[is_unambiguous],
            labels.sample_weights,
        )

    def filter_stories(self, story_mask: Mask) -> Trials:
        """Return the trials of the stories in `story_mask`, which may cover only a prefix. Roles are unchanged."""
        trial_indices = np.flatnonzero(
            story_mask[self.story_indices[: np.searchsorted(self.story_indices, len(story_mask))]]
        )
        return Trials(
            len(story_mask),
            self.event_count,
            self.story_indices[trial_indices],
            self.event_codes[trial_indices],
            self.is_target[trial_indices],
            self.sample_weights,
        )

    @cached_property
    def roles(self) -> Ints:
        roles = np.full(self.story_count, Role.UNJUDGED, np.int8)
        roles[self.story_indices] = np.where(self.is_target, Role.TARGET, Role.NON_TARGET)
        return roles

    @cached_property
    def non_target_counts(self) -> Ints:
        """The number of non-targets in each event."""
        return np.bincount(self.event_codes[~self.is_target], minlength=self.event_count)

    @cached_property
    def is_complete_event(self) -> Mask:
        """The events that have a target and a non-target. Topic weighting averages over these.

        A sample of stories has none, since it does not reveal the size of an event.
        """
        if self.sample_weights is not None:
            return np.zeros(self.event_count, bool)
        has_target = np.bincount(self.event_codes[self.is_target], minlength=self.event_count) > 0
        return has_target & (self.non_target_counts > 0)

    def compute_trial_weights(self, weighting: Weighting) -> Floats:
        """Return each trial's weight under `weighting`, relative to the other trials of its role."""
        if weighting == Weighting.STORY:
            return (
                np.ones(len(self.story_indices))
                if self.sample_weights is None
                else self.sample_weights[self.story_indices]
            )
        peer_counts = np.where(self.is_target, 1, self.non_target_counts[self.event_codes])
        return self.is_complete_event[self.event_codes] / peer_counts

    def get_story_weights(self, weighting: Weighting) -> Floats:
        """Return each story's contribution to its error rate under `weighting`. Each role sums to 1, or to 0."""
        if weighting not in self._story_weights:
            weights = self.compute_trial_weights(weighting)
            totals = np.where(self.is_target, weights[self.is_target].sum(), weights[~self.is_target].sum())
            fractions = np.divide(weights, totals, out=np.zeros_like(weights), where=weights > 0)
            story_weights = np.bincount(self.story_indices, fractions, self.story_count).astype(np.float64, copy=False)
            story_weights.flags.writeable = False
            self._story_weights[weighting] = story_weights
        return self._story_weights[weighting]


def find_prefix_length(labels: Labels, fraction: float) -> int:
    """Return the length of the shortest stream prefix that holds `fraction` of the stories labelled in `labels`."""
    labelled_indices = np.flatnonzero(labels.is_labelled)
    return int(labelled_indices[: round(fraction * len(labelled_indices))].max(initial=-1)) + 1
