"""The popup that edits the shared filters: a list of columns, beside a time range or a column's values."""

from functools import partial

import numpy as np
from PySide6.QtCore import QDateTime, QPoint, QSignalBlocker, Qt, QTimeZone, Signal
from PySide6.QtGui import QIcon, QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QDateTimeEdit, QFormLayout, QFrame, QLineEdit, QStackedWidget, QWidget

from nedviewer.gui.model.filters import FilterModel
from nedviewer.gui.widgets.buttons import create_button
from nedviewer.gui.widgets.labels import Label, set_accessible_name, set_role
from nedviewer.gui.widgets.layout import create_column, create_row, create_separator
from nedviewer.gui.widgets.refresh import DeferredUpdate
from nedviewer.gui.widgets.table import ItemTable, TableColumn
from nedviewer.gui.widgets.theme import get_theme
from nedviewer.stream.filters import (
    CATEGORY_COLUMN,
    SOURCE_COLUMN,
    TIME_COLUMN,
    TimeRange,
    ValueCounts,
    ValueFilter,
    list_filter_columns,
)
from nedviewer.stream.stream import URL_COLUMN, create_text_column

_COLUMN_LABELS = {TIME_COLUMN: "Time", SOURCE_COLUMN: "Source", CATEGORY_COLUMN: "Category", URL_COLUMN: "URL"}
_RECENT_DAY_COUNTS = {"Last 24 hours": 1, "Last 7 days": 7, "Last 30 days": 30}
_MAX_VALUE_LENGTH = 120
_MINUTE = np.timedelta64(1, "m")
_NO_COUNTS = ValueCounts("", create_text_column([]), np.zeros(0, np.int64))


def format_column_name(column: str) -> str:
    """Return the label of `column`. The input's own names keep their letter case."""
    return _COLUMN_LABELS.get(column) or format_column_value(column)


def format_column_value(value: str) -> str:
    """Return the start of `value` on one line."""
    return " ".join(value[:_MAX_VALUE_LENGTH].split()) + "…" * (len(value) > _MAX_VALUE_LENGTH) or "(none)"


class FilterPopup(QFrame):
    """Each edit applies to `filters` immediately."""

    def __init__(self, filters: FilterModel, parent: QWidget) -> None:
        super().__init__(parent, Qt.WindowType.Popup)
        self._filters = filters
        self._columns: list[str] = []
        self._selected_column = TIME_COLUMN
        set_role(self, "popup")
        self.setAttribute(Qt.WidgetAttribute.WA_NoMouseReplay)  # A click on the button closes it without reopening.
        name_column = TableColumn("Column", lambda index: format_column_name(self._columns[index]))
        marker_column = TableColumn("", lambda _: "", 28, icon=self._get_marker_icon)
        self.column_table = ItemTable("Columns to filter by", [name_column, marker_column])
        self.column_table.horizontalHeader().hide()
        self.column_table.item_selected.connect(self._select_column)
        self.time_editor, self.value_editor = _TimeRangeEditor(filters), _ValueEditor(filters)
        self._empty_label = Label(
            "These stories have no times, sources, categories or other columns.", "muted", wrap=True
        )
        self._editors = QStackedWidget()
        for editor in (self.time_editor, self.value_editor, self._empty_label):
            self._editors.addWidget(editor)
        self._count_label = Label(role="muted")
        self._clear_button = create_button("Remove all filters", filters.clear, "link")
        body = create_row(self.column_table, self._editors, spacing=12, stretch=self._editors)
        footer = create_row(self._count_label, None, self._clear_button)
        self.setLayout(create_column(body, create_separator(), footer, margin=10, stretch=body))
        DeferredUpdate(self, self._update_summary, filters.changed)

    def show_beside(self, anchor: QWidget) -> None:
        """Show the popup to the right of `anchor` and within its window, so that the filtered list stays visible."""
        self._columns = list_filter_columns(self._filters.stream)
        self.column_table.set_items(np.arange(len(self._columns)))
        self.column_table.setFixedWidth(get_theme().scale_px(140))
        if self._columns:
            self._select_column(
                self._columns.index(self._selected_column) if self._selected_column in self._columns else 0
            )
        else:
            self._editors.setCurrentWidget(self._empty_label)
        self.setFixedSize(get_theme().scale_px(480), get_theme().scale_px(310))
        position, bounds = anchor.mapToGlobal(QPoint(anchor.width() + 6, 0)), anchor.window().geometry()
        self.move(
            max(bounds.left(), min(position.x(), bounds.right() - self.width() - 8)),
            max(bounds.top(), min(position.y(), bounds.bottom() - self.height() - 8)),
        )
        self._update_summary()
        self.show()
        self.column_table.setFocus()

    def _select_column(self, index: int) -> None:
        self._selected_column = column = self._columns[index]
        self.column_table.set_current_item(index)
        if column == TIME_COLUMN:
            self.time_editor.update_edits()
        else:
            self.value_editor.show_column(column)
        self._editors.setCurrentWidget(self.time_editor if column == TIME_COLUMN else self.value_editor)

    def _get_marker_icon(self, index: int) -> QIcon | None:
        is_active = self._columns[index] in self._filters.by_column
        return get_theme().get_icon("filter", get_theme().colours.accent) if is_active else None

    def _update_summary(self) -> None:
        mask, story_count = self._filters.mask, len(self._filters.stream)
        self._count_label.setText(
            f"{story_count if mask is None else np.count_nonzero(mask):,} of {story_count:,} match"
        )
        self._clear_button.setEnabled(mask is not None)
        self.column_table.viewport().update()


