"""The dialog that edits an ignore list."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QPlainTextEdit, QWidget

from nedviewer.gui.widgets.buttons import create_button
from nedviewer.gui.widgets.labels import Label
from nedviewer.gui.widgets.layout import create_column, create_row
from nedviewer.gui.widgets.theme import get_theme
from nedviewer.text.ignore_list import IgnoreList


class IgnoreListDialog(QDialog):
    """Edits `ignore_list`. The button labelled `accept_text` passes the edited list to `on_accept`."""

    def __init__(
        self, parent: QWidget, ignore_list: IgnoreList, accept_text: str, on_accept: Callable[[IgnoreList], object]
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Ignored terms and passages")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.text_edit = QPlainTextEdit(ignore_list.to_text(), tabChangesFocus=True)
        self.text_edit.setAccessibleName("Ignored terms and passages")
        hint = Label("One on each line. Each matches whole words, in any letter case and spacing.", "muted", wrap=True)
        buttons = create_row(
            None, create_button("Cancel", self.reject), create_button(accept_text, self.accept, "primary")
        )
        self.setLayout(create_column(hint, self.text_edit, buttons, margin=16, stretch=self.text_edit))
        self.resize(get_theme().scale_px(640), get_theme().scale_px(360))
        self.accepted.connect(lambda: on_accept(IgnoreList().with_entries(self.text_edit.toPlainText().splitlines())))
