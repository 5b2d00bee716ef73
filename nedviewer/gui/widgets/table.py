"""A table view over a numpy array of items, whose painting cost is independent of the row count."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np
from PySide6.QtCore import (
    QAbstractTableModel,
    QCoreApplication,
    QEvent,
    QModelIndex,
    QObject,
    QPersistentModelIndex,
    QRect,
    Qt,
    Signal,
)
from PySide6.QtGui import (
    QColor,
    QFocusEvent,
    QFontMetrics,
    QIcon,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QStaticText,
    QTextLayout,
)
from PySide6.QtWidgets import QHeaderView, QTableView

from nedviewer.gui.widgets.labels import format_tooltip
from nedviewer.gui.widgets.theme import get_theme
from nedviewer.support.arrays import Array, Ints

type Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()
_PADDING = 6
_ROW_HEIGHT = 26
_TWO_LINE_ROW_HEIGHT = 38
_MIN_WIDTH_FOR_TEXT = 40  # A narrower column displays only its icon.
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


@dataclass(frozen=True)
class TableColumn:
    """A column definition. Its callbacks take an item, an integer that is usually a story index."""

    title: str
    text: Callable[[int], str]
    width: int = 0  # in unscaled pixels; 0 stretches to the remaining width
    numeric: bool = False
    muted: bool = False
    tooltip: str = ""
    icon: Callable[[int], QIcon | None] | None = None
    sort_key: Callable[[Ints], Array] | None = None  # maps items to their sort keys
    detail: Callable[[int], str] | None = None  # a second, muted line
    paint: Callable[[QPainter, int, QRect], None] | None = None  # paints the cell in place of `text`
    wraps: bool = False  # continues on a second line, if the row is high enough


class ItemModel(QAbstractTableModel):
    """A table model with one row per item, whose cells are computed by `columns`."""

    def __init__(self, columns: Sequence[TableColumn], parent: QTableView) -> None:
        super().__init__(parent)
        self.columns = columns
        self.items: Ints = np.zeros(0, np.int64)
        self.sorted_by = (-1, False)
        """The sort column's index, and whether the order is descending."""
        self._table = parent

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.items)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.columns)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role not in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.ToolTipRole):
            return None
        text = self.columns[index.column()].text(int(self.items[index.row()]))
        return text if role == Qt.ItemDataRole.DisplayRole else format_tooltip(text)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if orientation == Qt.Orientation.Vertical:
            return None
        column = self.columns[section]
        if role == Qt.ItemDataRole.TextAlignmentRole:
            return _RIGHT if column.numeric else _LEFT
        if role == Qt.ItemDataRole.ToolTipRole:
            return format_tooltip(column.tooltip)
        if role == Qt.ItemDataRole.AccessibleTextRole:
            return column.title
        if role == Qt.ItemDataRole.DisplayRole:
            return self._format_header(section)
        return None

    def _format_header(self, section: int) -> str:
        column = self.columns[section]
        if column.icon and self._table.columnWidth(section) < get_theme().scale_px(_MIN_WIDTH_FOR_TEXT):
            return ""
        arrow = ("↑", "↓")[self.sorted_by[1]] if section == self.sorted_by[0] else ""
        return f"{arrow} {column.title}".strip() if column.numeric else f"{column.title} {arrow}".strip()

    def replace_items(self, items: Ints) -> None:
        """Set `items`, inserting or removing rows only at the end.

        Unlike a model reset, this preserves the scroll position.
        """
        old_count, new_count = len(self.items), len(items)
        if new_count > old_count:
            self.beginInsertRows(_ROOT, old_count, new_count - 1)
            self.items = items
            self.endInsertRows()
        elif new_count < old_count:
            self.beginRemoveRows(_ROOT, new_count, old_count - 1)
            self.items = items
            self.endRemoveRows()
        else:
            self.items = items


@cache
def _get_font_metrics(scale: float, font_size: str) -> QFontMetrics:
    return QFontMetrics(get_theme().get_font(font_size))


@lru_cache(maxsize=2000)
def _lay_out_text(
    text: str, width: int, scale: float, numeric: bool, font_size: str = "body"
) -> tuple[QStaticText, int]:
    """Return `text` elided to `width`, and its x offset. It is cached, since most cells repeat between frames."""
    metrics = _get_font_metrics(scale, font_size)
    line = metrics.elidedText(text.replace("\n", " "), Qt.TextElideMode.ElideRight, width)
    static_text = QStaticText(line)
    static_text.setTextFormat(Qt.TextFormat.PlainText)
    return static_text, width - metrics.horizontalAdvance(line) if numeric else 0


@lru_cache(maxsize=500)
def _wrap_text(text: str, width: int, scale: float) -> tuple[str, str]:
    """Split `text` into the first line that fits `width`, and the remainder."""
    layout = QTextLayout(text, get_theme().get_font())
    layout.beginLayout()
    line = layout.createLine()
    line.setLineWidth(width)
    layout.endLayout()
    encoded, offset = text.encode("utf-16-le"), 2 * line.textLength()  # Qt counts UTF-16 code units.
    return encoded[:offset].decode("utf-16-le").rstrip(), encoded[offset:].decode("utf-16-le")


