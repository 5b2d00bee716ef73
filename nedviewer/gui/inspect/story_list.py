"""The story list with its filter and search controls."""

import re

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QShortcut
from PySide6.QtWidgets import QLineEdit, QWidget

from nedviewer.gui.inspect.story_table import StoryTable
from nedviewer.gui.model.listing import SortKey, StoryFilter, StorySubset
from nedviewer.gui.model.runner import RunController
from nedviewer.gui.model.state import AppState
from nedviewer.gui.widgets.buttons import SegmentedControl, create_button, create_icon_button
from nedviewer.gui.widgets.filter_bar import FilterButton, FilterChips
from nedviewer.gui.widgets.labels import ElidedLabel, Label, set_accessible_name, set_role
from nedviewer.gui.widgets.layout import create_card, create_column, create_row, make_opaque
from nedviewer.gui.widgets.refresh import DeferredUpdate
from nedviewer.gui.widgets.theme import get_theme


class StoryList(QWidget):
    """The view of `state.listing`. It scrolls with a run in progress until the user scrolls or selects a story."""

    def __init__(self, state: AppState, runner: RunController) -> None:
        super().__init__()
        self._state, self._runner, listing = state, runner, state.listing
        self._has_scrolled = False
        self.filter_control = SegmentedControl(
            "Stories to list", {story_filter: story_filter.value for story_filter in StoryFilter}
        )
        self.filter_control.value_selected.connect(lambda: listing.set_filter(self.filter_control.value))
        self.flipped_button = create_button("", self.list_flipped, "link")
        set_accessible_name(
            self.flipped_button, "List what just flipped", "The stories that the last move of the threshold changed."
        )
        self.search_edit = QLineEdit(placeholderText="Search", clearButtonEnabled=True)
        self.search_edit.addAction(get_theme().get_icon("search"), QLineEdit.ActionPosition.LeadingPosition)
        set_accessible_name(
            self.search_edit, "Search", "Words in a story's headline, text, id, source, event or category."
        )
        self.search_edit.textChanged.connect(self._set_query)
        self.count_label = Label(role="muted")
        self.count_label.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.subset_label = ElidedLabel(role="strong")
        clear_button = create_icon_button("close", "List all stories again", lambda: listing.set_subset(None))
        self.subset_banner = create_card(
            create_row(self.subset_label, clear_button, stretch=self.subset_label), margin=(10, 0, 2, 0)
        )
        set_role(self.subset_banner, "notice")
        self.table = StoryTable(state)
        self.table.verticalScrollBar().actionTriggered.connect(self._stop_following)
        self.search_edit.returnPressed.connect(self._on_search_submitted)
        # PySide ignores the constructor's `context` keyword.
        escape_shortcut = QShortcut(Qt.Key.Key_Escape, self, self._clear_search_or_subset)
        escape_shortcut.setContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
        filter_row = create_row(self.filter_control, None, self.flipped_button)
        search_row = create_row(self.search_edit, self.count_label, FilterButton(state), stretch=self.search_edit)
        self.setLayout(
            create_column(filter_row, search_row, FilterChips(state), self.subset_banner, self.table, spacing=6)
        )
        make_opaque(self)
        DeferredUpdate(self, self._show_criteria, listing.criteria_changed)
        DeferredUpdate(self, self._show_stories, listing.changed, state.review_changed, get_theme().changed)
        DeferredUpdate(self, self._show_selection, state.selection.changed, listing.criteria_changed)
        state.run_changed.connect(self._resume_following)
        state.replay_position_changed.connect(self._resume_following)
        DeferredUpdate(self, self._scroll_to_selection, runner.ended)

    def focus_search(self) -> None:
        """Focus the search field and select its text."""
        self.search_edit.setFocus()
        self.search_edit.selectAll()

    def list_flipped(self) -> None:
        """List only the stories whose decision the last threshold change flipped, if there are any."""
        if self._state.flipped_count:
            self._state.listing.set_subset(StorySubset("Flipped by the last move", self._state.find_flipped_stories()))

    def step_selection(self, direction: int) -> None:
        """Select the next story in the list if `direction` is 1, or the previous one if it is -1."""
        story_indices = self._state.listing.story_indices
        if len(story_indices):
            matching_rows = np.flatnonzero(story_indices == self._state.selection.story_index)
            row_index = np.clip(matching_rows[0] + direction, 0, len(story_indices) - 1) if len(matching_rows) else 0
            self._state.selection.select_story(int(story_indices[row_index]))

    def _set_query(self, query: str) -> None:
        if query != self._state.listing.query:
            self._state.listing.set_query(query)

    def _on_search_submitted(self) -> None:
        self.table.setFocus()
        if len(self.table.items) and self._state.selection.story_index not in self.table.items:
            self._state.selection.select_story(int(self.table.items[0]))

    def _clear_search_or_subset(self) -> None:
        if self.search_edit.text():
            self.search_edit.clear()
        else:
            self._state.listing.set_subset(None)
        self.table.setFocus()

    @property
    def _is_following(self) -> bool:
        return not (self._state.selection.is_user_selected or self._has_scrolled)

    def _scroll_to_selection(self) -> None:
        """Scroll back to the suggested story after following a run's newest rows."""
        if self._is_following:
            self._show_selection()

    def _stop_following(self) -> None:
        self._has_scrolled = True

    def _resume_following(self) -> None:
        self._has_scrolled = False

    def _show_criteria(self) -> None:
        listing = self._state.listing
        self.filter_control.set_value(listing.filter)
        if self.search_edit.text() != listing.query:
            self.search_edit.setText(listing.query)
        self.subset_banner.setVisible(listing.subset is not None)
        self.subset_label.setText(listing.subset.name if listing.subset else "")

    def _show_stories(self) -> None:
        state, listing = self._state, self._state.listing
        self.table.empty_text = self._get_empty_text()
        self.table.show_listing()
        self.count_label.setText(f"{len(listing.story_indices):,} of {listing.story_count:,}")
        _set_fixed_text_size(self.count_label, f"{listing.story_count:,} of {listing.story_count:,}")
        flipped_count = state.flipped_count
        self.flipped_button.setText(f"{flipped_count:,} flipped")
        _set_fixed_text_size(self.flipped_button, self.flipped_button.text())
        self.flipped_button.setVisible(flipped_count > 0)
        is_scoring = state.evaluation and self._runner.get_progress(state.run)
        if is_scoring and listing.sort_key is SortKey.ARRIVAL and self._is_following:
            (self.table.scrollToTop if listing.is_descending else self.table.scrollToBottom)()

    def _show_selection(self) -> None:
        self.table.show_listing()
        self.table.set_current_item(self._state.selection.story_index)

    def _get_empty_text(self) -> str:
        state, listing = self._state, self._state.listing
        if state.stream is None:
            return "Open a file of stories, or drop one on the window."
        if state.filters.mask is not None:
            return "No story matches. Remove a filter, or choose All."
        if listing.query.strip() or listing.subset:
            return "No story matches. Clear the search, or choose All."
        if not state.evaluation:
            return "They appear here as a detector runs."
        if listing.filter is not StoryFilter.ALARMS and not state.stream.events.is_labelled.any():
            return "Misses and false alarms need event labels. The Review menu adds them."
        direction = "Raise" if listing.filter is StoryFilter.MISSES else "Lower"
        return f"No {listing.filter.value.lower()} at this threshold. {direction} it to see some."


def _set_fixed_text_size(widget: QWidget, text: str) -> None:
    """Fix the size of `widget` to fit `text` with any digits, so that new values do not trigger a layout."""
    widget.setFixedSize(get_theme().measure_text(re.sub(r"\d", "4", text)) + 6, get_theme().scale_px(18) + 4)
