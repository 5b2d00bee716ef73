"""The selected event: its heading, its stories, and the edits of it."""

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QLineEdit, QPushButton, QSizePolicy, QWidget

from nedviewer.events.listing import EventListing, EventSummary
from nedviewer.events.summary import EventTable
from nedviewer.gui.events.list_model import EventListModel
from nedviewer.gui.events.merge_dialog import MergeDialog
from nedviewer.gui.events.story_pane import EventStoryPane
from nedviewer.gui.events.story_table import EventStoryTable
from nedviewer.gui.model.formatting import format_story_count, format_timestamp
from nedviewer.gui.services.context import FeatureContext
from nedviewer.gui.widgets.buttons import create_button
from nedviewer.gui.widgets.empty_state import PlaceholderStack
from nedviewer.gui.widgets.labels import ElidedLabel, Label, set_accessible_name, set_role
from nedviewer.gui.widgets.layout import (
    create_column,
    create_row,
    create_separator,
    make_opaque,
)
from nedviewer.gui.widgets.links import LinkButton
from nedviewer.gui.widgets.refresh import DeferredUpdate
from nedviewer.gui.widgets.shortcuts import SHORTCUTS
from nedviewer.review import detected_events
from nedviewer.support.arrays import Ints
from nedviewer.support.formatting import pluralize

BIAS_NOTE = "Labels made from a run's own groups favour that run."
_MAX_TITLE_LENGTH, _MAX_LARGE_TITLE_LENGTH = 160, 72


