"""The services and extension points of pages and features, which have no access to the main window."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal, Protocol

import numpy as np
from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QMenuBar, QWidget

from nedviewer.evaluation.difference import ComparisonSnapshot
from nedviewer.gui.model.detected_events import DetectedEventsModel
from nedviewer.gui.model.event_marks import EventMarksModel
from nedviewer.gui.model.jobs import JobManager, LatestOnlyExecutor
from nedviewer.gui.model.listing import StorySubset
from nedviewer.gui.model.runner import RunController, RunError
from nedviewer.gui.model.state import AppState
from nedviewer.gui.services import failures
from nedviewer.gui.services.commands import INSPECT_PAGE, CommandRegistry
from nedviewer.gui.services.files import FileService
from nedviewer.gui.services.notices import Notification, NotificationAction, NotificationManager
from nedviewer.gui.services.preferences import Preferences
from nedviewer.gui.widgets.refresh import flush_updates
from nedviewer.gui.widgets.tabs import LazyTabWidget, LazyWidget, WidgetFactory
from nedviewer.runs.settings import Settings
from nedviewer.stream.stream import Stream
from nedviewer.support.arrays import Ints
from nedviewer.support.concurrency import gui_priority
from nedviewer.workspace.workspace import Workspace

type TabArea = Literal["timeline", "curves", "story"]
type BarArea = Literal["status", "threshold", "story"]


class DetectorForm(Protocol):
    """The form that holds the next run's settings. `DetectorPanel` implements it."""

    def read_settings(self) -> Settings: ...
    def set_settings(self, settings: Settings) -> None: ...
    def start_run(self) -> None: ...


