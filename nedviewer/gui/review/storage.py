"""Opening, saving and autosaving the window's workspace, and displaying its save status."""

import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QMessageBox, QWidget

from nedviewer.gui.model.formatting import format_story_count
from nedviewer.gui.services.context import FeatureContext
from nedviewer.gui.services.notices import Notification
from nedviewer.gui.widgets.buttons import create_button
from nedviewer.gui.widgets.labels import Label, format_tooltip, set_role
from nedviewer.gui.widgets.layout import create_row
from nedviewer.support.progress import Progress
from nedviewer.workspace.autosave import AutosaveService
from nedviewer.workspace.database import SUFFIX

_MAX_NAME_LENGTH = 32


def confirm_destructive_action(parent: QWidget, heading: str, detail: str, confirm_text: str) -> bool:
    """Return whether the user clicks `confirm_text` in a warning dialog over `parent`.

    The dialog displays `heading` and `detail`. Enter and Escape both cancel.
    """
    message_box = QMessageBox(QMessageBox.Icon.Warning, "nedviewer", f"{heading}\n\n{detail}", parent=parent)
    message_box.setTextFormat(Qt.TextFormat.PlainText)
    confirm_button = message_box.addButton(confirm_text, QMessageBox.ButtonRole.DestructiveRole)
    message_box.setDefaultButton(message_box.addButton(QMessageBox.StandardButton.Cancel))
    message_box.exec()
    message_box.deleteLater()
    return message_box.clickedButton() is confirm_button


class WorkspaceStorage(QObject):
    """Owns the `AutosaveService` of the open workspace, and forwards state changes to it."""

    changed = Signal()  # the workspace's path or save status
    workspace_closed = Signal()  # the workspace was replaced by another
    _write_attempted = Signal()

    def __init__(self, context: FeatureContext) -> None:
        super().__init__(context)
        self.autosave: AutosaveService | None = None
        self._context, state = context, context.state
        self._pending_autosaves: list[AutosaveService] = []
        self._save_lock = threading.Lock()
        self._last_status: object = None
        self._warning: Notification | None = None
        self._write_attempted.connect(self._update_status, Qt.ConnectionType.QueuedConnection)
        self._write_attempted.connect(self._append_incoming_stories, Qt.ConnectionType.QueuedConnection)
        context.files.workspace_file = self
        state.stream_replaced.connect(self._replace_autosave)
        state.review_changed.connect(self._save_immediately)
        state.workspace_changed.connect(self._schedule_save)
        context.jobs.changed.connect(self._close_cancelled_autosaves)
        context.protected_files.append(lambda: self.autosave.origin_path if self.autosave else None)
        context.closed.connect(self._close_autosaves)

    @property
    def path(self) -> Path | None:
        """The user's file that changes are written to, or None if the workspace is not saved."""
        return self.autosave.path if self.autosave else None

    def open_workspace(self, path: Path) -> None:
        """Open the workspace or draft at `path` in a worker, unless it is already open."""
        if self.autosave and self.autosave.path and self.autosave.path.resolve() == path.resolve():
            self._context.show_notification(f"{path.name} is already open.")
        else:
            self._context.open_executor.submit(partial(self._open_autosave, path), self._show_workspace)

    def save_workspace(self) -> None:
        """Save to the workspace's path, or prompt for one if it has none."""
        if self.autosave and self.autosave.path:
            self._save_to(self.autosave, self.autosave.path)
        else:
            self.save_as()

    def save_as(self, *, on_saved: Callable[[Path], object] = lambda _: None) -> None:
        """Prompt for a path, save the workspace there, and then call `on_saved` with it."""
        assert self.autosave is not None
        workspace = self.autosave.workspace
        source_path = self.autosave.origin_path or workspace.source_path
        name = (source_path.name.removesuffix(".gz").rsplit(".", 1)[0] if source_path else "") or "review"
        file_filter = f"Workspace (*{SUFFIX})"
        if path := self._context.files.choose_output_path("Save the workspace", name + SUFFIX, file_filter):
            self._save_to(self.autosave, path, on_saved)

    def confirm_close(self) -> bool:
        """Return whether the workspace may close. The user is prompted only if changes could not be written."""
        with self._save_lock:  # Wait for a save in progress.
            autosave = self.autosave
        if autosave is None or not (autosave.last_error and autosave.has_unwritten_work):
            return True
        detail = f"{autosave.last_error}.\n\nFile > Save as can put them somewhere else."
        return confirm_destructive_action(
            self._context.root_widget, "Your latest changes are not on disk.", detail, "Lose them"
        )

    def _open_autosave(self, path: Path, progress: Progress) -> AutosaveService:
        autosave = AutosaveService.open(path, progress)
        self._pending_autosaves.append(autosave)
        return autosave

    def _show_workspace(self, autosave: AutosaveService) -> None:
        self._pending_autosaves.remove(autosave)  # A close check's dialog runs the event loop, which would close it.
        if not self._context.confirm_close():
            autosave.close()
            return
        self._pending_autosaves.append(autosave)
        self._context.show_workspace(autosave.workspace)
        if autosave.origin_path:
            self._context.files.add_recent_path(autosave.origin_path)

    def _close_cancelled_autosaves(self) -> None:
        """Close any workspace that was opened by a job whose result was then cancelled."""
        while self._pending_autosaves and not self._context.open_executor.is_busy:
            self._pending_autosaves.pop().close()

    def _replace_autosave(self) -> None:
        previous, workspace = self.autosave, self._context.state.workspace
        if previous and (previous.path or previous.has_unsaved_work):
            previous.close()
        elif previous:  # Nothing is left to write, and deleting a large draft is slow.
            self._context.jobs.start(lambda _: previous.close())
        if self._pending_autosaves and self._pending_autosaves[-1].is_continuation(workspace):
            self.autosave = self._pending_autosaves.pop()
            self.autosave.schedule_save(workspace)
        else:
            self.autosave = AutosaveService(workspace)
        self.autosave.start(self._write_attempted.emit)
        self._update_status()
        if previous:
            self.workspace_closed.emit()

    def _schedule_save(self) -> None:
        # An earlier `stream_replaced` handler may change the new workspace. `_replace_autosave` then saves it.
        if self.autosave and self.autosave.is_continuation(self._context.state.workspace):
            self.autosave.schedule_save(self._context.state.workspace)

    def _save_immediately(self) -> None:
        if self.autosave and self.autosave.is_continuation(self._context.state.workspace):
            self.autosave.commit_review(self._context.state.workspace)
            self._update_status()

    def _append_incoming_stories(self) -> None:
        """Show the stories that `nedviewer update` has added to the open file."""
        if self.autosave and len(new_stream := self.autosave.pop_incoming_stories()):
            self._context.state.extend_stream(new_stream)
            message = f"An update added {format_story_count(len(new_stream))}."
            self._context.show_notification(message).schedule_dismissal()

    def _save_to(
        self, autosave: AutosaveService, path: Path, on_saved: Callable[[Path], object] = lambda _: None
    ) -> None:
        def write_workspace(progress: Progress) -> None:
            try:
                autosave.save(path, progress)
            finally:
                self._save_lock.release()

        self._save_lock.acquire()  # Waits for any earlier save.
        self._context.jobs.start(write_workspace, lambda _: self._on_saved(path, on_saved), label=f"Saving {path.name}")

    def _on_saved(self, path: Path, on_saved: Callable[[Path], object]) -> None:
        self._context.files.add_recent_path(path)
        self._context.show_notification(f"Saved in {path}. Every change goes there as you make it.")
        self._update_status()
        on_saved(path)

    def _update_status(self) -> None:
        autosave = self.autosave
        if autosave is None:
            return
        warning_message = ""
        if autosave.last_error and autosave.has_unwritten_work:
            warning_message = f"{autosave.last_error}. Your latest changes are only in this window: use File > Save as."
        elif autosave.detach_reason:
            warning_message = f"{autosave.detach_reason}. You are working on a copy, which File > Save as can keep."
        if warning_message != (self._warning.text if self._warning else ""):
            if self._warning:
                self._context.notifications.remove_notification(self._warning)
            self._warning = (
                self._context.notifications.add_notification(warning_message, is_error=True)
                if warning_message
                else None
            )
        status = autosave.path, autosave.has_unsaved_work, warning_message
        if status != self._last_status:
            self._last_status = status
            self.changed.emit()

    def _close_autosaves(self) -> None:
        for autosave in [*self._pending_autosaves, self.autosave]:
            if autosave:
                autosave.close()
        self._pending_autosaves, self.autosave = [], None


