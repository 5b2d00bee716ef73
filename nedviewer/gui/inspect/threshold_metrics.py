"""The display of the cost, error rates and alarm counts at the threshold."""

from itertools import accumulate

from PySide6.QtCore import QEvent, QSize, Qt
from PySide6.QtGui import QColor, QHelpEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QToolTip, QWidget

from nedviewer.evaluation.assessment import RunEvaluation
from nedviewer.figures.threshold_labels import MetricCell, build_metric_cells
from nedviewer.gui.widgets.labels import format_tooltip
from nedviewer.gui.widgets.theme import get_theme


class ThresholdMetricsWidget(QWidget):
    """A row of metric cells. It paints its own text, since labels would trigger a layout on every frame of a drag."""

    def __init__(self) -> None:
        super().__init__()
        self.cells: list[MetricCell] = []
        self._widths: list[int] = []
        self._min_widths: list[int] = []
        self._layout_key: tuple[int, int] = (0, 0)
        self.setAccessibleName("Readout")
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        get_theme().changed.connect(self._on_theme_changed)

    def show_metrics(self, evaluation: RunEvaluation | None, threshold: float) -> None:
        """Display the metrics of `evaluation` at `threshold`, or nothing if `evaluation` is None."""
        self.cells = build_metric_cells(evaluation, threshold) if evaluation else []
        self.setAccessibleDescription(
            "; ".join(f"{cell.caption} {cell.value} {cell.detail}".strip() for cell in self.cells)
        )
        layout_key = len(self.cells), len(str(len(evaluation or ())))
        self._measure_cells(self._widths if layout_key == self._layout_key else [0] * len(self.cells))
        self._layout_key = layout_key

    def sizeHint(self) -> QSize:
        return QSize(sum(self._widths), get_theme().scale_px(36))

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent):
            candidates = [cell for cell, left, _ in self._lay_out_cells() if left <= event.x()]
            QToolTip.showText(event.globalPos(), format_tooltip(candidates[-1].tooltip) if candidates else "", self)
            return True
        return super().event(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, scale_px, middle = get_theme().colours, get_theme().scale_px, self.height() // 2
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(colours.panel))
            painter.setFont(get_theme().get_font("large", bold=True))
            detail_offsets = []
            for cell, left, _ in (positioned_cells := self._lay_out_cells()):
                painter.setPen(QColor(getattr(colours, cell.colour)))
                painter.drawText(left, middle + scale_px(14), cell.value)
                detail_offsets.append(left + _measure_large_text(cell.value) + scale_px(5))
            painter.setFont(get_theme().get_font("small"))
            painter.setPen(QColor(colours.muted))
            for (cell, left, right), detail_offset in zip(positioned_cells, detail_offsets, strict=True):
                painter.drawText(left, middle - scale_px(4), cell.caption)
                if detail_offset + _measure_small_text(cell.detail) + 4 <= right:
                    painter.drawText(detail_offset, middle + scale_px(14), cell.detail)

    def _lay_out_cells(self) -> list[tuple[MetricCell, int, int]]:
        """Return each cell with its left and right edges. Without enough width, details and then cells are omitted."""
        widths = self._widths
        if sum(widths) > self.width():
            slack_ratio = max(self.width() - sum(self._min_widths), 0) / max(sum(widths) - sum(self._min_widths), 1)
            widths = [
                int(min_width + slack_ratio * (full_width - min_width))
                for min_width, full_width in zip(self._min_widths, widths, strict=True)
            ]
        edges = [0, *accumulate(widths)]
        return [entry for entry in zip(self.cells, edges, edges[1:], strict=False) if entry[2] <= self.width()]

    def _measure_cells(self, previous_widths: list[int]) -> None:
        """Recompute the cell widths. None shrinks below `previous_widths`, so values do not move during a drag."""
        text_widths = [
            (_measure_small_text(cell.caption), _measure_large_text(cell.value), _measure_small_text(cell.detail))
            for cell in self.cells
        ]
        required_widths = [max(caption, value + detail) for caption, value, detail in text_widths]
        self._min_widths = [max(caption, value) + get_theme().scale_px(12) for caption, value, _ in text_widths]
        widths = [
            old if old >= new + get_theme().scale_px(18) else new + get_theme().scale_px(28)
            for old, new in zip(previous_widths, required_widths, strict=True)
        ]
        if widths != self._widths:
            self._widths = widths
            self.updateGeometry()
        self.update()

    def _on_theme_changed(self) -> None:
        self._measure_cells([0] * len(self.cells))


def _measure_small_text(text: str) -> int:
    return get_theme().measure_text(text, "small")


def _measure_large_text(text: str) -> int:
    return get_theme().measure_text(text, "large", bold=True)
