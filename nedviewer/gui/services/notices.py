"""Non-modal notifications over the window's top bar."""

import logging
from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, Qt, QTimer, Signal
from PySide6.QtGui import QAccessible, QAccessibleEvent
from PySide6.QtWidgets import QFrame, QWidget
from shiboken6 import isValid

from nedviewer.gui.model.formatting import format_for_window
from nedviewer.gui.widgets.buttons import create_button, create_icon_button
from nedviewer.gui.widgets.labels import Label, set_role
from nedviewer.gui.widgets.layout import GAP, create_row
from nedviewer.gui.widgets.theme import get_theme

type NotificationAction = tuple[str, Callable[[], object]]
"""A button's label and callback."""
_MAX_VISIBLE_COUNT = 3
_MIN_WIDTH, _MAX_WIDTH = 340, 720
_PAGE_SWITCH_WIDTH = 230
_MAX_TEXT_LENGTH = 1200
_DISPLAY_MS_PER_BUTTON = 4000
_DISPLAY_MS_PER_CHARACTER = 60


class Notification(QFrame):
    """A message with `text`, a button for each of `actions`, and a dismiss button."""

    def __init__(
        self, manager: NotificationManager, text: str, actions: tuple[NotificationAction, ...], is_error: bool
    ) -> None:
        super().__init__(manager.host_widget)
        self.text = text
        self.is_error = is_error
        self._manager = manager
        set_role(self, "failure" if is_error else "message")
        self.setAccessibleName(text)
        self._label = label = Label(text if len(text) <= _MAX_TEXT_LENGTH else text[:_MAX_TEXT_LENGTH] + "…", wrap=True)
        label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        buttons = [self._create_action_button(*action) for action in actions]
        self.buttons = [*buttons, create_icon_button("close", "Dismiss", self.dismiss_notification)]
        self.setLayout(create_row(label, *self.buttons, margin=(12, 2, 4, 2), stretch=label))
        if not is_error and not actions:
            self.schedule_dismissal()

    def schedule_dismissal(self) -> None:
        """Dismiss the notification after a timeout that grows with its text length and button count."""
        timeout_ms = _DISPLAY_MS_PER_BUTTON * len(self.buttons) + _DISPLAY_MS_PER_CHARACTER * len(self.text)
        QTimer.singleShot(timeout_ms, self, self.dismiss_notification)

    def compute_unwrapped_width(self) -> int:
        """Return the width in pixels at which no line wraps."""
        text_width = self._label.fontMetrics().size(0, self._label.text()).width()
        return text_width + sum(button.sizeHint().width() + GAP for button in self.buttons) + 4 * GAP

    def dismiss_notification(self) -> None:
        """Remove the notification from the window."""
        self._manager.remove_notification(self)

    def _create_action_button(self, label: str, callback: Callable[[], object]) -> QWidget:
        def on_click() -> None:
            self.dismiss_notification()
            callback()

        return create_button(label, on_click, "link")


class _WarningHandler(logging.Handler):
    """Passes the message of each warning to `callback`, in the thread that logged it."""

    def __init__(self, callback: Callable[[str], None]) -> None:
        super().__init__(logging.WARNING)
        self._callback = callback

    def emit(self, record: logging.LogRecord) -> None:
        self._callback(format_for_window(record.getMessage() if record.args else record.msg))


class NotificationManager(QObject):
    """Stacks notifications over `host_widget`, beside `menu_bar`. Only those without errors or actions time out."""

    changed = Signal()
    _warning_logged = Signal(str)

    def __init__(self, host_widget: QWidget, menu_bar: QWidget) -> None:
        super().__init__(host_widget)
        self.host_widget = host_widget
        self._menu_bar = menu_bar
        self.visible: list[Notification] = []
        self._previous_focus: QWidget | None = None
        host_widget.installEventFilter(self)
        menu_bar.installEventFilter(self)  # It is resized after a font change.
        # Any job that embeds a story may start a download, whose size is logged first.
        logger, handler = logging.getLogger("nedviewer.text.embeddings"), _WarningHandler(self._warning_logged.emit)
        self._warning_logged.connect(self._show_warning)
        self.destroyed.connect(lambda: logger.removeHandler(handler))
        logger.addHandler(handler)

    def add_notification(self, text: str, *actions: NotificationAction, is_error: bool = False) -> Notification:
        """Display and return a notification with `text` and `actions`, styled as an error if `is_error`.

        It replaces one with equal text or, at the limit, the oldest one, preferring a non-error.
        """
        for duplicate in [notification for notification in self.visible if notification.text == text]:
            self.remove_notification(duplicate)
        if len(self.visible) == _MAX_VISIBLE_COUNT:
            self.remove_notification(min(self.visible, key=lambda notification: notification.is_error))
        notification = Notification(self, text, actions, is_error)
        self.visible.append(notification)
        notification.show()
        self._update_layout()
        QAccessible.updateAccessibility(QAccessibleEvent(notification, QAccessible.Event.Alert))
        return notification

    def remove_notification(self, notification: Notification) -> None:
        """Remove `notification`. If it had the focus, restore the previous focus."""
        if notification in self.visible:
            self.visible.remove(notification)
            previous_focus = self._previous_focus
            if any(button.hasFocus() for button in notification.buttons) and previous_focus and isValid(previous_focus):
                previous_focus.setFocus()
            notification.hide()
            notification.deleteLater()
            self._update_layout()

    def dismiss_errors(self) -> None:
        """Remove all error notifications."""
        for notification in [notification for notification in self.visible if notification.is_error]:
            self.remove_notification(notification)

    def focus_newest(self) -> None:
        """Focus the newest notification's first button, and record the previous focus."""
        self._previous_focus = self.host_widget.window().focusWidget()
        self.visible[-1].buttons[0].setFocus(Qt.FocusReason.TabFocusReason)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._update_layout()
        return False

    def _show_warning(self, text: str) -> None:
        self.add_notification(text)

    def _update_layout(self) -> None:
        """Stack the notifications downwards from the top bar's empty area, newest first."""
        left, top = self._menu_bar.geometry().right() + GAP, 2
        available_width = max(self.host_widget.width() - left - get_theme().scale_px(_PAGE_SWITCH_WIDTH), _MIN_WIDTH)
        for notification in reversed(self.visible):
            width = min(notification.compute_unwrapped_width(), available_width, get_theme().scale_px(_MAX_WIDTH))
            height = notification.heightForWidth(width)
            notification.setGeometry(left + (available_width - width) // 2, top, width, height)
            notification.raise_()
            top += height + GAP // 2
        self.changed.emit()
