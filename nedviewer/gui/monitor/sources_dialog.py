"""The list of the workspace's sources."""

import time
from collections.abc import Callable

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QDialog

from nedviewer.gui.model.formatting import format_duration
from nedviewer.gui.monitor.consent import SourceConsent
from nedviewer.gui.monitor.follower import Follower
from nedviewer.gui.services.context import FeatureContext
from nedviewer.gui.widgets.buttons import create_button
from nedviewer.gui.widgets.labels import Label, set_accessible_name, set_role
from nedviewer.gui.widgets.layout import create_card, create_column, create_row
from nedviewer.gui.widgets.refresh import DeferredUpdate
from nedviewer.gui.widgets.table import ItemTable, TableColumn
from nedviewer.gui.widgets.theme import get_theme
from nedviewer.monitor.opml import read_opml, write_opml
from nedviewer.monitor.sources import SOURCES, format_location, format_state
from nedviewer.readers.live.multiplexer import format_stream_name
from nedviewer.readers.live.status import SourceStatus
from nedviewer.support.errors import InputError
from nedviewer.support.files import validate_output_path

_OPML_FILTER = "OPML (*.opml *.xml)"
_PRIVACY_NOTE = "Only a feed's host is shown, since its path may hold a token. The workspace file holds the whole URL."


class SourcesDialog(QDialog):
    """Displays and edits the sources of `follower`. Its Add button calls `prompt_for_source`."""

    def __init__(
        self,
        context: FeatureContext,
        follower: Follower,
        consent: SourceConsent,
        prompt_for_source: Callable[[], object],
    ) -> None:
        super().__init__(context.root_widget)
        self.setWindowTitle("Sources")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._context, self._follower, self._consent = context, follower, consent
        self._sources, self._statuses = follower.sources, follower.statuses
        self._locations = self._sources.locations
        columns = [
            TableColumn("Source", self._format_title, 150),
            TableColumn("Address", lambda row: format_location(self._locations[row]), 180, muted=True),
            TableColumn("State", self._format_state, 90),
            TableColumn("Last story", self._format_last_story),
            TableColumn("Last error", self._format_last_error),
        ]
        self.table = ItemTable("Saved sources", columns, "Add a feed or a growing file, or import an OPML list.")
        self.table.is_highlighted = lambda row: bool(self._get_status(row).failure_count)
        self.table.item_selected.connect(self._show_sources)
        self._remove_button = create_button("Remove", self._remove_source, tooltip="Its stories stay in the workspace")
        self._retry_button = create_button("Poll now", self._retry_source, tooltip="Also after an error or a 410")
        self._export_button = create_button("Export OPML…", self._export_opml)
        self._pause_button = create_button("Pause", self._toggle_following, "primary")
        self._private_box = QCheckBox("with private feeds")
        set_accessible_name(self._private_box, "Export private feeds", "Include URLs that may hold a password or token")
        self._message_label = Label(_PRIVACY_NOTE, "muted", wrap=True)
        buttons = create_row(
            create_button("Add…", prompt_for_source),
            self._remove_button,
            self._retry_button,
            None,
            create_button("Import OPML…", self._import_opml),
            self._export_button,
            self._private_box,
            None,
            self._pause_button,
            create_button("Close", self.reject),
        )
        card = create_card(self.table)
        self.setLayout(create_column(card, self._message_label, buttons, spacing=12, margin=18, stretch=card))
        self.resize(get_theme().scale_px(1040), get_theme().scale_px(440))
        DeferredUpdate(self, self._show_sources, follower.changed, context.state.part_changed)
        self._show_sources()

    def _get_status(self, row: int) -> SourceStatus:
        return self._statuses.get(self._locations[row], SourceStatus())

    def _format_title(self, row: int) -> str:
        location = self._locations[row]
        return self._sources.get_title(location, self._statuses) or format_stream_name([location])

    def _format_state(self, row: int) -> str:
        status = self._get_status(row)
        is_followed = self._locations[row] in self._follower.followed_locations
        return format_state(status) if is_followed or status.failure_count else "Paused"

    def _format_last_story(self, row: int) -> str:
        status = self._get_status(row)
        return _format_with_age(status.last_story_headline, status.last_story_time)

    def _format_last_error(self, row: int) -> str:
        status = self._get_status(row)
        message = status.last_error.removeprefix(f"{format_location(self._locations[row])}: ")
        return _format_with_age(message, status.last_error_time)

    def _show_sources(self) -> None:
        self._sources, self._statuses = self._follower.sources, self._follower.statuses
        if self._locations != self._sources.locations:
            self._locations, self.table.current_item = self._sources.locations, None
        self.table.set_items(np.arange(len(self._locations)))
        for button in (self._remove_button, self._retry_button):
            button.setEnabled(self.table.current_item is not None)
        for widget in (self._export_button, self._private_box, self._pause_button):
            widget.setEnabled(bool(self._locations))
        self._pause_button.setText("Pause" if self._follower.followed_locations else "Follow all")
        self._pause_button.setAccessibleName(self._pause_button.text())

    def _toggle_following(self) -> None:
        if self._follower.followed_locations:
            self._follower.stop_following()
        else:
            self._follower.resume_sources(self._locations)

    def _remove_source(self) -> None:
        if (row := self.table.current_item) is not None:
            self._follower.remove_source(self._locations[row])

    def _retry_source(self) -> None:
        if (row := self.table.current_item) is not None:
            self._follower.retry_sources([self._locations[row]])

    def _import_opml(self) -> None:
        if not (path := self._context.files.choose_file("Import feeds", _OPML_FILTER)):
            return
        try:
            titles, summary = read_opml(path)
        except InputError as error:
            self._show_message(str(error), "error")
            return
        follower, state = self._follower, self._context.state
        self._show_message(summary)
        if follower.can_append and not follower.is_new_stream:
            state.set_part(SOURCES, follower.sources.add_sources(titles))
            follower.changed.emit()
            self._consent.prompt_for_sources(summary)
        else:
            poll_seconds = follower.sources.poll_seconds
            action = "Follow", lambda: follower.follow_sources(titles, False, poll_seconds)
            self._context.show_notification(f"{summary} Follow them in a new stream?", action)

    def _export_opml(self) -> None:
        if path := self._context.files.choose_output_path("Export the feeds", "sources.opml", _OPML_FILTER):
            try:
                validate_output_path(path, *self._context.get_files_in_use())
                include_private = self._private_box.isChecked()
                self._show_message(write_opml(path, self._sources, self._statuses, include_private=include_private))
            except InputError as error:
                self._show_message(str(error), "error")

    def _show_message(self, text: str, role: str = "") -> None:
        self._message_label.setText(text)
        set_role(self._message_label, role)


def _format_with_age(text: str, event_time: float) -> str:
    age_seconds = time.time() - event_time
    return text and f"{'Just now' if age_seconds < 60 else f'{format_duration(age_seconds)} ago'} · {text}"
