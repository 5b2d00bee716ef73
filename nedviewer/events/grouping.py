"""The result of the online pass, from which the events at any granularity follow."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nedviewer.events.edits import NO_EDITS, EventEdits
from nedviewer.events.model import EvidenceKind
from nedviewer.events.vectors import LeadVectors
from nedviewer.support.arrays import Floats, Ints, Mask
from nedviewer.support.errors import OptionError, OptionRef
from nedviewer.support.jit import kernel

DEFAULT_GRANULARITY, MIN_GRANULARITY, MAX_GRANULARITY = 0.0, -5.0, 5.0


def validate_granularity(granularity: float) -> float:
    """Return `granularity` as a float, or raise `OptionError` if it is not a number in the allowed range."""
    try:
        value = float(granularity)
    except TypeError, ValueError:
        value = math.nan
    if not MIN_GRANULARITY <= value <= MAX_GRANULARITY:
        limits = f"{MIN_GRANULARITY:g} (broad) to {MAX_GRANULARITY:g} (narrow)"
        raise OptionError(t"{OptionRef('granularity', granularity)} must be a number from {limits}")
    return value


@dataclass(frozen=True, eq=False)
class Grouping:
    """An immutable snapshot, with a row for each story grouped so far."""

    parents: Ints
    """The closest story of the best candidate event, whether or not the story joined it; -1 with no candidate."""
    join_scores: Floats
    """A story joins its parent's event if this is above the granularity. It is -inf with no candidate."""
    contributions: Floats
    """Shape (stories, kinds of evidence). Each row with a parent adds up to the join score."""
    is_reprint: Mask
    """Whether the story is nearly a copy of an earlier one."""
    vectors: LeadVectors

    def __len__(self) -> int:
        return len(self.parents)

    def get_prefix(self, story_count: int) -> Grouping:
        """Return the grouping as it was after `story_count` stories, as a replay shows it."""
        columns = self.parents, self.join_scores, self.contributions, self.is_reprint
        parents, join_scores, contributions, is_reprint = (column[:story_count] for column in columns)
        return Grouping(parents, join_scores, contributions, is_reprint, self.vectors)  # type: ignore[arg-type]

    def create_partition(self, granularity: float = DEFAULT_GRANULARITY, edits: EventEdits = NO_EDITS) -> Partition:
        """Return the events at `granularity` (higher gives smaller events), with `edits` applied. O(stories)."""
        links = np.where(self.join_scores > granularity, self.parents, np.arange(len(self), dtype=np.int32))
        stories, targets = edits.link_array[edits.link_array[:, 0] < len(self)].T
        links[stories] = targets
        return Partition(self, granularity, edits, links, find_roots(links))


@dataclass(frozen=True)
class JoinReason:
    """Why a story joined an event or started one."""

    linked_story: int | None
    """The earlier story through which it joined; None if it starts an event."""
    candidate_story: int | None
    """The closest story of the best candidate event; None if it had no neighbour."""
    score: float
    """The sum of `contributions`, or -inf with no candidate. Unless `is_edited`, it joined if this is higher
    than the granularity."""
    contributions: dict[EvidenceKind, float]
    """Relative to a typical candidate, largest first, without those that are 0."""
    is_edited: bool
    """Whether the analyst's split or merge decided it."""


@dataclass(frozen=True, eq=False)
class Partition:
    """The events at one granularity. An event's id is the index of its first story."""

    grouping: Grouping
    granularity: float
    edits: EventEdits
    links: Ints
    """For each story, the earlier story through which it joined, or itself."""
    event_ids: Ints
    """For each story."""

    def __len__(self) -> int:
        return len(self.event_ids)

    @cached_property
    def custom_titles(self) -> dict[int, str]:
        """The analyst's titles, by event id."""
        titles = sorted(self.edits.titles.items(), reverse=True)
        return {int(self.event_ids[story]): title for story, title in titles if story < len(self)}

    def get_members(self, story_index: int) -> Ints:
        """Return the stories of the event that contains `story_index`, in stream order."""
        return np.flatnonzero(self.event_ids == self.event_ids[story_index])

    def explain_story(self, story_index: int) -> JoinReason:
        """Return the exact reason for the event of `story_index`."""
        grouping, link = self.grouping, int(self.links[story_index])
        parent = int(grouping.parents[story_index])
        amounts = zip(EvidenceKind, grouping.contributions[story_index].tolist(), strict=True)
        return JoinReason(
            None if link == story_index else link,
            None if parent < 0 else parent,
            float(grouping.join_scores[story_index]),
            {kind: amount for kind, amount in sorted(amounts, key=lambda item: -item[1]) if amount},
            int(story_index) in self.edits.links,
        )

    def rename_event(self, story_index: int, title: str) -> EventEdits:
        """Return `edits` with `title` for the event of `story_index`. A blank `title` restores the automatic one."""
        event_id, members = int(self.event_ids[story_index]), set(self.get_members(story_index).tolist())
        titles = {story: text for story, text in self.edits.titles.items() if story not in members}
        if title := " ".join(title.split()):
            titles[event_id] = title
        return EventEdits(self.edits.links, titles)

    def merge_events(self, story_indices: Iterable[int]) -> EventEdits:
        """Return `edits` with the events that contain `story_indices` made one."""
        event_ids = sorted({int(self.event_ids[story]) for story in story_indices})
        links = dict.fromkeys(event_ids[1:], event_ids[0])
        return EventEdits({**self.edits.links, **links}, self.edits.titles)

    def split_event(self, story_indices: Iterable[int]) -> EventEdits:
        """Return `edits` with `story_indices`, all of one event, as an event of their own. The rest stay together.

        Later stories follow the story that they are linked to, and a custom title stays with the larger part.
        Selecting none or all changes nothing.
        """
        selected = np.unique(np.fromiter(story_indices, np.int64))
        if len(event_ids := np.unique(self.event_ids[selected])) > 1:
            raise ValueError(f"story_indices are in the events {event_ids.tolist()}; expected one event")
        if not len(selected) or not len(remaining := np.setdiff1d(self.get_members(selected[0]), selected)):
            return self.edits
        orphans = remaining[np.isin(self.links[remaining], selected)]
        links = dict.fromkeys(selected.tolist(), int(selected[0])) | dict.fromkeys(orphans.tolist(), int(remaining[0]))
        titles = self.edits.titles
        if title := self.custom_titles.get(int(event_ids[0])):
            larger_part = selected if len(selected) > len(remaining) else remaining
            titles = {**self.rename_event(int(selected[0]), "").titles, int(larger_part[0]): title}
        return EventEdits({**self.edits.links, **links}, titles)


@kernel
def find_roots(links: Ints) -> Ints:
    """Follow `links`, where each story points to itself or an earlier story, to each story's root."""
    roots = np.empty(len(links), np.int32)
    for story in range(len(links)):
        roots[story] = story if links[story] == story else roots[links[story]]
    return roots