class SaveStatus(QWidget):
    """Displays the path or save error of `storage` in the top bar."""

    def __init__(self, storage: WorkspaceStorage) -> None:
        super().__init__()
        self._storage = storage
        self._label = Label(role="muted")
        self._save_button = create_button(
            "Save as…", storage.save_as, "link", "Keep the stories, runs and review in one file."
        )
        self.setLayout(create_row(self._label, self._save_button, spacing=6))
        storage.changed.connect(self._update_label)
        self._update_label()

    def _update_label(self) -> None:
        autosave, text, tooltip = self._storage.autosave, "", ""
        is_failing = bool(autosave and autosave.last_error and autosave.has_unwritten_work)
        if autosave and is_failing:
            text, tooltip = "Changes are not on disk", autosave.last_error
        elif autosave and autosave.path:
            name = autosave.path.name
            text = f"Saved in {name if len(name) <= _MAX_NAME_LENGTH else name[:_MAX_NAME_LENGTH] + '…'}"
            tooltip = f"Every change goes to {autosave.path} as you make it."
        elif autosave and autosave.detach_reason:
            text, tooltip = "Working on a copy", autosave.detach_reason
        elif autosave and autosave.has_unsaved_work:
            text, tooltip = "Kept as a draft", "If the window closes or crashes, the next launch offers it back."
        self._label.setText(text)
        self._label.setToolTip(format_tooltip(tooltip))
        set_role(self._label, "error" if is_failing else "muted")
        self._save_button.setVisible(is_failing or bool(autosave and text and not autosave.path))
