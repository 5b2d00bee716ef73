"""A combo box and a spin box that ignore the mouse wheel."""

from collections.abc import Mapping
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QComboBox, QDoubleSpinBox

from nedviewer.gui.widgets.labels import set_accessible_name


class ComboBox(QComboBox):
    """A combo box for `choices`, which maps values to labels. Only user input emits `value_selected`."""

    value_selected = Signal(object)

    def __init__(self, name: str, choices: Mapping[Any, str], tooltip: str = "") -> None:
        super().__init__()
        self._choices: dict[Any, str] = {}
        self.set_choices(choices)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMaxVisibleItems(14)
        set_accessible_name(self, name, tooltip)
        self.activated.connect(self._emit_value)

    @property
    def value(self) -> Any:
        """The selected value, or None if there are no choices."""
        return list(self._choices)[self.currentIndex()] if self._choices else None

    def set_choices(self, choices: Mapping[Any, str]) -> None:
        """Replace the items with `choices` without emitting a signal, preserving the selected value if possible."""
        if list(choices.items()) != list(self._choices.items()):
            previous_value, self._choices = self.value, dict(choices)
            self.clear()
            self.addItems(list(choices.values()))
            if previous_value in choices:
                self.set_value(previous_value)

    def set_value(self, value: Any) -> None:
        """Select `value` without emitting a signal."""
        self.setCurrentIndex(list(self._choices).index(value))

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()

    def _emit_value(self) -> None:
        self.value_selected.emit(self.value)


class NumberSpinBox(QDoubleSpinBox):
    """A spin box from `minimum` to `maximum` that omits trailing zeros, and emits a typed value only on commit."""

    def __init__(self, name: str, minimum: float, maximum: float, tooltip: str = "") -> None:
        super().__init__()
        self.setDecimals(6)
        self.setRange(minimum, maximum)
        self.setKeyboardTracking(False)
        self.setStepType(QDoubleSpinBox.StepType.AdaptiveDecimalStepType)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAlignment(Qt.AlignmentFlag.AlignRight)
        set_accessible_name(self, name, tooltip)

    def textFromValue(self, value: float) -> str:
        text, decimal_point = super().textFromValue(value), self.locale().decimalPoint()
        return text.rstrip("0").removesuffix(decimal_point) if decimal_point in text else text

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()
