"""The review model: verdicts, notes and label corrections, stored separately from the original labels."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

import numpy as np

from nedviewer.events.edits import NO_EDITS, EventEdits
from nedviewer.stream.labels import Labels
from nedviewer.stream.stream import Stream
from nedviewer.support.arrays import Ints


class Verdict(StrEnum):
    """The analyst's judgement of an error."""

    NONE = ""
    REAL_ERROR = "real error"
    WRONG_LABEL = "wrong label"
    UNSURE = "unsure"

    @property
    def label(self) -> str:
        return self.value


@dataclass(frozen=True)
class StoryReview:
    """The verdict, note and label correction of one story."""

    verdict: Verdict = Verdict.NONE
    note: str = ""
    events: tuple[str, ...] | None = None
    """The corrected events: empty for an unjudged story, and None for no correction."""
    is_presumed: bool = False
    """Whether it was labelled only by joining a later story to it, and so is unconfirmed as a first story."""

    @property
    def is_reviewed(self) -> bool:
        """Whether the story has a verdict or a confirmed label."""
        return bool(self.verdict) or (self.events is not None and not self.is_presumed)


UNREVIEWED = StoryReview()


@dataclass(frozen=True)
class ReviewEdit:
    """One undoable change, attributed to `story_index`. It replaces the parts of the review that it has."""

    title: str
    story_index: int
    story_reviews: Mapping[int, StoryReview]
    merges: Mapping[str, str] | None = None
    event_edits: EventEdits | None = None


@dataclass(frozen=True)
class Review:
    """All story reviews and event merges. It is immutable, and so can be shared between threads."""

    story_reviews: Mapping[int, StoryReview] = field(default_factory=dict)
    merges: Mapping[str, str] = field(default_factory=dict)
    """The target of each merged original event. It also applies to stories appended later."""
    event_edits: EventEdits = NO_EDITS
    """The renames, splits and merges of detected events. They change no label."""

    def __getitem__(self, story_index: int) -> StoryReview:
        return self.story_reviews.get(story_index, UNREVIEWED)

    def __bool__(self) -> bool:
        return bool(self.story_reviews or self.merges or self.event_edits)

    @cached_property
    def corrections(self) -> dict[int, tuple[str, ...]]:
        """The corrected events, by story index."""
        return {
            story_index: story_review.events
            for story_index, story_review in self.story_reviews.items()
            if story_review.events is not None
        }

    @cached_property
    def reviewed_indices(self) -> Ints:
        return self._select_indices(lambda story_review: story_review.is_reviewed)

    @cached_property
    def verdict_indices(self) -> Ints:
        return self._select_indices(lambda story_review: bool(story_review.verdict))

    @cached_property
    def presumed_indices(self) -> Ints:
        return self._select_indices(lambda story_review: story_review.is_presumed and not story_review.verdict)

    @property
    def max_story_index(self) -> int:
        """The highest story index that the review refers to, or -1."""
        return max([self.event_edits.max_story_index, *self.story_reviews])

    @property
    def has_corrections(self) -> bool:
        return bool(self.corrections or self.merges)

    def has_same_labels(self, other: Review) -> bool:
        """Return whether `other` has the same corrections and merges."""
        return self.corrections == other.corrections and self.merges == other.merges

    def format_summary(self, story_index: int) -> str:
        """Return a short description of the review of `story_index`, for a table cell."""
        story_review = self[story_index]
        label_status = (
            "presumed first" if story_review.is_presumed else "labelled" if story_review.events is not None else ""
        )
        return ", ".join(
            filter(None, [story_review.verdict.label or label_status, "note" if story_review.note else ""])
        )

    def get_events(self, story_index: int, stream: Stream) -> tuple[str, ...]:
        """Return the corrected events of `story_index`. `stream` has its original labels."""
        corrected = self[story_index].events
        return apply_merges(stream.events[story_index], self.merges) if corrected is None else corrected

    def apply_corrections(self, stream: Stream) -> Stream:
        """Return `stream` with the merges and corrections applied, or the same object if there are none."""
        events = _merge_labels(stream.events, self.merges) if self.merges else stream.events
        if self.corrections:
            events = events.with_changes(self.corrections)
        return stream if events is stream.events else stream.with_events(events)

    def apply_edit(self, edit: ReviewEdit) -> Review:
        """Return a copy with `edit` applied."""
        story_reviews = {**self.story_reviews, **edit.story_reviews}
        for story_index, story_review in edit.story_reviews.items():
            if story_review == UNREVIEWED:
                del story_reviews[story_index]
        return Review(
            story_reviews,
            self.merges if edit.merges is None else edit.merges,
            self.event_edits if edit.event_edits is None else edit.event_edits,
        )

    def invert_edit(self, edit: ReviewEdit) -> ReviewEdit:
        """Return the edit that restores this review after `apply_edit(edit)`."""
        return ReviewEdit(
            edit.title,
            edit.story_index,
            {story_index: self[story_index] for story_index in edit.story_reviews},
            self.merges,
            self.event_edits,
        )

    def _select_indices(self, predicate: Callable[[StoryReview], bool]) -> Ints:
        return np.array(
            sorted(story_index for story_index, story_review in self.story_reviews.items() if predicate(story_review)),
            np.int64,
        )


def apply_merges(events: tuple[str, ...], merges: Mapping[str, str]) -> tuple[str, ...]:
    """Return `events` mapped through `merges`, without duplicates."""
    return tuple(dict.fromkeys(merges.get(event, event) for event in events))


def _merge_labels(labels: Labels, merges: Mapping[str, str]) -> Labels:
    codes_by_name = {name: code for code, name in enumerate(labels.names)}
    code_map = np.arange(len(codes_by_name))
    for event, target_event in merges.items():
        if codes_by_name.get(event, len(code_map)) < len(code_map):
            code_map[codes_by_name[event]] = codes_by_name.setdefault(target_event, len(codes_by_name))
    codes = code_map[labels.codes]
    # Deduplicate the codes of a story that was in both merged events.
    unique_indices = np.sort(np.unique(labels.story_indices * len(codes_by_name) + codes, return_index=True)[1])
    offsets = np.searchsorted(unique_indices, labels.offsets)
    return Labels(tuple(codes_by_name), offsets, codes[unique_indices])