class _TimeRangeEditor(QWidget):
    """Both bounds are in UTC, and include the minute that they show."""

    def __init__(self, filters: FilterModel) -> None:
        super().__init__()
        self._filters = filters
        form = QFormLayout()
        self._start_edit, self._end_edit = QDateTimeEdit(), QDateTimeEdit()
        for name, edit in ("From", self._start_edit), ("To", self._end_edit):
            edit.setTimeZone(QTimeZone.utc())
            edit.setDisplayFormat("yyyy-MM-dd HH:mm")
            edit.setKeyboardTracking(False)
            set_accessible_name(edit, name, "In UTC. Stories with no time are filtered out.")
            edit.dateTimeChanged.connect(partial(self._set_bound, edit is self._start_edit))
            form.addRow(name, edit)
        presets = [
            create_button(text, partial(self._set_recent_range, day_count), "link", "Up to the newest story.")
            for text, day_count in _RECENT_DAY_COUNTS.items()
        ]
        any_time_button = create_button("Any time", partial(filters.remove_filter, TIME_COLUMN), "link")
        self.setLayout(create_column(form, create_column(*presets, any_time_button, spacing=4), None, spacing=12))
        DeferredUpdate(self, self.update_edits, filters.changed)

    def update_edits(self) -> None:
        """Show the active bounds, or the stream's own where there are none."""
        if not self._filters.stream.stories.has_times:
            return
        times, time_range = self._filters.stream.stories.inlier_times, self._get_time_range()
        start = np.nanmin(times) if time_range.start is None else time_range.start
        end = np.nanmax(times) if time_range.stop is None else time_range.stop - np.timedelta64(1, "us")
        for edit, time in (self._start_edit, start), (self._end_edit, end):
            seconds = 60 * int(time.astype("datetime64[m]").astype(np.int64))
            with QSignalBlocker(edit):
                edit.setDateTime(QDateTime.fromSecsSinceEpoch(seconds, QTimeZone.utc()))

    def _get_time_range(self) -> TimeRange:
        return self._filters.time_range or TimeRange(None, None)

    def _set_bound(self, is_start: bool, value: QDateTime) -> None:
        time, time_range = np.datetime64(value.toSecsSinceEpoch() // 60, "m"), self._get_time_range()
        self._filters.set_time_range(*((time, time_range.stop) if is_start else (time_range.start, time + _MINUTE)))

    def _set_recent_range(self, day_count: int) -> None:
        stop = np.nanmax(self._filters.stream.stories.inlier_times).astype("datetime64[m]") + _MINUTE
        self._filters.set_time_range(stop - np.timedelta64(day_count, "D"), None)


class _ValueTable(ItemTable):
    """A table whose rows are toggled by a click or by Space."""

    item_toggled = Signal(int)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        if self.rowAt(round(event.position().y())) >= 0:
            self.item_toggled.emit(self.current_item)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space and self.currentIndex().isValid():
            self.item_toggled.emit(self.current_item)
        else:
            super().keyPressEvent(event)


class _ValueEditor(QWidget):
    """The searchable values of one column. Only the visible rows are converted to Python strings."""

    def __init__(self, filters: FilterModel) -> None:
        super().__init__()
        self._filters, self._column, self._counts = filters, "", _NO_COUNTS
        self._search_edit = QLineEdit(placeholderText="Find a value", clearButtonEnabled=True)
        self._search_edit.addAction(get_theme().get_icon("search"), QLineEdit.ActionPosition.LeadingPosition)
        set_accessible_name(self._search_edit, "Find a value", "Enter selects every value that contains this text.")
        self._search_edit.textChanged.connect(self._list_values)
        self._search_edit.returnPressed.connect(self._select_matches)
        self._select_button = create_button(
            "Select all", self._select_matches, "link", "Every value that contains this text."
        )
        columns = [
            TableColumn("Value", lambda index: format_column_value(self._get_value(index)), icon=self._get_check_icon),
            TableColumn("Stories", lambda index: f"{self._counts.counts[index]:,}", 70, numeric=True, muted=True),
        ]
        self.table = _ValueTable("Values", columns)
        self.table.horizontalHeader().hide()
        self.table.item_toggled.connect(self._toggle_value)
        self.setLayout(create_column(create_row(self._search_edit, self._select_button), self.table, spacing=6))
        filters.changed.connect(self.table.viewport().update)

    def show_column(self, column: str) -> None:
        """List the values of `column`, once a worker has counted them."""
        self._column = column
        self._show_counts(_NO_COUNTS)
        self._search_edit.clear()
        self._filters.request_value_counts(column, self._show_counts)

    def _show_counts(self, counts: ValueCounts) -> None:
        self._counts, self.table.current_item = counts, None
        self.table.empty_text = "Counting…" if counts is _NO_COUNTS else "No value contains this text."
        self._list_values()

    def _list_values(self) -> None:
        substring, values = self._search_edit.text().strip(), self._counts.values
        mask = ValueFilter(self._column, substring=substring).match_values(values) | (not substring)
        self.table.set_items(np.flatnonzero(mask))
        self.table.scrollToTop()
        self._select_button.setVisible(bool(substring))

    def _get_value(self, index: int) -> str:
        return self._counts.values[index].as_py()

    def _get_filter(self) -> ValueFilter:
        active = self._filters.by_column.get(self._column)
        return active if isinstance(active, ValueFilter) else ValueFilter(self._column)

    def _is_selected(self, index: int) -> bool:
        active = self._get_filter()
        substring_filter = ValueFilter(self._column, substring=active.substring)
        row = self._counts.values[index : index + 1]
        return self._get_value(index) in active.values or bool(substring_filter.match_values(row)[0])

    def _get_check_icon(self, index: int) -> QIcon:
        theme = get_theme()
        return theme.get_icon("check", theme.colours.accent) if self._is_selected(index) else theme.get_icon("checkbox")

    def _toggle_value(self, index: int) -> None:
        active, value = self._get_filter(), self._get_value(index)
        values, substring = active.values, active.substring
        if not self._is_selected(index):
            values |= {value}
        elif substring:  # To exclude one match, the others become explicit values.
            matches = self._counts.values.filter(active.match_values(self._counts.values))
            values, substring = frozenset(matches.to_pylist()) - {value}, ""
        else:
            values -= {value}
        if values or substring:
            self._filters.set_filter(ValueFilter(self._column, values, substring))
        else:
            self._filters.remove_filter(self._column)

    def _select_matches(self) -> None:
        if substring := self._search_edit.text().strip():
            self._filters.set_filter(ValueFilter(self._column, self._get_filter().values, substring))
