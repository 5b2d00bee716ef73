"""The threshold's slider, text field, preset menu and metrics."""

import math

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent, QWheelEvent
from PySide6.QtWidgets import QLineEdit, QPushButton, QSlider, QToolTip, QWidget

from nedviewer.figures.score_axis import to_axis_fraction, to_threshold
from nedviewer.figures.threshold_labels import format_threshold
from nedviewer.gui.inspect.threshold_menu import ThresholdPresetMenu
from nedviewer.gui.inspect.threshold_metrics import ThresholdMetricsWidget
from nedviewer.gui.model.state import AppState
from nedviewer.gui.plotting.threshold_plot import ARROW_STEPS
from nedviewer.gui.widgets.labels import Label, format_tooltip, set_accessible_name
from nedviewer.gui.widgets.layout import create_row, make_opaque
from nedviewer.gui.widgets.refresh import DeferredUpdate
from nedviewer.gui.widgets.theme import get_theme

_SLIDER_STEPS = 10_000
_HANDLE_WIDTH = 16
_TOOLTIP = "A story is an alarm when its novelty is at or above this. The arrow keys step to the next decision."


class ThresholdSlider(QSlider):
    """A slider for the threshold of `state`, whose handle jumps to the press position."""

    def __init__(self, state: AppState) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.setMaximum(_SLIDER_STEPS)
        self.setPageStep(_SLIDER_STEPS // 20)
        self._state = state
        self.setMinimumWidth(110)
        set_accessible_name(self, "Threshold", _TOOLTIP)
        self.valueChanged.connect(self._move_threshold)

    def show_threshold(self) -> None:
        """Move the handle to the current threshold without emitting a signal."""
        evaluation = self._state.evaluation
        fraction = to_axis_fraction(evaluation, self._state.threshold) if evaluation else 0
        with QSignalBlocker(self):
            self.setValue(round(_SLIDER_STEPS * fraction))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton:
            fraction = (event.position().x() - _HANDLE_WIDTH / 2) / (self.width() - _HANDLE_WIDTH)
            self.setValue(round(_SLIDER_STEPS * fraction))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ARROW_STEPS:
            self._state.step_threshold(ARROW_STEPS[event.key()])
        else:
            super().keyPressEvent(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # Scrolling the page must not change the threshold.

    def _move_threshold(self, position: int) -> None:
        if evaluation := self._state.evaluation:
            self._state.set_threshold(to_threshold(evaluation, position / _SLIDER_STEPS))


class ThresholdEdit(QLineEdit):
    """A text field for the threshold of `state`. Up and Down step it, and Escape discards an edit."""

    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state = state
        set_accessible_name(self, "Threshold value", _TOOLTIP)
        self.editingFinished.connect(self._commit_text)
        get_theme().changed.connect(self._update_width)
        self._update_width()

    def show_threshold(self) -> None:
        """Display the current threshold, unless the field has an uncommitted edit."""
        if not self.isModified():
            evaluation = self._state.evaluation
            self.setText(format_threshold(self._state.threshold, evaluation.sorted_novelty) if evaluation else "")
            self.setCursorPosition(0)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            self._commit_text()
            self._state.step_threshold(ARROW_STEPS[event.key()])
        elif event.key() == Qt.Key.Key_Escape:
            self.setModified(False)
            self.show_threshold()
        else:
            super().keyPressEvent(event)

    def _commit_text(self) -> None:
        if not self.isModified():
            return
        self.setModified(False)
        try:
            threshold = float(self.text().replace(",", ".").replace("−", "-"))
        except ValueError:
            threshold = math.nan
        if abs(threshold) < math.inf:
            self._state.set_threshold(threshold)
        else:
            error_message = format_tooltip(f"The threshold must be a number, not “{self.text()}”.")
            QToolTip.showText(self.mapToGlobal(self.rect().bottomLeft()), error_message, self)
        self.show_threshold()

    def _update_width(self) -> None:
        self.setFixedWidth(get_theme().scale_px(78))


class ThresholdBar(QWidget):
    """The row of threshold controls and metrics."""

    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state = state
        self.slider, self.value_edit = ThresholdSlider(state), ThresholdEdit(state)
        self.metrics_widget = ThresholdMetricsWidget()
        self.preset_button = QPushButton("Set to   ")
        self.preset_button.setMenu(ThresholdPresetMenu(state, self))
        set_accessible_name(self.preset_button, "Set the threshold to", "Put the threshold where it meets a goal")
        label = Label("Threshold", "strong", tooltip=_TOOLTIP)
        metrics = create_row(self.metrics_widget, margin=(8, 0, 0, 0))
        self.setLayout(
            create_row(label, self.slider, self.value_edit, self.preset_button, metrics, stretch=self.slider)
        )
        make_opaque(self)
        DeferredUpdate(self, self._update_view, state.outcomes_changed)

    def _update_view(self) -> None:
        evaluation = self._state.evaluation
        self.setEnabled(evaluation is not None)
        self.slider.show_threshold()
        self.value_edit.show_threshold()
        self.metrics_widget.show_metrics(evaluation, self._state.threshold)
