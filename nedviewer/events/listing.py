"""Ordered lists of events, as the Events page and the briefing show them."""

from enum import StrEnum
from typing import NamedTuple

import numpy as np

from nedviewer.detectors.scores import Scores
from nedviewer.events.grouping import Partition
from nedviewer.events.summary import EventTable
from nedviewer.support.arrays import Floats, Ints

SPARKLINE_BIN_COUNT = 24
_BLOCK_SIZE = 16


class EventOrder(StrEnum):
    TOP = "Top"
    NEW = "New"
    GROWING = "Growing"


class EventSummary(NamedTuple):
    """One row of an `EventTable`, with its text. `event_id` is the index of the event's first story."""

    event_id: int
    title: str
    keywords: tuple[str, ...]
    story_count: int
    source_count: int
    growth: int
    sparkline: list[int]


def sort_events(table: EventTable, order: EventOrder, rows: Ints) -> Ints:
    """Return those of `rows`, ascending rows of `table`, that belong in the list `order`, in its order.

    An event is new if its first story is in the table's `story_mask`, and growing if it has several stories and
    positive growth.
    """
    match order:
        case EventOrder.NEW:
            return rows[table.story_mask[table.event_ids[rows]]][::-1]
        case EventOrder.GROWING:
            rows = rows[(table.growth[rows] > 0) & (table.story_counts[rows] > 1)]
            return rows[np.lexsort((-table.importance[rows], -table.growth[rows]))]
        case _:
            return rows[np.lexsort((-table.story_counts[rows], -table.importance[rows]))]


class EventListing:
    """The `rows` of `table`, in that order. Summaries are computed on demand, a block of adjacent rows at a time."""

    def __init__(self, table: EventTable, rows: Ints) -> None:
        self.table, self.rows = table, rows
        self.event_ids: Ints = table.event_ids[rows]
        self._summaries: dict[int, EventSummary] = {}

    def __len__(self) -> int:
        return len(self.rows)

    def find_index(self, event_id: int | None) -> int | None:
        """Return the index of `event_id` in the list, or None if it is not listed."""
        indices = np.flatnonzero(self.event_ids == event_id)
        return int(indices[0]) if len(indices) else None

    def get_summary(self, event_id: int) -> EventSummary:
        """Return the summary of `event_id`. Raises KeyError if it is not listed."""
        if event_id not in self._summaries and (index := self.find_index(event_id)) is not None:
            table, rows = self.table, self.rows[index - index % _BLOCK_SIZE :][:_BLOCK_SIZE]
            text, event_ids = table.describe_events(rows), table.event_ids[rows].tolist()
            counts = (column[rows].tolist() for column in (table.story_counts, table.source_counts, table.growth))
            sparklines = table.compute_sparklines(rows, SPARKLINE_BIN_COUNT).tolist()
            summaries = map(EventSummary, event_ids, text.titles, text.keywords, *counts, sparklines, strict=True)
            self._summaries.update(zip(event_ids, summaries, strict=True))
        return self._summaries[event_id]


def compute_event_affinity(partition: Partition, scores: Scores, story_index: int) -> Floats:
    """Return, by event id, the similarity in `scores` between that event and the event of `story_index`.

    It is the sum over their pairs of neighbours, divided by √(its stories), so that one duplicate does not dominate.
    """
    event_ids, neighbours = partition.event_ids, scores.neighbours[: len(partition)]
    is_member = event_ids == event_ids[story_index]
    stories, ranks = np.nonzero((neighbours >= 0) & (is_member[:, None] != is_member[neighbours]))
    other_stories = np.where(is_member[stories], neighbours[stories, ranks], stories)
    sums = np.bincount(event_ids[other_stories], scores.similarities[stories, ranks], len(partition))
    return sums / np.sqrt(np.maximum(np.bincount(event_ids, minlength=len(partition)), 1))
