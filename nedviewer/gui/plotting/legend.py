"""The legend above a plot."""

from collections.abc import Sequence

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetrics, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from nedviewer.figures.marks import Line, Marker, MarkStyle, Rule
from nedviewer.gui.plotting.painting import create_pen, paint_marker, set_fill
from nedviewer.gui.widgets.theme import get_theme

_MAX_ROWS = 6
_CONDENSE_STEP = 8  # pixels


class Legend(QWidget):
    """Wraps its entries into rows.

    Its height does not shrink when only their text changes, which would move the plot.
    """

    def __init__(self) -> None:
        super().__init__()
        self.entries: Sequence[MarkStyle] = ()
        self._positioned_entries: list[tuple[MarkStyle, QRectF, str]] = []
        self._is_height_locked = False
        self._layout_width = 1
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setAccessibleName("Legend")
        self.setFixedHeight(0)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        get_theme().changed.connect(self._update_layout)

    def set_entries(self, entries: Sequence[MarkStyle]) -> None:
        """Display a swatch and a name for each of `entries`."""
        previous_entries, self.entries = self.entries, entries
        if list(map(_get_appearance_key, previous_entries)) != list(map(_get_appearance_key, entries)):
            self.setAccessibleDescription(", ".join(style.name for style in entries))
            self._update_layout(self.height() if len(previous_entries) == len(entries) else 0)

    def set_height_locked(self, locked: bool) -> None:
        """While `locked`, longer entries are condensed: a new row would move the plot under the pointer."""
        self._is_height_locked = locked
        self._update_layout(self.height())

    def resizeEvent(self, event: QResizeEvent) -> None:
        if event.size().width() != event.oldSize().width():
            self._update_layout()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(get_theme().colours.panel))
            painter.scale(self.width() / self._layout_width, 1)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setFont(get_theme().get_font("small"))
            for style, swatch, _ in self._positioned_entries:
                _paint_swatch(painter, style, swatch)
            painter.setPen(QColor(get_theme().colours.muted))
            baseline_offset = painter.fontMetrics().capHeight() / 2
            for _, swatch, text in self._positioned_entries:
                painter.drawText(QPointF(swatch.right() + 4, round(swatch.center().y() + baseline_offset)), text)

    def _update_layout(self, min_height: int = 0) -> None:
        self._layout_width = max(self.width(), 1)
        height = self._lay_out_entries()
        if self._is_height_locked:
            while height > self.height() > 0 and self._layout_width < 2 * self.width():
                self._layout_width += _CONDENSE_STEP
                height = self._lay_out_entries()
        else:
            self.setFixedHeight(max(height, min_height))
        self.update()

    def _lay_out_entries(self) -> int:
        """Wrap the entries at `_layout_width`, and return the height that they need."""
        metrics, scale_px = QFontMetrics(get_theme().get_font("small")), get_theme().scale_px
        x, row_count, line_height = 0, min(len(self.entries), 1), scale_px(18)
        self._positioned_entries = []
        for style in self.entries:
            swatch_width = scale_px(16 if isinstance(style, Line | Rule) else 11)
            text, width = style.name, swatch_width + 4 + get_theme().measure_text(style.name, "small")
            if width > self.width():
                text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, self.width() - swatch_width - 6)
            if x and x + width > self._layout_width:
                x, row_count = 0, row_count + 1
            self._positioned_entries.append(
                (style, QRectF(x + 1, (row_count - 1) * line_height, swatch_width, line_height), text)
            )
            x += width + scale_px(12)
        return min(row_count, _MAX_ROWS) * line_height


def _get_appearance_key(style: MarkStyle) -> tuple[object, ...]:
    return style.name, style.colour, style.opacity


def _paint_swatch(painter: QPainter, style: MarkStyle, box: QRectF) -> None:
    centre = box.center()
    if isinstance(style, Line | Rule):
        painter.setPen(create_pen(style))
        painter.drawLine(QLineF(box.left() + 1, centre.y(), box.right() - 1, centre.y()))
    elif isinstance(style, Marker):
        paint_marker(painter, style, centre, min(style.size, 9) * get_theme().scale)
    else:
        set_fill(painter, style)
        side = box.width() - 2
        painter.drawRoundedRect(QRectF(centre.x() - side / 2, centre.y() - side / 2, side, side), 2, 2)
