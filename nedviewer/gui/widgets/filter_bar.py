"""The controls that a page embeds for the shared filters: a button, and a chip for each active filter."""

from collections.abc import Callable
from functools import partial
from itertools import batched

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QPushButton, QWidget

from nedviewer.gui.model.formatting import format_timestamp
from nedviewer.gui.model.state import AppState
from nedviewer.gui.widgets.buttons import create_icon_button
from nedviewer.gui.widgets.filter_popup import FilterPopup, format_column_name, format_column_value
from nedviewer.gui.widgets.labels import ElidedLabel, format_tooltip, set_accessible_name, set_role
from nedviewer.gui.widgets.layout import create_column, create_row, wrap_in_widget
from nedviewer.gui.widgets.refresh import DeferredUpdate
from nedviewer.gui.widgets.theme import get_theme
from nedviewer.stream.filters import ColumnFilter, TimeRange

_MAX_NAMED_VALUES = 3
_CHIPS_PER_ROW = 3


class FilterButton(QPushButton):
    """Opens the editor of the filters in `state`."""

    def __init__(self, state: AppState) -> None:
        super().__init__(get_theme().get_icon("filter"), "Filter")
        self._filters = state.filters
        self.popup: FilterPopup | None = None
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        set_role(self, "quiet")
        set_accessible_name(self, "Filter", "Filter every page by time, source, category or another column.")
        self.clicked.connect(self._show_popup)
        state.stream_replaced.connect(self._hide_popup)

    def _show_popup(self) -> None:
        self.popup = self.popup or FilterPopup(self._filters, self)
        self.popup.show_beside(self)

    def _hide_popup(self) -> None:
        if self.popup:
            self.popup.hide()


class FilterChips(QWidget):
    """A removable chip for each active filter in `state`. It is hidden while there are none."""

    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._filters = state.filters
        self._chips: dict[str, _FilterChip] = {}
        self._rows: list[QWidget] = []
        self._layout = create_column(spacing=4)
        self.setLayout(self._layout)
        DeferredUpdate(self, self._update_chips, self._filters.changed)
        self._filters.changed.connect(self._update_visibility)
        if not self._filters.by_column:
            self.hide()

    def _update_visibility(self) -> None:
        self.setVisible(bool(self._filters.by_column))

    def _update_chips(self) -> None:
        if list(self._chips) != list(self._filters.by_column):
            self._rebuild_rows()
        for column, chip in self._chips.items():
            chip.set_text(_describe_filter(self._filters.by_column[column]))

    def _rebuild_rows(self) -> None:
        for row in self._rows:
            row.hide()
            row.deleteLater()
        self._chips = {
            column: _FilterChip(format_column_name(column), partial(self._filters.remove_filter, column))
            for column in self._filters.by_column
        }
        self._rows = []
        for chips in batched(self._chips.values(), _CHIPS_PER_ROW, strict=False):
            layout = create_row(spacing=4)
            for chip in chips:
                layout.addWidget(chip, 1)  # Equal stretch elides the longest chip first.
            layout.addStretch(0)
            self._rows.append(wrap_in_widget(layout))
            self._layout.addWidget(self._rows[-1])
            self._rows[-1].show()


class _FilterChip(QFrame):
    def __init__(self, column_label: str, on_remove: Callable[[], object]) -> None:
        super().__init__()
        remove_button = create_icon_button("close", f"Remove the filter on {column_label}", on_remove)
        self._label = ElidedLabel()
        set_role(self, "notice")
        self.setLayout(create_row(self._label, remove_button, spacing=0, stretch=self._label))
        self.setContentsMargins(9, 0, 2, 0)

    def set_text(self, text: str) -> None:
        self._label.setText(text)
        self._label.setToolTip(format_tooltip(text))
        self.setMaximumWidth(self.sizeHint().width() + 2)


def _describe_filter(column_filter: ColumnFilter) -> str:
    if isinstance(column_filter, TimeRange):
        return _describe_time_range(column_filter)
    values = sorted(column_filter.values)
    terms = [format_column_value(value) for value in values[:_MAX_NAMED_VALUES]]
    if len(values) > _MAX_NAMED_VALUES:
        terms.append(f"{len(values) - _MAX_NAMED_VALUES:,} more")
    if column_filter.substring:
        terms.append(f"contains “{column_filter.substring}”")
    return f"{format_column_name(column_filter.column)}: {', '.join(terms)}"


def _describe_time_range(time_range: TimeRange) -> str:
    start, stop = time_range.start, time_range.stop
    if stop is None:
        return "Has a time" if start is None else f"From {format_timestamp(start)}"
    last_time = stop - np.timedelta64(1, "us")
    last_text = format_timestamp(last_time, with_time=bool(stop != stop.astype("datetime64[D]")))
    if start is None:
        return f"To {last_text}"
    is_same_year = bool(start.astype("datetime64[Y]") == last_time.astype("datetime64[Y]"))
    return f"{format_timestamp(start, with_year=not is_same_year)} – {last_text}"
