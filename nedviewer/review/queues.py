"""Review queues: the order in which stories are presented for review."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import numpy as np

from nedviewer.detectors.scores import NO_SCORE
from nedviewer.evaluation.assessment import RunEvaluation
from nedviewer.evaluation.sampling import MIN_POPULATION_SIZE, SampleDesign, compute_bit_reversal_order
from nedviewer.evaluation.trials import Role
from nedviewer.review.review import Review
from nedviewer.stream.labels import Labels
from nedviewer.support.arrays import Ints, Mask


class QueueKind(StrEnum):
    """The set of stories that a queue contains."""

    ERRORS = "errors"
    SAMPLE = "sample"
    ALARMS = "alarms"


@dataclass(frozen=True, eq=False)
class ReviewQueue:
    """A queue at one threshold. Its masks need no sorting, so they can be recomputed during a drag."""

    kind: QueueKind
    evaluation: RunEvaluation
    threshold: float
    original_labels: Labels
    """The event labels before corrections."""
    review: Review
    visible_mask: Mask | None = None
    """The stories that pass the filter and the search. The sample queue ignores it, to remain unbiased."""
    stored_design: SampleDesign | None = None

    @cached_property
    def design(self) -> SampleDesign | None:
        """The design of the sample queue of a stream that was read without labels, unless it is small.

        It is `stored_design` until the stream has doubled in size.
        """
        if self.kind is not QueueKind.SAMPLE or self.original_labels.is_labelled.any():
            return None
        population = np.flatnonzero(self.member_mask)
        if self.stored_design and len(population) < 2 * len(self.stored_design.story_indices):
            return self.stored_design
        is_large = len(population) >= MIN_POPULATION_SIZE
        return SampleDesign.from_novelty(self.evaluation.novelty, population) if is_large else None

    @cached_property
    def member_mask(self) -> Mask:
        """The stories in the queue, of shape (story_count,)."""
        novelty = self.evaluation.novelty
        if self.kind is QueueKind.SAMPLE:
            is_scored = (novelty != NO_SCORE) & self.evaluation.scores.is_evaluated
            is_unlabelled = is_scored & ~self.original_labels.is_labelled[: len(novelty)]
            return (is_unlabelled if is_unlabelled.any() else is_scored) | self._to_mask(self.review.presumed_indices)
        is_alarm_queue = self.kind is QueueKind.ALARMS
        mask = novelty >= self.threshold if is_alarm_queue else self.evaluation.get_error_mask(self.threshold)
        return mask if self.visible_mask is None else mask & self.visible_mask

    @cached_property
    def done_mask(self) -> Mask:
        """The members that have been reviewed, of shape (story_count,)."""
        # A relabelled story that is still an error needs a verdict.
        reviewed_indices = (
            self.review.verdict_indices if self.kind is QueueKind.ERRORS else self.review.reviewed_indices
        )
        return self.member_mask & self._to_mask(reviewed_indices)

    @cached_property
    def story_indices(self) -> Ints:
        """The members, in review order."""
        if self.kind is QueueKind.ERRORS:
            errors = self.evaluation.get_error_indices(self.threshold)
            return errors[self.member_mask[errors]]
        story_indices = np.flatnonzero(self.member_mask)
        if self.kind is QueueKind.ALARMS:
            return story_indices[np.argsort(-self.evaluation.novelty[story_indices], kind="stable")]
        if self.design:
            return self._order_by_design(self.design)
        # Stratified by rank, so that every story is equally likely to be labelled.
        story_indices = story_indices[np.argsort(self.evaluation.novelty[story_indices], kind="stable")][
            compute_bit_reversal_order(len(story_indices))
        ]
        is_presumed = self._to_mask(self.review.presumed_indices)
        return np.concatenate([np.flatnonzero(is_presumed), story_indices[~is_presumed[story_indices]]])

    def find_adjacent(self, story_index: int | None, direction: int) -> int | None:
        """Return the member after `story_index` (`direction` 1) or before it (-1), or None at the end.

        For a story outside the queue, return the first pending member.
        """
        positions = np.flatnonzero(self.story_indices == story_index)
        if not len(positions):
            return (
                int(self.story_indices[self.done_mask[self.story_indices].argmin()])
                if len(self.story_indices)
                else None
            )
        position = positions[0] + direction
        return int(self.story_indices[position]) if 0 <= position < len(self.story_indices) else None

    def find_next_pending(self, story_index: int) -> int | None:
        """Return the first pending member after `story_index`, wrapping around, or None if there is none."""
        pending = np.flatnonzero(~self.done_mask[self.story_indices] & (self.story_indices != story_index))
        if not len(pending):
            return None
        # Only a prefix of the sample is stratified, and presumed first stories are inserted at its start.
        position = 0 if self.kind is QueueKind.SAMPLE else (self.story_indices == story_index).argmax()
        return int(self.story_indices[pending[np.searchsorted(pending, position) % len(pending)]])

    def _order_by_design(self, design: SampleDesign) -> Ints:
        """Return the reviewed members, then the pending ones of `design`, then those appended since it was fixed."""
        evaluation = self.evaluation
        is_reviewed, is_target, is_judged, is_member = (
            np.pad(mask, (0, len(self.original_labels) - len(mask)))
            for mask in (
                self.done_mask,
                evaluation.roles == Role.TARGET,
                evaluation.roles != Role.UNJUDGED,
                self.member_mask,
            )
        )
        draw_order = design.compute_draw_order(is_reviewed, is_target, is_judged, evaluation.costs)
        edit_order = np.fromiter(self.review.story_reviews, np.int64)
        is_pending = is_member & ~is_reviewed
        appended_indices = np.flatnonzero(is_pending[: len(evaluation)] & ~self._to_mask(draw_order))
        return np.concatenate(
            [edit_order[is_reviewed[edit_order]], draw_order[is_pending[draw_order]], appended_indices]
        )

    def _to_mask(self, story_indices: Ints) -> Mask:
        mask = np.zeros(len(self.evaluation), bool)
        mask[story_indices[story_indices < len(mask)]] = True
        return mask
