"""Labels and tooltips that never interpret their text as markup."""

import html

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QLabel, QWidget


def set_role(widget: QWidget, role: str) -> None:
    """Set the `role` property of `widget`, which selects a style in resources/window.qss."""
    if widget.property("role") != role:
        widget.setProperty("role", role)
        if widget.testAttribute(Qt.WidgetAttribute.WA_WState_Polished):
            widget.style().unpolish(widget)
            widget.style().polish(widget)


def format_tooltip(text: str) -> str:
    """Return `text` as escaped rich text, which Qt wraps in a tooltip."""
    return "<qt>" + html.escape(text).replace("\n", "<br>") + "</qt>" if text else ""


def set_accessible_name(widget: QWidget, name: str, tooltip: str = "") -> None:
    """Set the accessible `name` of `widget`, and `tooltip` as its tooltip and accessible description."""
    widget.setAccessibleName(name)
    widget.setAccessibleDescription(tooltip)
    widget.setToolTip(format_tooltip(tooltip))


class Label(QLabel):
    """A plain-text label. `role` is "muted", "small", "section", "strong", "title", "figure", "error" or ""."""

    def __init__(self, text: str = "", role: str = "", *, wrap: bool = False, tooltip: str = "") -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setText(text)
        self.setWordWrap(wrap)
        self.setToolTip(format_tooltip(tooltip))
        set_role(self, role)


class ElidedLabel(Label):
    """A single-line label that elides its text to the available width."""

    optional_prefix = ""
    """A prefix that is removed before eliding, if the text does not fit."""

    def compute_elided_text(self) -> str:
        """Return the text as it is painted at the current width."""
        metrics, available_width, text = self.fontMetrics(), self.contentsRect().width() + 1, self.text()
        if self.optional_prefix and metrics.horizontalAdvance(text) > available_width:
            text = text.removeprefix(self.optional_prefix)
        return metrics.elidedText(text, Qt.TextElideMode.ElideRight, available_width)

    def minimumSizeHint(self) -> QSize:
        return QSize(0, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.drawText(
                self.contentsRect(), self.alignment() | Qt.TextFlag.TextSingleLine, self.compute_elided_text()
            )
