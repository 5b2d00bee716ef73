"""The table in the story list."""

import numpy as np
from PySide6.QtGui import QIcon, QResizeEvent

from nedviewer.gui.model import formatting
from nedviewer.gui.model.listing import SortKey
from nedviewer.gui.model.state import AppState
from nedviewer.gui.widgets.outcome_icon import get_outcome_icon
from nedviewer.gui.widgets.table import ItemTable, TableColumn
from nedviewer.gui.widgets.theme import get_theme

_OUTCOME, _TIME, _NUMBER, _HEADLINE, _REVIEW, _NOVELTY = range(6)
_SORT_KEYS = {
    _OUTCOME: SortKey.OUTCOME,
    _TIME: SortKey.ARRIVAL,
    _NUMBER: SortKey.ARRIVAL,
    _HEADLINE: SortKey.HEADLINE,
    _NOVELTY: SortKey.NOVELTY,
}
_MIN_WIDTH_FOR_SINGLE_LINE = 560  # Below this width, the headline and the year wrap onto a second line.
_MIN_WIDTH_FOR_FULL_TEXT = 600  # Below this width, the outcome is only an icon and the time only a date.
_MIN_WIDTH_FOR_REVIEW_TEXT = 700  # Below this width, the review is only an icon.
_YEAR = np.timedelta64(365, "D")


class StoryTable(ItemTable):
    """The rows of `state.listing`, with columns that adapt to the available width."""

    def __init__(self, state: AppState) -> None:
        self._state = state
        self._is_wide = True
        self._has_dates = self._has_time_of_day = True
        self._spans_years = False
        columns = [
            TableColumn(
                "Outcome",
                self._format_outcome,
                122,
                muted=True,
                icon=self._get_outcome_icon,
                tooltip="Sorts errors first, worst first.",
            ),
            TableColumn("Time", self._format_time, 108, muted=True, tooltip="In UTC.", wraps=True),
            TableColumn("No.", lambda story_index: f"{story_index + 1:,}", 66, muted=True),
            TableColumn("Headline", self._get_headline, wraps=True),
            TableColumn(
                "Review",
                lambda story_index: state.review.format_summary(story_index).capitalize(),
                112,
                muted=True,
                icon=self._get_review_icon,
            ),
            TableColumn("Novelty", self._format_novelty, 70, numeric=True, tooltip="Higher means newer."),
        ]
        super().__init__("Stories", columns)
        self.horizontalHeader().setSectionsClickable(True)
        self.is_highlighted = state.has_flipped
        self.item_selected.connect(state.selection.select_story)
        state.stream_changed.connect(self._update_date_format)
        get_theme().changed.connect(self._resize_columns)

    def show_listing(self) -> None:
        """Update the rows, the visible columns and the sort indicator from `state.listing`."""
        state, listing = self._state, self._state.listing
        hidden_by_column = {_TIME: not self._has_dates, _NUMBER: self._has_dates, _REVIEW: not state.review}
        for column_index, is_hidden in hidden_by_column.items():
            self.setColumnHidden(column_index, is_hidden)
        sort_columns = [
            column_index
            for column_index, sort_key in _SORT_KEYS.items()
            if sort_key is listing.sort_key and not hidden_by_column.get(column_index)
        ]
        self.show_sort_indicator(sort_columns[0] if sort_columns else -1, listing.is_descending)
        if listing.story_indices is not self.items:
            self.set_items(listing.story_indices)
        self.viewport().update()

    def sort_by(self, column_index: int, descending: bool) -> None:
        if column_index in _SORT_KEYS:
            self._state.listing.set_sort(_SORT_KEYS[column_index], descending)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._resize_columns()
        super().resizeEvent(event)

    def _resize_columns(self) -> None:
        self._is_wide = self.width() >= get_theme().scale_px(_MIN_WIDTH_FOR_FULL_TEXT)
        is_two_line = self.width() < get_theme().scale_px(_MIN_WIDTH_FOR_SINGLE_LINE)
        self.set_two_line_rows(is_two_line)
        year_width = 36 if self._spans_years and not is_two_line else 0
        self.setColumnWidth(_OUTCOME, get_theme().scale_px(122 if self._is_wide else 28))
        self.setColumnWidth(
            _REVIEW,
            get_theme().scale_px(112 if self.width() >= get_theme().scale_px(_MIN_WIDTH_FOR_REVIEW_TEXT) else 28),
        )
        self.setColumnWidth(
            _TIME, get_theme().scale_px(64 + year_width + 46 * (self._is_wide and self._has_time_of_day))
        )

    def _update_date_format(self) -> None:
        times = self._state.workspace.stream.stories.times
        times = times[~np.isnat(times)]
        self._has_dates = len(times) > 0
        self._spans_years = self._has_dates and bool(times.max() - times.min() > _YEAR)
        self._has_time_of_day = bool((times != times.astype("datetime64[D]")).any())
        self._resize_columns()

    def _format_outcome(self, story_index: int) -> str:
        outcome = self._state.get_outcome(story_index)
        return "" if outcome is None else outcome.label.capitalize()

    def _get_outcome_icon(self, story_index: int) -> QIcon | None:
        outcome = self._state.get_outcome(story_index)
        return None if outcome is None else get_outcome_icon(outcome)

    def _get_review_icon(self, story_index: int) -> QIcon | None:
        return (
            get_theme().get_icon("check", get_theme().colours.accent)
            if self._state.review.format_summary(story_index)
            else None
        )

    def _format_time(self, story_index: int) -> str:
        return formatting.format_timestamp(
            self._state.workspace.stream.stories.times[story_index],
            with_year=self._spans_years,
            with_time=self._is_wide,
        )

    def _get_headline(self, story_index: int) -> str:
        return self._state.workspace.stream.stories.get_headline(story_index)

    def _format_novelty(self, story_index: int) -> str:
        evaluation = self._state.evaluation
        return (
            formatting.format_novelty(evaluation.novelty[story_index])
            if evaluation and story_index < len(evaluation)
            else ""
        )
