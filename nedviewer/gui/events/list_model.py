"""The order, search and folding of the event list."""

from enum import StrEnum

import numpy as np
from PySide6.QtCore import QObject, Signal

from nedviewer.events.grouping import Partition
from nedviewer.events.listing import EventListing, EventOrder, sort_events
from nedviewer.events.summary import EventTable
from nedviewer.figures.events import LEADING_EVENT_COUNT
from nedviewer.gui.events.search import EventSearch
from nedviewer.gui.services.context import FeatureContext
from nedviewer.review.review import Review
from nedviewer.support.arrays import Ints, Mask

_MIN_ROW_COUNT_TO_FOLD = 8


class MarkedList(StrEnum):
    """The lists of the events that `EventMarksModel` marks."""

    WATCHED = "Watched"
    UNREAD = "Unread"


class EventListModel(QObject):
    """Events with one story follow the others. They are folded, unless there is a search or few other events."""

    changed = Signal()

    def __init__(self, context: FeatureContext, parent: QObject) -> None:
        super().__init__(parent)
        self._state, self._events = context.state, context.events
        self._marks = context.marks
        self.order: EventOrder | MarkedList = EventOrder.TOP
        self._unread_mask: Mask | None = None
        # An event stays in the Unread list after it is read, until another list is chosen.
        self._listed_unread_mask: Mask = np.zeros(0, bool)
        self.shows_single_stories = False
        self.search = EventSearch(context, self)
        self.single_story_count = 0
        """The number of one-story events that can be folded, as of the last access to `listing`."""
        self._listing: EventListing | None = None
        self._accepted_mask: Mask | None = None
        self._label_codes: tuple[Review, Ints] | None = None
        self._events.changed.connect(self._invalidate_listing)
        self._marks.changed.connect(self._invalidate_listing)
        self.search.changed.connect(self._invalidate_listing)
        self._state.stream_replaced.connect(self._reset_criteria)

    @property
    def listing(self) -> EventListing | None:
        """The listed events, or None before the first stories are grouped."""
        if self._listing is None and (table := self._events.table) is not None:
            rows, is_filtered = self.search.find_rows(table), not table.story_mask.all()
            event_sizes = np.bincount(table.partition.event_ids)[table.event_ids] if is_filtered else table.story_counts
            is_single = event_sizes[rows] == 1
            if isinstance(self.order, MarkedList):
                self.single_story_count = 0
                self._listing = self._events.listing = EventListing(table, self._sort_marked_rows(table, rows))
                return self._listing
            listed_rows = sort_events(table, self.order, rows[~is_single])
            is_foldable = (
                len(listed_rows) >= _MIN_ROW_COUNT_TO_FOLD
                and not self.search.is_active
                and self.order is not EventOrder.GROWING
            )
            self.single_story_count = int(np.count_nonzero(is_single)) if is_foldable else 0
            if self.shows_single_stories or not is_foldable:
                listed_rows = np.append(listed_rows, sort_events(table, self.order, rows[is_single]))
            self._listing = self._events.listing = EventListing(table, listed_rows)
        return self._listing

    @property
    def leading_events(self) -> list[int]:
        """The ids of the first listed events. Each has the series colour of its index."""
        return [] if self.listing is None else self.listing.event_ids[:LEADING_EVENT_COUNT].tolist()

    @property
    def accepted_mask(self) -> Mask:
        """By event id, whether the review gives one label to exactly the event's stories."""
        if self._accepted_mask is None:
            partition = self._events.partition
            self._accepted_mask = self._compute_accepted_mask(partition) if partition else np.zeros(0, bool)
        return self._accepted_mask

    @property
    def unread_mask(self) -> Mask:
        """By event id, whether the event has an unread story."""
        if self._unread_mask is None:
            self._unread_mask = self._to_event_mask(self._marks.unread_mask)
        return self._unread_mask

    def mark_selected_event_read(self) -> None:
        """Mark the selected event's stories as read, if the user selected it."""
        partition, event_id = self._events.partition, self._events.selected_event
        if partition and event_id is not None and self._state.selection.is_user_selected:
            self._marks.mark_read(partition.get_members(event_id))

    def set_order(self, order: EventOrder | MarkedList) -> None:
        """List the events of `order`."""
        self.order = MarkedList(order) if order in MarkedList else EventOrder(order)
        self._listed_unread_mask = np.zeros(0, bool)
        self._invalidate_listing()

    def toggle_single_stories(self) -> None:
        """Unfold the events with one story, or fold them."""
        self.shows_single_stories = not self.shows_single_stories
        self._invalidate_listing()

    def suggest_first_event(self) -> None:
        """Select the first listed event, unless the user or a replay has selected a story."""
        state = self._state
        if not state.selection.is_user_selected and state.replay_position is None and self.listing:
            state.selection.suggest_story(int(self.listing.event_ids[0]))

    def select_next_unaccepted(self, event_id: int) -> bool:
        """Select the first unaccepted event after `event_id`, wrapping round. Return False if none is listed."""
        if self.listing is None:
            return False
        event_ids = np.roll(self.listing.event_ids, -(self.listing.find_index(event_id) or 0))
        event_ids = event_ids[~self.accepted_mask[event_ids]]
        if len(event_ids):
            self._state.selection.select_story(int(event_ids[0]))
        return len(event_ids) > 0

    def _to_event_mask(self, story_mask: Mask) -> Mask:
        event_ids = self._events.partition.event_ids if self._events.partition else np.zeros(0, np.int64)
        event_mask = np.zeros(len(event_ids), bool)
        event_mask[event_ids[np.flatnonzero(story_mask[: len(event_ids)])]] = True
        return event_mask

    def _sort_marked_rows(self, table: EventTable, rows: Ints) -> Ints:
        """Return the marked ones of `rows`: watched events by their last story, and unread ones by importance."""
        if self.order is MarkedList.WATCHED:
            rows = rows[self._to_event_mask(self._marks.watched_mask)[table.event_ids[rows]]]
            return rows[np.argsort(-table.last_stories[rows])]
        story_mask = self._marks.unread_mask.copy()
        story_mask[: len(self._listed_unread_mask)] |= self._listed_unread_mask[: len(story_mask)]
        self._listed_unread_mask = story_mask
        return sort_events(table, EventOrder.TOP, rows[self._to_event_mask(story_mask)[table.event_ids[rows]]])

    def _compute_accepted_mask(self, partition: Partition) -> Mask:
        review, event_ids = self._state.review, partition.event_ids
        if self._label_codes is None or self._label_codes[0] is not review:
            code_by_label: dict[str, int] = {}
            pairs = [
                (story_index, code_by_label.setdefault(labels[0], len(code_by_label)))
                for story_index, labels in review.corrections.items()
                if len(labels) == 1
            ]
            self._label_codes = review, np.array(pairs, np.int64).reshape(-1, 2)
        accepted_mask, label_codes = np.zeros(len(event_ids), bool), self._label_codes[1]
        story_indices, codes = label_codes[label_codes[:, 0] < len(event_ids)].T
        if len(codes):
            cells, sizes = np.unique(codes * len(event_ids) + event_ids[story_indices], return_counts=True)
            cell_codes, cell_events = np.divmod(cells, len(event_ids))
            is_equal = (sizes == np.bincount(event_ids)[cell_events]) & (sizes == np.bincount(codes)[cell_codes])
            accepted_mask[cell_events[is_equal]] = True
        return accepted_mask

    def _reset_criteria(self) -> None:
        self.shows_single_stories = False
        self.set_order(EventOrder.TOP)

    def _invalidate_listing(self) -> None:
        self._listing = self._accepted_mask = self._unread_mask = None
        self.changed.emit()
