"""The dialog that adds live sources."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QPlainTextEdit

from nedviewer.gui.monitor.follower import Follower
from nedviewer.gui.services.context import FeatureContext
from nedviewer.gui.widgets.buttons import SegmentedControl, create_button
from nedviewer.gui.widgets.inputs import NumberSpinBox
from nedviewer.gui.widgets.labels import Label, set_accessible_name
from nedviewer.gui.widgets.layout import create_column, create_row
from nedviewer.gui.widgets.theme import get_theme
from nedviewer.readers.live.urls import is_url
from nedviewer.support.errors import InputError


class FollowDialog(QDialog):
    """Passes its sources, initially `locations`, to `follower`. `append` preselects the open stream."""

    def __init__(self, context: FeatureContext, follower: Follower, locations: list[str], append: bool) -> None:
        super().__init__(context.root_widget)
        self.setWindowTitle("Follow live")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._files, self._follower = context.files, follower
        self._error_label = Label(role="error", wrap=True)
        self._error_label.hide()
        self._sources_edit = QPlainTextEdit("\n".join(locations), tabChangesFocus=True)
        self._sources_edit.setPlaceholderText("https://example.org/news.rss")
        set_accessible_name(self._sources_edit, "Sources")
        self._sources_edit.textChanged.connect(self._update_controls)
        self.poll_spin_box = NumberSpinBox("Seconds between requests", 1, 86_400)
        self.poll_spin_box.setValue(follower.sources.poll_seconds)
        self.append_control = SegmentedControl("Where the stories go", {False: "A new stream", True: "The open stream"})
        self.append_control.buttons[True].setEnabled(follower.can_append)
        self.append_control.set_value(append)
        self._follow_button = create_button("Follow", self._follow_sources, "primary")
        self.setLayout(
            create_column(
                Label("RSS or Atom addresses, or a growing JSON Lines or CSV file, one to a line", "strong"),
                self._sources_edit,
                self._error_label,
                create_row(
                    create_button("Choose a file…", self._choose_file),
                    None,
                    Label("Ask feeds every"),
                    self.poll_spin_box,
                    Label("s"),
                ),
                create_row(Label("Put the stories in"), self.append_control, None),
                create_row(None, create_button("Cancel", self.reject), self._follow_button),
                spacing=12,
                margin=18,
            )
        )
        self._follow_button.setDefault(True)
        self.resize(get_theme().scale_px(580), get_theme().scale_px(300))
        self._update_controls()

    @property
    def source_names(self) -> list[str]:
        lines = (line.strip().strip('"') for line in self._sources_edit.toPlainText().splitlines())
        return [line for line in lines if line]

    def _follow_sources(self) -> None:
        try:
            titles = dict.fromkeys(self.source_names, "")
            self._follower.follow_sources(titles, self.append_control.value, self.poll_spin_box.value())
        except InputError as error:
            self._error_label.setText(str(error))
            self._error_label.show()
        else:
            self.accept()

    def _choose_file(self) -> None:
        if path := self._files.choose_file("Follow a file", "JSON Lines or CSV (*)"):
            urls = [name for name in self.source_names if is_url(name)]
            self._sources_edit.setPlainText("\n".join([*urls, str(path)]))

    def _update_controls(self) -> None:
        self._follow_button.setEnabled(bool(self.source_names))
        self.poll_spin_box.setEnabled(any(map(is_url, self.source_names)))