class ItemTable(QTableView):
    """A table of `columns` that displays `empty_text` without rows. Only user input emits `item_selected`."""

    item_selected = Signal(int)

    def __init__(
        self, name: str, columns: Sequence[TableColumn], empty_text: str = "", *, row_height: int = _ROW_HEIGHT
    ) -> None:
        super().__init__()
        self._row_height = row_height
        self.columns = columns
        self.empty_text = empty_text
        self.current_item: int | None = None
        self.is_highlighted: Callable[[int], bool] | None = None  # whether an item's row is highlighted
        self._sort_order: tuple[Callable[[Ints], Array], bool] | None = None
        self._is_updating = False
        self._model = ItemModel(columns, self)
        self.setModel(self._model)
        self.setAccessibleName(name)
        self.setSelectionMode(QTableView.SelectionMode.NoSelection)
        # With any other behaviour, a press on a header makes the top visible row the current one.
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setTabKeyNavigation(False)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.verticalHeader().hide()
        header = self.horizontalHeader()
        header.setHighlightSections(False)
        header.setMinimumSectionSize(16)
        header.setSectionsClickable(any(column.sort_key for column in columns))
        header.sectionClicked.connect(self._on_header_clicked)
        get_theme().changed.connect(self._resize_sections)
        self._resize_sections()

    @property
    def items(self) -> Ints:
        """The items in display order."""
        return self._model.items

    def set_items(self, items: Ints) -> None:
        """Display `items`, of shape (row_count,), in the current sort order."""
        if self._sort_order and len(items):  # Without items, the key's data may not exist.
            key, descending = self._sort_order
            order = np.argsort(key(items), kind="stable")
            items = items[order[::-1] if descending else order]
        self._is_updating = True
        self._model.replace_items(items)
        self._is_updating = False
        self.set_current_item(self.current_item, scroll=False)
        # Qt defers the scroll bar update, which would cause a second repaint.
        self.executeDelayedItemsLayout()
        QCoreApplication.sendPostedEvents(self, QEvent.Type.MetaCall)

    def set_current_item(self, item: int | None, *, scroll: bool = True) -> None:
        """Select `item` without emitting a signal, and scroll to it if `scroll`."""
        self.current_item = item
        rows = [] if item is None else (self.items == item).nonzero()[0].tolist()
        index = self._model.index(rows[0], 0) if rows else _ROOT
        self._is_updating = True
        self.setCurrentIndex(index)
        self._is_updating = False
        if scroll and index.isValid():
            # An adjacent row scrolls into view minimally, and a distant row is centred.
            row_rect, row_height = self.visualRect(index), self.rowHeight(index.row())
            is_adjacent = self.viewport().rect().adjusted(0, -row_height, 0, row_height).intersects(row_rect)
            self.scrollTo(index, self.ScrollHint.EnsureVisible if is_adjacent else self.ScrollHint.PositionAtCenter)
        self.viewport().update()

    def set_two_line_rows(self, is_two_line: bool) -> None:
        """Make the rows high enough for two lines in the columns that wrap if `is_two_line`, and else for one."""
        row_height = _TWO_LINE_ROW_HEIGHT if is_two_line else _ROW_HEIGHT
        if row_height != self._row_height:
            self._row_height = row_height
            self.verticalHeader().setDefaultSectionSize(get_theme().scale_px(row_height))

    def sort_by(self, column_index: int, descending: bool) -> None:
        """Sort by the column at `column_index` if it has a sort key, in reverse if `descending`."""
        if key := self.columns[column_index].sort_key:
            self._sort_order = (key, descending)
            self.show_sort_indicator(column_index, descending)
            self.set_items(self.items)

    def show_sort_indicator(self, column_index: int, descending: bool) -> None:
        """Show the sort arrow on `column_index` (-1 for none), pointing down if `descending`."""
        if (column_index, descending) != self._model.sorted_by:
            self._model.sorted_by = column_index, descending
            self.horizontalHeader().viewport().update()

    def currentChanged(self, current: Index, previous: Index) -> None:
        # A key event can reach a table that was just hidden, whose rows may be stale.
        if not self._is_updating and current.isValid() and self.isVisible():
            super().currentChanged(current, previous)
            self._select_row(current.row())

    def focusInEvent(self, event: QFocusEvent) -> None:
        self._is_updating = True  # On focus, Qt makes the first row current, which is not a user selection.
        super().focusInEvent(event)
        self._is_updating = False
        self.set_current_item(self.current_item, scroll=False)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        row = self.rowAt(round(event.position().y()))
        if row >= 0:
            self._select_row(row)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        """Ignore drags: the press may have replaced the items under the pointer."""

    def paintEvent(self, event: QPaintEvent) -> None:
        """Paint whole rows. Qt's own painting calls into Python eight times for each cell."""
        colours, area = get_theme().colours, self.viewport().rect()
        with QPainter(self.viewport()) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setFont(get_theme().get_font())
            if not len(self.items):
                painter.setPen(QColor(colours.muted))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(area.adjusted(16, 0, -16, 0), flags, self.empty_text)
                return
            height, first_row = self.verticalHeader().defaultSectionSize(), max(self.rowAt(0), 0)
            top = self.rowViewportPosition(first_row)
            items = self.items[first_row : first_row + area.height() // height + 2].tolist()
            rows = [(item, top + index * height) for index, item in enumerate(items)]
            painter.setPen(Qt.PenStyle.NoPen)
            for item, y in rows:
                if item == self.current_item or (self.is_highlighted and self.is_highlighted(item)):
                    painter.setBrush(QColor(colours.selection if item == self.current_item else colours.highlight))
                    painter.drawRoundedRect(QRect(0, y + 1, area.width(), height - 2), 5, 5)
            for index in range(len(self.columns)):
                if not self.isColumnHidden(index):
                    self._paint_column(painter, index, rows, height)

    def _paint_column(self, painter: QPainter, column_index: int, rows: list[tuple[int, int]], height: int) -> None:
        column, metrics, size = self.columns[column_index], painter.fontMetrics(), get_theme().scale_px(14)
        left = self.columnViewportPosition(column_index) + _PADDING
        width = self.columnWidth(column_index) - 2 * _PADDING
        if column.paint:
            painter.save()
            for item, y in rows:
                column.paint(painter, item, QRect(left, y, width, height))
            painter.restore()
            return
        indent = size + _PADDING if column.icon else 0
        top, scale = (height + metrics.capHeight()) // 2 - metrics.ascent(), get_theme().scale
        painter.setPen(QColor(get_theme().colours.muted if column.muted else get_theme().colours.text))
        details = [column.detail(item) if column.detail else "" for item, _ in rows]
        line_offset = metrics.height() // 2
        for (item, row_top), detail in zip(rows, details, strict=True):
            y = row_top - line_offset if detail else row_top
            if column.icon and (icon := column.icon(item)):
                icon.paint(painter, left, y + (height - size) // 2, size, size)
            if width <= indent + _PADDING:
                continue
            lines = [column.text(item)[: width // 2]]
            if column.wraps and self._row_height >= _TWO_LINE_ROW_HEIGHT and lines[0]:
                lines = list(filter(None, _wrap_text(lines[0].replace("\n", " "), width - indent, scale)))
            for line_index, line in enumerate(lines):
                text, start = _lay_out_text(line, width - indent, scale, column.numeric)
                offset = (2 * line_index + 1 - len(lines)) * line_offset
                painter.drawStaticText(left + indent + start, y + top + offset, text)
        if any(details):
            painter.setPen(QColor(get_theme().colours.muted))
            painter.setFont(get_theme().get_font("small"))
            for (_, y), detail in zip(rows, details, strict=True):
                text, start = _lay_out_text(detail[: width // 2], width - indent, scale, column.numeric, "small")
                painter.drawStaticText(left + indent + start, y + top + line_offset + 2, text)
            painter.setFont(get_theme().get_font())

    def _select_row(self, row: int) -> None:
        item = int(self.items[row])
        self.set_current_item(item)
        self.item_selected.emit(item)

    def _on_header_clicked(self, column_index: int) -> None:
        previous_index, descending = self._model.sorted_by
        self.sort_by(
            column_index, not descending if column_index == previous_index else self.columns[column_index].numeric
        )

    def _resize_sections(self) -> None:
        self.verticalHeader().setDefaultSectionSize(get_theme().scale_px(self._row_height))
        header = self.horizontalHeader()
        for column_index, column in enumerate(self.columns):
            if column.width:
                header.resizeSection(column_index, get_theme().scale_px(column.width))
            else:
                header.setSectionResizeMode(column_index, QHeaderView.ResizeMode.Stretch)


class ColumnAutoHider(QObject):
    """Hides the columns at `column_indices` while `table` is narrower than `min_width`, in unscaled pixels."""

    def __init__(self, table: ItemTable, min_width: int, column_indices: Collection[int] = ()) -> None:
        super().__init__(table)
        self._table, self._min_width, self._column_indices = table, min_width, column_indices
        table.installEventFilter(self)

    def set_columns(self, column_indices: Collection[int]) -> None:
        """Replace the optional columns with `column_indices`."""
        if column_indices != self._column_indices:
            self._set_hidden(False)
            self._column_indices = column_indices
            self._update_visibility()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Resize, QEvent.Type.FontChange):
            self._update_visibility()
        return False

    def _update_visibility(self) -> None:
        self._set_hidden(self._table.width() < get_theme().scale_px(self._min_width))

    def _set_hidden(self, hidden: bool) -> None:
        for column_index in self._column_indices:
            self._table.setColumnHidden(column_index, hidden)
