"""A monkey tester that sends random actions to the window without waiting for results."""

import random

import numpy as np
from PySide6.QtCore import QEvent, QPoint, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractScrollArea,
    QApplication,
    QComboBox,
    QLineEdit,
    QPlainTextEdit,
    QSlider,
    QTabBar,
    QWidget,
)

from nedviewer.detectors.registry import DETECTORS
from nedviewer.evaluation.assessment import Outcome, RunEvaluation
from nedviewer.events.grouper import group_run
from nedviewer.gui.model.listing import StoryFilter
from nedviewer.runs.settings import Settings
from tests.gui.driver import get_column_texts, press_shortcut, replace_text, wait_until_idle

LEFT = Qt.MouseButton.LeftButton
KEYS = [Qt.Key[f"Key_{name}"] for name in ("Up", "Down", "Left", "Right", "Home", "End", "Return", "Escape")]
# Only these fields receive text, so that no input is a path or a URL.
TEXT_INPUTS = {
    "Search": ["storm", "the cup", "<b>", "é", ""],
    "Threshold value": ["0.5\r", "-7\r", "1e300\r", "nan\r"],
    "History": ["3\r", "2d\r", "never\r", "\r"],
    "Terms kept": ["1\r", "10\r", "\r"],
    "Title of the event": ["<i>Storm</i>\r", "\r", "unfinished"],
    "Note": ["check this\r", "=1+1\r"],
}
REVIEW_SHORTCUTS = ["next_error", "real_error", "new_event", "same_event", "unjudge", "move_to_event", "undo", "redo"]
EVENT_SHORTCUTS = [
    *(f"{verb}_event" for verb in ("next", "accept", "rename", "split", "merge")),
    *("next_event_list", "broaden_events", "explain_grouping", "undo"),
]
OUTCOMES_BY_FILTER = {
    StoryFilter.ALL: list(Outcome),
    StoryFilter.ALARMS: [Outcome.HIT, Outcome.FALSE_ALARM, Outcome.UNJUDGED_ALARM],
    StoryFilter.MISSES: [Outcome.MISS],
    StoryFilter.FALSE_ALARMS: [Outcome.FALSE_ALARM],
}


