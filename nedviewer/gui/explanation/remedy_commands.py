"""The entry points to the remedies: their conditions, the context menus, and the marks on ignored text."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QPoint, Qt
from PySide6.QtGui import QColor, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QMenu, QTextEdit, QWidget

from nedviewer.detectors.options import summarize_lines
from nedviewer.gui.model.state import AppState
from nedviewer.gui.services.context import FeatureContext
from nedviewer.gui.services.ignore_dialog import IgnoreListDialog
from nedviewer.gui.widgets.buttons import escape_mnemonics
from nedviewer.gui.widgets.refresh import DeferredUpdate
from nedviewer.gui.widgets.theme import get_theme
from nedviewer.text.ignore_list import WORD_CHARACTER, IgnoreList

if TYPE_CHECKING:
    from nedviewer.gui.explanation.remedy_session import RemedySession

SEARCH_TITLE = "Find better settings"
SEARCH_TOOLTIP = (
    "Try every remedy, and rank them on half of the events, which take no part in choosing them. "
    "One of them is semantic, which downloads its model once."
)


def can_ignore(state: AppState) -> bool:
    """Return whether the current run of `state` can be repeated with an ignore list."""
    return bool(state.run and not state.run.is_imported and "ignore" in state.run.settings.values)


def can_search(context: FeatureContext) -> bool:
    """Return whether the current run of `context` is finished, can be repeated, and has a cost."""
    run, evaluation = context.state.run, context.state.evaluation
    return bool(run and run.is_finished and not run.is_imported and evaluation and evaluation.curve)


def open_ignore_dialog(context: FeatureContext, session: RemedySession) -> None:
    """Open the editor of the ignore list over the window of `context`. `session` tries the edited list."""
    IgnoreListDialog(context.root_widget, session.ignore_list, "Try", session.try_ignore_list).open()


def create_popup_menu(parent: QWidget) -> QMenu:
    """Return an empty child menu of `parent`, which is deleted when it closes."""
    menu = QMenu(parent)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return menu


def format_ignore_action(text: str) -> str:
    """Return the menu text of the action that ignores `text`."""
    return escape_mnemonics(f"Ignore {summarize_lines(' '.join(text.split()))}")


class StoryTextIgnorer(QObject):
    """Adds Ignore to the context menu of the story text `view`, and strikes through what the current run ignores."""

    def __init__(self, context: FeatureContext, view: QTextEdit, get_session: Callable[[], RemedySession]) -> None:
        super().__init__(view)
        self._context, self._view, self._get_session = context, view, get_session
        self._ignore_list = IgnoreList()
        view.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        view.customContextMenuRequested.connect(self._show_menu)
        DeferredUpdate(view, self._update_marks, view.textChanged, context.state.run_changed, get_theme().changed)

    def _update_marks(self) -> None:
        run = self._context.state.run
        previous_list, self._ignore_list = self._ignore_list, run.corpus.ignore_list if run else IgnoreList()
        if not (previous_list or self._ignore_list):
            return
        text_format = QTextCharFormat()
        text_format.setFontStrikeOut(True)
        text_format.setForeground(QColor(get_theme().colours.muted))
        text_format.setBackground(QColor(get_theme().colours.pressed))
        text, selections = self._view.toPlainText(), []
        for span in self._ignore_list.find_spans(text):
            start, stop = (len(text[:offset].encode("utf-16-le")) // 2 for offset in span)
            cursor, selection = QTextCursor(self._view.document()), QTextEdit.ExtraSelection()
            cursor.setPosition(start)
            cursor.setPosition(stop, QTextCursor.MoveMode.KeepAnchor)
            selection.cursor, selection.format = cursor, text_format
            selections.append(selection)
        self._view.setExtraSelections(selections)

    def _show_menu(self, position: QPoint) -> None:
        view, menu, entries = self._view, create_popup_menu(self._view), self._select_entries(position)
        if entries:
            if can_ignore(self._context.state):
                menu.addAction(
                    format_ignore_action(" ".join(entries)), lambda: self._get_session().ignore_entries(entries)
                )
            menu.addAction("Copy", view.copy)
        edit_action = menu.addAction("Ignore list…", lambda: open_ignore_dialog(self._context, self._get_session()))
        edit_action.setEnabled(can_ignore(self._context.state))
        menu.popup(view.viewport().mapToGlobal(position))

    def _select_entries(self, position: QPoint) -> list[str]:
        """Extend the selection, or else the cursor at `position`, to whole words, and return it as entries."""
        view, document = self._view, self._view.document()
        cursor = view.textCursor() if view.textCursor().hasSelection() else view.cursorForPosition(position)
        start, stop = cursor.selectionStart(), cursor.selectionEnd()

        def is_inside_word(offset: int) -> bool:
            return offset > 0 and all(WORD_CHARACTER.match(document.characterAt(i)) for i in (offset - 1, offset))

        while is_inside_word(start):
            start -= 1
        while is_inside_word(stop):
            stop += 1
        cursor.setPosition(start)
        cursor.setPosition(stop, QTextCursor.MoveMode.KeepAnchor)
        view.setTextCursor(cursor)
        # No entry can span the title and the text.
        split_count = int(start < document.firstBlock().length() and self._is_title(document.firstBlock().text()))
        return list(IgnoreList().with_entries(cursor.selectedText().split("\u2029", split_count)).entries)

    def _is_title(self, text: str) -> bool:
        state = self._context.state
        story_indices = (
            index for index in (state.selection.story_index, state.selection.compared_story) if index is not None
        )
        return any(state.workspace.stream.stories.get_title(index).split() == text.split() for index in story_indices)
