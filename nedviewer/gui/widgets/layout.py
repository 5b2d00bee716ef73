"""Factories for rows, columns, cards and splitters."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import (
    QAbstractScrollArea,
    QBoxLayout,
    QFrame,
    QHBoxLayout,
    QLayout,
    QScrollArea,
    QSplitter,
    QVBoxLayout,
    QWidget,
)

from nedviewer.gui.widgets.labels import set_role

GAP = 8
type LayoutItem = QWidget | QLayout | None
type Margin = int | tuple[int, int, int, int]


def _populate_layout(
    layout: QBoxLayout, items: tuple[LayoutItem, ...], spacing: int, margin: Margin, stretch: LayoutItem
) -> QBoxLayout:
    layout.setSpacing(spacing)
    layout.setContentsMargins(*((margin,) * 4 if isinstance(margin, int) else margin))
    for item in items:
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, QLayout):
            layout.addLayout(item, int(item is stretch))
        else:
            layout.addWidget(item, int(item is stretch))
    return layout


def create_row(*items: LayoutItem, spacing: int = GAP, margin: Margin = 0, stretch: LayoutItem = None) -> QBoxLayout:
    """Return a horizontal layout of `items`, with `spacing` and `margin` in pixels.

    Extra width goes to the item `stretch` and to each None item. `margin` may be (left, top, right, bottom).
    """
    return _populate_layout(QHBoxLayout(), items, spacing, margin, stretch)


def create_column(*items: LayoutItem, spacing: int = GAP, margin: Margin = 0, stretch: LayoutItem = None) -> QBoxLayout:
    """Return a vertical layout of `items`. See `create_row` for `spacing`, `margin` and `stretch`."""
    return _populate_layout(QVBoxLayout(), items, spacing, margin, stretch)


def wrap_in_widget(layout: QLayout) -> QWidget:
    """Return a new widget with `layout`."""
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def create_card(*items: LayoutItem, spacing: int = GAP, margin: Margin = GAP, stretch: LayoutItem = None) -> QFrame:
    """Return a bordered panel with a column of `items`. See `create_row` for `spacing`, `margin` and `stretch`."""
    frame = QFrame()
    set_role(frame, "card")
    frame.setLayout(create_column(*items, spacing=spacing, margin=margin, stretch=stretch))
    return frame


def make_opaque(widget: QWidget, *, on_card: bool = True) -> None:
    """Make `widget` paint its background, in the card colour if `on_card`, so that its updates repaint no ancestor."""
    widget.setBackgroundRole(QPalette.ColorRole.Base if on_card else QPalette.ColorRole.Window)
    widget.setAutoFillBackground(True)


def create_separator() -> QFrame:
    """Return a horizontal line, one pixel high."""
    line = QFrame()
    set_role(line, "rule")
    line.setFixedHeight(1)
    return line


def wrap_in_scroll_area(content: QWidget) -> QScrollArea:
    """Return a vertical scroll area that contains `content`."""
    area = QScrollArea()
    area.setWidgetResizable(True)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setWidget(content)
    return area


def reserve_scroll_bar_space(area: QAbstractScrollArea) -> None:
    """Always reserve the vertical scroll bar's width in `area`, so that the text does not rewrap when it appears."""
    area.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
    scroll_bar = area.verticalScrollBar()
    scroll_bar.setEnabled(False)
    scroll_bar.rangeChanged.connect(lambda low, high: scroll_bar.setEnabled(low < high))


def create_splitter(name: str, *panes: tuple[QWidget, int], vertical: bool = False) -> QSplitter:
    """Return a splitter of `panes`, which are (widget, weight) pairs, stacked if `vertical`.

    The preferences store its sizes under `name`.
    """
    splitter = QSplitter(Qt.Orientation.Vertical if vertical else Qt.Orientation.Horizontal)
    splitter.setObjectName(name)
    splitter.setHandleWidth(GAP)
    splitter.setChildrenCollapsible(False)
    for widget, _ in panes:
        splitter.addWidget(widget)
    total_weight = sum(weight for _, weight in panes)
    splitter.setSizes([10_000 * weight // total_weight for _, weight in panes])
    return splitter
