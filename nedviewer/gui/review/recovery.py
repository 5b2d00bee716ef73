"""Recovery of unsaved drafts and of workspaces from interrupted sessions."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject

from nedviewer.gui.model.formatting import format_story_count
from nedviewer.gui.review.storage import WorkspaceStorage, confirm_destructive_action
from nedviewer.gui.services.context import FeatureContext
from nedviewer.gui.services.notices import Notification
from nedviewer.gui.widgets.buttons import escape_mnemonics
from nedviewer.workspace.drafts import Draft, discard_draft, find_abandoned_drafts
from nedviewer.workspace.locking import pop_interrupted_paths


class DraftRecovery(QObject):
    """Offers the newest abandoned draft in a notification, and lists all drafts in the File menu."""

    def __init__(self, context: FeatureContext, storage: WorkspaceStorage) -> None:
        super().__init__(context)
        self._context = context
        self._storage = storage
        self._offered_drafts: set[Draft] = set()
        self._notification: Notification | None = None
        self._menu = context.commands.add_submenu("File", "Restore unsaved work", group=10)
        self._menu.aboutToShow.connect(self._populate_menu)
        context.started.connect(self._find_drafts)
        context.started.connect(
            lambda: context.jobs.start(lambda _: pop_interrupted_paths(), self._offer_interrupted_files)
        )
        storage.workspace_closed.connect(self._find_drafts)

    def _find_drafts(self) -> None:
        self._context.jobs.start(lambda _: find_abandoned_drafts(), self._offer_newest_draft)

    def _offer_newest_draft(self, drafts: list[Draft]) -> None:
        new_drafts = [draft for draft in drafts if draft not in self._offered_drafts]
        self._offered_drafts = set(drafts)
        if not new_drafts:
            return
        draft = next((candidate for candidate in new_drafts if not candidate.error_message), new_drafts[0])
        if self._notification:
            self._context.notifications.remove_notification(self._notification)
        discard_action = "Discard…", partial(self._discard_draft, draft)
        if draft.error_message:
            self._notification = self._context.show_notification(
                f"Unsaved work cannot be restored. {draft.error_message}.", discard_action
            )
        else:
            overflow_text = f" The File menu has {len(drafts) - 1:,} more." if len(drafts) > 1 else ""
            restore_action = "Restore", partial(self._storage.open_workspace, draft.path)
            self._notification = self._context.show_notification(
                f"Unsaved work on {_format_draft(draft)}.{overflow_text}", restore_action, discard_action
            )

    def _offer_interrupted_files(self, paths: list[Path]) -> None:
        for path in paths:
            autosave = self._storage.autosave
            if not (autosave and autosave.origin_path and autosave.origin_path.resolve() == path):
                text = f"nedviewer stopped while {path.name} was open. Your work is in that file."
                self._context.show_notification(text, ("Reopen", partial(self._storage.open_workspace, path)))

    def _discard_draft(self, draft: Draft) -> None:
        if confirm_destructive_action(
            self._context.root_widget,
            f"Discard the work on {_format_draft(draft)}?",
            "This cannot be undone.",
            "Discard",
        ):
            self._context.jobs.start(lambda _: discard_draft(draft), lambda _: self._offer_remaining_drafts())

    def _offer_remaining_drafts(self) -> None:
        self._offered_drafts.clear()
        self._find_drafts()

    def _populate_menu(self) -> None:
        self._menu.clear()
        for draft in find_abandoned_drafts():
            self._menu.addAction(
                escape_mnemonics(_format_draft(draft)), partial(self._storage.open_workspace, draft.path)
            )
        if self._menu.isEmpty():
            self._menu.addAction("There is none").setEnabled(False)


def _format_draft(draft: Draft) -> str:
    timestamp = f"{draft.modified_time.day} {draft.modified_time:%b, %H:%M}"
    if draft.error_message:
        return f"{draft.name} ({timestamp})"
    story_count_text = format_story_count(draft.story_count)
    return f"{draft.name} ({draft.reviewed_count:,} of {story_count_text} reviewed, {timestamp})"
