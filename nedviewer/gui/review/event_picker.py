"""The dialog that searches for an event by name or first headline."""

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QDialog, QLineEdit, QWidget

from nedviewer.gui.model.formatting import format_timestamp
from nedviewer.gui.model.state import AppState
from nedviewer.gui.widgets.buttons import create_button
from nedviewer.gui.widgets.labels import ElidedLabel, set_accessible_name
from nedviewer.gui.widgets.layout import create_card, create_column, create_row
from nedviewer.gui.widgets.table import ItemTable, TableColumn
from nedviewer.gui.widgets.theme import get_theme
from nedviewer.review.event_index import EventIndex

_NAVIGATION_KEYS = Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown
_NEW_EVENT = -1


class EventPicker(QDialog):
    """Lists the events, starting with those of the neighbours of `story_index`. An unused name is listed last."""

    event_selected = Signal(str)

    def __init__(self, parent: QWidget, state: AppState, story_index: int, heading: str, action_name: str) -> None:
        super().__init__(parent)
        assert state.stream is not None
        self._stories = state.stream.stories
        is_scored = state.run is not None and story_index < len(state.run.scores)
        neighbours = state.run.scores.neighbours[story_index] if state.run and is_scored else np.zeros(0, np.int64)
        self._event_index = EventIndex(state.stream, story_index, neighbours)
        self.search_edit = QLineEdit(placeholderText="Part of a name or a headline, or a new name")
        set_accessible_name(self.search_edit, "Find an event")
        self.table = ItemTable("Events", self._create_columns(), "Type a name for a new event.")
        self.table.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.table.doubleClicked.connect(lambda: self._accept_current_event())
        self._accept_button = create_button(action_name, self._accept_current_event, "primary")
        self._accept_button.setDefault(True)
        buttons = create_row(None, create_button("Cancel", self.reject), self._accept_button)
        self.setLayout(
            create_column(ElidedLabel(heading, "title"), self.search_edit, create_card(self.table), buttons, margin=14)
        )
        self.setWindowTitle(f"{action_name} – nedviewer")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(get_theme().scale_px(720), get_theme().scale_px(420))
        self.search_edit.textChanged.connect(self._update_matches)
        self._update_matches()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in _NAVIGATION_KEYS:
            self.table.keyPressEvent(event)
        else:
            super().keyPressEvent(event)

    def _create_columns(self) -> list[TableColumn]:
        index, stories = self._event_index, self._stories

        def get_headline(event: int) -> str:
            return "A new event" if event == _NEW_EVENT else stories.get_headline(index.first_story_indices[event])

        def format_start_date(event: int) -> str:
            return (
                ""
                if event == _NEW_EVENT
                else format_timestamp(stories.times[index.first_story_indices[event]], with_time=False)
            )

        return [
            TableColumn("Event", self._get_event_name, 180),
            TableColumn("First story", get_headline),
            *([TableColumn("Began", format_start_date, 96, muted=True)] if stories.has_times else []),
            TableColumn(
                "Stories", lambda event: "" if event == _NEW_EVENT else f"{index.sizes[event]:,}", 60, numeric=True
            ),
        ]

    def _get_event_name(self, event: int) -> str:
        return self.search_edit.text().strip() if event == _NEW_EVENT else self._event_index.names[event]

    def _update_matches(self) -> None:
        query = self.search_edit.text().strip()
        matches = self._event_index.find_events(query)
        if query and not self._event_index.is_in_use(query):
            matches = np.append(matches, _NEW_EVENT)
        self.table.set_items(matches)
        self.table.set_current_item(int(matches[0]) if len(matches) else None)
        self._accept_button.setEnabled(len(matches) > 0)

    def _accept_current_event(self) -> None:
        if self.table.current_item is not None:
            self.event_selected.emit(self._get_event_name(self.table.current_item))
            self.accept()
