"""Persistent window settings."""

from typing import cast

from PySide6.QtCore import QByteArray, QObject, QSettings, QSize
from PySide6.QtWidgets import QSplitter, QWidget

from nedviewer.support.files import get_data_directory

FORMAT_VERSION = 1
# This fits 1920 × 1080 at 200%. It overrides the panels' larger minimum sizes.
_MIN_WINDOW_SIZE = QSize(900, 470)
_DEFAULT_WINDOW_SIZE = QSize(1600, 1000)
_FRAME_ESTIMATE = QSize(8, 40)  # The frame's true size is unknown until the window is shown.


class Preferences(QSettings):
    """The settings in window.ini, in the user's data directory."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(str(get_data_directory() / "window.ini"), QSettings.Format.IniFormat, parent)
        self.setValue("format", FORMAT_VERSION)

    def restore_layout(self, window: QWidget) -> None:
        """Restore the geometry and splitters of `window`, or apply the default size."""
        window.setMinimumSize(_MIN_WINDOW_SIZE)
        if not window.restoreGeometry(self._read_bytes("layout/window")):
            window.resize(_DEFAULT_WINDOW_SIZE.boundedTo(window.screen().availableSize() - _FRAME_ESTIMATE))
        self.restore_splitters(window)

    def restore_splitters(self, page: QWidget) -> None:
        """Restore the sizes of the splitters in `page`, once per splitter."""
        for splitter in page.findChildren(QSplitter):
            if not splitter.property("restored"):
                splitter.setProperty("restored", True)
                splitter.restoreState(self._read_bytes(f"layout/{splitter.objectName()}"))

    def store_layout(self, window: QWidget) -> None:
        """Store the geometry of `window` and the sizes of its named splitters."""
        self.setValue("layout/window", window.saveGeometry())
        for splitter in window.findChildren(QSplitter):
            if splitter.objectName():
                self.setValue(f"layout/{splitter.objectName()}", splitter.saveState())
        self.sync()

    def _read_bytes(self, key: str) -> QByteArray:
        return cast(QByteArray, self.value(key, QByteArray(), QByteArray))