class FeatureContext(QObject):
    """The argument of each feature's `install`. Pages share the selection and the filters through `state`."""

    started = Signal()  # once per launch, after the window is shown and has started to open its file
    closing = Signal()  # before the jobs are cancelled
    closed = Signal()  # after the jobs have stopped
    workspace_opened = Signal()  # after every observer of the state has handled the new workspace
    page_added = Signal(str, str)  # the title and the shortcut
    page_changed = Signal(str)
    tab_shown = Signal(QWidget)
    story_list_focus_requested = Signal()
    detector_form: DetectorForm
    create_replay_bar: WidgetFactory

    def __init__(self, root_widget: QWidget, menu_bar: QMenuBar) -> None:
        super().__init__(root_widget)
        self.root_widget = root_widget
        """The ancestor of every page, and the parent for dialogs."""
        self.preferences = Preferences(self)
        self.jobs = JobManager(self)
        self.state = AppState(self.jobs, self)
        self.runner = RunController(self.state, self.jobs, self)
        self.events = DetectedEventsModel(self.state, self.jobs, self)
        self.marks = EventMarksModel(self.state, self.jobs, self)
        self.get_displayed_comparison: Callable[[], ComparisonSnapshot | None] = lambda: None
        """Returns the comparison that the Compare page displays, or None if it is not in view."""
        self.is_following = False
        """Whether live sources are being polled."""
        self.files = FileService(root_widget, self.preferences)
        self.commands = CommandRegistry(menu_bar, lambda: self.current_page)
        self.notifications = NotificationManager(root_widget, menu_bar)
        self.open_executor = LatestOnlyExecutor(self.jobs, "Opening")
        """Shared by all openers, so that the most recently requested file is the one displayed."""
        self.current_page = INSPECT_PAGE
        self.pages: dict[str, LazyWidget] = {}
        self.tab_areas: dict[TabArea, LazyTabWidget] = {}
        self.bar_areas: dict[BarArea, Callable[[QWidget], None]] = {}
        self.close_checks: list[Callable[[], bool]] = []
        """Called before the stream is replaced or the window closes. Returning False vetoes that."""
        self.protected_files: list[Callable[[], Path | None]] = []
        """Each returns a file that a feature has open, for `get_files_in_use`."""
        self.jobs.failed.connect(self.show_error)
        self.state.stream_replaced.connect(self.notifications.dismiss_errors)

    def add_page(self, title: str, factory: WidgetFactory, shortcut: str = "") -> None:
        """Add a page with `title`. `factory` is called on first display, so it should contain any slow imports.

        `shortcut` is a key of `SHORTCUTS`, by default that of the next numbered page.
        """
        self.pages[title] = LazyWidget(factory)
        self.page_added.emit(title, shortcut)

    def add_tab(self, area: TabArea, title: str, factory: WidgetFactory, tooltip: str = "") -> None:
        """Add a tab with `title` and `tooltip` to `area`, a key of `tab_areas`.

        `factory` is called on first display.
        """
        self.tab_areas[area].add_lazy_tab(title, factory, tooltip)

    def add_bar(self, area: BarArea, widget: QWidget) -> None:
        """Add `widget` to the top bar of every page ("status"), or to a row of the Inspect page."""
        self.bar_areas[area](widget)

    def show_page(self, title: str) -> QWidget:
        """Switch to the page `title`, and return its content widget."""
        self.current_page = title
        self.page_changed.emit(title)
        self.commands.update_actions()
        content = self.pages[title].ensure_content()
        self.preferences.restore_splitters(content)
        return content

    def show_tab(self, title: str) -> QWidget:
        """Switch to the tab `title` and its page, and return the tab's content widget."""
        tabs = next(tabs for tabs in self.tab_areas.values() if title in tabs.pages)
        self.show_page(next(name for name, page in self.pages.items() if page.isAncestorOf(tabs)))
        tabs.setCurrentWidget(tabs.pages[title])
        self.tab_shown.emit(tabs)
        return tabs.pages[title].ensure_content()

    def show_story(self, story_index: int) -> None:
        """Select `story_index` and switch to the Inspect page."""
        self.state.selection.select_story(story_index)
        self.show_page(INSPECT_PAGE)

    def show_stories(self, name: str, story_indices: Ints | Sequence[int]) -> None:
        """List `story_indices` in order under `name` on the Inspect page, and select the first."""
        self.state.listing.set_subset(StorySubset(name, np.asarray(story_indices, np.int64)))
        self.show_page(INSPECT_PAGE)
        if len(self.state.listing.story_indices):
            self.state.selection.select_story(int(self.state.listing.story_indices[0]))

    def show_stream(self, stream: Stream, path: Path | None = None) -> bool:
        """Open `stream`, read from `path`, and run the selected detector. Return False if a close check vetoed it."""
        if not self.confirm_close():
            return False
        self.show_workspace(Workspace.from_stream(stream, path))
        if path:
            self.files.add_recent_path(path)
        return True

    def show_workspace(self, workspace: Workspace) -> None:
        """Open `workspace`, and resume its current run or start a new one. Call `confirm_close` first."""
        gui_priority.acquire()
        self.state.open_workspace(workspace)
        flush_updates()  # Views must drop the previous stream's indices before the next input or paint event.
        self.workspace_opened.emit()
        if self.state.run:
            self.runner.resume_run(self.state.run)
        else:
            self.detector_form.start_run()

    def confirm_close(self) -> bool:
        """Run the `close_checks`, and return whether all of them passed."""
        return all(close_check() for close_check in self.close_checks)

    def show_notification(self, text: str, *actions: NotificationAction) -> Notification:
        """Display and return a notification with `text` and a button for each of `actions`."""
        return self.notifications.add_notification(text, *actions)

    def show_error(self, error: BaseException) -> None:
        """Display `error` as a notification. An unexpected error is also logged, and its traceback can be copied."""
        message, details = failures.report_error(error)
        copy_action: NotificationAction = ("Copy details", lambda: QGuiApplication.clipboard().setText(details))
        notification = self.notifications.add_notification(message, *([copy_action] if details else []), is_error=True)
        if isinstance(error, RunError):
            self.runner.started.connect(notification.dismiss_notification)

    def get_files_in_use(self) -> list[Path]:
        """Return the paths that no export may overwrite: the stream's and the `protected_files`."""
        return [*filter(None, (get_path() for get_path in self.protected_files)), *self.state.input_files]
