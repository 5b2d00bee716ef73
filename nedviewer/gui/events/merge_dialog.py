"""The dialog that chooses an event to merge with the selected one."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QDialog

from nedviewer.events.listing import EventListing, compute_event_affinity
from nedviewer.events.summary import EventTable
from nedviewer.gui.events.event_table import DetectedEventTable
from nedviewer.gui.events.search import EventSearch
from nedviewer.gui.services.context import FeatureContext
from nedviewer.gui.widgets.buttons import create_button
from nedviewer.gui.widgets.labels import ElidedLabel, Label
from nedviewer.gui.widgets.layout import create_card, create_column, create_row
from nedviewer.gui.widgets.theme import get_theme
from nedviewer.review.detected_events import merge_detected_events

_NAVIGATION_KEYS = Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown


class MergeDialog(QDialog):
    """Lists the other events of `table`, those closest to the event of `story_index`, named `title`, first."""

    def __init__(self, context: FeatureContext, table: EventTable, story_index: int, title: str) -> None:
        super().__init__(context.root_widget)
        assert context.state.run is not None
        self._context, self._story_index = context, story_index
        self._events = table.summariser.summarise_events(table.partition)  # The filters do not apply.
        self._affinity = compute_event_affinity(table.partition, context.state.run.scores, story_index)
        self._search = EventSearch(context, self)
        self.search_edit, self.table = self._search.create_search_edit(), DetectedEventTable()
        self.table.empty_text = "No other event matches."
        self.table.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.table.doubleClicked.connect(lambda: self._merge_current_event())
        self._merge_button = create_button("Merge", self._merge_current_event, "primary")
        self._merge_button.setDefault(True)
        hint = Label("The most similar events are first.", "muted")
        buttons = create_row(hint, None, create_button("Cancel", self.reject), self._merge_button)
        heading = ElidedLabel(f"Merge “{title}” with", "title")
        self.setLayout(create_column(heading, self.search_edit, create_card(self.table), buttons, margin=14))
        self.setWindowTitle("Merge – nedviewer")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(get_theme().scale_px(800), get_theme().scale_px(480))
        self._search.changed.connect(self._show_matches)
        self.finished.connect(lambda: self._search.set_query(""))  # It cancels a search in progress.
        context.state.run_changed.connect(self.reject)
        self._show_matches()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in _NAVIGATION_KEYS:
            self.table.keyPressEvent(event)
        else:
            super().keyPressEvent(event)

    def _show_matches(self) -> None:
        events, rows = self._events, self._search.find_rows(self._events)
        rows = rows[rows != events.find_row(self._story_index)]
        rows = rows[np.lexsort((-events.importance[rows], -self._affinity[events.event_ids[rows]]))]
        self.table.show_listing(EventListing(events, rows))
        self.table.set_current_item(int(self.table.items[0]) if len(rows) else None)
        self._merge_button.setEnabled(len(rows) > 0)

    def _merge_current_event(self) -> None:
        state, partition, other_event = self._context.state, self._context.events.partition, self.table.current_item
        if partition and other_event is not None and max(self._story_index, other_event) < len(partition):
            state.apply_edit(merge_detected_events(partition, [self._story_index, other_event]))
            state.selection.select_story(self._story_index)
            self.accept()
