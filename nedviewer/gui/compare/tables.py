"""Table components shared by the Compare page."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent

from nedviewer.gui.widgets.table import ItemTable, TableColumn


def create_number_column(
    title: str,
    get_value: Callable[[int], float | None],
    format_value: Callable[[float], str],
    width: int,
    tooltip: str = "",
) -> TableColumn:
    """Return a sortable column of `get_value(item)`, formatted by `format_value`, with a dash for None.

    `title`, `width` and `tooltip` are passed to `TableColumn`.
    """

    def format_cell(item: int) -> str:
        number = get_value(item)
        return "–" if number is None else format_value(number)

    return TableColumn(
        title,
        format_cell,
        width,
        numeric=True,
        tooltip=tooltip,
        sort_key=lambda items: np.array([get_value(item) for item in items.tolist()], np.float64),
    )


class OpenableTable(ItemTable):
    """A table in which a click or Enter emits `item_opened`. Arrow keys do not, since opening switches pages."""

    item_opened = Signal(int)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        if event.button() == Qt.MouseButton.LeftButton and self.rowAt(round(event.position().y())) >= 0:
            self.on_row_clicked(event.position().x())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.open_current()
        else:
            super().keyPressEvent(event)

    def on_row_clicked(self, x: float) -> None:
        """Handle a click on the current row, at `x` pixels from the left edge."""
        self.open_current()

    def open_current(self) -> None:
        """Emit `item_opened` for the current item, if it is listed."""
        if self.current_item is not None and self.current_item in self.items:
            self.item_opened.emit(self.current_item)
