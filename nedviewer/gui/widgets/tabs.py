"""Tabs and pages whose content is created on first display."""

from collections.abc import Callable

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QTabWidget, QWidget

from nedviewer.gui.widgets.labels import format_tooltip
from nedviewer.gui.widgets.layout import create_column

type WidgetFactory = Callable[[], QWidget]


class LazyWidget(QWidget):
    """A container that calls `factory` to create its content on first display."""

    def __init__(self, factory: WidgetFactory) -> None:
        super().__init__()
        self._factory = factory
        self._content: QWidget | None = None
        self._content_layout = create_column()
        self.setLayout(self._content_layout)

    def ensure_content(self) -> QWidget:
        """Return the content widget, creating it if needed."""
        if self._content is None:
            self._content = self._factory()
            self._content_layout.addWidget(self._content)
            self._content.show()
        return self._content

    def showEvent(self, event: QShowEvent) -> None:
        self.ensure_content()


class LazyTabWidget(QTabWidget):
    """A tab widget of `LazyWidget` pages. `name` is its accessible name."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.pages: dict[str, LazyWidget] = {}
        self.setAccessibleName(name)
        self.tabBar().setAccessibleName(name)

    def add_lazy_tab(self, title: str, factory: WidgetFactory, tooltip: str = "") -> None:
        """Append a tab with `title` and `tooltip`, whose content `factory` creates."""
        self.pages[title] = LazyWidget(factory)
        self.setTabToolTip(self.addTab(self.pages[title], title), format_tooltip(tooltip))

    def hasHeightForWidth(self) -> bool:
        return False  # Wrapped text in one tab must not increase the tab widget's height.
