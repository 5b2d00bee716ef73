"""Constrains windows and dialogs, with their frames, to the screen."""

from PySide6.QtCore import QTimer
from PySide6.QtGui import QWindow


def keep_on_screen(window: QWindow | None) -> None:
    """Fit a new `window` to its screen now, and whenever its content forces it to grow.

    Connect it to `focusWindowChanged`: the frame's size is known only once the window manager shows it.
    """
    if window is None or window.property("fitted"):
        return
    window.setProperty("fitted", True)
    _fit_to_screen(window)

    def refit_if_grown(height: int) -> None:
        if height == window.minimumHeight():  # Otherwise the user chose the height.
            QTimer.singleShot(0, window, lambda: _fit_to_screen(window))

    window.heightChanged.connect(refit_if_grown)


def _fit_to_screen(window: QWindow) -> None:
    available, frame = window.screen().availableGeometry(), window.frameGeometry()
    if window.visibility() != QWindow.Visibility.Windowed or available.contains(frame):
        return
    frame.setSize(frame.size().boundedTo(available.size()))
    frame.moveLeft(max(available.left(), min(frame.left(), available.right() + 1 - frame.width())))
    frame.moveTop(max(available.top(), min(frame.top(), available.bottom() + 1 - frame.height())))
    window.setGeometry(frame.marginsRemoved(window.frameMargins()))
