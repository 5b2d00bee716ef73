"""The main window. Each feature adds its pages, tabs and commands in `install(context)`."""

from collections.abc import Iterable
from pathlib import Path

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow, QMenuBar, QSizePolicy, QStackedWidget, QWidget

from nedviewer.gui.app import menus
from nedviewer.gui.app.activity import JobStatusWidget
from nedviewer.gui.classification.feature import install as install_classification
from nedviewer.gui.compare.feature import install as install_compare
from nedviewer.gui.event_timeline.feature import install as install_event_timeline
from nedviewer.gui.events.feature import install as install_events
from nedviewer.gui.explanation.feature import install as install_explanation
from nedviewer.gui.export.feature import install as install_export
from nedviewer.gui.importing.feature import install as install_importing
from nedviewer.gui.inspect.commands import install_commands as install_inspect_commands
from nedviewer.gui.inspect.feature import install as install_inspect
from nedviewer.gui.inspect.page import InspectPage
from nedviewer.gui.monitor.feature import install as install_monitor
from nedviewer.gui.review.feature import install as install_review
from nedviewer.gui.services.commands import INSPECT_PAGE
from nedviewer.gui.services.context import FeatureContext
from nedviewer.gui.svdd.feature import install as install_svdd
from nedviewer.gui.training.feature import install as install_training
from nedviewer.gui.widgets.buttons import SegmentedControl, create_icon_button
from nedviewer.gui.widgets.layout import GAP, create_column, create_row
from nedviewer.gui.widgets.refresh import DeferredUpdate, flush_updates_and_layouts
from nedviewer.gui.widgets.shortcuts import SHORTCUTS
from nedviewer.gui.widgets.theme import get_theme
from nedviewer.support.concurrency import gui_priority

FEATURES = {
    "inspect": install_inspect,
    "events": install_events,
    "event_timeline": install_event_timeline,
    "svdd": install_svdd,
    "explanation": install_explanation,
    "review": install_review,
    "export": install_export,
    "compare": install_compare,
    "importing": install_importing,
    "monitor": install_monitor,
    "training": install_training,
    "classification": install_classification,
}


class MainWindow(QMainWindow):
    """The top bar and the page stack. `features` names the keys of `FEATURES` to install."""

    def __init__(self, features: Iterable[str] = FEATURES) -> None:
        super().__init__()
        self.menu_bar = QMenuBar(nativeMenuBar=False)
        self.setCentralWidget(root_widget := QWidget())
        self.context = context = FeatureContext(root_widget, self.menu_bar)
        self.state, self.jobs, self.runner = context.state, context.jobs, context.runner
        self.files, self.commands, self.notifications = context.files, context.commands, context.notifications
        self._page_stack = QStackedWidget()
        self._numbered_page_count = 0
        self._status_layout = create_row(spacing=2 * GAP)
        self._page_switch = SegmentedControl("Page")
        self._page_switch.value_selected.connect(context.show_page)
        self._sidebar_button = create_icon_button(
            "sidebar", "Show or hide the detector and its runs", lambda: self.inspect_page.toggle_sidebar()
        )
        self._build_layout()
        self.state.stream_replaced.connect(self._update_title)
        context.page_added.connect(self._add_page)
        context.page_changed.connect(self._show_page)
        context.bar_areas["status"] = self._status_layout.addWidget
        self.inspect_page = InspectPage(context)
        install_inspect_commands(self.inspect_page, context)
        context.add_page(INSPECT_PAGE, lambda: self.inspect_page)
        context.pages[INSPECT_PAGE].ensure_content()
        menus.install_commands(self, context)
        for name in features:
            FEATURES[name](context)
        DeferredUpdate(
            self.menu_bar,
            self.commands.update_actions,
            self.state.stream_changed,
            self.state.runs_changed,
            self.state.evaluation_changed,
            self.state.selection.changed,
            self.state.review_changed,
            self.state.selection.compared_story_changed,
            context.events.grouping_changed,
            self.runner.progressed,
            self.notifications.changed,
        )
        self.context.preferences.restore_layout(self)
        self.inspect_page.story_list.table.setFocus()

    def event(self, event: QEvent) -> bool:
        if event.type() != QEvent.Type.UpdateRequest:
            return super().event(event)
        flush_updates_and_layouts()
        is_handled = super().event(event)
        gui_priority.release()
        return is_handled

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        self.files.open_paths([Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()])

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self.context.confirm_close():
            event.ignore()
            return
        self.context.preferences.store_layout(self)
        self.hide()
        self.context.closing.emit()
        self.jobs.close()
        self.context.closed.emit()

    def _build_layout(self) -> None:
        self.setWindowTitle("nedviewer")
        self.setWindowIcon(get_theme().get_icon("nedviewer"))
        self.setAcceptDrops(True)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        top_bar = create_row(
            create_row(self._sidebar_button, self.menu_bar, spacing=0),
            None,
            JobStatusWidget(self.jobs),
            self._status_layout,
            self._page_switch,
            spacing=2 * GAP,
        )
        self.menu_bar.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Fixed)
        top_bar.setAlignment(self._page_switch, Qt.AlignmentFlag.AlignVCenter)
        self.context.root_widget.setLayout(
            create_column(top_bar, self._page_stack, spacing=2, margin=(GAP, 2, GAP, GAP), stretch=self._page_stack)
        )

    def _add_page(self, title: str, shortcut: str) -> None:
        page_count = self._page_stack.addWidget(self.context.pages[title]) + 1
        self._page_switch.add_segment(title, title)
        self._page_switch.setVisible(page_count > 1)
        if not shortcut:
            self._numbered_page_count += 1
            shortcut = name if (name := f"page_{self._numbered_page_count}") in SHORTCUTS else ""
        self.commands.add_command("View", title, lambda: self.context.show_page(title), shortcut, group=0)

    def _show_page(self, title: str) -> None:
        self._page_switch.set_value(title)
        self._sidebar_button.setEnabled(title == INSPECT_PAGE)
        self._page_stack.setCurrentWidget(self.context.pages[title])

    def _update_title(self) -> None:
        self.setWindowTitle(f"{self.state.stream.name} – nedviewer" if self.state.stream else "nedviewer")