class Monkey:
    def __init__(self, seed, make_window, directory):
        """`directory` holds the input files and receives the output files."""
        self.random = random.Random(seed)
        self.make_window, self.directory = make_window, directory
        self.window = None
        self.weights = {
            self.restart_window: 0.5,
            self.open_file: 2,
            self.start_run: 5,
            self.interrupt_run: 2,
            self.trigger_command: 20,
            self.press_review_shortcut: 12,
            self.press_event_shortcuts: 10,
            self.click_button: 14,
            self.switch_tab: 10,
            self.change_combo_box: 4,
            self.drag_mouse: 16,
            self.press_key: 5,
            self.type_text: 5,
            self.show_inspect_page: 4,
            self.check_invariants: 8,
        }
        self.dialog_timer = QTimer(interval=5, timeout=self.dismiss_dialogs)
        self.dialog_timer.start()
        self.restart_window()

    def run_random_action(self):
        """Run one weighted random action, and return its description."""
        (action,) = self.random.choices(list(self.weights), list(self.weights.values()))
        detail = action()
        QApplication.processEvents()
        self.dismiss_dialogs()
        return f"{action.__name__} {detail or ''}"

    def dismiss_dialogs(self):
        while popup := QApplication.activePopupWidget():
            popup.close()
        if dialog := QApplication.activeModalWidget():
            should_accept = type(dialog).__name__ in ("EventPicker", "MergeDialog", "QInputDialog", "Preview")
            QTest.keyClick(dialog.focusWidget() or dialog, Qt.Key.Key_Return if should_accept else Qt.Key.Key_Escape)
            dialog.close()

    def restart_window(self):
        if self.window:
            self.window.close()
            self.window.deleteLater()
            QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        self.window = self.make_window()
        files = self.window.files
        files.choose_file = lambda *_: self.choose_file()
        files.choose_files = lambda *_: [self.choose_file()]
        files.choose_directory = lambda *_: None
        files.choose_output_path = lambda title, name, name_filter: (
            self.directory / f"{self.random.randrange(2)}-{name}"
        )
        self.window.context.started.emit()
        return self.open_file()

    def choose_file(self):
        return self.random.choice(sorted(self.directory.glob("[!.]*")))

    def open_file(self):
        path = self.random.choice(sorted([*self.directory.glob("stream-*"), *self.directory.glob("*.nedwork")]))
        self.window.files.open_paths([path])
        return path.name

    def start_run(self):
        detector = self.random.choice(list(DETECTORS))
        self.window.inspect_page.detector_panel.set_settings(Settings.from_values(detector))
        self.send_shortcut("run")
        return detector

    def interrupt_run(self):
        self.send_shortcut("run")
        return self.send_shortcut(self.random.choice(["cancel_run", "pause_run"]))

    def press_review_shortcut(self):
        return self.send_shortcut(self.random.choice(REVIEW_SHORTCUTS))

    def press_event_shortcuts(self):
        shortcuts = ["events_page", *self.random.choices(EVENT_SHORTCUTS, k=3)]
        for shortcut in shortcuts:
            self.send_shortcut(shortcut)
            self.dismiss_dialogs()
        return shortcuts

    def show_inspect_page(self):
        self.send_shortcut("page_1")

    def send_shortcut(self, shortcut):
        if not self.window.isActiveWindow():
            self.window.activateWindow()
            QApplication.processEvents()
        if isinstance(self.window.focusWidget(), QLineEdit | QPlainTextEdit):
            self.window.focusWidget().clearFocus()
        press_shortcut(self.window, shortcut)
        return shortcut

    def trigger_command(self):
        self.window.commands.update_actions()
        actions = [
            candidate
            for candidate in self.window.commands.actions
            if candidate.isEnabled() and candidate.text() != "Quit"
        ]
        action = self.random.choice(actions)
        action.trigger()
        return action.text()

    def choose_widget(self, *widget_types):
        widgets = [
            widget for widget_type in widget_types for widget in self.window.centralWidget().findChildren(widget_type)
        ]
        usable = [widget for widget in widgets if widget.isVisible() and widget.isEnabled()]
        return self.random.choice(usable) if usable else QWidget()

    def click_button(self):
        button = self.choose_widget(QAbstractButton)
        name = button.accessibleName()
        QTest.mouseClick(button, LEFT)
        return name

    def switch_tab(self):
        bar = self.choose_widget(QTabBar)
        if isinstance(bar, QTabBar):
            tab_index = self.random.choice([index for index in range(bar.count()) if bar.isTabVisible(index)])
            QTest.mouseClick(bar, LEFT, pos=bar.tabRect(tab_index).center())
            return bar.tabText(tab_index)
        return None

    def change_combo_box(self):
        box = self.choose_widget(QComboBox)
        name = box.accessibleName()
        QTest.keyClick(box, self.random.choice(KEYS[:2]))
        return name

    def drag_mouse(self):
        widget = self.choose_widget(QAbstractScrollArea, QSlider)
        name, surface = type(widget).__name__, widget.viewport() if hasattr(widget, "viewport") else widget
        width, height = surface.width() + 1, surface.height() + 1
        positions = [QPoint(self.random.randrange(width), self.random.randrange(height)) for _ in range(3)]
        positions = positions[: self.random.choice([1, 3])]
        QTest.mousePress(surface, LEFT, pos=positions[0])
        for position in positions[1:]:
            QTest.mouseMove(surface, position)
        QTest.mouseRelease(surface, LEFT, pos=positions[-1])
        return name

    def press_key(self):
        widget, key = self.choose_widget(QAbstractScrollArea, QSlider), self.random.choice(KEYS)
        widget.setFocus()
        QTest.keyClick(widget, key)
        return f"{key.name} in {type(widget).__name__}"

    def type_text(self):
        edit = self.choose_widget(QLineEdit, QPlainTextEdit)
        name = edit.accessibleName()
        if isinstance(edit, QPlainTextEdit):
            replace_text(edit, "Storm closes the port")
        elif name in TEXT_INPUTS:
            text = self.random.choice(TEXT_INPUTS[name])
            replace_text(edit, text) if text.isascii() else edit.setText(text)
        return name

    def check_events_page(self):
        """Compare the listed events and the selected event with a newly computed partition."""
        state, page = self.window.state, self.window.context.show_page("Events")
        if not (state.run and len(state.run.scores)):
            assert not len(page.event_list.table.items)
            return
        grouping = group_run(state.run, state.original_stream).get_prefix(state.replay_position or len(state.stream))
        partition = grouping.create_partition(self.window.context.events.granularity, state.review.event_edits)
        story_mask = np.ones(len(state.stream), bool) if state.filters.mask is None else state.filters.mask
        sizes = np.bincount(partition.event_ids[story_mask[: len(partition)]])
        table = page.event_list.table
        assert get_column_texts(table, "Stories") == [f"{sizes[event_id]:,}" for event_id in table.items]
        assert f" of {np.count_nonzero(sizes):,} event" in page.event_list.count_label.text()
        if (story_index := state.selection.story_index) is not None and story_index < len(partition):
            assert page.detail.story_table.items.tolist() == partition.get_members(story_index).tolist()
            assert state.stream.stories.get_title(story_index) in page.detail.story_pane.text_view.toPlainText()

    def check_invariants(self):
        """Wait until the window is idle, and compare its views with a newly computed evaluation."""
        window, state, page = self.window, self.window.state, self.window.inspect_page
        page.replay.pause_playback()
        for job in window.jobs.active_jobs:
            job.progress.resume()
        wait_until_idle(window)
        if window.context.current_page == "Events":
            self.check_events_page()
        if not (state.run and page.isVisible()):
            return
        stream, scores = (
            state.review.apply_corrections(state.original_stream),
            state.run.scores[: state.replay_position],
        )
        if not len(scores):  # The run was saved before its first score.
            assert state.evaluation is None
            return
        expected = RunEvaluation(stream, scores, state.costs, state.weighting)
        assert state.evaluation.compute_metrics(state.threshold) == expected.compute_metrics(state.threshold)
        if state.replay_position is None and state.run not in state.workspace.thresholds:
            assert state.threshold == state.evaluation.default_threshold
        outcomes, listing = expected.compute_outcomes(state.threshold), state.listing
        expected_stories = set(np.flatnonzero(np.isin(outcomes, OUTCOMES_BY_FILTER[listing.filter])).tolist())
        displayed_stories = set(page.story_list.table.items.tolist())
        assert (
            displayed_stories <= expected_stories
            if listing.subset or listing.query
            else displayed_stories == expected_stories
        )
        assert page.story_list.count_label.text() == f"{len(displayed_stories):,} of {len(expected):,}"
        if (story_index := state.scored_selection) is not None:
            assert page.story_pair.selected_pane.heading.text().lower() == Outcome(outcomes[story_index]).label
            assert stream.stories.get_title(story_index) in page.story_pair.selected_pane.text.toPlainText()
            assert state.selection.compared_story is None or state.selection.compared_story < story_index
            if page.neighbour_table.isVisible():
                assert page.neighbour_table.items.tolist() == [
                    neighbour for neighbour in scores.neighbours[story_index] if neighbour >= 0
                ]
