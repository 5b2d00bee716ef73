"""A container that displays its content or a placeholder."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QStackedWidget, QWidget

from nedviewer.gui.widgets.labels import Label
from nedviewer.gui.widgets.layout import create_column, create_row, wrap_in_widget


class PlaceholderStack(QStackedWidget):
    """Displays `content`, or a placeholder of `title`, `hint` and `buttons`.

    It starts as the placeholder given a `title`.
    """

    def __init__(self, content: QWidget, title: str = "", hint: str = "", *buttons: QWidget) -> None:
        super().__init__()
        self.content = content
        self.title = Label(role="strong", wrap=True)
        self.hint = Label(role="muted", wrap=True)
        for label in (self.title, self.hint):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        placeholder_layout = create_column(
            None, self.title, self.hint, create_row(None, *buttons, None), None, spacing=6, margin=12
        )
        self.addWidget(content)
        self.addWidget(wrap_in_widget(placeholder_layout))
        if title:
            self.show_placeholder(title, hint)

    @property
    def is_empty(self) -> bool:
        return self.currentWidget() is not self.content

    def show_placeholder(self, title: str, hint: str = "") -> None:
        """Display the placeholder with `title` and `hint`."""
        self.title.setText(title)
        self.hint.setText(hint)
        self.setCurrentIndex(1)

    def show_content(self) -> None:
        """Display the content."""
        self.setCurrentIndex(0)

    def hasHeightForWidth(self) -> bool:
        return False  # Wrapped text must not increase the parent's height.
