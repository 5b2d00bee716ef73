"""Buttons, a segmented control and a collapsible section."""

from collections.abc import Callable, Mapping
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QButtonGroup, QFrame, QPushButton, QToolButton, QWidget

from nedviewer.gui.widgets.labels import set_accessible_name, set_role
from nedviewer.gui.widgets.layout import create_column, create_row
from nedviewer.gui.widgets.theme import get_theme


def escape_mnemonics(text: str) -> str:
    """Return `text` with "&" escaped, for a button, tab or menu."""
    return text.replace("&", "&&")


def create_button(text: str, on_click: Callable[[], object], role: str = "", tooltip: str = "") -> QPushButton:
    """Return a button with `text` and `tooltip` that calls `on_click`. `role` is "primary", "quiet", "link" or ""."""
    button = QPushButton(escape_mnemonics(text))
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # A click must not take the focus from the list or the plot.
    set_accessible_name(button, text, tooltip)
    set_role(button, role)
    button.clicked.connect(lambda: on_click())
    return button


def create_icon_button(icon_name: str, name: str, on_click: Callable[[], object]) -> QToolButton:
    """Return a button with the icon `icon_name` that calls `on_click`. `name` is its accessible name and tooltip."""
    button = QToolButton()
    button.setIcon(get_theme().get_icon(icon_name))
    set_accessible_name(button, name, name)
    button.clicked.connect(lambda: on_click())
    return button


class SegmentedControl(QFrame):
    """A row of exclusive buttons for `choices`, which maps values to labels. Only user input emits `value_selected`."""

    value_selected = Signal(object)

    def __init__(self, name: str, choices: Mapping[Any, str] | None = None) -> None:
        super().__init__()
        set_role(self, "segments")
        self.setAccessibleName(name)
        self.buttons: dict[Any, QPushButton] = {}
        self._button_layout = create_row(spacing=0, margin=2)
        self.setLayout(self._button_layout)
        self._button_group = QButtonGroup(self)
        for value, text in (choices or {}).items():
            self.add_segment(value, text)

    def add_segment(self, value: Any, text: str, tooltip: str = "") -> None:
        """Append a button for `value`, with `text` and `tooltip`."""
        segment = create_button(text, self._emit_value, "segment", tooltip)
        segment.setCheckable(True)
        segment.setChecked(not self.buttons)

        self._button_group.addButton(segment, len(self.buttons))
        self._button_layout.addWidget(segment)
        self.buttons[value] = segment

    @property
    def value(self) -> Any:
        return list(self.buttons)[self._button_group.checkedId()]

    def set_value(self, value: Any) -> None:
        """Select `value` without emitting a signal."""
        self.buttons[value].setChecked(True)

    def _emit_value(self) -> None:
        self.value_selected.emit(self.value)


class CollapsibleSection(QWidget):
    """A header with `title` that expands or collapses `content`. It is initially collapsed."""

    def __init__(self, title: str, content: QWidget) -> None:
        super().__init__()
        self._content = content
        self.header_button = create_button(title, self._toggle_expanded, "fold")
        self.setLayout(create_column(self.header_button, content, spacing=4))
        self.set_expanded(False)

    def set_expanded(self, expanded: bool) -> None:
        """Show the content if `expanded`, and hide it otherwise."""
        self._content.setVisible(expanded)
        self.header_button.setIcon(get_theme().get_icon("down" if expanded else "right"))

    def _toggle_expanded(self) -> None:
        self.set_expanded(self._content.isHidden())
