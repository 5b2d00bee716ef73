"""Desktop notifications."""

import shutil
from collections.abc import Callable

from PySide6.QtCore import QObject, QProcess
from PySide6.QtWidgets import QApplication, QSystemTrayIcon

from nedviewer.gui.services.context import FeatureContext
from nedviewer.gui.widgets.theme import get_theme

NOTIFICATIONS_KEY = "desktop_notifications"
_MAX_TITLE_LENGTH = 160
# A title is plain text by the freedesktop specification, but some servers render it as markup anyway.
_ANGLE_BRACKETS = str.maketrans("<>", "‹›")


class DesktopNotifier(QObject):
    """Uses the system tray, or else `notify-send`, or else a notification in the window."""

    def __init__(self, context: FeatureContext) -> None:
        super().__init__(context)
        self._context = context
        self._tray_icon: QSystemTrayIcon | None = None
        self._on_click: Callable[[], object] = lambda: None

    def send_notification(self, title: str, body: str, on_click: Callable[[], object]) -> None:
        """Display `title`, which may be story text, and `body`, which must not be. A click calls `on_click`."""
        if not self._context.preferences.value(NOTIFICATIONS_KEY, True, bool):
            return
        title = " ".join(title.replace("\0", " ").split())[:_MAX_TITLE_LENGTH] or "Untitled"
        if QSystemTrayIcon.isSystemTrayAvailable() and QSystemTrayIcon.supportsMessages():
            self._on_click = on_click
            self._ensure_tray_icon().showMessage(
                title.translate(_ANGLE_BRACKETS), body, get_theme().get_icon("nedviewer")
            )
        elif QApplication.platformName() in ("xcb", "wayland") and (program := shutil.which("notify-send")):
            QProcess.startDetached(program, ["--app-name=nedviewer", "--", title.translate(_ANGLE_BRACKETS), body])
        else:
            self._context.show_notification(f"{body}: {title}", ("Show", on_click)).schedule_dismissal()
            QApplication.alert(self._context.root_widget.window())

    def _ensure_tray_icon(self) -> QSystemTrayIcon:
        if self._tray_icon is None:
            self._tray_icon = QSystemTrayIcon(get_theme().get_icon("nedviewer"), self)
            self._tray_icon.setToolTip("nedviewer")
            self._tray_icon.messageClicked.connect(self._on_message_clicked)
            self._tray_icon.activated.connect(self._activate_window)
            self._context.closing.connect(self._tray_icon.hide)
            self._tray_icon.show()
        return self._tray_icon

    def _activate_window(self) -> None:
        window = self._context.root_widget.window()
        if window.isMinimized():
            window.showNormal()
        window.raise_()
        window.activateWindow()

    def _on_message_clicked(self) -> None:
        self._activate_window()
        self._on_click()
