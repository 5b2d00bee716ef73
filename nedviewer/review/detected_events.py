"""Review steps on detected events. Each returns the edit; `EditHistory` applies it and can undo it."""

from collections.abc import Sequence

from nedviewer.events.grouping import Partition
from nedviewer.review.edits import generate_event_name, relabel_story
from nedviewer.review.review import Review, ReviewEdit
from nedviewer.stream.stream import Stream


def rename_detected_event(partition: Partition, story_index: int, title: str) -> ReviewEdit:
    """Give `title` to the event of `story_index`. Here and below, `partition` has the review's `event_edits`."""
    return ReviewEdit("renaming an event", story_index, {}, event_edits=partition.rename_event(story_index, title))


def split_detected_event(partition: Partition, story_indices: Sequence[int]) -> ReviewEdit:
    """Move `story_indices`, one or more stories of one event, to an event of their own."""
    edits = partition.split_event(story_indices)
    return ReviewEdit("splitting an event", int(min(story_indices)), {}, event_edits=edits)


def merge_detected_events(partition: Partition, story_indices: Sequence[int]) -> ReviewEdit:
    """Make one event of those that contain `story_indices`, of which there is at least one."""
    edits = partition.merge_events(story_indices)
    return ReviewEdit("merging detected events", int(min(story_indices)), {}, event_edits=edits)


def accept_detected_event(review: Review, stream: Stream, partition: Partition, story_index: int) -> ReviewEdit:
    """Give one label to every story in the event of `story_index`. `stream` has the labels that it was read with.

    The first story's label is reused if no story outside the event has it.
    """
    members = partition.get_members(story_index).tolist()
    labels = review.apply_corrections(stream).events
    names = labels[members[0]]
    if len(names) != 1 or not set(members).issuperset(labels.find_related_stories(members[0]).tolist()):
        names = (generate_event_name(review, stream, members[0]),)
    changes = {member: relabel_story(review, member, names) for member in members}
    return ReviewEdit("accepting an event", members[0], changes)
