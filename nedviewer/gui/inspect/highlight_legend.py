"""The legend of the highlights in the story pair."""

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QColor, QLinearGradient, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from nedviewer.gui.widgets.highlighted_text import create_shade_colour
from nedviewer.gui.widgets.labels import set_accessible_name
from nedviewer.gui.widgets.theme import get_theme

_SHARED_TEXT, _DIFFERING_TEXT = " shared ", "differs"
_SPACING = 8
_TOOLTIP = (
    "Shaded: a term in both stories. The stronger the shade, the larger its share of the similarity.\n"
    "Underlined: a name or number that the other story lacks."
)


class HighlightLegend(QWidget):
    """A shaded and an underlined sample, explained in a tooltip."""

    def __init__(self) -> None:
        super().__init__()
        set_accessible_name(self, "Key to the highlights", _TOOLTIP)
        get_theme().changed.connect(self.updateGeometry)

    def sizeHint(self) -> QSize:
        theme = get_theme()
        return QSize(theme.measure_text(_SHARED_TEXT + _DIFFERING_TEXT, "small") + _SPACING + 2, theme.scale_px(18))

    def paintEvent(self, event: QPaintEvent) -> None:
        theme = get_theme()
        font, height = theme.get_font("small"), theme.scale_px(16)
        shaded_rect = QRect(0, (self.height() - height) // 2, theme.measure_text(_SHARED_TEXT, "small"), height)
        gradient = QLinearGradient(shaded_rect.topLeft(), shaded_rect.topRight())
        gradient.setStops([(0.0, create_shade_colour(0)), (1.0, create_shade_colour(1))])
        with QPainter(self) as painter:
            painter.fillRect(shaded_rect, gradient)
            painter.setPen(QColor(theme.colours.text))
            painter.setFont(font)
            painter.drawText(shaded_rect, Qt.AlignmentFlag.AlignCenter, _SHARED_TEXT)
            font = painter.font()
            font.setUnderline(True)
            painter.setFont(font)
            painter.drawText(
                self.rect().adjusted(shaded_rect.width() + _SPACING, 0, 0, 0),
                Qt.AlignmentFlag.AlignVCenter,
                _DIFFERING_TEXT,
            )
