"""The search field for events."""

import numpy as np
from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QLineEdit

from nedviewer.events.summary import EventTable
from nedviewer.gui.model.jobs import LatestOnlyExecutor
from nedviewer.gui.services.context import FeatureContext
from nedviewer.gui.widgets.labels import set_accessible_name
from nedviewer.gui.widgets.theme import get_theme
from nedviewer.stream.search import search_stories
from nedviewer.support.arrays import Ints, Mask


class EventSearch(QObject):
    """Finds, in a worker, the events in which one story or the user's title contains every word of the query."""

    changed = Signal()

    def __init__(self, context: FeatureContext, parent: QObject) -> None:
        super().__init__(parent)
        self.query = ""
        self._state = context.state
        self._executor = LatestOnlyExecutor(context.jobs)
        self._story_mask: Mask | None = None
        self._state.stream_extended.connect(self._start_search)

    @property
    def is_active(self) -> bool:
        return self._story_mask is not None

    def create_search_edit(self) -> QLineEdit:
        """Return a field that sets the query."""
        edit = QLineEdit(placeholderText="Search", clearButtonEnabled=True)
        edit.addAction(get_theme().get_icon("search"), QLineEdit.ActionPosition.LeadingPosition)
        set_accessible_name(edit, "Search", "Words in an event's title, or in one of its stories.")
        edit.textChanged.connect(self.set_query)
        return edit

    def set_query(self, query: str) -> None:
        """Search for `query`. A blank one matches every event."""
        self.query = query
        self._start_search()

    def find_rows(self, table: EventTable) -> Ints:
        """Return the matching rows of `table`, in ascending order."""
        if self._story_mask is None:
            return np.arange(len(table))
        partition, words = table.partition, self.query.casefold().split()
        event_mask = np.zeros(len(partition), bool)
        event_mask[partition.event_ids[np.flatnonzero(self._story_mask[: len(partition)])]] = True
        for event_id, title in partition.custom_titles.items():
            event_mask[event_id] |= all(word in title.casefold() for word in words)
        return np.flatnonzero(event_mask[table.event_ids])

    def _start_search(self) -> None:
        stream, query = self._state.workspace.corrected_stream, self.query
        if query.strip():
            self._executor.submit(lambda progress: search_stories(stream, query, progress), self._set_story_mask)
        else:
            self._executor.cancel()
            self._set_story_mask(None)

    def _set_story_mask(self, story_mask: Mask | None) -> None:
        self._story_mask = story_mask
        self.changed.emit()
