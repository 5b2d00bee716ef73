"""Factories of review edits, and the undo history that applies them."""

from dataclasses import replace
from itertools import count

from nedviewer.review.review import Review, ReviewEdit, StoryReview, Verdict, apply_merges
from nedviewer.stream.stream import Stream


def set_verdict(review: Review, story_index: int, verdict: Verdict) -> ReviewEdit:
    """Return the edit to `review` that gives `story_index` the `verdict`."""
    title = f"verdict “{verdict.label}”" if verdict else "clearing a verdict"
    return ReviewEdit(title, story_index, {story_index: replace(review[story_index], verdict=verdict)})


def set_note(review: Review, story_index: int, note: str) -> ReviewEdit:
    """Return the edit to `review` that gives `story_index` the `note`, stripped of outer whitespace."""
    return ReviewEdit("note", story_index, {story_index: replace(review[story_index], note=note.strip())})


def mark_unjudged(review: Review, story_index: int) -> ReviewEdit:
    """Return the edit to `review` that removes `story_index` from all events."""
    return ReviewEdit("marking a story unjudged", story_index, {story_index: relabel_story(review, story_index, ())})


def move_to_event(review: Review, story_index: int, event: str) -> ReviewEdit:
    """Return the edit to `review` that moves `story_index` to `event`, or to the event that it was merged into."""
    events = apply_merges((event,), review.merges)
    return ReviewEdit("move to another event", story_index, {story_index: relabel_story(review, story_index, events)})


def restore_label(review: Review, story_index: int) -> ReviewEdit:
    """Return the edit to `review` that removes the correction of `story_index`."""
    return ReviewEdit("restoring a label", story_index, {story_index: relabel_story(review, story_index, None)})


def start_event(review: Review, stream: Stream, story_index: int) -> ReviewEdit:
    """Return the edit to `review` that makes `story_index` of `stream` a first story.

    If it is already first in an event created by the review, that event retains its members.
    """
    event = _find_started_event(review, stream, story_index) or generate_event_name(review, stream, story_index)
    return ReviewEdit("new event", story_index, {story_index: relabel_story(review, story_index, (event,))})


def join_neighbour(review: Review, stream: Stream, story_index: int, neighbour_index: int) -> ReviewEdit:
    """Return the edit to `review` that moves `story_index` of `stream` to the event of `neighbour_index`.

    If it is first in an event created by the review, that event's members move too. An unlabelled neighbour gets a new
    event.
    """
    changes: dict[int, StoryReview] = {}
    events = review.get_events(neighbour_index, stream)
    if not events:
        events = (generate_event_name(review, stream, neighbour_index),)
        changes[neighbour_index] = replace(
            review[neighbour_index], events=events, is_presumed=neighbour_index < story_index
        )
    merges = None
    if started_event := _find_started_event(review, stream, story_index):
        merge_edit = merge_events(review, stream, story_index, started_event, events[0])
        changes, merges = {**merge_edit.story_reviews, **changes}, merge_edit.merges
    changes[story_index] = relabel_story(review, story_index, events)
    return ReviewEdit("same event as a neighbour", story_index, changes, merges)


def merge_events(review: Review, stream: Stream, story_index: int, event: str, target_event: str) -> ReviewEdit:
    """Return the edit to `review` that merges `event` into `target_event`.

    `stream` has its original labels. `story_index` is the story that the edit is attributed to.
    """
    mapping = {event: review.merges.get(target_event, target_event)}
    changes = {
        member_index: replace(review[member_index], events=apply_merges(events, mapping))
        for member_index, events in review.corrections.items()
        if event in events
    }
    merges = {source: mapping.get(target, target) for source, target in review.merges.items()}
    if event != mapping[event] and event in stream.events.names:
        merges |= mapping
    return ReviewEdit("merging events", story_index, changes, merges)


def relabel_story(review: Review, story_index: int, events: tuple[str, ...] | None) -> StoryReview:
    """Return the review of `story_index` with `events` as its confirmed labels."""
    return replace(review[story_index], events=events, is_presumed=False)


def _find_started_event(review: Review, stream: Stream, story_index: int) -> str | None:
    """Return the event created by `review` whose first story is `story_index`, if any."""
    match review[story_index].events:
        case (event,) if event not in stream.events.names and event not in review.merges.values():
            first_index = min(member_index for member_index, events in review.corrections.items() if event in events)
            return event if first_index == story_index else None
    return None


def generate_event_name(review: Review, stream: Stream, story_index: int) -> str:
    """Return an unused label for an event that starts with `story_index`."""
    used_names = {*stream.events.names, *review.merges.values()}.union(*review.corrections.values())
    names = (f"new-{stream.get_id(story_index)}" + (f"-{number}" if number > 1 else "") for number in count(1))
    return next(name for name in names if name not in used_names)


class EditHistory:
    """Undo and redo stacks of inverse edits. Each method takes the current review and returns the next."""

    def __init__(self) -> None:
        self.undo_stack: list[ReviewEdit] = []
        self.redo_stack: list[ReviewEdit] = []

    def apply_edit(self, review: Review, edit: ReviewEdit) -> Review:
        """Return `review` with `edit` applied, and record its inverse unless nothing changed."""
        edited = review.apply_edit(edit)
        if edited == review:
            return review
        self.undo_stack.append(review.invert_edit(edit))
        self.redo_stack.clear()
        return edited

    def amend_edit(self, review: Review, edit: ReviewEdit) -> Review:
        """Apply `edit` to `review`, replacing the last edit if it has the same title and story, as in typing."""
        last = self.undo_stack[-1] if self.undo_stack else None
        if last and (last.title, last.story_index) == (edit.title, edit.story_index):
            review = review.apply_edit(self.undo_stack.pop())
        return self.apply_edit(review, edit)

    def undo(self, review: Review) -> Review:
        """Return `review` with the last edit reverted."""
        return _apply_last_edit(review, self.undo_stack, self.redo_stack)

    def redo(self, review: Review) -> Review:
        """Return `review` with the last reverted edit reapplied."""
        return _apply_last_edit(review, self.redo_stack, self.undo_stack)


def _apply_last_edit(review: Review, source_stack: list[ReviewEdit], target_stack: list[ReviewEdit]) -> Review:
    edit = source_stack.pop()
    target_stack.append(review.invert_edit(edit))
    return review.apply_edit(edit)
