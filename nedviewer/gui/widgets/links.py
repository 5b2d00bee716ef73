"""Opening a story's link in the user's browser."""

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QToolButton

from nedviewer.gui.widgets.labels import set_accessible_name
from nedviewer.gui.widgets.theme import get_theme
from nedviewer.stream.stream import is_web_url

_MAX_TOOLTIP_URL_LENGTH = 300


def open_web_url(url: str) -> None:
    """Open `url` in the browser if it is http or https. Another scheme could start any program, so it is ignored."""
    if is_web_url(url):
        QDesktopServices.openUrl(QUrl(url))


class LinkButton(QToolButton):
    """An icon that opens a URL. It is hidden unless the URL is http or https."""

    def __init__(self) -> None:
        super().__init__()
        self._url = ""
        self.setIcon(get_theme().get_icon("link"))
        self.clicked.connect(self._open_url)
        self.hide()

    def set_url(self, url: str) -> None:
        """Set the `url` that a click opens."""
        self._url = url
        set_accessible_name(self, "Open the link", f"Open in your browser:\n{url[:_MAX_TOOLTIP_URL_LENGTH]}")
        self.setVisible(is_web_url(url))

    def _open_url(self) -> None:
        open_web_url(self._url)
