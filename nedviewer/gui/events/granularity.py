"""The granularity slider."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QMouseEvent, QWheelEvent
from PySide6.QtWidgets import QSlider, QStyle

from nedviewer.events.grouping import DEFAULT_GRANULARITY, MAX_GRANULARITY, MIN_GRANULARITY
from nedviewer.gui.model.detected_events import DetectedEventsModel
from nedviewer.gui.widgets.labels import set_accessible_name
from nedviewer.gui.widgets.refresh import DeferredUpdate

_STEPS_PER_UNIT = 20
_KEY_STEP_COUNT = 5
_HANDLE_WIDTH = 16


class GranularitySlider(QSlider):
    """Sets the granularity of `events` during a drag. A press moves the handle to the pointer."""

    def __init__(self, events: DetectedEventsModel) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self._events = events
        self.setRange(round(MIN_GRANULARITY * _STEPS_PER_UNIT), round(MAX_GRANULARITY * _STEPS_PER_UNIT))
        self.setSingleStep(_KEY_STEP_COUNT)
        self.setPageStep(_STEPS_PER_UNIT)
        tooltip = "How much evidence a story needs to join an event. Double-click for the default."
        set_accessible_name(self, "Granularity", tooltip)
        self.valueChanged.connect(lambda value: events.set_granularity(value / _STEPS_PER_UNIT))
        DeferredUpdate(self, self._show_granularity, events.changed)

    def step_by(self, direction: int) -> None:
        """Make the events narrower if `direction` is 1, or broader if it is -1."""
        self.setValue(self.value() + direction * _KEY_STEP_COUNT)

    def reset_value(self) -> None:
        """Restore the default granularity."""
        self._events.set_granularity(DEFAULT_GRANULARITY)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton:
            x, span = round(event.position().x()) - _HANDLE_WIDTH // 2, self.width() - _HANDLE_WIDTH
            self.setValue(QStyle.sliderValueFromPosition(self.minimum(), self.maximum(), x, span))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.reset_value()

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()

    def _show_granularity(self) -> None:
        with QSignalBlocker(self):
            self.setValue(round(self._events.granularity * _STEPS_PER_UNIT))
