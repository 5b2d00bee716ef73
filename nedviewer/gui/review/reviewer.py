"""The review controller: queue navigation, edits, undo and redo."""

from PySide6.QtCore import QObject, Signal

from nedviewer.gui.model.state import AppState
from nedviewer.review import edits
from nedviewer.review.edits import EditHistory
from nedviewer.review.queues import QueueKind, ReviewQueue
from nedviewer.review.review import ReviewEdit, Verdict
from nedviewer.stream.stream import Stream
from nedviewer.workspace.sample import SAMPLE_DESIGN


class ReviewController(QObject):
    """Applies review edits. Methods with no `story_index` parameter require `self.story_index` not to be None."""

    queue_changed = Signal()
    message_posted = Signal(str)  # the reason that the selection did not advance

    def __init__(self, state: AppState, parent: QObject) -> None:
        super().__init__(parent)
        self.queue = QueueKind.ERRORS
        self._state = state
        self._review_queue: ReviewQueue | None = None
        state.stream_replaced.connect(self._reset_review)

    @property
    def history(self) -> EditHistory:
        return self._state.edit_history

    @property
    def story_index(self) -> int | None:
        """The selected story's index, or None if there is none or it is beyond the replay position."""
        story_index, replay_position = self._state.selection.story_index, self._state.replay_position
        return (
            None
            if story_index is None or (replay_position is not None and story_index >= replay_position)
            else story_index
        )

    @property
    def events(self) -> tuple[str, ...]:
        return () if self.story_index is None else self._state.review.get_events(self.story_index, self._source)

    @property
    def review_queue(self) -> ReviewQueue | None:
        state, cached = self._state, self._review_queue
        if not state.evaluation:
            self._review_queue = None
            return None
        cache_key, visible_mask = (self.queue, state.evaluation, state.threshold), state.listing.mask
        is_same = (
            cached and cache_key == (cached.kind, cached.evaluation, cached.threshold) and cached.review is state.review
        )
        # Reuse the cached queue where possible, since it holds the sort order.
        if not (cached and is_same and cached.visible_mask is None and visible_mask is None):
            self._review_queue = ReviewQueue(
                *cache_key, self._source.events, state.review, visible_mask, state.workspace.get_part(SAMPLE_DESIGN)
            )
        return self._review_queue

    def select_queue(self, queue: QueueKind) -> None:
        """Switch to `queue`, and select its first pending story."""
        self.queue = queue
        self.queue_changed.emit()
        if (review_queue := self.review_queue) and (story_index := review_queue.find_adjacent(None, 1)) is not None:
            self._state.selection.select_story(story_index)

    def select_next_queue(self) -> None:
        """Switch to the next kind of queue, cyclically."""
        queues = list(QueueKind)
        self.select_queue(queues[(queues.index(self.queue) + 1) % len(queues)])

    def step_queue(self, direction: int) -> None:
        """Select the next (`direction` 1) or previous (-1) story of the queue."""
        review_queue, selection = self.review_queue, self._state.selection
        assert review_queue is not None
        story_index = review_queue.find_adjacent(
            selection.story_index if selection.is_user_selected else None, direction
        )
        if story_index == selection.story_index:  # The initial selection is already the first story of the queue.
            story_index = review_queue.find_adjacent(story_index, direction)
        if story_index is not None:
            selection.select_story(story_index)
        elif review_queue.member_mask.any():
            self.message_posted.emit(f"This is the {'last' if direction > 0 else 'first'} story of the queue.")
        else:
            self.message_posted.emit(f"The list has no {self.queue.value} at this threshold.")

    def set_verdict(self, verdict: Verdict) -> None:
        """Set the story's `verdict`, and advance the queue for a real error or an unsure verdict."""
        edit = edits.set_verdict(self._state.review, self._required_story_index, verdict)
        self._apply_edit(edit, advance=verdict in (Verdict.REAL_ERROR, Verdict.UNSURE))

    def write_note(self, story_index: int, note: str, *, amend: bool) -> None:
        """Set the `note` of the story at `story_index`. With `amend`, merge the edit into the last undo step."""
        apply = self.history.amend_edit if amend else self.history.apply_edit
        review = self._state.review
        self._state.set_review(apply(review, edits.set_note(review, story_index, note)))

    def start_event(self) -> None:
        """Label the story as the first of a new event."""
        self._apply_label_edit(edits.start_event(self._state.review, self._source, self._required_story_index))

    def join_neighbour(self) -> None:
        """Assign the story to the event of the compared story."""
        neighbour_index = self._state.selection.compared_story
        assert neighbour_index is not None
        self._apply_label_edit(
            edits.join_neighbour(self._state.review, self._source, self._required_story_index, neighbour_index)
        )

    def move_to_event(self, story_index: int, event: str) -> None:
        """Assign the story at `story_index` to `event`."""
        self._apply_label_edit(edits.move_to_event(self._state.review, story_index, event))

    def merge_events(self, story_index: int, event: str, target_event: str) -> None:
        """Merge `event` into `target_event`, as an edit of the story at `story_index`."""
        self._apply_edit(
            edits.merge_events(self._state.review, self._source, story_index, event, target_event), advance=False
        )

    def mark_unjudged(self) -> None:
        """Remove the story's event labels, which excludes it from the costs."""
        self._apply_label_edit(edits.mark_unjudged(self._state.review, self._required_story_index))

    def restore_label(self) -> None:
        """Restore the story's original event labels."""
        self._apply_edit(edits.restore_label(self._state.review, self._required_story_index), advance=False)

    def undo(self) -> None:
        """Revert the last edit, and select its story."""
        self._state.selection.select_story(self.history.undo_stack[-1].story_index)
        self._state.set_review(self.history.undo(self._state.review))

    def redo(self) -> None:
        """Reapply the last reverted edit, and select its story."""
        self._state.selection.select_story(self.history.redo_stack[-1].story_index)
        self._state.set_review(self.history.redo(self._state.review))

    @property
    def _source(self) -> Stream:
        assert self._state.original_stream is not None
        return self._state.original_stream

    @property
    def _required_story_index(self) -> int:
        assert self.story_index is not None
        return self.story_index

    def _apply_label_edit(self, edit: ReviewEdit) -> None:
        """Apply `edit`. The error queue does not advance, so that the new outcome is visible."""
        self._apply_edit(edit, advance=self.queue is not QueueKind.ERRORS)

    def _apply_edit(self, edit: ReviewEdit, *, advance: bool) -> None:
        state, story_index = self._state, edit.story_index
        design = self.review_queue.design if self.review_queue else None
        if design and design is not state.workspace.get_part(SAMPLE_DESIGN):
            state.set_part(SAMPLE_DESIGN, design)
        state.apply_edit(edit)
        review_queue = self.review_queue if advance else None
        if review_queue and story_index < len(review_queue.member_mask) and review_queue.member_mask[story_index]:
            next_index = review_queue.find_next_pending(story_index)
            if next_index is None:
                self.message_posted.emit("Every story of the queue has been reviewed.")
            else:
                story_index = next_index
        state.selection.select_story(story_index)

    def _reset_review(self) -> None:
        self.queue = QueueKind.ERRORS if self._source.events.is_labelled.any() else QueueKind.SAMPLE
        self.queue_changed.emit()
