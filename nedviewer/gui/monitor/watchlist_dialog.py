"""The watchlist editor."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QDialog, QListWidget, QListWidgetItem, QPlainTextEdit

from nedviewer.gui.monitor.desktop import NOTIFICATIONS_KEY
from nedviewer.gui.services.context import FeatureContext
from nedviewer.gui.widgets.buttons import create_button
from nedviewer.gui.widgets.labels import Label, set_accessible_name
from nedviewer.gui.widgets.layout import create_column, create_row
from nedviewer.gui.widgets.theme import get_theme
from nedviewer.monitor.watchlist import WATCHLIST


class WatchlistDialog(QDialog):
    """Edits the open workspace's watchlist, and whether this computer shows desktop notifications."""

    def __init__(self, context: FeatureContext) -> None:
        super().__init__(context.root_widget)
        self.setWindowTitle("Watchlist")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._context, workspace = context, context.state.workspace
        watchlist = workspace.get_part(WATCHLIST)
        self._terms_edit = _create_editor("Watched terms", watchlist.terms, "ferry strike\nevacuat*")
        self._sources_edit = _create_editor("Watched sources", watchlist.sources, "Verrin Wire")
        self._story_indices = [index for index in watchlist.story_indices if index < len(workspace.stream)]
        self._event_list = QListWidget()
        self._event_list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        set_accessible_name(self._event_list, "Watched events", "Untick an event to stop watching it")
        for story_index in self._story_indices:
            item = QListWidgetItem(workspace.stream.stories.get_headline(story_index), self._event_list)
            item.setCheckState(Qt.CheckState.Checked)
        self._event_list.setVisible(bool(self._story_indices))
        self._notify_box = QCheckBox("Send desktop notifications")
        self._notify_box.setChecked(bool(context.preferences.value(NOTIFICATIONS_KEY, True, bool)))
        save_button = create_button("Save", self.accept, "primary")
        self.setLayout(
            create_column(
                Label("Terms", "strong"),
                Label("A word or phrase on each line. A final * matches any ending.", "muted"),
                self._terms_edit,
                Label("Sources", "strong"),
                Label("A name on each line, as the story list shows it.", "muted"),
                self._sources_edit,
                Label("Events", "strong"),
                Label("Add one with Watch, on the Events page.", "muted"),
                self._event_list,
                create_row(self._notify_box, None, create_button("Cancel", self.reject), save_button),
                margin=18,
            )
        )
        save_button.setDefault(True)
        self.resize(get_theme().scale_px(520), get_theme().scale_px(460))
        self.accepted.connect(self._save_watchlist)
        context.state.stream_replaced.connect(self.reject)

    def _save_watchlist(self) -> None:
        state = self._context.state
        story_indices = [
            story_index
            for row, story_index in enumerate(self._story_indices)
            if self._event_list.item(row).checkState() is Qt.CheckState.Checked
        ]
        terms, sources = (edit.toPlainText().splitlines() for edit in (self._terms_edit, self._sources_edit))
        state.set_part(WATCHLIST, state.workspace.get_part(WATCHLIST).replace_entries(terms, sources, story_indices))
        self._context.preferences.setValue(NOTIFICATIONS_KEY, self._notify_box.isChecked())


def _create_editor(name: str, lines: tuple[str, ...], placeholder: str) -> QPlainTextEdit:
    editor = QPlainTextEdit(tabChangesFocus=True, placeholderText=placeholder)
    editor.setPlainText("\n".join(lines))
    set_accessible_name(editor, name)
    return editor