class EventDetailView(PlaceholderStack):
    """Displays all stories of the selected event, whatever the filters. An edit does nothing without an event."""

    focus_released = Signal()

    def __init__(self, context: FeatureContext, model: EventListModel) -> None:
        super().__init__(QWidget())
        self._context, self._state, self._events, self._model = context, context.state, context.events, model
        self._summary: EventSummary | None = None
        self._members: Ints = np.zeros(0, np.int64)
        self._displayed_key: object = None
        self._renamed_story: int | None = None
        self.title_label = Label(role="figure", wrap=True)
        self.title_edit = QLineEdit(placeholderText="Leave it empty for the automatic title")
        set_accessible_name(self.title_edit, "Title of the event")
        self.title_edit.hide()
        self.title_edit.editingFinished.connect(self._commit_title)
        self.counts_label, self.first_label = ElidedLabel(role="muted"), ElidedLabel()
        self.keywords_label, self.first_link_button = ElidedLabel(role="muted"), LinkButton()
        self.story_table, self.story_pane = EventStoryTable(), EventStoryPane(context)
        self.story_table.item_selected.connect(self._state.selection.select_story)
        self.story_table.ticks_changed.connect(self._update_buttons)
        self.accept_button = self._create_edit_button(
            "Accept", "accept_event", "Give all its stories one label, and go to the next event", "primary"
        )
        self.split_button = self._create_edit_button(
            "Split", "split_event", "Move the ticked stories, or else the selected one, to an event of their own"
        )
        self.merge_button = self._create_edit_button("Merge…", "merge_event", "Choose an event to merge with this one")
        self.rename_button = self._create_edit_button("Rename", "rename_event", "Give the event your own title")
        self.watch_button = self._create_edit_button("Watch", "watch_event", "Be alerted when this event grows")
        self._build_layout()
        self._state.run_changed.connect(self._end_renaming)
        self._state.stream_replaced.connect(lambda: self.story_table.ticked_stories.clear())
        DeferredUpdate(
            self, self._show_event, self._events.changed, context.marks.changed, self._state.selection.changed
        )

    def accept_event(self) -> None:
        """Label the event's stories, and select the next event that is not accepted."""
        state, partition, event_id = self._state, self._events.partition, self._events.selected_event
        if partition is None or event_id is None:
            return
        state.apply_edit(
            detected_events.accept_detected_event(state.review, state.workspace.stream, partition, event_id)
        )
        if not self._model.select_next_unaccepted(event_id):
            self._context.show_notification("Every listed event is accepted.").schedule_dismissal()

    def split_event(self) -> None:
        """Move the ticked stories, or else the selected one, to an event of their own."""
        partition, story_index = self._events.partition, self._events.selected_story
        if partition is None or story_index is None:
            return
        ticked_stories = self.story_table.ticked_stories.intersection(partition.get_members(story_index).tolist())
        story_indices = sorted(ticked_stories) or [story_index]
        self.story_table.ticked_stories.clear()
        self._state.apply_edit(detected_events.split_detected_event(partition, story_indices))
        self._state.selection.select_story(story_indices[0])

    def prompt_merge(self) -> None:
        """Open the dialog that merges another event with this one."""
        table, story_index = self._events.table, self._events.selected_story
        if table is not None and story_index is not None and self._summary:
            MergeDialog(self._context, table, story_index, self._summary.title).open()

    def toggle_watching(self) -> None:
        """Add the event to the watchlist, or remove it."""
        partition, event_id = self._events.partition, self._events.selected_event
        if partition is not None and event_id is not None:
            self._context.marks.toggle_watched_event(partition.get_members(event_id))

    def begin_renaming(self) -> None:
        """Replace the title with a text field."""
        if self._summary and (story_index := self._events.selected_story) is not None:
            self._state.selection.select_story(story_index)  # A suggested story could change during typing.
            self._renamed_story = self._summary.event_id
            self.title_edit.setText(self._summary.title)
            self.title_label.hide()
            self.title_edit.show()
            self.title_edit.setFocus()
            self.title_edit.selectAll()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self._end_renaming()
        else:
            super().keyPressEvent(event)

    def _commit_title(self) -> None:
        partition, story_index = self._events.partition, self._renamed_story
        self._end_renaming()
        if partition and story_index is not None and story_index < len(partition) and self.title_edit.isModified():
            self._state.apply_edit(
                detected_events.rename_detected_event(partition, story_index, self.title_edit.text())
            )

    def _end_renaming(self) -> None:
        self._renamed_story = None
        if self.title_edit.hasFocus():
            self.focus_released.emit()
        self.title_edit.hide()
        self.title_label.show()

    def _create_edit_button(self, text: str, shortcut: str, tooltip: str, role: str = "") -> QPushButton:
        handlers = {
            "accept_event": self.accept_event,
            "split_event": self.split_event,
            "merge_event": self.prompt_merge,
            "rename_event": self.begin_renaming,
            "watch_event": self.toggle_watching,
        }
        return create_button(text, handlers[shortcut], role, f"{tooltip} ({SHORTCUTS[shortcut]})")

    def _build_layout(self) -> None:
        heading = create_column(
            self.title_label,
            self.title_edit,
            self.counts_label,
            create_row(self.first_label, self.first_link_button, None, spacing=2),
            self.keywords_label,
            spacing=3,
            margin=(6, 4, 6, 2),
        )
        # The table takes the height of its rows, up to its share, and the story takes the rest.
        self.story_pane.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
        stories = create_column(self.story_table, create_separator(), self.story_pane, spacing=4)
        stories.setStretchFactor(self.story_table, 5)
        stories.setStretchFactor(self.story_pane, 4)
        buttons = create_row(
            self.accept_button,
            self.split_button,
            self.merge_button,
            self.rename_button,
            self.watch_button,
            None,
            spacing=6,
        )
        footer = create_column(
            buttons, ElidedLabel(BIAS_NOTE, "small", tooltip=BIAS_NOTE), spacing=4, margin=(4, 0, 0, 0)
        )
        column = create_column(
            heading, create_separator(), stories, create_separator(), footer, spacing=6, stretch=stories
        )
        self.content.setLayout(column)
        make_opaque(self)

    def _show_event(self) -> None:
        table, event_id, story_index = self._events.table, self._events.selected_event, self._events.selected_story
        if table is None or event_id is None or story_index is None:
            self._summary = self._displayed_key = None
            self.show_placeholder("No event selected", "An event's stories and its first source appear here.")
            return
        members = table.partition.get_members(event_id)
        key = table.summariser, table.partition.custom_titles.get(event_id)
        if key != self._displayed_key or not np.array_equal(members, self._members):
            self._displayed_key, self._members = key, members
            self._show_members(table, event_id)
        assert self._summary is not None
        filtered_count = len(members) - int(np.count_nonzero(table.story_mask[members]))
        counts = (
            format_story_count(len(members)),
            self._summary.source_count and pluralize(self._summary.source_count, "source"),
            filtered_count and f"{filtered_count:,} outside the filters",
            self._model.accepted_mask[event_id] and "accepted",
        )
        self.counts_label.setText(" · ".join(text for text in counts if isinstance(text, str)))
        if story_index != self.story_table.current_item:
            self.story_table.set_current_item(story_index)
        self.story_pane.show_story(table.partition, self.story_table.get_story(story_index))
        self._update_buttons()
        self.show_content()

    def _show_members(self, table: EventTable, event_id: int) -> None:
        summariser, partition, stream = table.summariser, table.partition, table.summariser.stream
        listing = self._model.listing
        # The list's summary is cached, but it counts only the stories within the filters.
        if listing is None or listing.find_index(event_id) is None or not table.story_mask[self._members].all():
            event_table = summariser.summarise_events(partition, partition.event_ids == event_id)
            listing = EventListing(event_table, np.zeros(1, np.int64))
        summary = self._summary = listing.get_summary(event_id)
        self.title_label.setText(summary.title[:_MAX_TITLE_LENGTH] + "…" * (len(summary.title) > _MAX_TITLE_LENGTH))
        set_role(self.title_label, "figure" if len(summary.title) <= _MAX_LARGE_TITLE_LENGTH else "title")
        first = ", ".join(filter(None, [stream.get_source(event_id), format_timestamp(stream.stories.times[event_id])]))
        self.first_label.setText(f"First: {first or f'story {event_id + 1:,}'}")
        self.first_link_button.set_url(stream.get_web_url(event_id))
        self.keywords_label.setText(" · ".join(summary.keywords))
        self.story_table.show_stories(summariser, self._members)

    def _update_buttons(self) -> None:
        ticked_count = len(self.story_table.ticked_stories)
        self.split_button.setText(f"Split off {ticked_count:,}" if ticked_count else "Split")
        self.watch_button.setText("Unwatch" if self._context.marks.is_event_listed(self._members) else "Watch")
        self.split_button.setEnabled(max(ticked_count, 1) < len(self._members))
